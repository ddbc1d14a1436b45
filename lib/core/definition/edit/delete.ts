import { quote } from "../../../base/problems.ts";
import { reachable } from "../pipeline.ts";
import type { Step } from "../pipeline.ts";
import type { Draft } from "./draft.ts";
import { refuseBrokenReaders } from "./readers.ts";
import type { EditOf } from "./schema.ts";

export function deleteStep(draft: Draft, { id }: EditOf<"delete">): void {
  const step = draft.step(id);
  if (step.block) return removeMember(draft, step, step.block);
  remove(draft, [step, ...reachable(step, ({ downstream }) => downstream)]);
}

export function removeFromBlock(draft: Draft, { id }: EditOf<"removeFromBlock">): void {
  const step = draft.step(id);
  if (step.block) return removeMember(draft, step, step.block);
  const remedy = "Name the member, or use `delete` to remove this step with its descendants.";
  draft.refuse("id", { code: "not-a-member", message: `${quote(id)} is not a member of a block.`, remedy });
}

function removeMember(draft: Draft, member: Step, block: Step): void {
  if (block.members.length === 1) {
    const message = `${quote(member.id)} is the only member of ${quote(block.id)}, and a block cannot be empty.`;
    draft.refuse("id", { code: "last-member", message, remedy: "Add another member first, or delete the block." });
  }
  remove(draft, [member], block);
}

function remove(draft: Draft, steps: readonly Step[], block?: Step): void {
  const positions = new Set(steps.map(({ path }) => path.at(-1)));
  const kept = draft.list(block).filter((_, i) => !positions.has(i));
  draft.set([...(block?.path ?? []), "steps"], kept);
  refuseBrokenReaders(draft, "id", draft.link());
}
