import { LIMITS } from "../../base/limits.ts";
import { formatPath, quote, suggest } from "../../base/problems.ts";
import type { Finding, Path } from "../../base/problems.ts";
import { isOutcome, OUTCOMES, VERDICTS_OF } from "./outcomes.ts";
import type { Outcome } from "./outcomes.ts";
import { namedIn, sourcesOf } from "./pipeline.ts";
import type { Edge, Pipeline, Step } from "./pipeline.ts";
import { includes, setOf } from "./step-set.ts";
import type { UnlinkedStep } from "./steps.ts";

type Graph = Pick<Pipeline, "steps" | "sorted" | "byId">;
type Fault = Omit<Finding, "path">;

/** Resolves the references between steps, and checks forks, conditions and cycles. */
export function linkSteps(unlinked: readonly UnlinkedStep[], findings: Finding[]): Graph {
  const steps = unlinked.map(({ step }) => step);
  const byId = indexById(steps, findings);

  for (const { step, needs } of unlinked) {
    step.fork?.forEach((outcome, i) => {
      const fault = lackedOutcome(step, outcome);
      if (fault) findings.push({ ...fault, path: [...step.path, "fork", i] });
    });
    needs.forEach((text, i) => {
      if (findings.length >= LIMITS.problems) return;
      const { edge, fault } = readEdge(text, byId);
      if (fault) findings.push({ ...fault, path: [...step.path, "needs", i] });
      if (!edge) return;
      step.needs.push(edge);
      edge.source.errorForked ||= edge.outcomes.includes("ERROR");
    });
  }

  const outsideBlocks = steps.filter((step) => !step.block);
  const sorted = sort(outsideBlocks, findings);
  // One pass is enough but for a cycle, whose steps would otherwise be told that they lack ancestors.
  for (const step of [...sorted, ...(findings.length > 0 ? sorted : [])]) {
    for (const source of sourcesOf(step)) step.ancestors |= source.ancestors | setOf([source, ...source.members]);
    for (const member of step.members) member.ancestors = step.ancestors;
  }

  for (const step of steps) {
    if (step.block) step.errorForked = step.block.errorForked;
    const named = step.block ? [] : namedIn(step.when, [...step.path, "when"]);
    const ancestors = findAncestors(step, named, byId, findings).map((each) => each.block ?? each);
    step.upstream = [...new Set([...sourcesOf(step), ...ancestors])];
    for (const source of step.upstream) source.downstream.push(step);
  }
  return { steps, byId, sorted };
}

/** Resolves ids that must name ancestors of `step`. */
export function findAncestors(
  step: Step,
  named: readonly { id: string; path: Path }[],
  byId: ReadonlyMap<string, Step>,
  findings: Finding[],
): Step[] {
  return named.flatMap(({ id, path }) => {
    const other = byId.get(id);
    if (other && includes(step.ancestors, other)) return [other];
    if (findings.length >= LIMITS.problems) return [];
    const message = `${quote(id)} is not an ancestor of ${quote(step.id)}, so it may not have ended.`;
    const remedy = `Make ${quote((step.block ?? step).id)} need it, directly or through other steps.`;
    findings.push({ ...(other ? { code: "not-an-ancestor", message, remedy } : unknownStep(id, byId)), path });
    return [];
  });
}

export function unknownStep(id: string, byId: ReadonlyMap<string, Step>): Fault {
  return { code: "unknown-step", message: `There is no step ${quote(id)}.`, remedy: suggest(id, [...byId.keys()]) };
}

function indexById(steps: readonly Step[], findings: Finding[]): Map<string, Step> {
  const byId = new Map<string, Step>();
  for (const step of steps.filter(({ id }) => id)) {
    const first = byId.get(step.id);
    if (!first) byId.set(step.id, step);
    else {
      const message = `The id ${quote(step.id)} is already used by ${formatPath(first.path)}.`;
      findings.push({
        code: "duplicate-id",
        path: [...step.path, "id"],
        message,
        remedy: "Give each step its own id.",
      });
    }
  }
  return byId;
}

