import * as z from "zod";
import { LIMITS } from "../../base/limits.ts";
import { quote, refuse, suggest } from "../../base/problems.ts";
import type { Finding, Path } from "../../base/problems.ts";
import type { Source } from "./source.ts";

// Checks values against zod schemas, and words zod's issues as findings with a remedy.

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Gives undefined, and adds to `findings`, if the value does not fit. */
export function check<T>(schema: z.ZodType<T>, value: unknown, path: Path, findings: Finding[]): T | undefined {
  const result = schema.safeParse(value, { reportInput: true, error: wording });
  for (const issue of result.error?.issues ?? []) explain(issue, path, findings);
  return result.data;
}

export type Check = typeof check;

/**
 * For what passed `check` when it was saved. It fills in defaults and converts values, and leaves out zod's checks:
 * bounds, patterns and refinements. So a rule that has since become stricter does not apply. A value of another shape
 * shows that a migration is missing.
 */
export const convert: Check = (schema, value) => {
  const context: z.core.ParseContextInternal<z.core.$ZodIssue> = { skipChecks: true };
  return schema.parse(value, context);
};

export function parse<T>(schema: z.ZodType<T>, { value, locate }: Source): T {
  const findings: Finding[] = [];
  const parsed = check(schema, value, [], findings);
  if (findings.length > 0) refuse(findings, locate);
  return parsed as T;
}

/**
 * Checks each key alone and keeps those that fit, so that one bad key hides no other problem.
 * A key left empty counts as absent. The caller reads `otherKeys` itself.
 */
export function checkFields<Shape extends Record<string, z.ZodType>>(
  shape: Shape,
  value: Record<string, unknown>,
  otherKeys: readonly string[],
  path: Path,
  findings: Finding[],
  read: Check = check,
): Partial<z.output<z.ZodObject<Shape>>> {
  const known = [...Object.keys(shape), ...otherKeys];
  reportUnknownKeys(
    Object.keys(value).filter((key) => !known.includes(key)),
    known,
    path,
    findings,
  );
  const fields: Record<string, unknown> = {};
  for (const [key, schema] of Object.entries(shape)) {
    const parsed = read(schema, value[key] ?? undefined, [...path, key], findings);
    if (parsed !== undefined) fields[key] = parsed;
  }
  return fields as Partial<z.output<z.ZodObject<Shape>>>;
}

function reportUnknownKeys(keys: readonly string[], known: readonly string[], path: Path, findings: Finding[]): void {
  for (const key of keys) {
    if (findings.length >= LIMITS.problems) return;
    findings.push({
      code: "unknown-key",
      path: [...path, key],
      message: `Unknown key ${quote(key)}.`,
      remedy: suggest(key, known),
    });
  }
}

const TYPE_NAMES: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a mapping",
  record: "a mapping",
};

function describe(value: unknown): string {
  if (value === null || value === undefined) return "nothing";
  if (typeof value === "object") return Array.isArray(value) ? "a list" : "a mapping";
  return typeof value === "string" ? quote(value) : JSON.stringify(value);
}

/** The message, and on a second line its remedy. For unknown keys, the known ones, which only this hook is shown. */
function wording(issue: z.core.$ZodRawIssue): string | undefined {
  const found = describe(issue.input);
  switch (issue.code) {
    case "unrecognized_keys":
      return issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape).join("\n") : "";
    case "invalid_type": {
      const expected = TYPE_NAMES[issue.expected] ?? issue.expected;
      const quotable = issue.expected === "string" && typeof issue.input !== "object";
      return `Expected ${expected}, but found ${found}.\n${quotable ? "Put it in quotes." : `Write ${expected}.`}`;
    }
    case "invalid_value":
      return `${found} is not allowed here.\n${suggest(typeof issue.input === "string" ? issue.input : found, issue.values.map(String))}`;
    case "too_small":
      return bound(issue.origin, "least", Number(issue.minimum));
    case "too_big":
      return bound(issue.origin, "most", Number(issue.maximum));
    case "invalid_union":
      return `${found} is not allowed here.`;
    default:
      return undefined;
  }
}

function bound(origin: string, side: "least" | "most", limit: number): string {
  const unit = { string: " character", array: " item" }[origin] ?? "";
  const words = unit ? { least: "short", most: "long" } : { least: "small", most: "large" };
  return `This is too ${words[side]}.\nGive at ${side} ${limit}${unit}${unit && limit !== 1 ? "s" : ""}.`;
}

function explain(issue: z.core.$ZodIssue, base: Path, findings: Finding[]): void {
  if (findings.length >= LIMITS.problems) return;
  const path = [...base, ...(issue.path as Path)];
  if (issue.code === "unrecognized_keys")
    return reportUnknownKeys(issue.keys, issue.message.split("\n"), path, findings);
  if (issue.input === undefined && issue.code !== "custom") {
    const key = quote(String(path.at(-1)));
    findings.push({ code: "missing", path, message: `${key} is missing.`, remedy: `Add ${key}.` });
    return;
  }
  const inner = issue.code === "invalid_key" ? issue.issues : issue.code === "invalid_union" ? meant(issue) : undefined;
  if (inner) return inner.forEach((each) => explain(each, path, findings));
  const [message = "", remedy = "Correct the value."] = issue.message.split("\n");
  findings.push({ code: "invalid-value", path, message, remedy });
}

/** The issues of the form that the writer most likely meant: one of the value's own type, with the fewest issues. */
function meant(union: z.core.$ZodIssueInvalidUnion): z.core.$ZodIssue[] | undefined {
  const isOtherType = (issue: z.core.$ZodIssue): boolean =>
    issue.path.length === 0 &&
    (issue.code === "invalid_type" || (issue.code === "invalid_value" && typeof issue.input === "object"));
  const strays = (issues: z.core.$ZodIssue[]): number =>
    issues.filter(({ code }) => code === "unrecognized_keys").length;
  return union.errors
    .filter((issues) => !issues.some(isOtherType))
    .sort((a, b) => strays(a) - strays(b) || a.length - b.length)[0];
}
