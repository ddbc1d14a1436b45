import { LIMITS } from "../../../base/limits.ts";
import { quote, refuse } from "../../../base/problems.ts";
import type { Finding, Path } from "../../../base/problems.ts";
import { plainOutcomes } from "../graph.ts";
import { OUTCOMES } from "../outcomes.ts";
import type { Step } from "../pipeline.ts";
import { BLOCK } from "../schema.ts";
import { copyOf, isKindKnown, isUnder, sourceIn, valueAt } from "./draft.ts";
import type { Draft, Graph, Written } from "./draft.ts";
import { refuseBrokenReaders } from "./readers.ts";
import type { EditOf } from "./schema.ts";

export function addStep(draft: Draft, { step, after = [], insert }: EditOf<"add">): void {
  const edges = [after].flat();
  if (step.needs != null) {
    const message = "A new step gets its needs from the edit.";
    draft.refuse(["step", "needs"], { code: "misplaced-key", message, remedy: "Give them as `after`." });
  }
  if (insert && edges.length !== 1) {
    const message = "A step is inserted on one edge.";
    draft.refuse("insert", { code: "invalid-value", message, remedy: "Give one step or branch as `after`." });
  }
  const path = append(draft, { ...step, needs: edges.length > 0 ? edges : undefined });
  const graph = checkNewStep(draft, path, (i) => (typeof after === "string" ? ["after"] : ["after", i]));
  const added = graph.byId.get(step.id as string);
  if (insert && added) moveFollowers(draft, added);
  refuseBrokenReaders(draft, "step", insert ? draft.link() : graph);
}

export function addToBlock(draft: Draft, { id, step }: EditOf<"addToBlock">): void {
  const block = draft.step(id);
  if (draft.written(block).type !== BLOCK) {
    const remedy = "Name a step of `type: parallel`, or add the step after this one.";
    draft.refuse("id", { code: "not-a-block", message: `${quote(id)} is not a block.`, remedy });
  }
  if (block.members.length >= LIMITS.blockMembers) {
    const message = `${quote(id)} already holds ${LIMITS.blockMembers} jobs, which is the limit.`;
    draft.refuse("id", { code: "block-full", message, remedy: "Add another block beside it." });
  }
  checkNewStep(draft, append(draft, step, block), () => ["step", "needs"]);
}

/** At the end, since the order of the file breaks ties of priority, and the other steps should keep theirs. */
function append(draft: Draft, step: Written, block?: Step): Path {
  const members = Array.isArray(step.steps) ? step.steps.map((_, i) => ["steps", i, "id"]) : [];
  for (const path of [["id"], ...members]) draft.requireFreeId(valueAt(step, path) as string, ["step", ...path]);
  return [...(block?.path ?? []), "steps", draft.list(block).push(copyOf(step)) - 1];
}

/** Checks the step's position in the graph. Its job's settings may still be blank: they are checked on saving. */
function checkNewStep(draft: Draft, path: Path, edgePath: (index: number) => Path): Graph {
  const graph = draft.link();
  const findings = graph.findings.flatMap((finding): Finding[] => {
    if (finding.code === "too-many-steps") return [{ ...finding, path: [...draft.editPath, "step"] }];
    const inner = finding.path.slice(path.length);
    if (!isUnder(finding.path, path) || finding.code === "unknown-job") return [];
    if (inner.includes("with") && finding.code !== "misplaced-key") return [];
    const [key, index] = inner;
    const isEdge = key === "needs" && typeof index === "number";
    const owner = isEdge ? graph.byId.get(sourceIn(valueAt(draft.definition, finding.path) as string))?.path : path;
    if (finding.code === "lacked-outcome" && owner && !isKindKnown(valueAt(draft.definition, owner) as Written))
      return [];
    return [{ ...finding, path: [...draft.editPath, ...(isEdge ? edgePath(index) : ["step", ...inner])] }];
  });
  return findings.length > 0 ? refuse(findings) : graph;
}

/** The steps on the same branch as the new one now follow it. */
function moveFollowers(draft: Draft, { id, needs: [edge] }: Step): void {
  if (!edge) return;
  const isSameBranch = (text: string): boolean => {
    const named = text
      .split(".")[1]
      ?.split("|")
      .map((word) => word.trim());
    const outcomes = named ? OUTCOMES.filter((outcome) => named.includes(outcome)) : plainOutcomes(edge.source);
    return sourceIn(text) === edge.source.id && outcomes.join() === edge.outcomes.join();
  };
  for (const step of draft.graph.steps) draft.rewriteNeeds(step, (text) => (isSameBranch(text) ? id : text));
}
