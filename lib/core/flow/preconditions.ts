import { OUTCOMES, VERDICTS_OF } from "../definition/outcomes.ts";
import type { Outcome } from "../definition/outcomes.ts";
import { stepOf } from "../definition/pipeline.ts";
import type { Edge, Pipeline, Step } from "../definition/pipeline.ts";
import type { When } from "../definition/schema.ts";

/**
 * What must be true of a run, as four bits for each step. A set bit says that the step ran and did not have that
 * outcome. So "and" is `|`, "or" is `&`, and a step with all four bits set is a contradiction.
 */
export type Precondition = bigint;

const ANYTHING: Precondition = 0n;

/** Works out, before any run, what must have happened for each step to run. It may miss a precondition but invents none. */
export class Preconditions {
  private readonly ofSteps = new Map<Step, Precondition>();
  private readonly lowBits: bigint;
  private readonly never: Precondition;

  constructor(private readonly pipeline: Pipeline) {
    this.lowBits = BigInt(`0x${"1".repeat(pipeline.steps.length)}`);
    this.never = this.lowBits * 15n;
    for (const step of pipeline.sorted) {
      this.ofSteps.set(step, step.needs.length === 0 ? ANYTHING : this.ofRule(step, step.when));
    }
  }

  /** What must be true if the step runs. */
  ofStep(step: Step): Precondition {
    return this.ofSteps.get(step.block ?? step) ?? ANYTHING;
  }

  /** What must be true if the edge is taken. */
  ofEdge({ source, outcomes }: Edge): Precondition {
    const possible: readonly Outcome[] = source.enabled ? [...VERDICTS_OF[source.kind], "ERROR"] : ["OK"];
    let bits = 0;
    OUTCOMES.forEach((outcome, i) => {
      if (!outcomes.includes(outcome) || !possible.includes(outcome)) bits |= 1 << i;
    });
    return this.ofStep(source) | (BigInt(bits) << BigInt(4 * source.index));
  }

  isImpossible(precondition: Precondition): boolean {
    return (precondition & (precondition >> 1n) & (precondition >> 2n) & (precondition >> 3n) & this.lowBits) !== 0n;
  }

  /** The outcomes of `source` under which `step` can run; undefined if it may run whatever `source` did. */
  outcomesLeadingTo(step: Step, source: Step): Outcome[] | undefined {
    const bits = Number(BigInt.asUintN(4, this.ofStep(step) >> BigInt(4 * source.index)));
    return bits === 0 ? undefined : OUTCOMES.filter((_, i) => !(bits & (1 << i)));
  }

  private ofRule(step: Step, when: When): Precondition {
    const all = (preconditions: Precondition[]): Precondition => preconditions.reduce((a, b) => a | b, ANYTHING);
    const any = (preconditions: Precondition[]): Precondition =>
      preconditions.filter((precondition) => !this.isImpossible(precondition)).reduce((a, b) => a & b, this.never);
    const edges = (): Precondition[] => step.needs.map((edge) => this.ofEdge(edge));

    if (when === "all_success") return all(edges());
    if (when === "one_success" || when === "none_failed_min_one_success") return any(edges());
    if (typeof when === "string") return ANYTHING;
    if ("all" in when) return all(when.all.map((part) => this.ofRule(step, part)));
    if ("any" in when) return any(when.any.map((part) => this.ofRule(step, part)));
    const source = stepOf(this.pipeline, "success" in when ? when.success : when.failed);
    return this.ofEdge({ source, outcomes: "success" in when ? VERDICTS_OF[source.kind] : ["ERROR"] });
  }
}
