import { isDeepStrictEqual } from "node:util";
import type { Services } from "../services.ts";
import { applyTriggers, removeTriggers } from "../triggers/events.ts";
import { applySchedule, removeSchedule } from "../triggers/schedules.ts";
import { findPipeline, pipelineKey, STILL_THERE } from "./pipelines.ts";
import type { Live } from "./pipelines.ts";
import { loadVersion } from "./versions.ts";
import type { VersionItem } from "./versions.ts";

/** Puts a version in force, unless a later one is; by default with its description and schedule. */
export async function goLive(
  services: Services,
  { name, version, pipelineId: id }: VersionItem,
  { keepSettings = false } = {},
): Promise<void> {
  const { description, schedule } = (await loadVersion(services, name, version)).pipeline;
  const live: Live = { version, description, schedule };
  const when = `${STILL_THERE} AND (attribute_not_exists(#live) OR #live.#version <= :version)`;
  const change = keepSettings ? "SET #live.#version = :version" : "SET #live = :live";
  await services.aws.table.update(pipelineKey(name), change, { when, values: { id, version, live } });
  await syncTriggers(services, name);
}

/** Makes the schedule and the triggers follow what is in force. It looks again afterwards, so racing calls end right. */
export async function syncTriggers(services: Services, name: string): Promise<void> {
  let item = await findPipeline(services, name);
  for (;;) {
    if (item?.live) {
      const version = await loadVersion(services, name, item.live.version);
      await Promise.all([applySchedule(services, version, item.live.schedule), applyTriggers(services, version)]);
    } else {
      await Promise.all([removeSchedule(services, name), removeTriggers(services, name)]);
    }
    const now = await findPipeline(services, name);
    if (now?.id === item?.id && isDeepStrictEqual(now?.live, item?.live)) return;
    item = now;
  }
}
