import { readPipeline } from "../definition/read.ts";
import { JOB_SPECS } from "../jobs/registry.ts";
import type { Services } from "../services.ts";
import { goLive } from "./live.ts";
import { draftOf } from "./pipelines.ts";
import type { PipelineItem } from "./pipelines.ts";
import { withSettings } from "./settings.ts";
import { addVersion, jobsOf, loadLatest, loadVersion } from "./versions.ts";
import type { Publication } from "./versions.ts";

/** Publishes an earlier version again, with the children that it had, and the description and schedule now in force. */
export async function rollBack(services: Services, { name, live }: PipelineItem, to: number): Promise<Publication> {
  const { item: earlier } = await loadVersion(services, name, to);
  const { pipeline: latest } = await loadLatest(services, name);
  const { description, schedule } = live ?? latest;
  const { timezone, catchUp } = latest;
  const kept = { description, schedule, ...(schedule && { timezone, catchUp }) };
  const { json } = await withSettings(services, earlier.definition, kept);
  const pipeline = readPipeline({ value: JSON.parse(json) }, JOB_SPECS, undefined, await jobsOf(services, earlier));
  const { definition, hash } = await draftOf(services, { pipeline, warnings: earlier.warnings });
  const publication = await addVersion(services, { content: { ...earlier, definition, hash }, pipeline });
  await goLive(services, publication.item, { keepSettings: live !== undefined });
  return publication;
}
