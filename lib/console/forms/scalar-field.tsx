import type { ReactNode } from "react";
import { stringify } from "yaml";
import { readSource } from "../../core/definition/source.ts";
import type { Schema } from "../api/json-schema.ts";
import { Field } from "../ui/field.tsx";
import type { FieldProps } from "./schema-field.tsx";
import { TextBox } from "./text-box.tsx";
import { useTyped } from "./use-typed.ts";

const CODE = /^(Script|Expr|Query|Code|Body|Message|Description)$/;

const textOf = (value: unknown): string =>
  typeof value === "string" ? value : value == null ? "" : JSON.stringify(value);

/** Only what reads back the same is a number or a boolean, so that 007 and 1.10 stay text. */
function plainValueOf(text: string, variants: readonly Schema[]): unknown {
  const takes = (type: string): boolean => variants.some((each) => each.type === type);
  if (takes("boolean") && ["true", "false"].includes(text)) return text === "true";
  const number = Number(text);
  const fits = (takes("number") && Number.isFinite(number)) || (takes("integer") && Number.isInteger(number));
  return fits && String(number) === text ? number : text;
}

export function ScalarField({
  label,
  schema,
  value,
  onChange,
  isRequired,
  variants,
}: FieldProps & { variants: Schema[] }): ReactNode {
  const [first = schema] = variants;
  const { description = first.description, default: fallback } = schema;
  const text = textOf(value);
  const options = variants.flatMap(
    (each) =>
      each.enum ?? (each.const !== undefined ? [each.const] : each.type === "boolean" ? [true, false] : [undefined]),
  );
  const isCode = variants.some(({ contentMediaType }) => contentMediaType) || /JSONata/.test(description ?? "");
  const placeholder = textOf(fallback) || undefined;
  return (
    <Field label={label} hint={description} isRequired={isRequired}>
      {(control) => {
        if (!options.includes(undefined))
          return (
            <select
              {...control}
              value={text}
              onChange={({ target }) => onChange(options.find((each) => String(each) === target.value))}
            >
              {!(isRequired && text) && (
                <option value="">{isRequired ? "Choose…" : `Default${placeholder ? ` (${placeholder})` : ""}`}</option>
              )}
              {[...new Set([...options.map(String), text])].filter(Boolean).map((each) => (
                <option key={each}>{each}</option>
              ))}
            </select>
          );
        if (variants.every(({ type }) => type !== "string"))
          return (
            <input
              {...control}
              type="number"
              step={first.type === "integer" ? 1 : "any"}
              min={first.minimum}
              max={first.maximum}
              placeholder={placeholder}
              value={text}
              onChange={({ target }) => onChange(target.value === "" ? undefined : target.valueAsNumber)}
            />
          );
        // A "5" that was written in quotes is meant as text.
        const isQuoted = typeof value === "string" && plainValueOf(value, variants) !== value;
        const isTall = isCode || CODE.test(label);
        return (
          <TextBox
            {...control}
            value={text}
            placeholder={placeholder}
            isTall={isTall}
            className={isTall && !/^(Message|Description)$/.test(label) ? "code" : undefined}
            onChange={(next) => onChange(next === "" ? undefined : isQuoted ? next : plainValueOf(next, variants))}
          />
        );
      }}
    </Field>
  );
}

/** For a value of any shape. What is typed counts as soon as it can be read. */
export function YamlField({ label, schema, value, onChange, isRequired }: FieldProps): ReactNode {
  const [typed, setTyped] = useTyped<{ text: string; error?: string }>();
  const change = (text: string): void => {
    try {
      onChange(readSource(new TextEncoder().encode(text)).value ?? undefined);
      setTyped({ text });
    } catch {
      setTyped({ text, error: "This is not YAML yet, so the last value that was still holds." });
    }
  };
  return (
    <Field label={label} hint={schema.description ?? "In YAML or JSON"} error={typed?.error} isRequired={isRequired}>
      {(control) => (
        <textarea
          {...control}
          className="code"
          rows={2}
          data-pending={typed?.error !== undefined}
          spellCheck={false}
          value={typed?.text ?? (value === undefined ? "" : stringify(value).trimEnd())}
          onChange={({ target }) => change(target.value)}
          onBlur={() => !typed?.error && setTyped(undefined)}
        />
      )}
    </Field>
  );
}
