import { startsEarly } from "../definition/pipeline.ts";
import type { Edge, Pipeline, Step } from "../definition/pipeline.ts";
import { includes, setOf } from "../definition/step-set.ts";
import type { StepSet } from "../definition/step-set.ts";
import type { Preconditions } from "../flow/preconditions.ts";

/** Looking for a rejoin costs a walk of the graph for each need, and no fork has many branches. */
const MOST_REJOINED_NEEDS = 8;

/**
 * For each step, the steps that have surely ended before it is decided. Nesting by the plain graph instead would make
 * a step that starts early late, and would deadlock under maxParallel.
 */
export class Order {
  private readonly sets = new Map<Step, StepSet>();

  constructor(
    pipeline: Pipeline,
    private readonly preconditions: Preconditions,
  ) {
    for (const step of pipeline.sorted) {
      const sets = step.upstream.map((source) => this.through(source));
      const early = startsEarly(step) && sets.length > 1 && !this.isRejoin(step);
      this.sets.set(step, early ? sets.reduce((a, b) => a & b) : sets.reduce((a, b) => a | b, 0n));
    }
  }

  before(step: Step): StepSet {
    return this.sets.get(step) ?? 0n;
  }

  /** The step and all before it. */
  through(step: Step): StepSet {
    return this.before(step) | setOf([step]);
  }

  /** When `one_success` joins branches that exclude each other, the first need to be taken is also the last to end. */
  private isRejoin(step: Step): boolean {
    if (step.when !== "one_success" || step.needs.length > MOST_REJOINED_NEEDS) return false;
    return step.needs.every((edge) => step.upstream.every(this.endedWhenTaken(edge)));
  }

  private endedWhenTaken(edge: Edge): (step: Step) => boolean {
    const precondition = this.preconditions.ofEdge(edge);
    let ended = this.through(edge.source);
    const hasEnded = (step: Step): boolean => {
      if (includes(ended, step)) return true;
      // A step that cannot run ends in the same moment as the last of its upstream steps.
      if (
        !this.preconditions.isImpossible(precondition | this.preconditions.ofStep(step)) ||
        !step.upstream.every(hasEnded)
      )
        return false;
      ended |= setOf([step]);
      return true;
    };
    return hasEnded;
  }
}
