import type { ReactNode } from "react";
import { InvalidInput } from "../../base/problems.ts";
import { applyEdit } from "../../core/definition/edit/edit.ts";
import type { Edit } from "../../core/definition/edit/schema.ts";
import { useTypes } from "../api/job-types.ts";
import { Dialog } from "../ui/dialog.tsx";
import { plural } from "../ui/words.ts";
import type { Draft } from "./use-draft.ts";

export function DeleteDialog({ draft, id, onClose }: { draft: Draft; id: string; onClose: () => void }): ReactNode {
  const { specs } = useTypes();
  const edit: Edit = { op: "delete", id };
  let others: string[] = [];
  let refusal: Error | null = null;
  try {
    others = applyEdit(draft.definition, edit, specs).change.removed.filter((each) => each !== id);
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    refusal = error;
  }
  const label = others.length > 0 ? `Delete ${plural(others.length + 1, "step")}` : "Delete";
  const run = (): void => {
    draft.edit([edit]);
    onClose();
  };
  return (
    <Dialog
      title={`Delete ${id}?`}
      onClose={onClose}
      error={refusal}
      action={{ label, run, isDangerous: true, disabled: refusal !== null }}
    >
      {!refusal && (
        <p>{others.length > 0 ? "All that it holds or leads to goes with it:" : "No other step goes with it."}</p>
      )}
      <ul className="row wrap">
        {others.map((each) => (
          <li key={each} className="chip">
            {each}
          </li>
        ))}
      </ul>
    </Dialog>
  );
}
