import type { Path } from "../../base/problems.ts";
import { sourceIn } from "../../core/definition/edit/draft.ts";
import { OUTCOMES, VERDICTS_OF } from "../../core/definition/outcomes.ts";
import type { Outcome } from "../../core/definition/outcomes.ts";
import type { Step } from "../../core/definition/pipeline.ts";
import { includes } from "../../core/definition/step-set.ts";
import type { Link, Point } from "../canvas/picture.ts";
import { needOf, portsOf } from "../canvas/pipeline-picture.ts";
import type { Sketch } from "../canvas/pipeline-picture.ts";

// What a gesture on the canvas changes in the definition.

type Change = [Path, unknown];

export function wouldCycle(source: Step, target: Step): boolean {
  return source === target || includes(source.ancestors, target);
}

/** Two edges from one step could never both be taken, so its branches are named in one. */
export function rewired(sketch: Sketch, { from, fromPort, to }: Link, isLinked: boolean): Change {
  const [source, target] = [from, to].map((id) => sketch.byId.get(id)) as [Step, Step];
  const before = target.needs.filter((edge) => edge.source === source).flatMap(portsOf);
  const ports = isLinked ? [...before, fromPort] : before.filter((port) => port !== fromPort);
  const outcomes = OUTCOMES.filter((outcome) => ports.some((port) => port.split("|").includes(outcome)));
  const others = [sketch.written(target).needs ?? []]
    .flat()
    .filter((need) => typeof need !== "string" || sourceIn(need) !== from);
  const needs = [...others, ...(outcomes.length > 0 ? [needOf(source, outcomes.join("|"))] : [])];
  return [[...target.path, "needs"], needs.length > 0 ? needs : undefined];
}

/** The edge starts from the step `id` instead. */
export function redirected(sketch: Sketch, { from, to }: Link, id: string): Change {
  const target = sketch.byId.get(to) as Step;
  const needs = [sketch.written(target).needs as string | string[]].flat();
  return [[...target.path, "needs"], [...new Set(needs.map((need) => (sourceIn(need) === from ? id : need)))]];
}

/** Whether each edge from the step would still take whole branches, if only these outcomes had their own. */
export function keepsEdges(source: Step, fork: readonly Outcome[]): boolean {
  const shared = VERDICTS_OF[source.kind].filter((verdict) => !fork.includes(verdict));
  const edges = source.downstream.flatMap(({ needs }) => needs.filter((edge) => edge.source === source));
  // With no fork, an answer still has its two branches.
  const isAnswered = source.job?.awaitsAnswer === true && fork.length === 0;
  return edges.every(({ outcomes }) => {
    const taken = shared.filter((verdict) => outcomes.includes(verdict)).length;
    const losesError = outcomes.includes("ERROR") && source.fork?.includes("ERROR") && !fork.includes("ERROR");
    return !losesError && (taken === 0 || taken === shared.length || isAnswered);
  });
}

/** With no positions, the layout takes over again. */
export function positioned({ steps }: Sketch, positions?: ReadonlyMap<string, Point>): Change[] {
  return steps.filter(({ block }) => !block).map(({ id, path }) => [[...path, "ui"], positions?.get(id)]);
}

export function freeId(wanted: string, taken: Iterable<string>): string {
  const used = new Set([...taken, "error"]);
  const base = wanted.slice(0, 60);
  let id = base;
  for (let n = 2; used.has(id); n++) id = `${base}-${n}`;
  return id;
}
