import { LIMITS } from "../../../base/limits.ts";
import { quote, suggest } from "../../../base/problems.ts";
import type { Finding, Path } from "../../../base/problems.ts";
import { JSONATA_FUNCTIONS, usesOf } from "../expression.ts";
import type { Use } from "../expression.ts";
import { isRecord } from "../shape.ts";

// A source with a `url` is the one part of a data job's `with` that holds expressions, and that may use secrets.

export const REQUEST_KEYS = ["url", "headers", "body"];
export const PAGE_EXPRESSIONS = ["records", "next"];

const PAGE_VARIABLES = ["params", "url", "page", "headers"];
const VARIABLES: Record<string, string[]> = { records: PAGE_VARIABLES, next: [...PAGE_VARIABLES, "query", "offset"] };

/** The keys of `with` that hold a source, and those that hold several. */
const [ONE, SEVERAL] = [
  ["from", "left", "right"],
  ["tables", "nodes"],
];

export interface WrittenSource {
  /** Within the `with`. */
  path: Path;
  source: Record<string, unknown>;
}

export function httpSourcesIn(settings: unknown): WrittenSource[] {
  if (!isRecord(settings)) return [];
  const membersOf = (value: unknown): [string | number, unknown][] =>
    Array.isArray(value) ? [...value.entries()] : Object.entries(isRecord(value) ? value : {});
  return [
    ...ONE.map((key) => ({ path: [key], source: settings[key] })),
    ...SEVERAL.flatMap((key) => membersOf(settings[key]).map(([name, source]) => ({ path: [key, name], source }))),
  ].flatMap(({ path, source }) => (isRecord(source) && typeof source.url === "string" ? [{ path, source }] : []));
}

export function pageExpressionsIn(settings: unknown): { text: string; path: Path }[] {
  return httpSourcesIn(settings).flatMap(({ path, source }) =>
    PAGE_EXPRESSIONS.flatMap((key) => {
      const text = source[key];
      const isText = typeof text === "string" && text !== "" && text.length <= LIMITS.expressionLength;
      return isText ? [{ text, path: [...path, key] }] : [];
    }),
  );
}

/** Checks the syntax of `records` or `next`, and all that it refers to. */
export function checkPageExpression(text: string, path: Path, params: readonly string[], findings: Finding[]): void {
  const report = (code: string, message: string, remedy: string): void =>
    void findings.push({ code, path, message, remedy });
  const [, template] = /\$\{(\w+)\}/.exec(text) ?? [];
  if (template)
    return report("bad-expression", `An expression cannot use \${${template}}.`, `Write $params.${template}.`);
  let uses: Use[];
  try {
    uses = usesOf(text);
  } catch (error) {
    const message = `The expression cannot be read: ${(error as Error).message}.`;
    return report("bad-expression", message, "Write it in JSONata 2.0.");
  }
  const known = [...(VARIABLES[path.at(-1) as string] ?? []), ...JSONATA_FUNCTIONS].map((name) => `$${name}`);
  for (const { variable, fields } of uses.slice(0, LIMITS.problems)) {
    const [field] = fields;
    if (!known.includes(`$${variable}`)) {
      const remedy = `${suggest(`$${variable}`, known)} A field of the page is written with no $.`;
      report("unknown-variable", `Unknown variable ${quote(`$${variable}`)}.`, remedy);
    } else if (variable === "params" && field !== undefined && !params.includes(field)) {
      report("unknown-field", `$params has no field ${quote(field)}.`, suggest(field, params));
    } else if (variable === "headers" && field !== undefined) {
      // Either would find nothing, and so end the pages after the first.
      const name = /\$headers\.(\w+(-[a-z]\w*)+)/i.exec(text)?.[1];
      if (name !== undefined || field !== field.toLowerCase()) {
        const remedy = `Write it in lower case and in backticks: $headers.\`${(name ?? field).toLowerCase()}\`.`;
        report("unknown-field", `The header ${quote(name ?? field)} would not be found.`, remedy);
      }
    }
  }
}
