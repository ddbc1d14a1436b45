import { addVersion, loadLatest, loadVersion } from "../catalog/versions.ts";
import type { Publication } from "../catalog/versions.ts";
import { readStored } from "../core/definition/read.ts";
import { rulesOf } from "../core/definition/timetable.ts";
import type { Services } from "../runs/services.ts";
import type { PipelineRow } from "../store/catalog/pipelines.ts";
import { loadJobs, owned, storeDefinition } from "../store/definitions.ts";
import { goLive } from "./live.ts";
import { withSettings } from "./settings.ts";

/** Publishes an earlier version again, with the children that it had, and the description and schedule now in force. */
export async function rollBack(
  services: Services,
  { id, name, island, live }: PipelineRow,
  to: number,
): Promise<Publication> {
  const { row: earlier } = await loadVersion(services, name, to);
  const { pipeline: latest } = await loadLatest(services, name);
  const { description, schedule } = live ?? latest;
  const { timezone, catchUp } = latest;
  const kept = { description, schedule, ...(schedule && { timezone, catchUp, ...rulesOf(latest) }) };
  const { json } = await withSettings(services, earlier.definition, kept);
  const pipeline = readStored(
    JSON.parse(json) as object,
    services.jobTypes.specs,
    await loadJobs(services, earlier.jobs),
  );
  const definition = await storeDefinition(services, { id, island }, json);
  const jobs = await owned(services, { id, island }, earlier.jobs);
  const publication = await addVersion(services, { content: { ...earlier, definition, jobs }, pipeline });
  await goLive(services, publication.row, { keepSettings: live !== undefined });
  return publication;
}
