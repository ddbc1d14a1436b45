import { useState } from "react";
import type { ReactNode } from "react";
import { useNavigate } from "react-router";
import { API } from "../../api/contract/api.ts";
import type { Report } from "../../core/messages/report.ts";
import { client } from "../api/client.ts";
import { useAction, usePipeline } from "../api/queries.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Switch } from "../ui/field.tsx";

/** `from` is a step to repeat though it succeeded. */
export function RerunDialog({
  report,
  from,
  onClose,
}: {
  report: Report;
  from?: string;
  onClose: () => void;
}): ReactNode {
  const navigate = useNavigate();
  const { latestVersion = 0 } = usePipeline(report.pipeline).data ?? {};
  const [takesLatest, setTakesLatest] = useState(false);
  const [key] = useState(() => crypto.randomUUID());
  const body = { from, version: takesLatest ? latestVersion : undefined };
  const rerun = useAction(
    () => client.call(API.rerun, { id: report.id, body, headers: { "idempotency-key": `${key} ${takesLatest}` } }),
    ({ value }) => "id" in value && navigate(`/runs/${value.id}`),
  );
  return (
    <Dialog
      title={from ? `Rerun from ${from}?` : "Rerun what failed?"}
      onClose={onClose}
      error={rerun.error}
      action={{ label: "Start the rerun", disabled: rerun.isPending, run: () => rerun.mutate() }}
    >
      <p>
        A new run keeps the results of the steps that succeeded and have not changed, and repeats{" "}
        {from ? `${from}, the steps after it, and any that failed` : "the rest"}.
      </p>
      {latestVersion > report.version && (
        <Switch label={`Use the latest version, ${latestVersion}`} isOn={takesLatest} onChange={setTakesLatest} />
      )}
    </Dialog>
  );
}
