import type { ReactNode } from "react";
import { Link } from "react-router";
import { API } from "../../api/contract/api.ts";
import { isRecord } from "../../core/definition/shape.ts";
import { requestFor, useGet, useList } from "../api/queries.ts";
import { Pairs } from "../forms/pairs.tsx";
import { TextBox } from "../forms/text-box.tsx";
import { Field } from "../ui/field.tsx";

// The fields that depend on the catalog job or the child pipeline that a step names.

interface ReferenceProps {
  kind: "jobs" | "pipelines";
  /** `name` or `name@3`. */
  reference: string;
  onChange: (reference: string) => void;
}

function Versions({ kind, reference, onChange }: ReferenceProps): ReactNode {
  const [name = "", version = ""] = reference.split("@");
  const route = kind === "jobs" ? API.listJobVersions : API.listVersions;
  const { items = [] } = useList(route, { name, query: { limit: 100 } });
  const numbers = new Set([...items.map((each) => String(each.version)), version].filter(Boolean));
  return (
    <Field label="Version">
      {(control) => (
        <select
          {...control}
          value={version}
          onChange={({ target }) => onChange(target.value ? `${name}@${target.value}` : name)}
        >
          <option value="">The latest, on publishing</option>
          {[...numbers].map((each) => (
            <option key={each}>{each}</option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function JobFields({ reference, onChange }: Omit<ReferenceProps, "kind">): ReactNode {
  const [name, version] = reference.split("@");
  return (
    <>
      <p>
        The catalog job{" "}
        <Link to={`/jobs/${name}${version ? `?version=${version}` : ""}`} target="_blank">
          {name}
        </Link>
      </p>
      <Versions kind="jobs" reference={reference} onChange={onChange} />
    </>
  );
}

export function ChildFields({
  island,
  parent,
  reference,
  onChange,
}: Omit<ReferenceProps, "kind"> & { island: string; parent: string }): ReactNode {
  const [name = ""] = reference.split("@");
  const { items = [] } = useList(API.listPipelines, { query: { island, limit: 100 } });
  const names = items.map((each) => each.name).filter((each) => each !== parent);
  return (
    <>
      <Field label="Pipeline" isRequired>
        {(control) => (
          <>
            <input
              {...control}
              list={`${control.id}-list`}
              value={name}
              autoComplete="off"
              onChange={({ target }) => onChange(target.value)}
            />
            <datalist id={`${control.id}-list`}>
              {names.map((each) => (
                <option key={each} value={each} />
              ))}
            </datalist>
          </>
        )}
      </Field>
      {(names.includes(name) || reference !== name) && (
        <Versions kind="pipelines" reference={reference} onChange={onChange} />
      )}
    </>
  );
}

interface ParamsProps {
  value: unknown;
  onChange: (value: unknown) => void;
  job?: string;
  child?: string;
}

/** The parameters that the job or the child declares are offered, and their defaults shown. */
export function StepParams({ value, onChange, job, child }: ParamsProps): ReactNode {
  const ofJob = useGet(API.getJob, requestFor(job)).data?.definition.params;
  const ofChild = useGet(API.getParams, requestFor(child)).data?.params ?? [];
  const declared = new Map([
    ...Object.entries(isRecord(ofJob) ? ofJob : {}),
    ...ofChild.map((each) => [each.name, each.default ?? null] as const),
  ]);
  const control = (name: string, each: unknown, change: (value: unknown) => void): ReactNode => {
    const expr = isRecord(each) ? String(each.expr) : undefined;
    const text = expr ?? String((each as string | null) ?? "");
    const fallback = declared.get(name) as string | null | undefined;
    return (
      <div className="row">
        <TextBox
          aria-label={`Value of ${name}`}
          className={expr === undefined ? undefined : "code"}
          placeholder={fallback === null ? "Required" : fallback}
          value={text}
          onChange={(next) => change(expr === undefined ? next : { expr: next })}
        />
        <button
          type="button"
          className="icon"
          title="An expression on the step's input"
          aria-label={`${name} is an expression`}
          aria-pressed={expr !== undefined}
          onClick={() => change(expr === undefined ? { expr: text } : text)}
        >
          ƒ
        </button>
      </div>
    );
  };
  return (
    <Pairs
      noun="Parameters"
      value={isRecord(value) ? value : {}}
      onChange={onChange}
      blank=""
      suggestions={[...declared.keys()]}
      control={control}
    />
  );
}
