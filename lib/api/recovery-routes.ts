import * as z from "zod";
import { withTypedParams } from "../definition/params.ts";
import { parse } from "../definition/shape.ts";
import { readJson } from "../definition/source.ts";
import { Conflict } from "../errors.ts";
import { answer, answerRequest } from "../runs/answers.ts";
import { cancelRun } from "../runs/close.ts";
import { findOpen } from "../runs/open-runs.ts";
import { previewRerun, rerun, rerunPreviewSchema, rerunRequest } from "../runs/rerun.ts";
import { loadRun } from "../runs/run-item.ts";
import { defineRoute, json } from "./route.ts";
import type { Route } from "./route.ts";
import { IDEMPOTENCY_KEY, report, reportResponse } from "./run-routes.ts";
import { loadStep } from "./step-routes.ts";

/** The calls by which someone steps into a run. */
export const RECOVERY_ROUTES: Route[] = [
  defineRoute({
    method: "POST",
    path: "/v1/runs/{id}/cancel",
    role: "operator",
    summary: "Cancels a run, with its children and scripts",
    response: report,
    statuses: { 200: "Cancelled", 404: "No such run", 409: "It had already ended otherwise" },
    async handle(services, { path }) {
      const found = await loadRun(services, path("id"));
      // A repeat finishes a clean-up that was cut short, and no other.
      const { id, status, endedAt } = found.item;
      if (endedAt === undefined || (status === "CANCELLED" && (await findOpen(services, id))))
        await cancelRun(services, found);
      const run = await loadRun(services, id);
      if (run.item.status !== "CANCELLED") throw new Conflict(`The run has already ended ${run.item.status}.`);
      return reportResponse(services, 200, run);
    },
  }),
  defineRoute({
    method: "POST",
    path: "/v1/runs/{id}/rerun",
    role: "operator",
    summary:
      "Starts a new run that keeps what succeeded and has not changed, or with dryRun lists what it would repeat",
    headers: IDEMPOTENCY_KEY,
    body: { schema: rerunRequest, optional: true },
    response: z.union([report, rerunPreviewSchema]),
    statuses: {
      200: "The run that this key started before, or the answer of a dry run",
      201: "Started",
      404: "No such run or version",
      409: "It has not ended, is a child, or has nothing to repeat; or the key was used for another request",
      422: "The request has problems",
    },
    async handle(services, { path, headers, body }) {
      const request = parse(rerunRequest, { value: withTypedParams(readJson(body)) });
      const earlier = await loadRun(services, path("id"));
      if (request.dryRun) return json(200, await previewRerun(services, earlier, request));
      const { run, created } = await rerun(services, earlier, request, headers["idempotency-key"] || undefined);
      return reportResponse(services, created ? 201 : 200, run);
    },
  }),
  defineRoute({
    method: "POST",
    path: "/v1/runs/{id}/steps/{step}/answer",
    role: "operator",
    summary: "Answers an approval or a callback",
    body: { schema: answerRequest },
    response: report,
    statuses: {
      200: "Taken",
      404: "No such run or step",
      409: "The step is not waiting, or has another answer",
      422: "The request has problems",
    },
    async handle(services, { path, body }) {
      const request = parse(answerRequest, readJson(body));
      const { run, step } = await loadStep(services, path);
      await answer(services, run, step, request);
      return reportResponse(services, 200, await loadRun(services, run.item.id));
    },
  }),
];
