import { createPipeline, getPipeline, saveDraft } from "../catalog/pipelines.ts";
import type { PipelineItem } from "../catalog/pipelines.ts";
import { loadVersion, publish } from "../catalog/versions.ts";
import type { Version } from "../catalog/versions.ts";
import { LIMITS } from "../definition/limits.ts";
import { Conflict } from "../errors.ts";
import { readLog } from "../runs/logs.ts";
import { reportOf } from "../runs/report.ts";
import type { Report } from "../runs/report.ts";
import { loadRun } from "../runs/run-item.ts";
import type { Services } from "../services.ts";
import { inFile } from "./files.ts";
import type { SourceFile } from "./files.ts";

// What `stepyard run` and `stepyard test` do in place of calls to the API.

/** Saves the definition, over any draft of that name, and publishes it. */
export function publishFile(services: Services, source: SourceFile): Promise<Version> {
  return inFile(source.file, async () => {
    const saved = await createPipeline(services, source).catch(async (error): Promise<PipelineItem> => {
      if (!(error instanceof Conflict)) throw error;
      const earlier = await getPipeline(services, (source.value as { name: string }).name);
      return saveDraft(services, earlier, source, [earlier.draft.revision]);
    });
    const { item } = await publish(services, saved);
    return loadVersion(services, item.name, item.version);
  });
}

/** With no server to link to, the report holds outputs and logs itself. */
export async function fullReport(services: Services, id: string): Promise<Report> {
  const run = await loadRun(services, id);
  return reportOf(services, run, {
    each: LIMITS.joinedBytes,
    total: 4 * LIMITS.joinedBytes,
    logs: async (step, item) => ({ logs: await readLog(services, run, step, item) }),
  });
}
