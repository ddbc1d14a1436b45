import { createPipeline, getPipeline, saveDraft } from "../catalog/pipelines.ts";
import type { PipelineItem } from "../catalog/pipelines.ts";
import { asChild, loadVersion, publish } from "../catalog/versions.ts";
import type { VersionItem } from "../catalog/versions.ts";
import type { Child } from "../definition/children.ts";
import { LIMITS } from "../definition/limits.ts";
import { Conflict } from "../errors.ts";
import { readLog } from "../runs/logs.ts";
import { reportOf } from "../runs/report.ts";
import type { Report } from "../runs/report-schema.ts";
import { loadRun } from "../runs/run-item.ts";
import type { Services } from "../services.ts";
import type { Admit } from "./library.ts";

// What `stepyard run` and `stepyard test` do in place of calls to the API.

export type Published = Child & { item: VersionItem };

/** Saves each definition, over any draft of its name, and publishes it. */
export function publisher(services: Services): Admit<Published> {
  return async (source, find) => {
    const saved = await createPipeline(services, source, find).catch(async (error): Promise<PipelineItem> => {
      if (!(error instanceof Conflict)) throw error;
      const earlier = await getPipeline(services, (source.value as { name: string }).name);
      return saveDraft(services, earlier, source, [earlier.draft.revision], find);
    });
    const { item } = await publish(services, saved, find);
    return { ...asChild(await loadVersion(services, item.name, item.version)), item };
  };
}

/** With no server to link to, the report holds outputs and logs itself. */
export async function fullReport(services: Services, id: string): Promise<Report> {
  const run = await loadRun(services, id);
  let room = LIMITS.joinedBytes;
  return reportOf(services, run, {
    each: LIMITS.joinedBytes,
    total: 4 * LIMITS.joinedBytes,
    entries: Infinity,
    logs: async (item) => {
      const logs = room > 0 ? await readLog(services, item) : undefined;
      room -= logs?.length ?? 0;
      return { logs };
    },
  });
}
