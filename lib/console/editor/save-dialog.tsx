import { IANAZone } from "luxon";
import { useState } from "react";
import type { ReactNode } from "react";
import { API } from "../../api/contract/api.ts";
import type { Written } from "../../core/definition/edit/draft.ts";
import { client, statusOf } from "../api/client.ts";
import { queries, savedFrom, useAction } from "../api/queries.ts";
import type { SavedPipeline } from "../api/queries.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Notice } from "../ui/feedback.tsx";
import { faultOf, ScheduleFields } from "./schedule-fields.tsx";
import type { Timing } from "./schedule-fields.tsx";
import { withValues } from "./use-draft.ts";

interface SaveProps {
  definition: Written;
  /** The draft that was edited. Absent for a new pipeline. */
  base?: SavedPipeline;
  onSaved: (saved: SavedPipeline) => void;
  onClose: () => void;
}

export function SaveDialog({ definition, base, onSaved, onClose }: SaveProps): ReactNode {
  const [timing, setTiming] = useState<Timing>(() => {
    const { schedule, timezone } = definition;
    return {
      schedule: typeof schedule === "string" ? schedule : schedule == null ? undefined : JSON.stringify(schedule),
      timezone: typeof timezone === "string" && IANAZone.isValidZone(timezone) ? timezone : undefined,
    };
  });
  const save = useAction(
    async (overwrites: boolean) => {
      const body = withValues(definition, [
        [["schedule"], timing.schedule],
        [["timezone"], timing.timezone ?? definition.timezone],
      ]);
      if (!base) return savedFrom(await client.call(API.createPipeline, { body }));
      const { name } = base;
      const { revision } = overwrites ? savedFrom(await client.call(API.getPipeline, { name })) : base;
      return savedFrom(await client.call(API.saveDraft, { name, body, headers: { "if-match": revision } }));
    },
    (saved) => {
      queries.setQueryData(["pipeline", saved.name], saved);
      onSaved(saved);
    },
  );
  const isStale = statusOf(save.error) === 412;
  const action = {
    label: isStale ? "Overwrite their save" : "Save",
    isDangerous: isStale,
    disabled: save.isPending || faultOf(timing) !== undefined,
    run: () => save.mutate(isStale),
  };
  return (
    <Dialog title="Save the draft" onClose={onClose} action={action} error={isStale ? null : save.error}>
      <ScheduleFields definition={definition} timing={timing} onChange={setTiming} />
      {isStale && (
        <div role="alert">
          <Notice tone="warning">
            Someone else has saved this pipeline since you opened it. Saving yours would undo their changes.
          </Notice>
        </div>
      )}
    </Dialog>
  );
}
