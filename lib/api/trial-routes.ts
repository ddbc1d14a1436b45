import { checkRevision, getPipeline } from "../catalog/pipelines.ts";
import { startTrial } from "../catalog/trial.ts";
import { published } from "../catalog/versions.ts";
import { withTypedParams } from "../definition/params.ts";
import { parse } from "../definition/shape.ts";
import { readJson } from "../definition/source.ts";
import { inputText, startRequest } from "../runs/start-request.ts";
import { revisionsWanted } from "./pipeline-routes.ts";
import { defineRoute } from "./route.ts";
import type { Route } from "./route.ts";
import { IDEMPOTENCY_KEY, report, reportResponse } from "./run-routes.ts";

const trialRequest = startRequest.omit({ version: true });

export const TRIAL_ROUTES: Route[] = [
  defineRoute({
    method: "POST",
    path: "/v1/pipelines/{name}/trials",
    summary: "Runs the draft as a trial, with real jobs",
    headers: {
      ...IDEMPOTENCY_KEY,
      "If-Match": { description: "Run it only if the draft still has this ETag", required: false },
    },
    body: { schema: trialRequest, optional: true },
    response: report,
    statuses: {
      200: "The run that this key started before",
      201: "Started",
      404: "No such pipeline",
      409: "The key was used for another request",
      412: "The draft has changed",
      422: "The request or the draft has problems",
    },
    async handle(services, { path, headers, body, caller }) {
      const saved = await getPipeline(services, path("name"));
      const revisions = revisionsWanted(headers["if-match"]);
      checkRevision(saved, revisions);
      const { input, ...rest } = parse(trialRequest, { value: withTypedParams(readJson(body)) });
      const request = { ...rest, input: inputText(input) };
      const call = { idempotencyKey: headers["idempotency-key"] || undefined, revisions };
      const { run, created } = await startTrial(services, saved, request, published(services, caller), call);
      return reportResponse(services, created ? 201 : 200, run);
    },
  }),
];
