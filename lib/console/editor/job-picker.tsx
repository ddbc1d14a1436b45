import { ExternalLink, X } from "lucide-react";
import { useState } from "react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { API } from "../../api/contract/api.ts";
import { LIMITS } from "../../base/limits.ts";
import type { Written } from "../../core/definition/edit/draft.ts";
import { BLOCK } from "../../core/definition/schema.ts";
import { useTypes } from "../api/job-types.ts";
import { useList } from "../api/queries.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Failure, More } from "../ui/feedback.tsx";
import { Choices, Switch } from "../ui/field.tsx";
import { useSettled } from "../ui/hooks.ts";
import { freeId } from "./wiring.ts";

const SHAPES = ["Single job", "Parallel block"] as const;

/** A job of the catalog, or a type of job to write in place. */
type Pick = { job: string } | { type: string };

const nameOf = (pick: Pick): string => ("job" in pick ? pick.job : pick.type);

interface PickerProps {
  title: string;
  island: string;
  takenIds: readonly string[];
  /** For adding to a block that exists: how many members it has. */
  members?: number;
  startsAsBlock?: boolean;
  /** Whether other steps are on the branch already. */
  canInsert?: boolean;
  error: Error | null;
  /** Gets one step, or the new members of the block. */
  onAdd: (steps: Written[], insert: boolean) => void;
  onClose: () => void;
}

export function JobPicker({
  title,
  island,
  takenIds,
  members,
  startsAsBlock,
  canInsert,
  error,
  onAdd,
  onClose,
}: PickerProps): ReactNode {
  const { specs } = useTypes();
  const [shape, setShape] = useState<(typeof SHAPES)[number]>(SHAPES[startsAsBlock || members !== undefined ? 1 : 0]);
  const [[name, type], setFilter] = useState(["", ""]);
  const [picks, setPicks] = useState<Pick[]>([]);
  const [insert, setInsert] = useState(false);
  const isBlock = shape === "Parallel block";
  const jobs = useList(API.listJobs, {
    query: { island, q: useSettled(name.trim()), type, kind: isBlock ? "processing" : undefined },
  });
  const types = specs.filter((spec) => !isBlock || !(spec.kind ?? spec.runsChild));
  const shown = types.filter(
    (spec) => (type || spec.type) === spec.type && spec.type.includes(name.trim().toLowerCase()),
  );
  const count = (members ?? 0) + picks.length;
  const isFull = isBlock && count >= LIMITS.blockMembers;

  const add = (chosen: readonly Pick[]): void => {
    const ids = [...takenIds];
    const stepOf = (wanted: string, rest: object): Written => ({ id: ids[ids.push(freeId(wanted, ids)) - 1], ...rest });
    const steps = chosen.map((pick) => stepOf(nameOf(pick), pick));
    onAdd(isBlock && members === undefined ? [stepOf("group", { type: BLOCK, steps })] : steps, insert);
  };
  const choose = (pick: Pick): void => (isBlock ? setPicks([...picks, pick]) : add([pick]));
  const action = isBlock
    ? {
        label: members === undefined ? "Add the block" : "Add to the block",
        disabled: picks.length === 0,
        run: () => add(picks),
      }
    : undefined;

  return (
    <Dialog title={title} onClose={onClose} action={action} error={error} isWide>
      <div className="row">
        <input
          type="search"
          aria-label="Filter by name"
          placeholder="Filter by name"
          value={name}
          onChange={({ target }) => setFilter([target.value, type])}
        />
        <select aria-label="Filter by type" value={type} onChange={({ target }) => setFilter([name, target.value])}>
          <option value="">All types</option>
          {types
            .filter(({ runsChild }) => !runsChild)
            .map((spec) => (
              <option key={spec.type}>{spec.type}</option>
            ))}
        </select>
        {members === undefined && <Choices label="What to add" options={SHAPES} value={shape} onChange={setShape} />}
      </div>
      {canInsert && (
        <Switch label="Put it before the steps that are already on this branch" isOn={insert} onChange={setInsert} />
      )}
      <div className="picker">
        <h3>From the catalog of {island}</h3>
        <Failure error={jobs.error} />
        {jobs.items?.length === 0 && (
          <p className="muted">{name || type ? "No job matches." : "There is no job that you can use here yet."}</p>
        )}
        <ul className="options">
          {jobs.items?.map((job) => (
            <li key={job.name}>
              <button type="button" disabled={isFull} onClick={() => choose({ job: job.name })}>
                <strong>{job.name}</strong>
                <small>{[job.type, job.module, job.description].filter(Boolean).join(" · ")}</small>
              </button>
              <Link
                to={`/jobs/${job.name}`}
                target="_blank"
                className="icon"
                aria-label={`Details of ${job.name}, in a new tab`}
              >
                <ExternalLink size={14} />
              </Link>
            </li>
          ))}
        </ul>
        <More more={jobs.more} />
        {shown.length > 0 && <h3>Or a new job, written in place</h3>}
        <ul className="options">
          {shown.map((spec) => (
            <li key={spec.type}>
              <button type="button" disabled={isFull} onClick={() => choose({ type: spec.type })}>
                <strong>{spec.type}</strong>
                <small>{spec.summary}</small>
              </button>
            </li>
          ))}
        </ul>
      </div>
      {isBlock && (
        <div className="row wrap selection">
          <strong role="status">
            {count} of at most {LIMITS.blockMembers}
          </strong>
          {picks.length === 0 && (
            <span className="muted">Pick the jobs that run side by side. A block holds processing jobs only.</span>
          )}
          {picks.map((pick, i) => (
            <button
              key={i}
              type="button"
              className="chip"
              aria-label={`Remove ${nameOf(pick)}`}
              onClick={() => setPicks(picks.toSpliced(i, 1))}
            >
              {nameOf(pick)} <X size={12} />
            </button>
          ))}
        </div>
      )}
    </Dialog>
  );
}
