import type { CatalogJobs } from "../../core/definition/catalog-job.ts";
import { valueAt } from "../../core/definition/edit/draft.ts";
import type { Written } from "../../core/definition/edit/draft.ts";
import { linkSteps, plainOutcomes } from "../../core/definition/graph.ts";
import type { JobSpec } from "../../core/definition/job-spec.ts";
import { OUTCOMES, VERDICTS_OF } from "../../core/definition/outcomes.ts";
import type { Kind, Outcome } from "../../core/definition/outcomes.ts";
import type { Edge, Step } from "../../core/definition/pipeline.ts";
import { readSteps } from "../../core/definition/steps.ts";
import type { Card, Link, Picture } from "./picture.ts";

/** A definition as far as it can be read. It need not be valid. */
export interface Sketch {
  definition: Written;
  steps: Step[];
  byId: ReadonlyMap<string, Step>;
  written: (step: Step) => Written;
}

/** `jobs` are by the text with which steps name them. */
export function sketchOf(
  definition: Written,
  specs: readonly JobSpec[],
  jobs: ReadonlyMap<string, { type: string; kind: Kind }> = new Map(),
): Sketch {
  const catalog: CatalogJobs = new Map(
    [...jobs].map(([text, { type, kind }]) => [
      text,
      { version: 0, definition: { name: text, island: "", module: "", type, kind } },
    ]),
  );
  const { steps, byId } = linkSteps(readSteps(definition.steps, specs, [], { catalog }), []);
  const distinct = steps.filter((step) => byId.get(step.id) === step);
  return { definition, steps: distinct, byId, written: ({ path }) => valueAt(definition, path) as Written };
}

export function branchesOf(step: Step): (readonly Outcome[])[] {
  const named = step.downstream.flatMap(({ needs }) =>
    needs.filter(({ source }) => source === step).map(({ outcomes }) => outcomes),
  );
  const own = step.fork
    ? OUTCOMES.filter((each) => step.fork?.includes(each) || (each === "ERROR" && step.errorForked)).map((each) => [
        each,
      ])
    : named;
  const rest = VERDICTS_OF[step.kind].filter((verdict) => !own.flat().includes(verdict));
  const others = step.job?.awaitsAnswer ? rest.map((verdict) => [verdict]) : [rest];
  const all = new Map(
    [...own, ...others].filter((outcomes) => outcomes.length > 0).map((outcomes) => [outcomes.join("|"), outcomes]),
  );
  return [...all.values()].sort((a, b) => OUTCOMES.indexOf(a[0] as Outcome) - OUTCOMES.indexOf(b[0] as Outcome));
}

/** The entry of `needs` for a port, whose id is its outcomes. */
export function needOf(source: Step, port: string): string {
  return port === plainOutcomes(source).join("|") && !source.fork?.some((each) => each !== "ERROR")
    ? source.id
    : `${source.id}.${port}`;
}

/** An edge may take several branches of a fork. */
export function portsOf({ source, outcomes }: Edge): string[] {
  const branches = source.fork
    ? branchesOf(source).filter((branch) => branch.some((each) => outcomes.includes(each)))
    : [outcomes];
  return branches.map((branch) => branch.join("|"));
}

export function typeOf(sketch: Sketch, step: Step): string {
  const { job, type } = sketch.written(step);
  return typeof job === "string" ? `job ${job}` : typeof type === "string" ? type : "no type";
}

export function titleOf(sketch: Sketch, step: Step): string {
  return sketch.written(step).name == null ? step.id : (step.name ?? step.id);
}

/** `dress` adds to the card of each step, and to each member of a block. */
export function pictureOf(sketch: Sketch, dress: (step: Step, card: Card) => Card): Picture {
  const outside = sketch.steps.filter(({ block }) => !block);
  const cardOf = (step: Step): Card => {
    const { ui } = sketch.written(step) as { ui?: { x: unknown; y: unknown } };
    const branches = branchesOf(step);
    const rule = step.when === "all_success" ? undefined : typeof step.when === "string" ? step.when : "condition";
    return dress(step, {
      id: step.id,
      title: titleOf(sketch, step),
      subtitle: [!step.enabled && "disabled", typeOf(sketch, step), step.forEach && "for each", rule]
        .filter(Boolean)
        .join(" · "),
      isDisabled: !step.enabled,
      inputs: [{ id: "in" }],
      outputs: branches.map((outcomes) => ({
        id: outcomes.join("|"),
        label: branches.length > 1 ? outcomes.join(" or ") : undefined,
      })),
      members: step.members.filter((member) => sketch.byId.get(member.id) === member).map(cardOf),
      position: typeof ui?.x === "number" && typeof ui.y === "number" ? { x: ui.x, y: ui.y } : undefined,
    });
  };
  const links = outside.flatMap((step) =>
    step.needs.flatMap((edge) =>
      portsOf(edge).map((fromPort): Link => ({ from: edge.source.id, fromPort, to: step.id, toPort: "in" })),
    ),
  );
  return {
    cards: outside.map(cardOf),
    links: [...new Map(links.map((link) => [JSON.stringify(link), link])).values()],
  };
}
