import { Redo2, Undo2 } from "lucide-react";
import { useState } from "react";
import type { ReactNode } from "react";
import { Navigate, useNavigate, useParams, useSearchParams } from "react-router";
import type { Written } from "../../core/definition/edit/draft.ts";
import { statusOf } from "../api/client.ts";
import { useMay, usePipeline } from "../api/queries.ts";
import type { SavedPipeline } from "../api/queries.ts";
import { Generation } from "../forms/use-typed.ts";
import { PipelineHeader } from "../pages/pipeline-header.tsx";
import { Empty, Failure, Loaded } from "../ui/feedback.tsx";
import { Fence } from "../ui/fence.tsx";
import { plural } from "../ui/words.ts";
import { DraftBanner } from "./draft-banner.tsx";
import { FixedGraph } from "./graph/fixed-graph.tsx";
import { GraphEditor } from "./graph/graph-editor.tsx";
import { LeaveGuard, SAVED } from "./leave-guard.tsx";
import { PipelinePanel } from "./pipeline-panel.tsx";
import { SaveDialog } from "./save-dialog.tsx";
import { StepsEditor } from "./steps-editor.tsx";
import { useDraft } from "./use-draft.ts";
import { useFindings, useSketch } from "./use-findings.ts";
import { useUndoKeys } from "./use-undo-keys.ts";
import { YamlView } from "./yaml-view.tsx";

/** A pipeline needs a job, so a new one exists only here until it is first saved. */
export function NewPipelinePage(): ReactNode {
  const { name, island, description, folder } = Object.fromEntries(useSearchParams()[0]);
  if (!name || !island) return <Navigate to="/" replace />;
  return (
    <Editor
      key={`${name} ${island}`}
      first={{ name, island, ...(description && { description }), ...(folder && { folder }), steps: [] }}
    />
  );
}

export function SavedPipelinePage(): ReactNode {
  const { name = "" } = useParams();
  const { data, error, isFetchedAfterMount } = usePipeline(name);
  // What an earlier visit read may be older than the draft.
  return (
    <Loaded query={{ data: isFetchedAfterMount ? data : undefined, error }}>
      {(saved) => <Editor key={name} first={saved.definition} latest={saved} error={error} />}
    </Loaded>
  );
}

const UNDRAWN = (
  <div className="grow">
    <Empty title="This draft cannot be drawn">Your edits are kept. Undo, or mend it in the YAML view.</Empty>
  </div>
);

