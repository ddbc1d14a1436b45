import { machineOf, retireMachine } from "../catalog/machine.ts";
import { loadVersion } from "../catalog/versions.ts";
import type { Services } from "../runs/services.ts";
import type { MachineRow } from "../store/catalog/machines.ts";

/** A machine takes its executions with it, so this is also how long a run's link to the console is sure to work. */
const IDLE_MS = 7 * 86_400_000;
/** AWS allows a burst of 100 deletions, and then one a second. */
const MOST_AT_ONCE = 25;

/** Those that nothing has started for a while, the longest idle first. */
export async function idleMachines(services: Services): Promise<MachineRow[]> {
  const idle = (await services.store.machines.list()).filter(({ usedAt }) => services.clock.now() - usedAt >= IDLE_MS);
  return idle.sort((a, b) => a.usedAt - b.usedAt).slice(0, MOST_AT_ONCE);
}

export async function retireIfUnused(services: Services, row: MachineRow): Promise<void> {
  await ((await isNeeded(services, row)) ? services.store.machines.keep(row) : retireMachine(services, row));
}

async function isNeeded(services: Services, { arn, pipeline }: MachineRow): Promise<boolean> {
  const latest = await services.store.versions.latest(pipeline);
  if (latest && machineOf(services.site, await loadVersion(services, pipeline, latest.version)).arn === arn)
    return true;
  // A queued run has no execution yet, and one that was queued over an upgrade has another machine than it noted.
  const open = await services.store.open.all("RUN");
  return open.some(({ machine }) => machine === arn) || services.aws.machines.isRunning(arn);
}
