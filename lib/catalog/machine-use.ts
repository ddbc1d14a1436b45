import type { Key } from "../aws/table.ts";
import type { Services } from "../services.ts";
import type { MachinePlan } from "./machine.ts";

// Each machine is noted here before it is made or started. Deleting one ends its executions, so a start and a clean-up
// exclude each other by conditional writes to its item.

export interface MachineItem extends Key, Pick<MachinePlan, "arn" | "pipeline" | "pipelineId"> {
  usedAt: number;
  retiringAt?: number;
}

const PARTITION = "MACHINES";

/** Longer than a sweep can last. A claim that is older was left by a crash. */
const CLAIM_MS = 5 * 60_000;
/** Far less than a machine must be idle, so a warm function need not write for each start. */
const NOTE_LASTS_MS = 3_600_000;

const notedAt = new WeakMap<MachinePlan, number>();

/** False while the machine is claimed for deletion. */
export async function noteUse({ aws, clock }: Services, machine: MachinePlan): Promise<boolean> {
  const { name, arn, pipeline, pipelineId } = machine;
  const usedAt = clock.now();
  if (usedAt - (notedAt.get(machine) ?? -Infinity) < NOTE_LASTS_MS) return true;
  const item: MachineItem = { pk: PARTITION, sk: `${pipelineId}#${name}`, arn, pipeline, pipelineId, usedAt };
  const when = "attribute_not_exists(#retiringAt) OR #retiringAt < :lapsed";
  const isNoted = await aws.table.put(item, { when, values: { lapsed: usedAt - CLAIM_MS } });
  if (isNoted) notedAt.set(machine, usedAt);
  return isNoted;
}

/** Those of one pipeline, or all. */
export function knownMachines({ aws }: Services, pipelineId?: string): Promise<MachineItem[]> {
  return aws.table.query<MachineItem>(PARTITION, pipelineId ? `${pipelineId}#` : "");
}

/** Sets a time on the item, unless the machine has been used since that was read. */
async function stamp(
  { aws, clock }: Services,
  { pk, sk, usedAt }: MachineItem,
  field: "usedAt" | "retiringAt",
): Promise<boolean> {
  const condition = { when: "#usedAt = :read", values: { read: usedAt } };
  return (await aws.table.set<MachineItem>({ pk, sk }, { [field]: clock.now() }, condition)) !== undefined;
}

export async function keepMachine(services: Services, item: MachineItem): Promise<void> {
  await stamp(services, item, "usedAt");
}

/** Deletes the machine, unless it has been used since its item was read. */
export async function retireMachine(services: Services, item: MachineItem): Promise<void> {
  const { pk, sk, arn, usedAt } = item;
  if (!(await stamp(services, item, "retiringAt"))) return;
  await services.aws.machines.delete(arn);
  await services.aws.table.delete({ pk, sk }, { when: "#usedAt = :usedAt", values: { usedAt } });
}
