import type { DateTime } from "luxon";
import { formatBytes, LIMITS } from "../../../base/limits.ts";
import { quote, refuse, suggest } from "../../../base/problems.ts";
import type { Finding, Path } from "../../../base/problems.ts";
import type { Pipeline, Step } from "../pipeline.ts";
import { isRecord } from "../shape.ts";
import type { Source } from "../source.ts";
import { httpSourcesIn } from "./http-sources.ts";
import { parseTemplate } from "./template.ts";

export type Params = Record<string, string>;

/** From the highest to the lowest. */
export const PARAM_SOURCES = ["step", "start", "environment", "job", "pipeline"] as const;

/** Values from which the other parameters cannot be made. */
export class BadParams extends Error {
  constructor(
    /** For a step that fails. */
    override readonly name: string,
    /** For a start that is refused. */
    readonly finding: Finding,
  ) {
    super(finding.message);
  }
}

function tooLarge(): BadParams {
  const message = `The parameters are larger than the limit of ${formatBytes(LIMITS.paramBytes)}.`;
  const remedy = "Pass large values in the input.";
  return new BadParams("ParametersTooLarge", { code: "params-too-large", path: ["params"], message, remedy });
}

export function withinLimit(params: Params): Params {
  if (new TextEncoder().encode(JSON.stringify(params)).length > LIMITS.paramBytes) throw tooLarge();
  return params;
}

export const upsIn = (path: string): number => path.split(/[/\\]/).filter((part) => part === "..").length;

/** A job gets a path such as `in/${name}.csv` as one value, and can no longer tell which part was the folder. */
function expand(text: string, valueOf: (name: string) => string, time: DateTime): string {
  let [filled, hasFolder] = ["", false];
  const parts = parseTemplate(text, true);
  for (const [i, part] of parts.entries()) {
    if (filled.length > LIMITS.paramBytes) throw tooLarge();
    const value = typeof part === "string" ? part : "param" in part ? valueOf(part.param) : part.macro(time);
    if (typeof part === "string") hasFolder ||= /[/\\]/.test(part);
    else if (hasFolder && "param" in part) {
      const after = parts[i + 1] as string;
      if (upsIn(filled + value + after) > upsIn(`${filled}x${after}`))
        throw new BadParams("InvalidFile", {
          code: "param-leaves-folder",
          path: ["params", part.param],
          message: `The parameter ${part.param} may lead out of its folder in ${quote(text)}, with the value ${quote(value)}.`,
          remedy: 'Give it a name inside that folder, with no "..".',
        });
    }
    filled += value;
  }
  return filled;
}

/** What is wrong with starting the pipeline with values for these names, in an environment with these variables. */
export function checkGiven(
  { name, params = {} }: Pick<Pipeline, "name" | "params">,
  given: readonly string[],
  variables: Params = {},
): Finding[] {
  const declared = Object.keys(params);
  const unknown = given.filter((key) => !declared.includes(key)).slice(0, LIMITS.problems);
  const missing = declared.filter(
    (key) => params[key] === null && !given.includes(key) && !Object.hasOwn(variables, key),
  );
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

/** A run's values, with the names of those that its start gave, and of those that came from the environment. */
export interface RunParams {
  params: Params;
  given: string[];
  variables?: string[];
}

/** A variable counts only where the pipeline, or one of its catalog jobs, declares a parameter of its name. */
export function paramsOfRun(
  { params, steps }: Pipeline,
  given: Params,
  time: DateTime,
  variables: Params = {},
): RunParams {
  const declared = [params, ...steps.map(({ fromCatalog }) => fromCatalog?.definition.params)];
  const isTaken = ([name]: [string, string]): boolean =>
    !Object.hasOwn(given, name) && declared.some((each) => each && Object.hasOwn(each, name));
  const taken = Object.fromEntries(Object.entries(variables).filter(isTaken));
  const names = Object.keys(taken);
  try {
    return {
      params: withinLimit({ ...withDefaults(params, { ...taken, ...given }, time), ...taken }),
      given: Object.keys(given),
      ...(names.length > 0 && { variables: names }),
    };
  } catch (error) {
    if (!(error instanceof BadParams)) throw error;
    return refuse([error.finding]);
  }
}

/** Where a step's value comes from. */
export function sourceOfParam(
  { params, fromCatalog }: Step,
  name: string,
  { given, variables }: RunParams,
): (typeof PARAM_SOURCES)[number] {
  if (Object.hasOwn(params, name)) return "step";
  if (given.includes(name)) return "start";
  if (variables?.includes(name)) return "environment";
  return typeof fromCatalog?.definition.params?.[name] === "string" ? "job" : "pipeline";
}

/** The values of the parameters that a step's catalog job declares. Its defaults see the step's `own` values. */
export function jobParamsOf(step: Step, run: RunParams, own: Params, time: DateTime): Params {
  const declared = step.fromCatalog?.definition.params ?? {};
  const beatsDefault = (name: string): boolean => run.given.includes(name) || run.variables?.includes(name) === true;
  const ofRun = Object.entries(run.params).filter(([name]) => declared[name] === null || beatsDefault(name));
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
    if (httpSourcesIn(settings).length > 0) copy.with = structuredClone(copy.with);
    for (const { source, path: inner } of httpSourcesIn(copy.with))
      if (isRecord(source.headers)) source.headers = retyped(source.headers, [...path, "with", ...inner, "headers"]);
    if (Array.isArray(steps)) copy.steps = steps.map((step, i) => convert(step, [...path, "steps", i]));
    return copy;
  };
  return convert(value, []);
}
