import { Play } from "lucide-react";
import { useState } from "react";
import type { ReactNode } from "react";
import { NavLink } from "react-router";
import { API } from "../../api/contract/api.ts";
import { useGet, useMay } from "../api/queries.ts";
import type { SavedPipeline } from "../api/queries.ts";
import { useTitle } from "../ui/hooks.ts";
import { scheduleInWords } from "../ui/words.ts";
import { PublishDialog } from "./publish-dialog.tsx";
import { StartDialog } from "./start-dialog.tsx";

interface HeaderProps {
  name: string;
  island: string;
  /** Absent before its first save. */
  saved?: SavedPipeline;
  hasEdits?: boolean;
  children?: ReactNode;
}

export function PipelineHeader({ name, island, saved, hasEdits = false, children }: HeaderProps): ReactNode {
  const [dialog, setDialog] = useState<"publish" | "start">();
  const [mayEdit, mayRun] = [useMay("editor", island), useMay("operator", island)];
  const version = saved?.latestVersion;
  const { data } = useGet(API.getDiff, version ? { name, query: { from: version } } : undefined, {
    version: saved?.revision,
  });
  // The draft's calendar may not be the one in force.
  const { data: live } = useGet(API.getSchedule, version ? { name } : undefined, {
    version: `${version} ${saved?.revision}`,
  });
  const isAhead = saved !== undefined && (version === undefined || Boolean(data?.diff));
  const close = (): void => setDialog(undefined);
  useTitle(name);
  return (
    <header className="page-head">
      <div>
        <h1>{name}</h1>
        <p className="muted facts">
          <span>{island}</span>
          <span>{version ? `Version ${version}${isAhead ? ", and a newer draft" : ""}` : "Not published"}</span>
          {live && <span>{scheduleInWords(live.schedule, live)}</span>}
        </p>
      </div>
      <nav className="tabs grow" aria-label="This pipeline">
        {saved && (
          <>
            <NavLink to={`/pipelines/${name}`} end>
              Editor
            </NavLink>
            <NavLink to={`/pipelines/${name}/runs`}>Runs</NavLink>
            <NavLink to={`/pipelines/${name}/versions`}>Versions</NavLink>
          </>
        )}
      </nav>
      {children}
      {mayEdit && (
        <button
          className={isAhead && !hasEdits ? "primary" : undefined}
          disabled={!saved || hasEdits}
          title={hasEdits ? "Save first" : undefined}
          onClick={() => setDialog("publish")}
        >
          Publish
        </button>
      )}
      {mayRun && (
        <button
          className={version && !isAhead && !hasEdits ? "primary" : undefined}
          disabled={!version || hasEdits}
          title={!version ? "Publish first" : hasEdits ? "Save first" : undefined}
          onClick={() => setDialog("start")}
        >
          <Play size={14} aria-hidden /> Run
        </button>
      )}
      {saved && dialog === "publish" && <PublishDialog saved={saved} diff={data?.diff} onClose={close} />}
      {version && dialog === "start" && <StartDialog name={name} version={version} onClose={close} />}
    </header>
  );
}
