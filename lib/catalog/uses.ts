import { unless } from "../aws/errors.ts";
import { quote } from "../definition/problems.ts";
import { cleanUp } from "../runs/close.ts";
import { allOpen } from "../runs/open-runs.ts";
import { findRun } from "../runs/run-item.ts";
import type { Services } from "../services.ts";
import { getBackfill, hasFinished } from "../triggers/backfills.ts";
import { followersOf } from "../triggers/events.ts";
import { parentsOf } from "./parents.ts";
import { findPipeline } from "./pipelines.ts";
import type { PipelineItem } from "./pipelines.ts";
import { eachVersion } from "./versions.ts";

/** Longer than a call of the API, and so than the time from noting a parent to storing its version or its trial. */
const PUBLISHING_MS = 30_000;

/** A sentence on what keeps the pipeline from being deleted, if anything does. */
export async function useOf(services: Services, item: PipelineItem): Promise<string | undefined> {
  for (const find of [parent, backfill, run, follower]) {
    const use = await find(services, item);
    if (use) return use;
  }
  return undefined;
}

async function parent(services: Services, { id, name }: PipelineItem): Promise<string | undefined> {
  for (const { parent, parentId, pipelineId, notedAt } of await parentsOf(services, name)) {
    if (pipelineId !== id || (await findPipeline(services, parent))?.id !== parentId) continue;
    for await (const { version, descendants } of eachVersion(services, parent))
      if (descendants.includes(name.toLowerCase())) return `Version ${version} of ${quote(parent)} refers to it.`;
    if (services.clock.now() - notedAt < PUBLISHING_MS)
      return `A draft of ${quote(parent)} that refers to it was sent to be published or tried a moment ago.`;
  }
  return undefined;
}

async function follower(services: Services, { name, island }: PipelineItem): Promise<string | undefined> {
  const [first] = await followersOf(services, name, island);
  return first && `${quote(first)} starts when it ends.`;
}

async function backfill(services: Services, { name }: PipelineItem): Promise<string | undefined> {
  for (const { id } of await allOpen(services, "BACKFILL")) {
    const item = await unless(["NotFound"], getBackfill(services, id));
    if (item?.pipeline === name && !hasFinished(item)) return `Its backfill ${id} has not finished.`;
  }
  return undefined;
}

async function run(services: Services, { name }: PipelineItem): Promise<string | undefined> {
  for (const { id, pipelines } of await allOpen(services, "RUN")) {
    if (!pipelines?.includes(name.toLowerCase())) continue;
    const found = await findRun(services, id);
    if (found?.item.endedAt === undefined) return `The run ${id} has not ended.`;
    // Its clean-up needs its version, so that cannot be left for later.
    await cleanUp(services, found);
  }
  return undefined;
}
