import { quote } from "../../../base/problems.ts";
import { parseMacro, SYSTEM_MACROS, TemplateError } from "./macro.ts";
import type { Macro } from "./macro.ts";

export type Part = string | { param: string } | { macro: Macro };

export const PARAM_NAME = /^[A-Za-z][A-Za-z0-9_]{0,63}$/;

const MOST_MACRO_LENGTH = 200;

/** Splits a text at each `${name}` and, in a parameter's value, each `$[macro]`. A doubled `$` makes either plain text. */
export function parseTemplate(text: string, withMacros = false): Part[] {
  const pieces = text.split(withMacros ? /(\$\$[{[]|\$\{[^}]*\}?|\$\[[^\]]*\]?)/ : /(\$\$\{|\$\{[^}]*\}?)/);
  return pieces.map((piece, i): Part => {
    if (i % 2 === 0) return piece;
    if (piece.startsWith("$$")) return piece.slice(1);
    const inner = piece.slice(2, -1);
    // An index, as in a JSON path.
    if (/^\$\[\d+\]$/.test(piece)) return piece;
    const system = piece[1] === "{" && piece.endsWith("}") ? SYSTEM_MACROS.get(inner.trim()) : undefined;
    if (system && withMacros) return { macro: parseMacro(system) };
    if (system)
      throw new TemplateError(
        `${quote(piece)} works only in a parameter's value.\nPut day: "${piece}" in \`params\`, and write \${day} here.`,
      );
    if (piece[1] === "[" && piece.endsWith("]") && inner.length <= MOST_MACRO_LENGTH)
      return { macro: parseMacro(inner) };
    if (piece[1] === "{" && piece.endsWith("}") && PARAM_NAME.test(inner.trim())) return { param: inner.trim() };
    const [what, opening] = [piece[1] === "{" ? "${name}" : "$[macro]", piece.slice(0, 2)];
    throw new TemplateError(`${quote(piece)} is not of the form ${what}.\nFor a plain ${opening}, write $${opening}.`);
  });
}

export function paramsIn(parts: readonly Part[]): string[] {
  return parts.flatMap((part) => (typeof part === "object" && "param" in part ? [part.param] : []));
}

/** Sees the filled text so far, and the template's own text that follows: empty at the end, and before another name. */
export type Encode = (value: string, where: { name: string; before: string; after: string }) => string;

/** Puts in each parameter's value, which is never itself expanded. */
export function fill(
  text: string,
  values: Readonly<Record<string, string>>,
  encode: Encode = (value) => value,
): string {
  const parts = parseTemplate(text);
  return parts.reduce<string>((before, part, i) => {
    if (typeof part === "string") return before + part;
    const { param: name } = part as { param: string };
    return before + encode(values[name] as string, { name, before, after: parts[i + 1] as string });
  }, "");
}

/** Gives a JSON value with each of its texts replaced. Keys stay as they are. */
export function mapTexts(
  value: unknown,
  replace: (text: string, path: (string | number)[]) => string,
  path: (string | number)[] = [],
): unknown {
  if (typeof value === "string") return replace(value, path);
  if (Array.isArray(value)) return value.map((each, i) => mapTexts(each, replace, [...path, i]));
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, mapTexts(each, replace, [...path, key])]));
}