/** What an edge takes that names no outcome. What needs an approval must not go ahead when that is refused. */
export function plainOutcomes({ job, kind }: Step): readonly Outcome[] {
  return job?.awaitsAnswer ? ["OK"] : VERDICTS_OF[kind];
}

function readEdge(text: string, byId: ReadonlyMap<string, Step>): { edge?: Edge; fault?: Fault } {
  const dot = text.indexOf(".");
  const id = (dot < 0 ? text : text.slice(0, dot)).trim();
  const source = byId.get(id);
  if (!source) {
    const listed = {
      code: "unknown-step",
      message: `There is no step ${quote(id)}.`,
      remedy: "Write several needs as a list: [a, b].",
    };
    return { fault: /[, ]/.test(id) ? listed : unknownStep(id, byId) };
  }
  if (source.block) {
    const message = `${quote(id)} is a member of the block ${quote(source.block.id)}.`;
    return { fault: { code: "need-on-member", message, remedy: `Need ${quote(source.block.id)} instead.` } };
  }
  if (dot < 0) return { edge: { source, outcomes: plainOutcomes(source), isPlain: true } };

  const words = text
    .slice(dot + 1)
    .split("|")
    .map((word) => word.trim());
  const outcomes = OUTCOMES.filter((outcome) => words.includes(outcome));
  const stray = words.find((word) => !isOutcome(word));
  const fault =
    stray !== undefined
      ? { code: "unknown-outcome", message: `${quote(stray)} is not an outcome.`, remedy: suggest(stray, OUTCOMES) }
      : (outcomes.map((outcome) => lackedOutcome(source, outcome)).find(Boolean) ?? splitBranch(source, outcomes));
  return { edge: { source, outcomes }, fault };
}

function lackedOutcome({ id, kind }: Step, outcome: Outcome): Fault | undefined {
  if (outcome === "ERROR" || VERDICTS_OF[kind].includes(outcome)) return undefined;
  const choices = VERDICTS_OF[kind].map((verdict) => `${id}.${verdict}`).join(" or ");
  return {
    code: "lacked-outcome",
    message: `${quote(id)} is a ${kind} job, which has no ${outcome} outcome.`,
    remedy: `Use ${choices}, or set \`kind: quality\` on ${quote(id)}.`,
  };
}

function splitBranch({ id, kind, fork }: Step, outcomes: readonly Outcome[]): Fault | undefined {
  if (!fork) return undefined;
  const shared = VERDICTS_OF[kind].filter((verdict) => !fork.includes(verdict));
  const named = shared.filter((verdict) => outcomes.includes(verdict));
  if (named.length === 0 || named.length === shared.length) return undefined;
  return {
    code: "split-branch",
    message: `The fork of ${quote(id)} gives ${shared.join(" and ")} one branch, which this edge splits.`,
    remedy: `Use ${id}.${shared.join("|")}, or add ${named.join(" and ")} to its \`fork\`.`,
  };
}

/** Depth first, so that a cycle is named by its steps. */
function sort(steps: readonly Step[], findings: Finding[]): Step[] {
  const sorted = new Set<Step>();
  const trail = new Set<Step>();
  const onCycles = new Set<Step>();
  const visit = (step: Step): void => {
    if (sorted.has(step)) return;
    if (trail.has(step)) {
      if (onCycles.has(step)) return;
      const cycle = [...trail].slice([...trail].indexOf(step));
      cycle.forEach((each) => onCycles.add(each));
      const message = `These steps need each other: ${[...cycle, step].map(({ id }) => id).join(" → ")}.`;
      findings.push({ code: "cycle", path: [...step.path, "needs"], message, remedy: "Remove one of these needs." });
      return;
    }
    trail.add(step);
    sourcesOf(step).forEach(visit);
    trail.delete(step);
    sorted.add(step);
  };
  steps.forEach(visit);
  return [...sorted];
}
