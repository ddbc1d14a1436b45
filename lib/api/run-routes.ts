import * as z from "zod";
import { consoleUrl } from "../aws/names.ts";
import { getPipeline } from "../catalog/pipelines.ts";
import { withTypedParams } from "../definition/params.ts";
import { parse } from "../definition/shape.ts";
import { readJson } from "../definition/source.ts";
import { timeSchema } from "../definition/time.ts";
import { listRuns } from "../runs/history.ts";
import { reportSchema, runSummarySchema } from "../runs/report-schema.ts";
import { reportOf, summaryOf } from "../runs/report.ts";
import { loadRun, RUN_STATUSES } from "../runs/run-item.ts";
import type { Run } from "../runs/run-item.ts";
import { logEntry, pageOfLog } from "../runs/run-log.ts";
import { inputText, startRequest } from "../runs/start-request.ts";
import { startRun } from "../runs/start.ts";
import type { Services } from "../services.ts";
import { pageOf, pageQuery, pageSchema } from "./paging.ts";
import type { HttpResponse } from "./problem.ts";
import { defineRoute, json } from "./route.ts";
import type { Route } from "./route.ts";
import { logsUrl } from "./step-routes.ts";

export const IDEMPOTENCY_KEY = {
  "Idempotency-Key": { description: "A repeat with the same key starts nothing new", required: false },
};

export const report = reportSchema.meta({ id: "Report" });

/** A reply is escaped once more by Lambda, which may double these, and must stay under 6 MB. */
const ROOM = { each: 1024 * 1024, total: 2 * 1024 * 1024, entries: 200 };

export async function reportResponse(services: Services, status: number, run: Run): Promise<HttpResponse> {
  const url = `/v1/runs/${run.item.id}`;
  const found = await reportOf(services, run, {
    ...ROOM,
    link: (what, step) => `${url}${step ? `/steps/${step.id}` : ""}/${what}`,
    logs: (item) => Promise.resolve({ logsUrl: logsUrl(run, item) }),
  });
  const link = consoleUrl(services.site.region, run.item.executionArn);
  return json(status, { ...found, consoleUrl: link }, status === 201 ? { Location: url } : {});
}

export const RUN_ROUTES: Route[] = [
  defineRoute({
    method: "POST",
    path: "/v1/pipelines/{name}/runs",
    role: "operator",
    summary: "Starts a run",
    headers: IDEMPOTENCY_KEY,
    body: { schema: startRequest, optional: true },
    response: report,
    statuses: {
      200: "The run that this key started before",
      201: "Started",
      404: "No such pipeline or version",
      409: "Never published, or the key was used for another request",
      422: "The request has problems",
    },
    async handle(services, { path, headers, body }) {
      const request = parse(startRequest, { value: withTypedParams(readJson(body)) });
      // The prefix keeps a caller's keys apart from those of ticks.
      const key = headers["idempotency-key"] ? `start ${headers["idempotency-key"]}` : undefined;
      const { run, created } = await startRun(
        services,
        path("name"),
        { ...request, input: inputText(request.input) },
        { key },
      );
      return reportResponse(services, created ? 201 : 200, run);
    },
  }),
  defineRoute({
    method: "GET",
    path: "/v1/pipelines/{name}/runs",
    summary: "Lists a pipeline's runs, the newest first",
    query: pageQuery.extend({
      status: z.enum(RUN_STATUSES).optional(),
      label: z.string().optional(),
      from: timeSchema.optional(),
      to: timeSchema.optional(),
    }),
    response: pageSchema(runSummarySchema),
    statuses: { 200: "A page", 404: "No such pipeline" },
    async handle(services, { path, query: { cursor, limit, ...filter } }) {
      const { name } = await getPipeline(services, path("name"));
      return json(200, pageOf(await listRuns(services, name, filter, { after: cursor, limit }), summaryOf));
    },
  }),
  defineRoute({
    method: "GET",
    path: "/v1/runs/{id}",
    summary: "Reads a run's report so far",
    response: report,
    statuses: { 200: "The report", 404: "No such run" },
    handle: async (services, { path }) => reportResponse(services, 200, await loadRun(services, path("id"))),
  }),
  defineRoute({
    method: "GET",
    path: "/v1/runs/{id}/log",
    summary: "Reads one log of the run's events and its steps' output",
    query: pageQuery,
    response: pageSchema(logEntry),
    statuses: { 200: "A page", 404: "No such run" },
    async handle(services, { path, query: { cursor, limit } }) {
      const page = await pageOfLog(services, await loadRun(services, path("id")), { after: cursor, limit });
      return json(
        200,
        pageOf(page, (entry) => entry),
      );
    },
  }),
];
