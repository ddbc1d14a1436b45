import { useMemo, useState } from "react";
import type { ReactNode } from "react";
import { useParams, useSearchParams } from "react-router";
import { API } from "../../api/contract/api.ts";
import type { RunDefinition } from "../../api/contract/editor.ts";
import { CHILD_SPECS } from "../../core/definition/children.ts";
import { isVerdict, STEP_STATUSES } from "../../core/definition/outcomes.ts";
import type { Report } from "../../core/messages/report.ts";
import { useTypes } from "../api/job-types.ts";
import { useGet, useMay } from "../api/queries.ts";
import { Canvas } from "../canvas/canvas.tsx";
import { sketchOf } from "../canvas/pipeline-picture.ts";
import { FixedGraph } from "../editor/graph/fixed-graph.tsx";
import { Failure, Loaded, Notice } from "../ui/feedback.tsx";
import { Choices } from "../ui/field.tsx";
import { useTitle } from "../ui/hooks.ts";
import { StatusIcon } from "../ui/status.tsx";
import { RerunDialog } from "./rerun-dialog.tsx";
import { RunHeader } from "./run-header.tsx";
import { runPictureOf } from "./run-picture.ts";
import { StepDetails } from "./step-details.tsx";
import { Timeline } from "./timeline.tsx";

/** These qualify the run's result. The others are about its version, and were shown when that was published. */
const RESULT_WARNINGS = ["ko-ignored", "kept-on-request", "non-boolean-until"];
/** The graph needs the room. */
const MOST_WARNINGS = 3;
const VIEWS = ["Graph", "Timeline"] as const;
const NOT_STARTED: Partial<Record<Report["status"], string>> = {
  QUEUED: "It starts when the earlier runs of this pipeline have ended.",
  SKIPPED: "It was skipped, since an earlier run of this pipeline had not ended.",
};

export function RunPage(): ReactNode {
  const { id = "" } = useParams();
  const report = useGet(
    API.getRun,
    { id },
    {
      every: (latest) => !latest?.endedAt && latest !== undefined && 1000,
    },
  );
  const source = useGet(API.getRunDefinition, { id });
  return (
    <Loaded query={report}>
      {(data) => (
        <Loaded query={source}>
          {(found) => <Run key={id} report={data} source={found} readAt={report.dataUpdatedAt} error={report.error} />}
        </Loaded>
      )}
    </Loaded>
  );
}

function Run({
  report,
  source,
  readAt,
  error,
}: {
  report: Report;
  source: RunDefinition;
  readAt: number;
  error: Error | null;
}): ReactNode {
  const { specs } = useTypes();
  const [search, setSearch] = useSearchParams();
  const [view, setView] = useState<(typeof VIEWS)[number]>("Graph");
  const [graphId, setGraphId] = useState<string>();
  const [rerunning, setRerunning] = useState<{ from?: string }>();
  // A loop's limit is read from its settings, so these steps need their own schemas.
  const sketch = useMemo(
    () => sketchOf(source.definition, [...CHILD_SPECS, ...specs], new Map(Object.entries(source.jobs))),
    [source, specs],
  );
  const picture = useMemo(() => runPictureOf(sketch, report), [sketch, report]);
  const mayOperate = useMay("operator", String(sketch.definition.island));
  useTitle(`${report.status} · ${report.pipeline}`);

  const entries = Object.entries(report.steps);
  // A run opens on what needs attention.
  const wanted = entries.find(
    ([id, { status }]) =>
      (status === "ERROR" && sketch.byId.get(id)?.members.length === 0) ||
      (status === "RUNNING" && sketch.byId.get(id)?.job?.awaitsAnswer),
  )?.[0];
  const selected = search.get("step") ?? wanted;
  const select = (id = ""): void => setSearch({ step: id }, { replace: true });
  const [step, stepReport] = [sketch.byId.get(selected ?? ""), report.steps[selected ?? ""]];
  const graphStep = sketch.byId.get(graphId ?? "");
  const mayRerun = mayOperate && report.endedAt !== undefined && !report.parent && !report.trial;
  const counts = STEP_STATUSES.map(
    (status) => [status, entries.filter(([, each]) => each.status === status).length] as const,
  ).filter(([, count]) => count > 0);

  return (
    <div className="page full">
      <RunHeader
        report={report}
        mayOperate={mayOperate}
        onRerun={mayRerun && ["ERROR", "CANCELLED"].includes(report.status) ? () => setRerunning({}) : undefined}
      />
      <div className="toolbar">
        {graphStep ? (
          <span className="crumbs">
            <button className="link" onClick={() => setGraphId(undefined)}>
              All steps
            </button>
            / Records on each edge of {graphStep.id}
          </span>
        ) : (
          <Choices label="View" options={VIEWS} value={view} onChange={setView} />
        )}
        <span className="grow" />
        {counts.map(([status, count]) => (
          <span key={status} className="row tally">
            <StatusIcon status={status} size={14} /> {count} {status}
          </span>
        ))}
      </div>
      {(error ?? (report.error && (wanted === undefined || report.error.name !== "StepFailed"))) && (
        <div className="banner">
          {error ? <Failure error={error} /> : <Notice tone="error">{report.error?.message}</Notice>}
        </div>
      )}
      {NOT_STARTED[report.status] && (
        <div className="banner">
          <Notice tone="warning">{NOT_STARTED[report.status]}</Notice>
        </div>
      )}
      {report.warnings
        .filter(({ code }) => RESULT_WARNINGS.includes(code))
        .slice(0, MOST_WARNINGS)
        .map(({ message, remedy }) => (
          <div key={message} className="banner">
            <Notice tone="warning">
              {message} {remedy}
            </Notice>
          </div>
        ))}
      <div className="workspace">
        {graphStep ? (
          <FixedGraph
            settings={graphStep.with}
            job={report.steps[graphStep.id]?.job}
            output={isVerdict(report.steps[graphStep.id]?.status) ? { id: report.id, step: graphStep.id } : undefined}
          />
        ) : view === "Graph" ? (
          <Canvas picture={picture} selected={selected} onSelect={select} />
        ) : (
          <Timeline report={report} now={readAt} selected={selected} onSelect={select} />
        )}
        {step && stepReport && !graphStep && (
          <StepDetails
            key={step.id}
            run={report.id}
            step={step}
            report={stepReport}
            mayAnswer={mayOperate}
            onClose={() => select()}
            onRerun={mayRerun && isVerdict(stepReport.status) ? () => setRerunning({ from: step.id }) : undefined}
            onOpenGraph={step.job?.editor === "graph" ? () => setGraphId(step.id) : undefined}
          />
        )}
      </div>
      {rerunning && <RerunDialog report={report} from={rerunning.from} onClose={() => setRerunning(undefined)} />}
    </div>
  );
}