function Editor({ first, latest, error }: { first: Written; latest?: SavedPipeline; error?: Error | null }): ReactNode {
  const navigate = useNavigate();
  const draft = useDraft(first, !useMay("editor", String(first.island)));
  const sketch = useSketch(draft.definition);
  const findings = useFindings(sketch);
  const [base, setBase] = useState(latest);
  const [selected, setSelected] = useState<string>();
  const [graphId, setGraphId] = useState<string>();
  const [view, setView] = useState<"settings" | "yaml">();
  const [isSaving, setSaving] = useState(false);
  // Until its first save, the YAML can still rename a pipeline.
  const [name = "", island = ""] = (["name", "island"] as const).map((key) =>
    !base && typeof draft.definition[key] === "string" ? draft.definition[key] : String(first[key]),
  );
  const isBroken = draft.yaml?.fault !== undefined;
  const isGone = statusOf(error) === 404;
  useUndoKeys(draft);

  const isDirty = isBroken || JSON.stringify(draft.definition) !== JSON.stringify(base?.definition ?? first);
  const problems = findings.all.filter(({ tone }) => tone === "error").length;
  const hasJob = sketch.steps.some((step) => sketch.written(step).type !== "parallel");
  const obstacle = [
    draft.isReadOnly && "Only an editor can change it.",
    isBroken && "Mend the YAML to save.",
    (draft.definition.name !== name || draft.definition.island !== island) &&
      `Its name must stay ${name}, and its island ${island}.`,
    !hasJob && "Add a job to save.",
  ].find((each) => each !== false);
  const save = (): void => {
    const unfinished = document.querySelector<HTMLElement>('.panel [aria-invalid="true"]');
    if (!unfinished) return setSaving(true);
    unfinished.focus();
    draft.refuse(new Error("Finish this field first: what it shows would not be saved."));
  };
  const take = (saved: SavedPipeline): void => {
    setBase(saved);
    setSaving(false);
    draft.load(saved.definition);
    if (!base) void navigate(`/pipelines/${saved.name}`, { replace: true, state: SAVED });
  };
  const select = (id?: string): void => {
    setSelected(id);
    if (id && view === "settings") setView(undefined);
  };
  const toggle = (next: typeof view): void => setView(view === next ? undefined : next);
  const aside =
    view === "yaml" ? (
      <YamlView draft={draft} findings={findings.all} onClose={() => setView(undefined)} />
    ) : view === "settings" ? (
      <PipelinePanel
        draft={draft}
        findings={findings}
        onSelect={(id) => (setGraphId(undefined), select(id))}
        onClose={() => setView(undefined)}
      />
    ) : undefined;
  const shared = { draft, sketch, findings: findings.all, hasPanel: !aside };
  const graphStep = sketch.steps.find(({ id, job }) => id === graphId && job?.editor === "graph");
  const graphJob = graphStep && sketch.written(graphStep).job;
  const isBehind = latest && base && latest.revision !== base.revision && !isSaving;

  return (
    <div className="page full">
      <PipelineHeader name={name} island={island} saved={latest} hasEdits={isDirty}>
        <span className="muted" role="status">
          {obstacle ?? (isDirty ? "Unsaved edits" : "Saved")}
        </span>
        <button className={isDirty ? "primary" : undefined} disabled={obstacle !== undefined} onClick={save}>
          Save
        </button>
      </PipelineHeader>
      <div className="toolbar">
        <button className="icon" aria-label="Undo" title="Undo (Ctrl+Z)" disabled={!draft.undo} onClick={draft.undo}>
          <Undo2 size={16} />
        </button>
        <button
          className="icon"
          aria-label="Redo"
          title="Redo (Ctrl+Shift+Z)"
          disabled={!draft.redo}
          onClick={draft.redo}
        >
          <Redo2 size={16} />
        </button>
        {graphStep && (
          <span className="crumbs">
            <button className="link" onClick={() => setGraphId(undefined)}>
              All steps
            </button>
            / The record graph of {graphStep.id}
            {typeof graphJob === "string" && `, which is edited in the catalog job ${graphJob}`}
          </span>
        )}
        <span className="grow" />
        {findings.all.length > 0 && (
          <button className={`quiet ${problems > 0 ? "danger" : "caution"}`} onClick={() => setView("settings")}>
            {problems > 0 ? plural(problems, "problem") : plural(findings.all.length, "warning")}
          </button>
        )}
        <div className="choices">
          <button aria-pressed={view === "settings"} onClick={() => toggle("settings")}>
            Settings
          </button>
          <button aria-pressed={view === "yaml"} onClick={() => toggle("yaml")}>
            YAML
          </button>
        </div>
      </div>
      <DraftBanner error={error} isDirty={isDirty} onLoad={isBehind ? () => take(latest) : undefined} />
      {draft.refusal && (
        <div className="toast" onClick={() => draft.refuse(null)}>
          <Failure error={draft.refusal} />
        </div>
      )}
      <Generation value={draft.generation}>
        <div className="workspace">
          <Fence subject={draft.definition} fallback={UNDRAWN}>
            {!graphStep ? (
              <StepsEditor {...shared} selected={selected} onSelect={select} onOpenGraph={setGraphId} />
            ) : typeof graphJob === "string" ? (
              <FixedGraph job={graphJob} />
            ) : (
              <GraphEditor {...shared} step={graphStep} />
            )}
          </Fence>
          <Fence key={view} subject={draft.definition} fallback={null}>
            {aside}
          </Fence>
        </div>
      </Generation>
      {isSaving && (
        <SaveDialog
          definition={draft.definition}
          base={isGone ? undefined : base}
          onSaved={take}
          onClose={() => setSaving(false)}
        />
      )}
      <LeaveGuard isDirty={isDirty} />
    </div>
  );
}
