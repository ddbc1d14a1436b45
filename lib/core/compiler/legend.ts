import type { Outcome } from "../definition/outcomes.ts";
import type { Step } from "../definition/pipeline.ts";
import type { Fact } from "../flow/possibilities.ts";
import type { Counter, State } from "./states.ts";

/** A Choice on how a step goes. */
export interface Decision {
  step: Step;
  /** For each of its rules: it holds if the step runs and has one of these outcomes. */
  rules: (readonly Outcome[])[];
  /** The branch of a fork in which it lies. */
  within?: Fact;
}

/** The Task of a job, an item or a turn; or, with `parts`, the one that stands for all the items or turns. */
export interface JobRole {
  step: Step;
  parts?: { counter: Counter; size: number };
}

/** What a machine's states stand for, so that a forecast can follow the machine itself. */
export interface Legend {
  decisions: Map<State, Decision>;
  jobs: Map<State, JobRole>;
}
