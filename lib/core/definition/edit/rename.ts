import { quote } from "../../../base/problems.ts";
import { namedIn } from "../pipeline.ts";
import type { Step } from "../pipeline.ts";
import { BLOCK } from "../schema.ts";
import { holds, KeyedDocuments } from "./documents.ts";
import type { Reader } from "./documents.ts";
import { sourceIn } from "./draft.ts";
import type { Draft } from "./draft.ts";
import { describeReader } from "./readers.ts";
import { asName, mayPick, readsOf, takesWhole, withNames } from "./reads.ts";
import type { EditOf } from "./schema.ts";

export function renameStep(draft: Draft, { id, newId, name }: EditOf<"rename">): void {
  const step = draft.step(id);
  if (newId === undefined && name === undefined) {
    const remedy = "Give `name` for the alias, `newId` for the id, or both.";
    draft.refuse([], { code: "missing", message: "The edit has nothing to rename.", remedy });
  }
  if (name !== undefined) draft.set([...step.path, "name"], name || undefined);
  if (newId !== undefined && newId !== id) changeId(draft, step, newId);
}

function changeId(draft: Draft, { id, path, block }: Step, newId: string): void {
  draft.requireFreeId(newId, ["newId"]);
  if (block && newId === "error") {
    const message = "A block's output has its own `error`.";
    draft.refuse("newId", { code: "invalid-value", message, remedy: "Give the member another id." });
  }
  draft.set([...path, "id"], newId);
  for (const step of draft.graph.steps) {
    draft.rewriteNeeds(step, (edge) => (sourceIn(edge) === id ? edge.replace(id, newId) : edge));
    for (const named of namedIn(step.when, [...step.path, "when"])) if (named.id === id) draft.set(named.path, newId);
  }

  const warn = (subject: string, step?: Step): void => {
    const message = `${subject} an object in which the key ${quote(id)} becomes ${quote(newId)}. Check what reads it.`;
    draft.warnings.push({ code: "key-renamed", step: step?.id === id ? newId : step?.id, message });
  };
  const documents = new KeyedDocuments(draft.graph, draft.original);
  const readers = documents.readers();
  for (const reader of readers)
    if (rewrite(draft, reader, id, newId)) warn(`${describeReader(reader)} uses the whole of`, reader.step);
  for (const step of draft.graph.steps)
    if (getsInputWhole(draft, step, readers) && holds(documents.inputOf(step), id))
      warn(`The input of ${quote(step.id)} is`, step);
  if (draft.original.output == null && holds(documents.ofLastSteps(), id)) warn("The run's output is");
}

/** Gives whether the expression also hands on an object that has the id as a key. */
function rewrite(draft: Draft, reader: Reader, id: string, newId: string): boolean {
  const reads = readsOf(reader);
  if (reads ? mayPick(reads, id) : reader.text.includes(id)) {
    draft.refuse("newId", {
      code: "cannot-rewrite",
      message: `${describeReader(reader)} may read ${quote(id)} in a way that cannot be rewritten safely.`,
      remedy: `Write it there as a plain path, such as $steps.${asName(id)}.output, or change only the alias.`,
    });
  }
  if (!reads) return false;
  const names = reads.found.filter(({ value }) => value === id);
  draft.set(reader.path, withNames(reader.text, names, newId));
  return takesWhole(reads, id);
}

/** A script, a function or a child reads its input in code that is not in the definition. */
function getsInputWhole(draft: Draft, step: Step, readers: readonly Reader[]): boolean {
  if (draft.written(step).type === BLOCK || step.forEach || step.job?.delay) return false;
  const isFiltered = readers.some((reader) => reader.step === step && reader.path[step.path.length] === "with");
  return !isFiltered || step.job?.runsChild === true;
}
