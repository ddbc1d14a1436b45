import { quote, refuse } from "../../../base/problems.ts";
import type { Finding, Path, Warning } from "../../../base/problems.ts";
import { CHILD_SPECS } from "../children.ts";
import { linkSteps, unknownStep } from "../graph.ts";
import type { JobSpec } from "../job-spec.ts";
import type { Pipeline, Step } from "../pipeline.ts";
import { readSteps } from "../steps.ts";

export type Written = Record<string, unknown>;

export type Graph = Pick<Pipeline, "steps" | "byId"> & { findings: Finding[] };

/** A private copy of a definition, which one edit changes in place. It need not be valid: a canvas is often not. */
export class Draft {
  readonly definition: Written;
  /** The steps as they were before the edit. */
  readonly graph: Graph;
  readonly warnings: Warning[] = [];

  constructor(
    readonly original: Written,
    private readonly jobs: readonly JobSpec[],
    /** Where the edit stands in the request. */
    readonly editPath: Path,
  ) {
    this.definition = copyOf(original);
    this.graph = this.link();
  }

  /** The steps as they are now. */
  link(): Graph {
    const findings: Finding[] = [];
    const unlinked = readSteps(this.definition.steps, [...this.jobs, ...CHILD_SPECS], findings);
    return { ...linkSteps(unlinked, findings), findings };
  }

  step(id: string): Step {
    return this.graph.byId.get(id) ?? this.refuse("id", unknownStep(id, this.graph.byId));
  }

  written({ path }: Step): Written {
    return valueAt(this.definition, path) as Written;
  }

  /** The list that holds the members of a block, or with no block the pipeline's steps. */
  list(block?: Step): unknown[] {
    const holder = block ? this.written(block) : this.definition;
    holder.steps ??= [];
    if (Array.isArray(holder.steps)) return holder.steps;
    const path = [...(block?.path ?? []), "steps"];
    return refuse([{ code: "invalid-value", path, message: "This is not a list.", remedy: "Write a list of steps." }]);
  }

  /** Undefined removes the key. */
  set(path: Path, value: unknown): void {
    const holder = valueAt(this.definition, path.slice(0, -1)) as Written;
    const key = String(path.at(-1));
    if (value === undefined) delete holder[key];
    else holder[key] = value;
  }

  /** A need that was written alone, with no list, stays so. */
  rewriteNeeds(step: Step, rewrite: (edge: string) => string): void {
    const written = this.written(step);
    const each = (edge: unknown): unknown => (typeof edge === "string" ? rewrite(edge) : edge);
    if (written.needs != null)
      written.needs = Array.isArray(written.needs) ? written.needs.map(each) : each(written.needs);
  }

  requireFreeId(id: string, path: Path): void {
    if (!this.graph.byId.has(id)) return;
    const message = `The id ${quote(id)} is already used.`;
    this.refuse(path, { code: "duplicate-id", message, remedy: "Give each step its own id." });
  }

  /** `where` is a key of the edit, or a path inside it. */
  refuse(where: string | Path, fault: Omit<Finding, "path">): never {
    return refuse([{ ...fault, path: this.editPath.concat(where) }]);
  }
}

/** Through JSON, since structuredClone keeps what YAML anchors share, and a change to one use would reach them all. */
export function copyOf(written: Written): Written {
  return JSON.parse(JSON.stringify(written)) as Written;
}

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce((each, key) => (each as Written | undefined)?.[key], root);
}

export function isUnder(path: Path, start: Path): boolean {
  return start.every((key, i) => path[i] === key);
}

/** A step that refers to a job takes its kind from the catalog, which a pure function cannot read. */
export function isKindKnown(step: Written): boolean {
  return step.job == null || step.kind != null;
}

/** The id that an edge such as `check.KO` starts from. */
export function sourceIn(edge: string): string {
  return edge.replace(/\..*/s, "").trim();
}

export function listIds(steps: readonly Step[]): string {
  const more = steps.length > 5 ? ` and ${steps.length - 5} more` : "";
  return (
    steps
      .slice(0, 5)
      .map(({ id }) => quote(id))
      .join(", ") + more
  );
}
