import { sourcesOf } from "../pipeline.ts";
import type { Step } from "../pipeline.ts";
import { expressionsOf } from "../references.ts";
import type { Expression } from "../references.ts";
import { valueAt } from "./draft.ts";
import type { Graph, Written } from "./draft.ts";

/** An object that Stepyard builds, so that its keys are known before a run. A job's own output is not one. */
export interface Keyed {
  /** Whether the keys are ids of steps. */
  byId: boolean;
  parts: ReadonlyMap<string, Keyed | undefined>;
}

/** An expression, with what is known of its context and of `$steps`. The pipeline's `output` has no step. */
export interface Reader extends Expression {
  step?: Step;
  context?: Keyed;
  steps: Keyed;
}

/** Where ids stand as keys in a pipeline's documents: in joins, blocks' outputs, `$steps` and the run's output. */
export class KeyedDocuments {
  private readonly outputs = new Map<Step, Keyed | undefined>();

  constructor(
    private readonly graph: Graph,
    private readonly definition: Written,
  ) {}

  inputOf(step: Step): Keyed | undefined {
    return this.join(sourcesOf(step.block ?? step));
  }

  ofLastSteps(): Keyed | undefined {
    return this.join(this.graph.steps.filter((step) => !step.block && step.downstream.length === 0));
  }

  readers(): Reader[] {
    const entry = (step: Step): Keyed => ({ byId: false, parts: new Map([["output", this.outputOf(step)]]) });
    const steps: Keyed = { byId: true, parts: new Map(this.graph.steps.map((step) => [step.id, entry(step)])) };
    const readers: Reader[] = this.graph.steps.flatMap((step) =>
      expressionsOf(step, valueAt(this.definition, step.path) as Written).map(({ text, path }) => {
        // Under forEach, all but `items` read one item; a loop's `until` reads its child's output.
        const readsInput = step.forEach ? path.at(-1) === "items" : path.at(-1) !== "until";
        return { text, path, step, steps, context: readsInput ? this.inputOf(step) : undefined };
      }),
    );
    const { output } = this.definition;
    if (typeof output === "string")
      readers.push({ text: output, path: ["output"], steps, context: this.ofLastSteps() });
    return readers;
  }

  private outputOf(step: Step): Keyed | undefined {
    if (this.outputs.has(step)) return this.outputs.get(step);
    // A draft may have a cycle, which ends here.
    this.outputs.set(step, undefined);
    if (!step.enabled || step.job?.delay) this.outputs.set(step, this.inputOf(step));
    else if (step.members.length > 0) this.outputs.set(step, this.byId(step.members));
    return this.outputs.get(step);
  }

  private join(steps: readonly Step[]): Keyed | undefined {
    const [only, second] = steps;
    return second ? this.byId(steps) : only && this.outputOf(only);
  }

  private byId(steps: readonly Step[]): Keyed {
    return { byId: true, parts: new Map(steps.map((step) => [step.id, this.outputOf(step)])) };
  }
}

/** Whether the id is a key of the document, at any depth. */
export function holds(document: Keyed | undefined, id: string): boolean {
  const seen = new Set([document]);
  for (const each of seen) {
    if (each?.byId && each.parts.has(id)) return true;
    each?.parts.forEach((part) => seen.add(part));
  }
  return false;
}
