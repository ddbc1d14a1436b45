import { allOpen } from "../runs/open-runs.ts";
import type { Services } from "../services.ts";
import { keepMachine, knownMachines, retireMachine } from "./machine-use.ts";
import type { MachineItem } from "./machine-use.ts";
import { machineOf } from "./machine.ts";
import { latestVersion, loadVersion } from "./versions.ts";

/** A machine takes its executions with it, so this is also how long a run's link to the console is sure to work. */
const IDLE_MS = 7 * 86_400_000;
/** AWS allows a burst of 100 deletions, and then one a second. */
const MOST_AT_ONCE = 25;

/** Those that nothing has started for a while, the longest idle first. */
export async function idleMachines(services: Services): Promise<MachineItem[]> {
  const idle = (await knownMachines(services)).filter(({ usedAt }) => services.clock.now() - usedAt >= IDLE_MS);
  return idle.sort((a, b) => a.usedAt - b.usedAt).slice(0, MOST_AT_ONCE);
}

export async function retireIfUnused(services: Services, item: MachineItem): Promise<void> {
  await ((await isNeeded(services, item)) ? keepMachine : retireMachine)(services, item);
}

async function isNeeded(services: Services, { arn, pipeline }: MachineItem): Promise<boolean> {
  const latest = await latestVersion(services, pipeline);
  if (latest && machineOf(services.site, await loadVersion(services, pipeline, latest.version)).arn === arn)
    return true;
  // A queued run has no execution yet, and one that was queued over an upgrade has another machine than it noted.
  const open = await allOpen(services, "RUN");
  return open.some(({ machine }) => machine === arn) || services.aws.machines.isRunning(arn);
}
