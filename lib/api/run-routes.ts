import * as z from "zod";
import { consoleUrl } from "../aws/names.ts";
import { getPipeline } from "../catalog/pipelines.ts";
import type { Step } from "../definition/pipeline.ts";
import { quote, refuse } from "../definition/problems.ts";
import { parse } from "../definition/shape.ts";
import { decodeText } from "../definition/source.ts";
import { NotFound } from "../errors.ts";
import { Origins } from "../flow/documents.ts";
import { onlyJobFailure } from "../jobs/job.ts";
import { Documents } from "../runs/documents.ts";
import { readLog } from "../runs/logs.ts";
import { reportOf, reportSchema, runOutputOf, runSummarySchema, summaryOf } from "../runs/report.ts";
import { listRuns, loadRun, statesOf } from "../runs/run-item.ts";
import type { Run } from "../runs/run-item.ts";
import { inputText, startRequest, startRun } from "../runs/start.ts";
import { getStepItem } from "../runs/step-item.ts";
import type { Services } from "../services.ts";
import { pageOf, pageQuery, pageSchema } from "./paging.ts";
import { HttpError } from "./problem.ts";
import type { HttpResponse } from "./problem.ts";
import { defineRoute, json, text } from "./route.ts";
import type { Route } from "./route.ts";

const report = reportSchema.meta({ id: "Report" });

/** A reply is escaped once more by Lambda, which may double these, and must stay under 6 MB. */
const OUTPUT_ROOM = { each: 1024 * 1024, total: 2 * 1024 * 1024 };

async function reportResponse(services: Services, status: number, run: Run): Promise<HttpResponse> {
  const url = `/v1/runs/${run.item.id}`;
  const found = await reportOf(services, run, {
    ...OUTPUT_ROOM,
    outputUrl: (step) => `${url}${step ? `/steps/${step.id}` : ""}/output`,
    logs: (step) => Promise.resolve({ logsUrl: `${url}/steps/${step.id}/logs` }),
  });
  const link = consoleUrl(services.site.region, run.item.executionArn);
  return json(status, { ...found, consoleUrl: link }, status === 201 ? { Location: url } : {});
}

function stepNamed({ item, pipeline }: Run, id: string): Step {
  const step = pipeline.byId.get(id);
  if (!step) throw new NotFound(`The run ${item.id} has no step ${quote(id)}.`);
  return step;
}

async function outputResponse(services: Services, run: Run, step?: Step): Promise<HttpResponse> {
  const states = statesOf(run);
  const origins = new Origins(run.pipeline, states);
  const origin = step ? origins.outputOf(step) : runOutputOf(run, states, origins);
  if (!origin) throw new NotFound(`The ${step ? "step" : "run"} has no output.`);
  const output = await (await Documents.of(services, run, [origin])).text(origin, "The output").catch(onlyJobFailure);
  if (typeof output !== "string") throw new HttpError(422, `${output.message} Read each step's output instead.`);
  return text("application/json", output);
}

function readJson(body: Uint8Array): unknown {
  const written = decodeText(body).trim();
  try {
    return JSON.parse(written || "{}");
  } catch (error) {
    return refuse([
      {
        code: "syntax",
        path: [],
        message: `The body is not JSON: ${(error as Error).message}`,
        remedy: "Send a JSON object, or no body.",
      },
    ]);
  }
}

export const RUN_ROUTES: Route[] = [
  defineRoute({
    method: "POST",
    path: "/v1/pipelines/{name}/runs",
    summary: "Starts a run",
    headers: { "Idempotency-Key": { description: "A repeat with the same key gives the same run", required: false } },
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
      const request = parse(startRequest, { value: readJson(body) });
      const { run, created } = await startRun(
        services,
        path("name"),
        { ...request, input: inputText(request.input) },
        headers["idempotency-key"] || undefined,
      );
      return reportResponse(services, created ? 201 : 200, run);
    },
  }),
  defineRoute({
    method: "GET",
    path: "/v1/pipelines/{name}/runs",
    summary: "Lists a pipeline's runs, the newest first",
    query: pageQuery,
    response: pageSchema(runSummarySchema),
    statuses: { 200: "A page", 404: "No such pipeline" },
    async handle(services, { path, query: { cursor, limit } }) {
      const { name } = await getPipeline(services, path("name"));
      return json(200, pageOf(await listRuns(services, name, { after: cursor, limit }), summaryOf));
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
    path: "/v1/runs/{id}/output",
    summary: "Reads a run's output",
    response: z.unknown(),
    statuses: { 200: "The document", 404: "No such run, or it has no output" },
    handle: async (services, { path }) => outputResponse(services, await loadRun(services, path("id"))),
  }),
  defineRoute({
    method: "GET",
    path: "/v1/runs/{id}/steps/{step}/output",
    summary: "Reads a step's output",
    response: z.unknown(),
    statuses: { 200: "The document", 404: "No such run or step, or it has no output" },
    async handle(services, { path }) {
      const run = await loadRun(services, path("id"));
      return outputResponse(services, run, stepNamed(run, path("step")));
    },
  }),
  defineRoute({
    method: "GET",
    path: "/v1/runs/{id}/steps/{step}/logs",
    summary: "Reads the log of a step's attempt; by default the latest",
    query: z.strictObject({ attempt: z.coerce.number().int().min(1).optional() }),
    response: "text",
    statuses: { 200: "The log, which may be empty", 404: "No such run or step" },
    async handle(services, { path, query }) {
      const run = await loadRun(services, path("id"));
      const step = stepNamed(run, path("step"));
      return text(
        "text/plain; charset=utf-8",
        await readLog(services, run, step, await getStepItem(services, run, step), query.attempt),
      );
    },
  }),
];
