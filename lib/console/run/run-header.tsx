import { CircleStop, ExternalLink, RotateCcw } from "lucide-react";
import { useState } from "react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { API } from "../../api/contract/api.ts";
import type { Report } from "../../core/messages/report.ts";
import { client } from "../api/client.ts";
import { useAction } from "../api/queries.ts";
import { Dialog } from "../ui/dialog.tsx";
import { StatusTag } from "../ui/status.tsx";
import { timeInWords, timeTaken } from "../ui/words.ts";

export function RunHeader({
  report,
  mayOperate,
  onRerun,
}: {
  report: Report;
  mayOperate: boolean;
  onRerun?: () => void;
}): ReactNode {
  const { id, pipeline, status, verdict, version, parent, rerunOf, consoleUrl, endedAt, label } = report;
  const [isCancelling, setCancelling] = useState(false);
  const cancel = useAction(
    () => client.call(API.cancelRun, { id }),
    () => setCancelling(false),
  );
  return (
    <header className="page-head">
      <div className="grow">
        <div className="row">
          <h1>
            <Link to={`/pipelines/${pipeline}/runs`}>{pipeline}</Link> <span className="muted">/</span> {label ?? "Run"}
          </h1>
          <span role="status" aria-label="The run's status">
            <StatusTag status={status} />
          </span>
          {verdict && verdict !== "OK" && (
            <span className="row muted">
              with the verdict <StatusTag status={verdict} />
            </span>
          )}
        </div>
        <p className="muted facts">
          <span>{report.trial ? "Trial of the draft" : `Version ${version}`}</span>
          <span>Started {timeInWords(report.startedAt)}</span>
          {endedAt && <span>Took {timeTaken(report)}</span>}
          {parent && <Link to={`/runs/${parent.run}?step=${parent.step}`}>Its parent run</Link>}
          {rerunOf && <Link to={`/runs/${rerunOf}`}>The run that it repeats</Link>}
        </p>
      </div>
      {consoleUrl && (
        <a href={consoleUrl} target="_blank" rel="noreferrer" className="row">
          AWS console <ExternalLink size={13} aria-hidden />
        </a>
      )}
      {mayOperate && !endedAt && (
        <button onClick={() => setCancelling(true)}>
          <CircleStop size={14} /> Cancel the run
        </button>
      )}
      {onRerun && (
        <button className="primary" onClick={onRerun}>
          <RotateCcw size={14} /> Rerun
        </button>
      )}
      {isCancelling && (
        <Dialog
          title="Cancel this run?"
          cancel="Let it run"
          onClose={() => setCancelling(false)}
          error={cancel.error}
          action={{ label: "Stop it", isDangerous: true, disabled: cancel.isPending, run: () => cancel.mutate() }}
        >
          <p>Its jobs and child runs are stopped. What has ended is kept for a rerun.</p>
        </Dialog>
      )}
    </header>
  );
}
