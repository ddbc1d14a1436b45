import type { Step } from "./pipeline.ts";

/** A set of steps, with a bit for each index. */
export type StepSet = bigint;

export function setOf(steps: readonly Step[]): StepSet {
  return steps.reduce((set, step) => set | (1n << BigInt(step.index)), 0n);
}

export function includesAll(set: StepSet, subset: StepSet): boolean {
  return (set & subset) === subset;
}

export function includes(set: StepSet, step: Step): boolean {
  return includesAll(set, setOf([step]));
}
