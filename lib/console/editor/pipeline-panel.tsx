import { Asterisk } from "lucide-react";
import type { ReactNode } from "react";
import { isRecord } from "../../core/definition/shape.ts";
import type { Schema } from "../api/json-schema.ts";
import { Pairs } from "../forms/pairs.tsx";
import { SchemaField } from "../forms/schema-field.tsx";
import { TextBox } from "../forms/text-box.tsx";
import { Panel, Section } from "../ui/panel.tsx";
import { rangeInWords } from "../ui/words.ts";
import { FindingsList } from "./findings-list.tsx";
import type { Draft } from "./use-draft.ts";
import type { Findings } from "./use-findings.ts";

/** The settings of the whole pipeline, and all that is wrong with it. */
export function PipelinePanel({
  draft,
  findings: { all, plan },
  onSelect,
  onClose,
}: {
  draft: Draft;
  findings: Findings;
  onSelect: (id: string) => void;
  onClose: () => void;
}): ReactNode {
  const { definition } = draft;
  const field = (key: string, label: string, schema: Schema): ReactNode => (
    <SchemaField
      label={label}
      schema={schema}
      value={definition[key]}
      onChange={(value) => draft.set([[key], value])}
    />
  );
  const control = (name: string, value: unknown, change: (value: unknown) => void): ReactNode => (
    <div className="row">
      <TextBox
        aria-label={`Default of ${name}`}
        placeholder={value === null ? "None: it is required" : "The empty text"}
        value={String((value as string | null) ?? "")}
        onChange={change}
      />
      <button
        type="button"
        className="icon"
        title="Required: it has no default"
        aria-label={`${name} is required`}
        aria-pressed={value === null}
        onClick={() => change(value === null ? "" : null)}
      >
        <Asterisk size={14} />
      </button>
    </div>
  );
  return (
    <Panel
      title="Pipeline settings"
      subtitle={plan && `A run takes ${rangeInWords(plan.transitions)} state transitions`}
      onClose={onClose}
    >
      <div className="stack">
        <FindingsList findings={all} onGo={onSelect} />
        {field("description", "Description", { type: "string" })}
        {field("folder", "Folder", { type: "string", description: "Like sales/daily" })}
      </div>
      <Section title="Parameters">
        <Pairs
          noun="Parameters"
          value={isRecord(definition.params) ? definition.params : {}}
          onChange={(value) => draft.set([["params"], value])}
          blank={null}
          control={control}
        />
      </Section>
      <Section title="Limits">
        {field("maxParallel", "Jobs at once", { type: "integer", minimum: 1 })}
        {field("timeout", "Timeout", { type: "string", description: "For the whole run, like 2h" })}
      </Section>
    </Panel>
  );
}
