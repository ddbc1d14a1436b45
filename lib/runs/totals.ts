import { worst } from "../definition/outcomes.ts";
import { verdictOf } from "../flow/result.ts";
import type { StepState } from "../flow/flow.ts";
import type { Services } from "../services.ts";
import type { Run, RunItem } from "./run-item.ts";
import { allUnits, childrenOf } from "./unit-item.ts";

/** The verdict and the transitions of a run together with its children and parts. */
export async function totalsOf(
  services: Services,
  run: Run,
  states: readonly StepState[],
  own?: number,
): Promise<Pick<RunItem, "verdict" | "transitions">> {
  let [verdict, transitions] = [verdictOf(states), own ?? 0];
  const hasMore = run.pipeline.steps.some(({ forEach, job }) => forEach ?? job?.runsChild);
  for await (const item of hasMore ? allUnits(services, run) : []) {
    for (const child of childrenOf(item)) {
      verdict = worst([verdict, child.verdict ?? "OK"]);
      transitions += child.transitions ?? 0;
    }
    for (const [name, count] of Object.entries(item)) if (/^part\d+$/.test(name)) transitions += count as number;
  }
  return { verdict, transitions: own === undefined ? undefined : transitions };
}
