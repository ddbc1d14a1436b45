import { quote, refuse } from "../../base/problems.ts";
import { findReferences } from "../../catalog/examine.ts";
import type { Finder } from "../../catalog/examine.ts";
import { loadLatest, loadVersion, published } from "../../catalog/versions.ts";
import type { Pipeline } from "../../core/definition/pipeline.ts";
import { readJob } from "../../core/definition/read-job.ts";
import { readPipeline } from "../../core/definition/read.ts";
import { isRecord, parse } from "../../core/definition/shape.ts";
import { subSource } from "../../core/definition/source.ts";
import type { Source } from "../../core/definition/source.ts";
import { BranchTally } from "../../core/flow/branches.ts";
import { mermaidOf } from "../../core/flow/mermaid.ts";
import { explain } from "../../insight/explain.ts";
import { ReadBudget } from "../../insight/read-budget.ts";
import { endedRuns } from "../../insight/recorded.ts";
import { replayRuns } from "../../insight/replay.ts";
import { savedTest } from "../../insight/saved-test.ts";
import { statesOf } from "../../runs/run.ts";
import type { Services } from "../../runs/services.ts";
import type { PipelineRow } from "../../store/catalog/pipelines.ts";
import { loadDefinition } from "../../store/definitions.ts";
import { withJobs } from "../contract/insight.ts";
import type { INSIGHT_ROUTES } from "../contract/insight.ts";
import { reply } from "../handler.ts";
import type { Handlers } from "../handler.ts";
import { stepIn } from "../run-views.ts";

/** Its children need not be published, since none of them runs. */
async function read({ jobTypes, variables }: Services, source: Source, { job }: Finder): Promise<Pipeline> {
  const { jobs } = await findReferences(source, { job, child: () => Promise.resolve(undefined) });
  return readPipeline(source, jobTypes.specs, undefined, jobs, variables);
}

async function stored(
  services: Services,
  saved: PipelineRow,
  which: string | undefined,
  find: Finder,
): Promise<Pipeline> {
  if (which === "draft") return read(services, { value: await loadDefinition(services, saved.draft.definition) }, find);
  return (await (which ? loadVersion(services, saved.name, Number(which)) : loadLatest(services, saved.name))).pipeline;
}

function posted(services: Services, source: Source, find: Finder): Promise<Pipeline> {
  if (!isRecord(source.value) || !("definition" in source.value)) return read(services, source, find);
  const body = parse(withJobs, source);
  const jobs = body.jobs.map((job, i) => readJob(subSource(source, ["jobs", i], job), services.jobTypes.specs));
  const job: Finder["job"] = async (reference) => {
    const given = jobs.find(({ name }) => name.toLowerCase() === reference.name.toLowerCase());
    return given ? { definition: given, version: reference.version ?? 1 } : find.job(reference);
  };
  return read(services, subSource(source, ["definition"], body.definition), { ...find, job });
}

export const INSIGHT_HANDLERS: Handlers<typeof INSIGHT_ROUTES> = {
  async replayDraft(services, { pipeline, query, caller }) {
    const find = published(services, caller);
    return reply(200, await replayRuns(services, await stored(services, pipeline, "draft", find), query.last, find));
  },
  async replayDefinition(services, { path, query, caller, body }) {
    const find = published(services, caller);
    const draft = await posted(services, body(), find);
    if (draft.name.toLowerCase() !== path.name.toLowerCase()) {
      const message = `The definition is of ${quote(draft.name)}, not of ${quote(path.name)}.`;
      refuse([{ code: "invalid-value", path: ["name"], message, remedy: "Replay it against its own runs." }]);
    }
    return reply(200, await replayRuns(services, draft, query.last, find));
  },
  async getCoverage(services, { pipeline: saved, query, caller }) {
    const budget = new ReadBudget(services);
    const pipeline = await stored(services, saved, query.version, published(services, caller));
    const tally = new BranchTally(pipeline);
    let runs = 0;
    for await (const run of endedRuns(services, pipeline.name, query.last)) {
      tally.add(run.pipeline, statesOf(run));
      runs++;
      if (budget.isSpent) break;
    }
    return reply(200, { ...tally.report(), runs });
  },
  async getGraph(services, { pipeline, query, caller }) {
    return reply(
      200,
      mermaidOf(await stored(services, pipeline, query.version ?? "draft", published(services, caller))),
    );
  },
  getRunAsTest: async (services, { run }) => reply(200, await savedTest(services, run)),
  explainStep: async (services, { run, path }) => reply(200, await explain(services, run, stepIn(run, path.step))),
};
