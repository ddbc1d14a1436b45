import { Plus } from "lucide-react";
import { useState } from "react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { API } from "../../api/contract/api.ts";
import type { PipelineSummary } from "../../api/contract/pipelines.ts";
import { useGet, useList, useMay } from "../api/queries.ts";
import { Empty, Failure, More } from "../ui/feedback.tsx";
import { useSettled, useTitle } from "../ui/hooks.ts";
import { StatusIcon } from "../ui/status.tsx";
import { scheduleInWords, timeInWords } from "../ui/words.ts";
import { CreateDialog } from "./create-dialog.tsx";
import { FolderTree } from "./folder-tree.tsx";
import type { FolderFilter } from "./folder-tree.tsx";

/** Each row takes up to two more calls, and the gateway allows a burst of 100. */
const PAGE = 20;
const RECENT = 7;
const EVERY_MS = 20_000;

export function Dashboard(): ReactNode {
  const [shown, setShown] = useState<FolderFilter>({});
  const [search, setSearch] = useState("");
  const [isCreating, setCreating] = useState(false);
  const q = useSettled(search.trim());
  const { items, error, more } = useList(API.listPipelines, { query: { ...shown, q, limit: PAGE } });
  const mayCreate = useMay("editor");
  useTitle("Pipelines");
  return (
    <div className="dashboard">
      <FolderTree shown={shown} onGo={setShown} />
      <div className="content stack">
        <div className="row">
          <h1 className="grow">{[shown.island, shown.folder].filter(Boolean).join(" / ") || "Pipelines"}</h1>
          <input
            type="search"
            className="search"
            aria-label="Search pipelines"
            placeholder="Search by name, description or folder"
            value={search}
            onChange={({ target }) => setSearch(target.value)}
          />
          {mayCreate && (
            <button className="primary" onClick={() => setCreating(true)}>
              <Plus size={14} aria-hidden /> Create
            </button>
          )}
        </div>
        <Failure error={error} />
        {items?.length === 0 && (
          <Empty title={q ? "No pipeline matches" : "No pipeline here yet"}>
            {!q && mayCreate && "Create one, and draw it step by step."}
          </Empty>
        )}
        {items?.[0] && (
          <table className="list">
            <thead>
              <tr>
                {["Pipeline", "Folder", "Schedule", "Next tick", "Recent runs, the newest last"].map((each) => (
                  <th key={each}>{each}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {items.map((pipeline) => (
                <Row key={pipeline.name} {...pipeline} />
              ))}
            </tbody>
          </table>
        )}
        <More more={more} />
      </div>
      {isCreating && <CreateDialog {...shown} onClose={() => setCreating(false)} />}
    </div>
  );
}

function Row({ name, island, description, folder, schedule }: PipelineSummary): ReactNode {
  const live = useGet(API.getSchedule, schedule ? { name } : undefined, { every: EVERY_MS }).data;
  const runs = useGet(API.listRuns, { name, query: { limit: RECENT } }, { every: EVERY_MS }).data?.items;
  return (
    <tr>
      <th scope="row">
        <Link to={`/pipelines/${name}`}>{name}</Link>
        <small>{description}</small>
      </th>
      <td className="folder">{[island, folder].filter(Boolean).join(" / ")}</td>
      <td>
        {schedule && !live ? "…" : scheduleInWords(schedule, live ?? {})}
        <small>{live?.timezone}</small>
      </td>
      <td className="nowrap">{live?.paused ? "Paused" : live?.ticks[0] && timeInWords(live.ticks[0])}</td>
      <td className="nowrap">
        {runs?.length === 0 && <span className="muted">None yet</span>}
        {runs?.toReversed().map(({ id, status, verdict, startedAt }) => {
          const shown = status === "OK" ? (verdict ?? status) : status;
          const label = `${shown === status ? status : `${status} with the verdict ${shown}`}, ${timeInWords(startedAt)}`;
          return (
            <Link key={id} to={`/runs/${id}`} className="icon" aria-label={label} title={label}>
              <StatusIcon status={shown} size={18} />
            </Link>
          );
        })}
      </td>
    </tr>
  );
}
