import { readStored } from "../definition/read.ts";
import { JOB_SPECS } from "../jobs/registry.ts";
import type { Services } from "../services.ts";
import { goLive } from "./live.ts";
import type { PipelineItem } from "./pipelines.ts";
import { withSettings } from "./settings.ts";
import { loadJobs, owned, storeDefinition } from "./stored-definition.ts";
import { addVersion, loadLatest, loadVersion } from "./versions.ts";
import type { Publication } from "./versions.ts";

/** Publishes an earlier version again, with the children that it had, and the description and schedule now in force. */
export async function rollBack(
  services: Services,
  { id, name, island, live }: PipelineItem,
  to: number,
): Promise<Publication> {
  const { item: earlier } = await loadVersion(services, name, to);
  const { pipeline: latest } = await loadLatest(services, name);
  const { description, schedule } = live ?? latest;
  const { timezone, catchUp } = latest;
  const kept = { description, schedule, ...(schedule && { timezone, catchUp }) };
  const { json } = await withSettings(services, earlier.definition, kept);
  const pipeline = readStored(JSON.parse(json) as object, JOB_SPECS, await loadJobs(services, earlier.jobs));
  const definition = await storeDefinition(services, { id, island }, json);
  const jobs = await owned(services, { id, island }, earlier.jobs);
  const publication = await addVersion(services, { content: { ...earlier, definition, jobs }, pipeline });
  await goLive(services, publication.item, { keepSettings: live !== undefined });
  return publication;
}
