import { isDeepStrictEqual } from "node:util";
import { loadVersion } from "../catalog/versions.ts";
import type { Services } from "../runs/services.ts";
import type { VersionRow } from "../store/catalog/versions.ts";
import { LOST_RACE, readChangeWrite } from "../store/read-change-write.ts";
import { applySchedule, removeSchedule } from "../triggers/schedules.ts";

/** Puts a version in force, unless a later one is; by default with its description and schedule. */
export async function goLive(
  services: Services,
  { name, version, pipelineId: id }: VersionRow,
  options?: { keepSettings: boolean },
): Promise<void> {
  const { description, schedule } = (await loadVersion(services, name, version)).pipeline;
  await services.store.pipelines.putInForce({ id, name }, { version, description, schedule }, options);
  await syncTriggers(services, name);
}

/** Makes the schedule and the triggers follow what is in force. It looks again afterwards, so racing calls end right. */
export async function syncTriggers(services: Services, name: string): Promise<void> {
  const { pipelines, listeners } = services.store;
  return readChangeWrite(async () => {
    const row = await pipelines.find(name);
    if (row?.live) {
      const version = await loadVersion(services, name, row.live.version);
      const { name: pipeline, island, on = [] } = version.pipeline;
      await Promise.all([
        applySchedule(services, version, row.live.schedule),
        listeners.replace({ pipeline, island, version: row.live.version, on }),
      ]);
    } else {
      await Promise.all([removeSchedule(services, name), listeners.remove(name)]);
    }
    const now = await pipelines.find(name);
    return now?.id === row?.id && isDeepStrictEqual(now?.live, row?.live) ? undefined : LOST_RACE;
  });
}
