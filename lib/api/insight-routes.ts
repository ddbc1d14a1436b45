import * as z from "zod";
import { findReferences } from "../catalog/examine.ts";
import type { Finder } from "../catalog/examine.ts";
import { getPipeline } from "../catalog/pipelines.ts";
import { loadDefinition } from "../catalog/stored-definition.ts";
import { loadLatest, loadVersion, published } from "../catalog/versions.ts";
import { LIMITS } from "../definition/limits.ts";
import type { Pipeline } from "../definition/pipeline.ts";
import { quote, refuse } from "../definition/problems.ts";
import { readJob } from "../definition/read-job.ts";
import { readPipeline } from "../definition/read.ts";
import { isRecord, parse } from "../definition/shape.ts";
import { readSource, subSource } from "../definition/source.ts";
import type { Source } from "../definition/source.ts";
import { BranchTally, coverageSchema } from "../flow/branches.ts";
import { mermaidOf } from "../flow/mermaid.ts";
import { JOB_SPECS } from "../jobs/registry.ts";
import { explain, explanationSchema } from "../runs/explain.ts";
import { ReadBudget } from "../runs/read-budget.ts";
import { endedRuns } from "../runs/recorded.ts";
import { replayRuns, replaysSchema } from "../runs/replay.ts";
import { loadRun, statesOf } from "../runs/run-item.ts";
import { savedTest } from "../runs/saved-test.ts";
import type { Services } from "../services.ts";
import { definition } from "./pipeline-routes.ts";
import { defineRoute, json, text } from "./route.ts";
import type { Route } from "./route.ts";
import { loadStep } from "./step-routes.ts";

const last = z.coerce.number().int().min(1).max(100).default(10).describe("How many of the latest ended runs");
const version = z
  .string()
  .regex(/^([1-9]\d{0,8}|draft)$/, { error: "This is not a version.\nGive its number, or `draft`." })
  .optional();

const withJobs = z.strictObject({
  definition: z.record(z.string(), z.unknown()),
  jobs: z.array(z.unknown()).max(LIMITS.steps).default([]).describe("Jobs that stand in for those of the catalog"),
});

/** Its children need not be published, since none of them runs. */
async function read(source: Source, { job }: Finder): Promise<Pipeline> {
  const { jobs } = await findReferences(source, { job, child: () => Promise.resolve(undefined) });
  return readPipeline(source, JOB_SPECS, undefined, jobs);
}

async function stored(services: Services, name: string, which: string | undefined, find: Finder): Promise<Pipeline> {
  const saved = await getPipeline(services, name);
  if (which === "draft") return read({ value: await loadDefinition(services, saved.draft.definition) }, find);
  return (await (which ? loadVersion(services, saved.name, Number(which)) : loadLatest(services, saved.name))).pipeline;
}

function posted(source: Source, find: Finder): Promise<Pipeline> {
  if (!isRecord(source.value) || !("definition" in source.value)) return read(source, find);
  const body = parse(withJobs, source);
  const jobs = body.jobs.map((job, i) => readJob(subSource(source, ["jobs", i], job), JOB_SPECS));
  const job: Finder["job"] = async (reference) => {
    const given = jobs.find(({ name }) => name.toLowerCase() === reference.name.toLowerCase());
    return given ? { definition: given, version: reference.version ?? 1 } : find.job(reference);
  };
  return read(subSource(source, ["definition"], body.definition), { ...find, job });
}

const replaying = {
  path: "/v1/pipelines/{name}/replay",
  query: z.strictObject({ last }),
  response: replaysSchema,
  statuses: {
    200: "How each run would have gone",
    404: "No such pipeline",
    422: "The definition has problems, or the latest run is too large",
  },
};

export const INSIGHT_ROUTES: Route[] = [
  defineRoute({
    ...replaying,
    method: "GET",
    summary: "Replays the latest runs with the draft, executing no job",
    async handle(services, { path, query, caller }) {
      const find = published(services, caller);
      return json(
        200,
        await replayRuns(services, await stored(services, path("name"), "draft", find), query.last, find),
      );
    },
  }),
  defineRoute({
    ...replaying,
    method: "POST",
    role: "viewer",
    summary: "Replays the latest runs with this definition, executing no job and saving nothing",
    body: { schema: z.union([definition, withJobs]), yaml: true },
    async handle(services, { path, query, caller, body }) {
      const find = published(services, caller);
      const draft = await posted(readSource(body), find);
      if (draft.name.toLowerCase() !== path("name").toLowerCase()) {
        const message = `The definition is of ${quote(draft.name)}, not of ${quote(path("name"))}.`;
        refuse([{ code: "invalid-value", path: ["name"], message, remedy: "Replay it against its own runs." }]);
      }
      return json(200, await replayRuns(services, draft, query.last, find));
    },
  }),
  defineRoute({
    method: "GET",
    path: "/v1/pipelines/{name}/coverage",
    summary: "Lists the branches that the latest runs never took; by default those of the latest version",
    query: z.strictObject({ last, version }),
    response: coverageSchema.extend({ runs: z.int().describe("How many were read") }),
    statuses: { 200: "The branches", 404: "No such pipeline or version", 409: "It has never been published" },
    async handle(services, { path, query, caller }) {
      const budget = new ReadBudget(services);
      const pipeline = await stored(services, path("name"), query.version, published(services, caller));
      const tally = new BranchTally(pipeline);
      let runs = 0;
      for await (const run of endedRuns(services, pipeline.name, query.last)) {
        tally.add(run.pipeline, statesOf(run));
        runs++;
        if (budget.isSpent) break;
      }
      return json(200, { ...tally.report(), runs });
    },
  }),
  defineRoute({
    method: "GET",
    path: "/v1/pipelines/{name}/graph",
    summary: "Draws the draft, or a version, in Mermaid",
    query: z.strictObject({ version }),
    response: "text",
    statuses: { 200: "A flowchart", 404: "No such pipeline or version" },
    async handle(services, { path, query, caller }) {
      const pipeline = await stored(services, path("name"), query.version ?? "draft", published(services, caller));
      return text("text/plain; charset=utf-8", mermaidOf(pipeline));
    },
  }),
  defineRoute({
    method: "GET",
    path: "/v1/runs/{id}/test",
    summary: "Gives the run as a pipeline test, in YAML",
    response: "text",
    statuses: {
      200: "A test file",
      404: "No such run",
      409: "It has not ended, or never began",
      422: "It is too large",
    },
    handle: async (services, { path }) =>
      text("text/plain; charset=utf-8", await savedTest(services, await loadRun(services, path("id")))),
  }),
  defineRoute({
    method: "GET",
    path: "/v1/runs/{id}/steps/{step}/explanation",
    summary: "Follows a step's reasons back to the first cause",
    response: explanationSchema,
    statuses: { 200: "The chain", 404: "No such run or step" },
    async handle(services, { path }) {
      const { run, step } = await loadStep(services, path);
      return json(200, await explain(services, run, step));
    },
  }),
];
