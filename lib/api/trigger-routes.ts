import * as z from "zod";
import { getPipeline } from "../catalog/pipelines.ts";
import { nextTicks } from "../definition/cron.ts";
import { LIMITS } from "../definition/limits.ts";
import { withTypedParams } from "../definition/params.ts";
import { parse } from "../definition/shape.ts";
import { readJson } from "../definition/source.ts";
import { timeSchema } from "../definition/time.ts";
import { CATCH_UPS } from "../definition/trigger-schema.ts";
import { RUN_STATUSES } from "../runs/run-item.ts";
import { versionToRun } from "../runs/start.ts";
import type { Services } from "../services.ts";
import {
  backfillRequest,
  cancelBackfill,
  getBackfill,
  hasFinished,
  planBackfill,
  runOfTick,
  startBackfill,
} from "../triggers/backfills.ts";
import type { BackfillItem } from "../triggers/backfills.ts";
import { getSchedule, setPaused } from "../triggers/schedules.ts";
import type { HttpResponse } from "./problem.ts";
import { defineRoute, json } from "./route.ts";
import type { Route } from "./route.ts";
import { IDEMPOTENCY_KEY } from "./run-routes.ts";

const time = z.iso.datetime();
const iso = (at: number): string => new Date(at).toISOString();

const schedule = z.object({
  schedule: z.string().optional().describe("Absent if the pipeline is started by hand"),
  timezone: z.string().optional(),
  catchUp: z.enum(CATCH_UPS).optional(),
  paused: z.boolean(),
  ticks: z.array(time),
});

const backfill = z.object({
  id: z.string(),
  pipeline: z.string(),
  version: z.int(),
  status: z.enum(["RUNNING", "DONE", "CANCELLED"]),
  from: time,
  to: time,
  concurrency: z.int(),
  total: z.int(),
  ended: z.partialRecord(z.enum(RUN_STATUSES), z.int()).describe("How many runs have ended with each status"),
  running: z.array(z.object({ id: z.string(), logicalTime: time })),
});

async function scheduleResponse(services: Services, name: string, from?: number, count = 5): Promise<HttpResponse> {
  const { cron, timezone = "UTC", catchUp, paused = false } = (await getSchedule(services, name)) ?? {};
  const ticks = cron ? nextTicks(cron, timezone, from ?? services.clock.now(), count).map(iso) : [];
  const view: z.output<typeof schedule> = cron
    ? { schedule: cron, timezone, catchUp, paused, ticks }
    : { paused: false, ticks };
  return json(200, view);
}

function backfillView(item: BackfillItem): z.output<typeof backfill> {
  const { id, pipeline, version, concurrency, total, ended } = item;
  const status = !hasFinished(item) ? "RUNNING" : item.cancelled ? "CANCELLED" : "DONE";
  const running = item.running.map((tick) => ({ id: runOfTick(item, tick), logicalTime: iso(tick) }));
  return { id, pipeline, version, status, from: iso(item.from), to: iso(item.to), concurrency, total, ended, running };
}

function pausing(verb: "pause" | "resume", summary: string): Route {
  return defineRoute({
    method: "POST",
    path: `/v1/pipelines/{name}/schedule/${verb}`,
    role: "operator",
    summary,
    response: schedule,
    statuses: { 200: "The schedule", 404: "No such pipeline", 409: "It has no published schedule" },
    async handle(services, { path }) {
      const { name } = await getPipeline(services, path("name"));
      await setPaused(services, name, verb === "pause");
      return scheduleResponse(services, name);
    },
  });
}

export const TRIGGER_ROUTES: Route[] = [
  defineRoute({
    method: "GET",
    path: "/v1/pipelines/{name}/schedule",
    summary: "Reads the live schedule, with its next ticks",
    query: z.strictObject({
      from: timeSchema.optional(),
      count: z.coerce.number().int().min(1).max(LIMITS.backfillTicks).optional(),
    }),
    response: schedule,
    statuses: { 200: "The schedule", 404: "No such pipeline" },
    handle: async (services, { path, query }) =>
      scheduleResponse(services, (await getPipeline(services, path("name"))).name, query.from, query.count),
  }),
  pausing("pause", "Pauses the schedule; runs under way go on"),
  pausing("resume", "Resumes the schedule; `catchUp` says what becomes of the ticks in between"),
  defineRoute({
    method: "POST",
    path: "/v1/pipelines/{name}/backfills",
    role: "operator",
    summary: "Runs the ticks of a past range, or with dryRun lists them",
    headers: IDEMPOTENCY_KEY,
    body: { schema: backfillRequest },
    response: z.union([backfill, z.object({ ticks: z.array(time) })]),
    statuses: {
      200: "The ticks",
      201: "Started",
      404: "No such pipeline or version",
      409: "It has no published schedule",
      422: "The request has problems",
    },
    async handle(services, { path, headers, body }) {
      const request = parse(backfillRequest, { value: withTypedParams(readJson(body)) });
      const version = await versionToRun(services, path("name"), request.version);
      if (request.dryRun) return json(200, { ticks: (await planBackfill(services, version, request)).ticks.map(iso) });
      const item = await startBackfill(services, version, request, headers["idempotency-key"] || undefined);
      return json(201, backfillView(item), { Location: `/v1/backfills/${item.id}` });
    },
  }),
  defineRoute({
    method: "GET",
    path: "/v1/backfills/{id}",
    summary: "Reads a backfill's progress",
    response: backfill,
    statuses: { 200: "The backfill", 404: "No such backfill" },
    handle: async (services, { path }) => json(200, backfillView(await getBackfill(services, path("id")))),
  }),
  defineRoute({
    method: "POST",
    path: "/v1/backfills/{id}/cancel",
    role: "operator",
    summary: "Cancels a backfill and its runs under way",
    response: backfill,
    statuses: { 200: "The backfill", 404: "No such backfill" },
    async handle(services, { path }) {
      await cancelBackfill(services, path("id"));
      return json(200, backfillView(await getBackfill(services, path("id"))));
    },
  }),
];
