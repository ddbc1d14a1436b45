import { RotateCcw, Workflow } from "lucide-react";
import { useState } from "react";
import type { ReactNode } from "react";
import { API } from "../../api/contract/api.ts";
import type { Step } from "../../core/definition/pipeline.ts";
import type { StepReport } from "../../core/messages/report.ts";
import { useList } from "../api/queries.ts";
import { Notice } from "../ui/feedback.tsx";
import { Choices } from "../ui/field.tsx";
import { Panel, Section } from "../ui/panel.tsx";
import { StatusTag } from "../ui/status.tsx";
import { timeInWords, timeTaken } from "../ui/words.ts";
import { AnswerForm } from "./answer-form.tsx";
import { TextAt } from "./documents.tsx";
import { progressOf } from "./run-picture.ts";
import { Causes, Children, Items } from "./step-lists.tsx";

interface DetailsProps {
  run: string;
  step: Step;
  report: StepReport;
  mayAnswer: boolean;
  onRerun?: () => void;
  onOpenGraph?: () => void;
  onClose: () => void;
}

const TABS = ["Output", "Input", "Logs"] as const;
const ROUTE_OF_TAB = { Output: API.getStepOutput, Input: API.getStepInput, Logs: API.getStepLog };

export function StepDetails({ run, step, report, mayAnswer, onRerun, onOpenGraph, onClose }: DetailsProps): ReactNode {
  const { status, reason, startedAt, params = {} } = report;
  const isWaiting = step.job?.awaitsAnswer && status === "RUNNING";
  const [tab, setTab] = useState<(typeof TABS)[number]>(
    isWaiting ? "Input" : status === "ERROR" && report.logsUrl ? "Logs" : "Output",
  );
  const [index, setIndex] = useState<number>();
  const list = { run, step: step.id, every: status === "RUNNING" ? 2000 : undefined };
  const items = useList(API.listItems, { id: run, step: step.id }, list.every, {
    enabled: Boolean(startedAt && step.forEach),
    version: status,
  });
  const item = items.items?.find((each) => each.index === index);
  const [attempt, setAttempt] = useState<number>();
  const { attempts, error, message } = item ?? report;
  const progress = progressOf(step, report);
  const query = { item: item?.index, attempt: tab === "Logs" ? attempt : undefined };
  const isAsked = isWaiting && (!step.forEach || item?.status === "RUNNING");
  const facts = {
    Job: report.job,
    Started: startedAt && timeInWords(startedAt),
    Took: timeTaken(report),
    Attempts: startedAt && step.job && String(attempts),
    ...Object.fromEntries(Object.entries(params).map(([name, value]) => [`\${${name}}`, value])),
  };

  return (
    <Panel title={report.name ?? step.id} subtitle={<StatusTag status={status} />} onClose={onClose}>
      <div className="stack">
        <p className="reason">{report.error ? reason.replace(/; failed( after \d+ attempts)?: .*/s, "") : reason}</p>
        {error && (
          <Notice tone="error">
            <strong>{error.name}</strong> <span className="lines">{error.message}</span>
          </Notice>
        )}
        {message && <blockquote>{message}</blockquote>}
        {isAsked && mayAnswer && <AnswerForm key={index} run={run} step={step.id} item={item?.index} />}
        {isWaiting && !(isAsked && mayAnswer) && (
          <p className="muted">
            {mayAnswer ? "Pick an item that is running, to answer it." : "An operator can answer."}
          </p>
        )}
        {progress && startedAt && (
          <label className="progress">
            <progress value={progress.done} max={progress.total || 1} /> {progress.label}
          </label>
        )}
        {startedAt && (
          <dl>
            {Object.entries(facts).map(
              ([name, value]) =>
                value !== undefined && (
                  <div key={name}>
                    <dt>{name}</dt>
                    <dd>{value}</dd>
                  </div>
                ),
            )}
          </dl>
        )}
        {(onOpenGraph ?? onRerun) && (
          <div className="row wrap">
            {onOpenGraph && (
              <button onClick={onOpenGraph}>
                <Workflow size={14} /> Show the record graph
              </button>
            )}
            {onRerun && (
              <button onClick={onRerun}>
                <RotateCcw size={14} /> Rerun from here
              </button>
            )}
          </div>
        )}
      </div>
      {["SKIPPED", "BLOCKED", "ERROR", "CANCELLED"].includes(status) && <Causes {...list} />}
      {startedAt && step.forEach && (
        <Items list={items} selected={index} onSelect={(next) => (setIndex(next), setAttempt(undefined))} />
      )}
      {startedAt && step.job?.runsChild && <Children key={`runs ${status}`} {...list} />}
      {startedAt && (
        <Section title={item ? `Item ${item.index}` : "Documents and logs"}>
          <div className="row spread">
            <Choices label="What to show" options={TABS} value={tab} onChange={setTab} />
            {tab === "Logs" && attempts > 1 && (
              <select
                aria-label="Attempt"
                className="fit"
                value={attempt ?? attempts}
                onChange={({ target }) => setAttempt(Number(target.value))}
              >
                {Array.from({ length: attempts }, (_, i) => (
                  <option key={i} value={i + 1}>
                    Attempt {i + 1}
                  </option>
                ))}
              </select>
            )}
          </div>
          {tab === "Logs" && step.forEach && !item ? (
            <p className="muted">Pick an item to see its log.</p>
          ) : (
            <TextAt
              key={tab}
              route={ROUTE_OF_TAB[tab]}
              request={{ id: run, step: step.id, query }}
              version={`${item?.status ?? status} ${attempts}`}
              every={tab === "Logs" ? list.every : undefined}
            />
          )}
        </Section>
      )}
    </Panel>
  );
}
