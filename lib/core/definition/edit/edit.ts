import * as z from "zod";
import { refuse } from "../../../base/problems.ts";
import type { Finding, Path } from "../../../base/problems.ts";
import type { JobSpec } from "../job-spec.ts";
import { check, parse } from "../shape.ts";
import { addStep, addToBlock } from "./add.ts";
import { deleteStep, removeFromBlock } from "./delete.ts";
import { Draft, valueAt } from "./draft.ts";
import type { Graph, Written } from "./draft.ts";
import { setPhase } from "./phase.ts";
import { renameStep } from "./rename.ts";
import { editSchema } from "./schema.ts";
import type { Change, Edit } from "./schema.ts";
import { setEnabled, setFork } from "./settings.ts";

const mapping = z.record(z.string(), z.unknown());

/**
 * Gives a new definition, which shares nothing with the arguments. Throws InvalidInput for a bad edit, with paths that
 * start at `path`. The definition may be unfinished, before and after: `readPipeline` says whether it can be saved.
 */
export function applyEdit(
  definition: unknown,
  edit: Edit,
  jobs: readonly JobSpec[],
  path: Path = [],
): { definition: Written; change: Change } {
  const findings: Finding[] = [];
  const checked = check(editSchema, edit, path, findings) ?? refuse(findings);
  const draft = new Draft(parse(mapping, { value: definition }), jobs, path);
  applyTo(draft, checked);
  return { definition: draft.definition, change: changeOf(draft, checked) };
}

/** Each edit sees the result of the one before it. */
export function applyEdits(
  definition: Written,
  edits: readonly Edit[],
  jobs: readonly JobSpec[],
): { definition: Written; changes: Change[] } {
  const changes: Change[] = [];
  const edited = edits.reduce((current, edit, i) => {
    const result = applyEdit(current, edit, jobs, ["edits", i]);
    changes.push(result.change);
    return result.definition;
  }, definition);
  return { definition: edited, changes };
}

function applyTo(draft: Draft, edit: Edit): void {
  switch (edit.op) {
    case "add":
      return addStep(draft, edit);
    case "addToBlock":
      return addToBlock(draft, edit);
    case "removeFromBlock":
      return removeFromBlock(draft, edit);
    case "rename":
      return renameStep(draft, edit);
    case "enable":
    case "disable":
      return setEnabled(draft, edit);
    case "delete":
      return deleteStep(draft, edit);
    case "setFork":
      return setFork(draft, edit);
    case "setPhase":
      return setPhase(draft, edit);
  }
}

function changeOf(draft: Draft, edit: Edit): Change {
  const isNewId = edit.op === "rename" && edit.newId !== undefined && edit.newId !== edit.id;
  const renamed = isNewId ? { from: edit.id, to: edit.newId as string } : undefined;
  const textsOf = ({ steps }: Graph, definition: Written): Map<string, string> =>
    new Map(
      steps.map(({ id, path }) => [id === renamed?.from ? renamed.to : id, JSON.stringify(valueAt(definition, path))]),
    );
  const before = textsOf(draft.graph, draft.original);
  const after = textsOf(draft.link(), draft.definition);
  return {
    added: [...after.keys()].filter((id) => !before.has(id)),
    removed: [...before.keys()].filter((id) => !after.has(id)),
    updated: [...after.keys()].filter((id) => before.has(id) && before.get(id) !== after.get(id)),
    ...(renamed && { renamed }),
    warnings: draft.warnings,
  };
}
