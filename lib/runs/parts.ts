import type { ExecutionState } from "../aws/machines.ts";
import { sectionName, STARTED_BY } from "../compiler/protocol.ts";
import { loopOf } from "../definition/children.ts";
import type { Services } from "../services.ts";
import { advanceCount } from "./advance.ts";
import { conclude, record } from "./conclude.ts";
import { isOpen, loadRun } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import { bounded, getUnit, UNCOUNTED, unitKey } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";
import { nameOf } from "./unit.ts";
import type { Unit } from "./unit.ts";

// A part is an execution of the run's own machine that does some of a unit's items or turns, and then starts the next.

export interface PartPlan {
  from: number;
  size: number;
  /** The number of items; absent for turns. */
  count?: number;
  /** The execution to link it to in AWS's console. */
  startedBy: string;
}

/** Its name follows from what it does, so a repeat starts nothing. */
export async function startPart(
  services: Services,
  run: Run,
  unit: Unit,
  { from, size, count, startedBy }: PartPlan,
): Promise<void> {
  const { machines, table } = services.aws;
  const { step, item } = unit;
  const counter = count === undefined ? "turn" : "item";
  const to = Math.min(from + size - 1, count === undefined ? (loopOf(step)?.limit ?? 0) : count - 1);
  const name = `${run.item.id}_${step.index}${item === undefined ? "" : `-${item}`}_${counter}s-${from}-${to}`;
  const machine = run.item.executionArn.replace(/:[^:]+$/, "");
  const execution = `${machine}:${name}`;

  const when = "attribute_not_exists(#outcome) AND (attribute_not_exists(#partFrom) OR #partFrom <= :partFrom)";
  if (!(await table.set<UnitItem>(unitKey(run, unit), { execution, partFrom: from }, { when }))) return;
  if (count !== undefined) await advanceCount(services, run, step, to + 1);
  const input = {
    run: run.item.id,
    section: sectionName(step.id, counter),
    ...nameOf(unit),
    from,
    to,
    size,
    turn: from,
    waited: [],
    [STARTED_BY]: startedBy,
  };
  if (!(await machines.start(machine.replace(":execution:", ":stateMachine:"), name, input)))
    throw new Error(`The machine of the run ${run.item.id} is gone.`);
  // Whoever closed the run meanwhile may have tried to stop this before it was there.
  if (!isOpen(await loadRun(services, run.item.id))) await machines.stop(execution, "Its run has ended.");
}

/** Notes what the part has cost. Gives the unit's item. */
export async function countPart(
  { aws }: Services,
  run: Run,
  unit: Unit,
  from: number,
  execution: string,
): Promise<UnitItem> {
  const fields: Partial<UnitItem> = {};
  fields[`part${from}`] = (await aws.machines.countTransitions(execution)) ?? UNCOUNTED;
  return (await aws.table.set<UnitItem>(unitKey(run, unit), fields)) as UnitItem;
}

/** All the unit's parts have ended. */
export async function endSpan(services: Services, run: Run, unit: Unit, fields: Partial<UnitItem>): Promise<void> {
  const item = await record(services, run, unit, 1, fields);
  await conclude(services, run, unit, item, item.token);
}

/** A part has failed, or was stopped by hand, so it will start no other. */
export async function partCutShort(
  services: Services,
  run: Run,
  unit: Unit,
  execution: string,
  { status, error = "", cause = "" }: ExecutionState,
): Promise<void> {
  // A part has the run's timeout, which the run's own execution reaches first.
  if (!isOpen(run) || status === "TIMED_OUT" || (await getUnit(services, run, unit))?.execution !== execution) return;
  const message = `An execution of its items or turns ended as ${status}. ${error} ${cause}`.trim();
  await endSpan(services, run, unit, { error: bounded({ name: "ExecutionFailed", message }) });
}
