import type { DateTime } from "luxon";
import { formatBytes, LIMITS } from "./limits.ts";
import type { Pipeline, Step } from "./pipeline.ts";
import { quote, refuse, suggest } from "./problems.ts";
import type { Finding, Path } from "./problems.ts";
import { isRecord } from "./shape.ts";
import type { Source } from "./source.ts";
import { parseTemplate } from "./template.ts";

export type Params = Record<string, string>;

/** From the highest to the lowest. */
export const PARAM_SOURCES = ["step", "start", "job", "pipeline"] as const;

/** Values that are too large together. Its message names the limit. */
export class ParamsTooLarge extends Error {
  constructor() {
    super(`The parameters are larger than the limit of ${formatBytes(LIMITS.paramBytes)}.`);
  }
}

export function withinLimit(params: Params): Params {
  if (new TextEncoder().encode(JSON.stringify(params)).length > LIMITS.paramBytes) throw new ParamsTooLarge();
  return params;
}

function expand(text: string, valueOf: (name: string) => string, time: DateTime): string {
  return parseTemplate(text, true).reduce<string>((filled, part) => {
    if (filled.length > LIMITS.paramBytes) throw new ParamsTooLarge();
    return filled + (typeof part === "string" ? part : "param" in part ? valueOf(part.param) : part.macro(time));
  }, "");
}

/** What is wrong with starting the pipeline with values for these names. */
export function checkGiven(
  { name, params = {} }: Pick<Pipeline, "name" | "params">,
  given: readonly string[],
): Finding[] {
  const declared = Object.keys(params);
  const unknown = given.filter((key) => !declared.includes(key)).slice(0, LIMITS.problems);
  const missing = declared.filter((key) => params[key] === null && !given.includes(key));
  return [
    ...unknown.map((key) => ({
      code: "unknown-parameter",
      path: ["params", key],
      message: `${quote(name)} declares no parameter ${quote(key)}.`,
      remedy: suggest(key, declared),
    })),
    ...missing.map((key) => ({
      code: "missing-parameter",
      path: ["params", key],
      message: `${quote(name)} requires the parameter ${quote(key)}.`,
      remedy: "Give it a value.",
    })),
  ];
}

/** Those that are given are plain text; a default may use macros and the other parameters. */
function withDefaults(defaults: Pipeline["params"] = {}, given: Params, time: DateTime): Params {
  const values = new Map(Object.entries(given));
  const valueOf = (name: string): string => {
    if (!values.has(name)) values.set(name, expand(defaults[name] ?? "", valueOf, time));
    return values.get(name) as string;
  };
  return withinLimit(Object.fromEntries(Object.keys(defaults).map((name) => [name, valueOf(name)])));
}

export function paramsOfRun({ params }: Pipeline, given: Params, time: DateTime): Params {
  try {
    return withDefaults(params, given, time);
  } catch (error) {
    if (!(error instanceof ParamsTooLarge)) throw error;
    return refuse([
      { code: "params-too-large", path: ["params"], message: error.message, remedy: "Pass large values in the input." },
    ]);
  }
}

/** Where a step's value comes from. `given` names the values with which its run was started. */
export function sourceOfParam(
  { params, fromCatalog }: Step,
  name: string,
  given: readonly string[],
): (typeof PARAM_SOURCES)[number] {
  if (Object.hasOwn(params, name)) return "step";
  if (given.includes(name)) return "start";
  return typeof fromCatalog?.definition.params?.[name] === "string" ? "job" : "pipeline";
}

/** The values of the parameters that a step's catalog job declares. Its defaults see the step's `own` values. */
export function jobParamsOf(
  step: Step,
  run: { params: Params; given: readonly string[] },
  own: Params,
  time: DateTime,
): Params {
  const declared = step.fromCatalog?.definition.params ?? {};
  const ofRun = Object.entries(run.params).filter(([name]) => declared[name] === null || run.given.includes(name));
  return withDefaults(declared, { ...Object.fromEntries(ofRun), ...own }, time);
}

/** The step's own values, but for those that are expressions. */
export function textParamsOf({ params }: Step, ofRun: Params, time: DateTime): Params {
  const texts = Object.entries(params).filter((entry): entry is [string, string] => typeof entry[1] === "string");
  return Object.fromEntries(texts.map(([name, text]) => [name, expand(text, (other) => ofRun[other] as string, time)]));
}

/**
 * The source's value, with each number and boolean in a `params` or in headers as it was typed: 1.10 and 007 stay so.
 * It looks at the top level, which suits a definition, a start and a test case alike, and in `steps`.
 */
export function withTypedParams({ value, asTyped }: Source): unknown {
  const retyped = (map: Record<string, unknown>, path: Path): object => {
    const typed = (name: string): unknown =>
      [...path, name].reduce((each, key) => (each as Record<string, unknown> | undefined)?.[key], asTyped?.());
    const isPlain = (each: unknown): each is number | boolean => typeof each === "number" || typeof each === "boolean";
    return Object.fromEntries(
      Object.entries(map).map(([name, each]) => [name, isPlain(each) ? (typed(name) ?? String(each)) : each]),
    );
  };
  const convert = (holder: unknown, path: Path): unknown => {
    if (!isRecord(holder) || path.length > 4) return holder;
    const { params, steps, with: settings } = holder;
    const copy = { ...holder };
    if (isRecord(params)) copy.params = retyped(params, [...path, "params"]);
    if (isRecord(settings) && isRecord(settings.headers))
      copy.with = { ...settings, headers: retyped(settings.headers, [...path, "with", "headers"]) };
    if (Array.isArray(steps)) copy.steps = steps.map((step, i) => convert(step, [...path, "steps", i]));
    return copy;
  };
  return convert(value, []);
}
