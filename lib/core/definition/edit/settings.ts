import { quote } from "../../../base/problems.ts";
import { sourcesOf } from "../pipeline.ts";
import type { Step } from "../pipeline.ts";
import { isKindKnown, isUnder, listIds, sourceIn } from "./draft.ts";
import type { Draft } from "./draft.ts";
import { brokenReaders } from "./readers.ts";
import type { EditOf } from "./schema.ts";

export function setEnabled(draft: Draft, { op, id }: EditOf<"enable" | "disable">): void {
  const step = draft.step(id);
  if (op === "disable") draft.set([...step.path, "enabled"], false);
  else if (draft.written(step).enabled === false) draft.set([...step.path, "enabled"], undefined);

  if (op === "enable" && step.block?.enabled === false) {
    const message = `It will not be executed while its block ${quote(step.block.id)} is disabled.`;
    draft.warnings.push({ code: "block-disabled", step: id, message });
  }
  // The switch is for trying things out and is easily turned back, so it is never refused.
  for (const { code, step, message } of brokenReaders(draft, draft.link()))
    draft.warnings.push({ code, step, message });
}

export function setFork(draft: Draft, edit: EditOf<"setFork">): void {
  const step = draft.step(edit.id);
  const fork = [...new Set(edit.fork)];
  if (step.block) {
    const message = "A member of a block cannot have `fork`.";
    draft.refuse("id", { code: "misplaced-key", message, remedy: `Fork the block ${quote(step.block.id)}.` });
  }
  if ([...fork].sort().join() === [...new Set(step.fork)].sort().join()) return;

  const held = step.downstream.filter((other) => isOnBranch(draft, other, step));
  if (held.length > 0) {
    const message = `The branches of ${quote(step.id)} hold steps: ${listIds(held)}.`;
    draft.refuse("fork", { code: "branches-in-use", message, remedy: "Delete those steps first." });
  }
  draft.set([...step.path, "fork"], fork.length > 0 ? fork : undefined);
  if (!isKindKnown(draft.written(step))) return;
  for (const { path, ...fault } of draft.link().findings)
    if (isUnder(path, [...step.path, "fork"])) draft.refuse("fork", fault);
}

/** A step that has no fork yet has branches only where an edge names outcomes. */
function isOnBranch(draft: Draft, step: Step, source: Step): boolean {
  if (source.fork?.length) return sourcesOf(step).includes(source);
  const edges = [draft.written(step).needs].flat() as string[];
  return edges.some((edge) => edge.includes(".") && sourceIn(edge) === source.id);
}
