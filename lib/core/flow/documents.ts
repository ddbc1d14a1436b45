import { isOutcome } from "../definition/outcomes.ts";
import { lastSteps, sourcesOf, stepOf } from "../definition/pipeline.ts";
import type { Pipeline, Step } from "../definition/pipeline.ts";
import type { StepState } from "./flow.ts";

/** Where a document comes from. Origins share their parts, so they form a graph rather than a tree. */
export type Origin =
  | { from: "run" }
  /** The value of the pipeline's `output` expression. */
  | { from: "result" }
  | { from: "job"; step: Step }
  | { from: "value"; value: unknown }
  | { from: "parts"; parts: ReadonlyMap<string, Origin> };

const RUN_INPUT: Origin = { from: "run" };
const NOTHING: Origin = { from: "value", value: {} };

/** Says which documents make up each input and output, and loads none. */
export class Origins {
  private readonly outputs = new Map<Step, Origin | undefined>();

  constructor(
    private readonly pipeline: Pipeline,
    private readonly states: readonly Pick<StepState, "status" | "startedBy">[],
  ) {}

  inputOf(step: Step): Origin {
    if (step.block) return this.inputOf(step.block);
    const sources = sourcesOf(step);
    if (sources.length === 0) return RUN_INPUT;
    const startedBy = this.states[step.index]?.startedBy;
    return sources.length > 1 && startedBy ? this.byId([stepOf(this.pipeline, startedBy)]) : this.join(sources);
  }

  /** Undefined for a step that has no outcome. */
  outputOf(step: Step): Origin | undefined {
    if (!this.outputs.has(step)) this.outputs.set(step, this.findOutput(step));
    return this.outputs.get(step);
  }

  /** The run's output, before any `output` expression. */
  ofLastSteps(): Origin {
    return this.join(lastSteps(this.pipeline));
  }

  /** The value of `$steps`, for the given steps. */
  stepsVariable(steps: readonly { step: Step; withOutput: boolean }[]): Origin {
    const parts = new Map<string, Origin>();
    for (const { step, withOutput } of steps) {
      const fields = new Map<string, Origin>([["status", { from: "value", value: this.states[step.index]?.status }]]);
      const output = withOutput ? this.outputOf(step) : undefined;
      if (output) fields.set("output", output);
      parts.set(step.id, { from: "parts", parts: fields });
    }
    return { from: "parts", parts };
  }

  private findOutput(step: Step): Origin | undefined {
    if (!isOutcome(this.states[step.index]?.status)) return undefined;
    if (!step.enabled) return this.inputOf(step);
    if (step.job) return { from: "job", step };
    const error = blockError(step, this.states);
    return this.byId(step.members, error && [["error", { from: "value", value: error }]]);
  }

  private join(steps: readonly Step[]): Origin {
    const [only, second] = steps;
    return only && !second ? (this.outputOf(only) ?? NOTHING) : this.byId(steps);
  }

  private byId(steps: readonly Step[], more: [string, Origin][] = []): Origin {
    const outputs = steps.flatMap((step): [string, Origin][] => {
      const output = this.outputOf(step);
      return output ? [[step.id, output]] : [];
    });
    return { from: "parts", parts: new Map([...outputs, ...more]) };
  }
}

export function blockError(
  block: Step,
  states: readonly Pick<StepState, "status">[],
): { name: string; message: string } | undefined {
  const failed = block.members.filter((member) => states[member.index]?.status === "ERROR");
  return failed.length > 0
    ? { name: "BlockError", message: `${failed.map(({ id }) => id).join(", ")} ended in ERROR.` }
    : undefined;
}

/** These origins and all their parts, each once. */
export function allParts(origins: readonly Origin[]): Origin[] {
  const seen = new Set(origins);
  for (const origin of seen) if (origin.from === "parts") origin.parts.forEach((part) => seen.add(part));
  return [...seen];
}
