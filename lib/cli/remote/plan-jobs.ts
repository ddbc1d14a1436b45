import type { CatalogJob } from "../../definition/catalog-job.ts";
import type { Reference } from "../../definition/children.ts";
import { readJob } from "../../definition/read-job.ts";
import { JOB_SPECS } from "../../jobs/registry.ts";
import type { Definition } from "./folder.ts";
import type { Snapshot } from "./snapshot.ts";

/** What a push is to do with a job's file. `version` is the latest once that is done. */
export interface JobChange extends CatalogJob {
  source: Definition;
  publishes: boolean;
}

export async function jobChangeOf(server: Snapshot, source: Definition): Promise<JobChange> {
  const definition = readJob(source, JOB_SPECS);
  const latest = await server.job(definition.name);
  const publishes = JSON.stringify(latest?.definition) !== JSON.stringify(definition);
  return { source, definition, publishes, version: (latest?.version ?? 0) + Number(publishes) };
}

/** The job that a reference will stand for once the folder has been pushed. */
export async function jobFor(
  server: Snapshot,
  { name, version }: Reference,
  changes: readonly JobChange[],
): Promise<CatalogJob | undefined> {
  const own = changes.find(({ definition }) => definition.name.toLowerCase() === name.toLowerCase());
  return own && own.version === (version ?? own.version) ? own : server.job(name, version);
}
