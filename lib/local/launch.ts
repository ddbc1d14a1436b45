import { Conflict } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import type { Admit } from "../catalog/library.ts";
import { createPipeline, getPipeline, saveDraft } from "../catalog/pipelines.ts";
import { asChild, loadVersion, publish } from "../catalog/versions.ts";
import type { Child } from "../core/definition/children.ts";
import type { Report } from "../core/messages/report.ts";
import { reportOf } from "../insight/report.ts";
import { readLog } from "../runs/attempts/logs.ts";
import { loadRun } from "../runs/run.ts";
import type { Services } from "../runs/services.ts";
import type { PipelineRow } from "../store/catalog/pipelines.ts";
import type { VersionRow } from "../store/catalog/versions.ts";

// What `stepyard run` and `stepyard test` do in place of calls to the API.

export type Published = Child & { row: VersionRow };

/** Saves each definition, over any draft of its name, and publishes it. */
export function publisher(services: Services): Admit<Published> {
  return async (source, find) => {
    const saved = await createPipeline(services, source, find).catch(async (error): Promise<PipelineRow> => {
      if (!(error instanceof Conflict)) throw error;
      const earlier = await getPipeline(services, (source.value as { name: string }).name);
      return saveDraft(services, earlier, source, [earlier.draft.revision], find);
    });
    const { row } = await publish(services, saved, find);
    return { ...asChild(await loadVersion(services, row.name, row.version)), row };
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
    logs: async (row) => {
      const logs = room > 0 ? await readLog(services, run, row) : undefined;
      room -= logs?.length ?? 0;
      return { logs: row.logs ? logs : logs || undefined };
    },
  });
}
