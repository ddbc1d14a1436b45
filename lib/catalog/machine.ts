import { arnOf, machineName, machineRoleName } from "../aws/names.ts";
import type { Site } from "../aws/names.ts";
import type { Services } from "../services.ts";
import { compileFor } from "./examine.ts";
import type { Version } from "./versions.ts";

/** The state machine of one version. It is never updated: a new compiler gives it a new name. */
export interface MachinePlan {
  name: string;
  arn: string;
  roleArn: string;
  definition: string;
}

const START_TRIES = 6;
const plans = new WeakMap<Version, MachinePlan>();

export function machineOf(site: Site, version: Version): MachinePlan {
  const known = plans.get(version);
  if (known) return known;
  const { item, pipeline } = version;
  const { definition } = compileFor(site, pipeline);
  const name = machineName(site, pipeline.island, pipeline.name, item.version, definition);
  const roleArn = arnOf(site, "iam", `role/${machineRoleName(site, pipeline.island)}`);
  const plan = { name, definition, roleArn, arn: arnOf(site, "states", `stateMachine:${name}`) };
  plans.set(version, plan);
  return plan;
}

export function executionArnOf(site: Site, machine: MachinePlan, name: string): string {
  return arnOf(site, "states", `execution:${machine.name}:${name}`);
}

export function createMachine({ aws }: Services, { name, definition, roleArn }: MachinePlan): Promise<void> {
  return aws.machines.create(name, definition, roleArn);
}

/** Makes the machine if it is missing. Creation is eventually consistent, so a new one may take a few tries. */
export async function startExecution(
  services: Services,
  machine: MachinePlan,
  name: string,
  input: object,
): Promise<void> {
  for (let tries = 0; !(await services.aws.machines.start(machine.arn, name, input)); tries++) {
    if (tries === START_TRIES)
      throw new Error(`The state machine ${machine.name} was created, but cannot be started yet.`);
    if (tries === 0) await createMachine(services, machine);
    else await services.clock.sleepUntil(services.clock.now() + 100 * 2 ** tries);
  }
}
