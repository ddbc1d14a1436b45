import { Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import type { ReactNode } from "react";
import { isRecord } from "../../core/definition/shape.ts";
import { blankOf, isScalar, tagOf, variantFor, variantsOf } from "../api/json-schema.ts";
import type { Schema } from "../api/json-schema.ts";
import { Field } from "../ui/field.tsx";
import { keyInWords } from "../ui/words.ts";
import { Pairs } from "./pairs.tsx";
import { ScalarField, YamlField } from "./scalar-field.tsx";

// Forms made from JSON Schema. An empty control leaves its key out.

export interface FieldProps {
  label: string;
  schema: Schema;
  value: unknown;
  onChange: (value: unknown) => void;
  isRequired?: boolean;
}

export function SchemaField(props: FieldProps): ReactNode {
  const { label, schema, value, onChange } = props;
  const variants = variantsOf(schema);
  const list = variants.find(({ type }) => type === "array");
  if (variants.every(isScalar) && (value === null || typeof value !== "object"))
    return <ScalarField {...props} variants={variants} />;
  // "One or many" is always edited as a list.
  if (list && variants.every((each) => each === list || (isScalar(each) && !each.title)))
    return (
      <Group {...props}>
        <ListEditor {...props} schema={list} value={value == null ? [] : [value].flat()} />
      </Group>
    );
  const [only, second] = variants;
  if (second) return <Variants {...props} variants={variants} />;
  if (only?.type !== "object" || (value != null && !isRecord(value))) return <YamlField {...props} />;
  return (
    <Group {...props}>
      <ObjectEditor
        label={label}
        schema={only}
        value={value}
        onChange={(next) => onChange(props.isRequired ? (next ?? {}) : next)}
      />
    </Group>
  );
}

function Group({
  label,
  schema,
  isRequired,
  children,
}: Omit<FieldProps, "value" | "onChange"> & { children: ReactNode }): ReactNode {
  return (
    <fieldset>
      <legend className={isRequired ? "required" : undefined}>{label}</legend>
      {schema.description && <small>{schema.description}</small>}
      {children}
    </fieldset>
  );
}

/** A copy with the key set, or left out. Undefined if nothing is left. */
export function withKey(holder: unknown, key: string, value: unknown): Record<string, unknown> | undefined {
  const entries = Object.entries({ ...(isRecord(holder) ? holder : {}), [key]: value }).filter(
    ([, each]) => each !== undefined,
  );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** With more optional keys than this, those that are not set are folded away. */
const FEW = 4;

export function ObjectEditor({
  label,
  schema,
  value,
  onChange,
  omit = [],
}: FieldProps & { omit?: readonly string[] }): ReactNode {
  const { properties, required = [], additionalProperties } = schema;
  const given = isRecord(value) ? value : {};
  const [wereSet] = useState(Object.keys(given));
  if (!properties) {
    const inner = isRecord(additionalProperties) ? additionalProperties : {};
    return (
      <Pairs
        noun={label}
        value={given}
        onChange={onChange}
        blank={blankOf(inner)}
        control={(name, each, change) => (
          <SchemaField label={name || "Value"} schema={inner} value={each} onChange={change} isRequired />
        )}
      />
    );
  }
  const keys = Object.keys(properties).filter((key) => !omit.includes(key) && properties[key]?.const === undefined);
  const optional = keys.filter(
    (key) => !required.includes(key) && !wereSet.includes(key) && !properties[key]?.["x-main"],
  );
  const folded = optional.length > FEW ? optional : optional.filter((key) => key === "runner");
  const field = (key: string): ReactNode => (
    <SchemaField
      key={key}
      label={keyInWords(key)}
      schema={properties[key] as Schema}
      value={given[key]}
      isRequired={required.includes(key)}
      onChange={(next) => onChange(withKey(given, key, next))}
    />
  );
  const shown = keys.filter((key) => !folded.includes(key));
  return (
    <>
      {[...shown.filter((key) => required.includes(key)), ...shown.filter((key) => !required.includes(key))].map(field)}
      {folded.length > 0 && (
        <details className="fold">
          <summary>More settings</summary>
          <div className="stack">{folded.map(field)}</div>
        </details>
      )}
    </>
  );
}

function ListEditor({ label, schema, value, onChange }: FieldProps & { value: unknown[] }): ReactNode {
  const item = schema.items ?? {};
  const noun = label.replace(/s$/, "");
  const change = (items: unknown[]): void => onChange(items.length > 0 ? items : undefined);
  return (
    <>
      {value.map((each, i) => (
        <div className="entry" key={`${value.length} ${i}`} data-compact={variantsOf(item).every(isScalar)}>
          <SchemaField
            label={`${noun} ${i + 1}`}
            schema={item}
            value={each}
            isRequired
            onChange={(next) => change(value.with(i, next ?? ""))}
          />
          <button
            type="button"
            className="icon"
            aria-label={`Remove ${noun} ${i + 1}`}
            onClick={() => change(value.toSpliced(i, 1))}
          >
            <Trash2 size={14} />
          </button>
        </div>
      ))}
      <button
        type="button"
        className="quiet"
        aria-label={`Add to ${label}`}
        onClick={() => change([...value, blankOf(item)])}
      >
        <Plus size={14} /> Add
      </button>
    </>
  );
}

function nameOf(variant: Schema, all: readonly Schema[]): string {
  if (variant.title) return variant.title;
  if (variant.type === "array") return "A list";
  if (isScalar(variant)) return all.some(({ required }) => required?.includes("file")) ? "A file" : "A plain value";
  const keys = variant.required ?? [];
  return (
    tagOf(variant) ?? (keys.join() === "file" ? "A file, with options" : keyInWords(keys.join(" and ") || "A mapping"))
  );
}

function Variants(props: FieldProps & { variants: Schema[] }): ReactNode {
  const { label, value, onChange, isRequired, variants: all } = props;
  const scalars = all.filter(isScalar);
  const variants = all.filter((each) => !isScalar(each) || each === scalars[0]);
  // Two forms may both fit a value that is half filled in.
  const [picked, setPicked] = useState(0);
  const last = variants[picked] ?? {};
  const found = variantFor([last, ...variants], value);
  if (value != null && !found) return <YamlField {...props} />;
  const current = found ?? last;
  const pick = (i: number): void => {
    const next = variants[i] as Schema;
    const kept = Object.entries(isRecord(value) ? value : { file: value }).filter(
      ([key, each]) => each && key !== "type" && next.properties?.[key],
    );
    setPicked(i);
    onChange(
      isScalar(next)
        ? (isRecord(value) && value.file) || ""
        : next.type === "array"
          ? []
          : { ...(blankOf(next) as object), ...Object.fromEntries(kept) },
    );
  };
  return (
    <Group {...props}>
      <div className="unlabelled">
        <Field label={`Form of ${label}`}>
          {(control) => (
            <select
              {...control}
              value={variants.indexOf(current)}
              onChange={({ target }) => pick(Number(target.value))}
            >
              {variants.map((variant, i) => (
                <option key={i} value={i}>
                  {nameOf(variant, variants)}
                </option>
              ))}
            </select>
          )}
        </Field>
      </div>
      {isScalar(current) ? (
        <div className="unlabelled">
          <ScalarField {...props} schema={current} variants={scalars} isRequired={isRequired} />
        </div>
      ) : current.type === "array" ? (
        <ListEditor {...props} schema={current} value={Array.isArray(value) ? value : []} />
      ) : (
        <ObjectEditor
          key={variants.indexOf(current)}
          label={label}
          schema={current}
          value={value}
          onChange={(next) => (setPicked(variants.indexOf(current)), onChange(next))}
        />
      )}
    </Group>
  );
}
