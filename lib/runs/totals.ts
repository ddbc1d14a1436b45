import { worst } from "../definition/outcomes.ts";
import type { Verdict } from "../definition/outcomes.ts";
import { verdictOf } from "../flow/result.ts";
import type { StepState } from "../flow/flow.ts";
import type { Services } from "../services.ts";
import type { Run, RunItem } from "./run-item.ts";
import { allUnits, childrenOf, UNCOUNTED, unitsInside } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";
import type { Unit } from "./unit.ts";

/** An attempt that was retried does not count. */
function verdictsOf(item: UnitItem): Verdict[] {
  return [item.keptVerdict, childrenOf(item).at(-1)?.verdict].filter((verdict) => verdict !== undefined);
}

/** The worst verdict among the unit's children. */
export async function verdictWithin(services: Services, run: Run, unit: Unit, item: UnitItem): Promise<Verdict> {
  let verdict = worst(verdictsOf(item));
  for await (const inner of unit.step.job?.runsChild ? unitsInside(services, run, unit) : [])
    verdict = worst([verdict, ...verdictsOf(inner)]);
  return verdict;
}

/** The verdict and the transitions of a run together with its children and parts. */
export async function totalsOf(
  services: Services,
  run: Run,
  states: readonly StepState[],
  own?: number,
): Promise<Pick<RunItem, "verdict" | "transitions">> {
  let verdict = verdictOf(states);
  // One count that is missing makes the sum unknown.
  let transitions = own ?? NaN;
  const hasMore = run.pipeline.steps.some(({ forEach, job }) => forEach ?? job?.runsChild);
  for await (const item of hasMore ? allUnits(services, run) : []) {
    verdict = worst([verdict, ...verdictsOf(item)]);
    for (const child of childrenOf(item)) transitions += child.transitions ?? NaN;
    for (const [name, count] of Object.entries(item))
      if (/^part\d+$/.test(name)) transitions += count === UNCOUNTED ? NaN : (count as number);
  }
  return { verdict, transitions: Number.isNaN(transitions) ? undefined : transitions };
}
