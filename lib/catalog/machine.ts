import { arnOf, machineName, machineRoleName } from "../aws/names.ts";
import type { Site } from "../aws/names.ts";
import type { Services } from "../services.ts";
import { compileFor } from "./examine.ts";
import { noteUse } from "./machine-use.ts";
import type { Version, VersionItem } from "./versions.ts";

/** The state machine of one version. It is never updated: a new compiler gives it a new name. */
export interface MachinePlan {
  name: string;
  arn: string;
  roleArn: string;
  definition: string;
  pipeline: string;
  pipelineId: string;
}

const START_TRIES = 6;
const plans = new WeakMap<VersionItem, MachinePlan>();

export function machineOf(site: Site, version: Version): MachinePlan {
  const known = plans.get(version.item);
  if (known) return known;
  const { item, pipeline } = version;
  const { definition } = compileFor(site, pipeline);
  const name = machineName(site, pipeline.island, pipeline.name, item.version, `${item.pipelineId}\n${definition}`);
  const roleArn = arnOf(site, "iam", `role/${machineRoleName(site, pipeline.island)}`);
  const arn = arnOf(site, "states", `stateMachine:${name}`);
  const plan = { name, definition, roleArn, arn, pipeline: pipeline.name, pipelineId: item.pipelineId };
  plans.set(item, plan);
  return plan;
}

export function executionArnOf(site: Site, machine: MachinePlan, name: string): string {
  return arnOf(site, "states", `execution:${machine.name}:${name}`);
}

/** False while a machine of that name is being deleted. */
export async function createMachine(services: Services, machine: MachinePlan): Promise<boolean> {
  const { name, definition, roleArn } = machine;
  return (await noteUse(services, machine)) && services.aws.machines.create(name, definition, roleArn);
}

/** Makes the machine if it is missing. Creation is eventually consistent, so a new one may take a few tries. */
export async function startExecution(
  services: Services,
  machine: MachinePlan,
  name: string,
  input: object,
): Promise<void> {
  const start = async (): Promise<boolean> =>
    (await noteUse(services, machine)) && services.aws.machines.start(machine.arn, name, input);
  for (let tries = 0, isMade = false; !(await start()); tries++) {
    if (tries === START_TRIES) throw new Error(`The state machine ${machine.name} cannot be started yet.`);
    if (tries > 0) await services.clock.sleepUntil(services.clock.now() + 100 * 2 ** tries);
    isMade ||= await createMachine(services, machine);
  }
}
