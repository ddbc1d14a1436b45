import * as z from "zod";
import { LIMITS } from "../../base/limits.ts";
import { quote } from "../../base/problems.ts";
import type { Finding, Path } from "../../base/problems.ts";
import { codeFields, codePath } from "./code-schema.ts";
import type { CodeFile, Pin } from "./code-schema.ts";
import type { JobSpec } from "./job-spec.ts";
import type { Pipeline, Step } from "./pipeline.ts";
import { isRecord } from "./shape.ts";
import type { Source } from "./source.ts";

export interface NamedFile {
  file: string;
  path: Path;
  /** Its text stands for a setting, and so goes into the pin. */
  isText: boolean;
}

export interface Including {
  /** Its key in the pin's `includes`. */
  name: string;
  filesOf: (code: readonly CodeFile[]) => string[];
}

const textOrTexts = z.union([codePath, z.array(z.string())]);

/** What a pipeline or a catalog job asks for. */
export interface NamedCode {
  patterns: string[];
  files: NamedFile[];
  /** The settings that may refer to more files. */
  including: Including[];
}

function includingIn(settings: unknown, job: JobSpec | undefined): Including[] {
  const { includes } = job ?? {};
  const value = textOrTexts.safeParse(includes && isRecord(settings) ? settings[includes.key] : undefined).data;
  return includes && value ? [{ name: JSON.stringify(value), filesOf: (code) => includes.filesOf(value, code) }] : [];
}

function filesIn(settings: unknown, job: JobSpec | undefined, path: Path): NamedFile[] {
  return (job?.fileKeys ?? []).flatMap((key) => {
    const file = codePath.safeParse(isRecord(settings) ? settings[key] : undefined).data;
    return file === undefined ? [] : { file, path: [...path, "with", key], isText: job?.textKey !== undefined };
  });
}

/** For a definition that has not been checked yet. What is malformed is left to that check. Undefined if it names none. */
export function codeNamedIn(definition: unknown, jobs: readonly JobSpec[]): NamedCode | undefined {
  const including: Including[] = [];
  const below = (holder: unknown, path: Path): NamedFile[] => {
    if (!isRecord(holder) || path.length > 4) return [];
    const steps = Array.isArray(holder.steps) ? holder.steps.slice(0, LIMITS.steps) : [];
    const job = jobs.find(({ type }) => type === holder.type);
    including.push(...includingIn(holder.with, job));
    return [...filesIn(holder.with, job, path), ...steps.flatMap((step, i) => below(step, [...path, "steps", i]))];
  };
  const patterns = codeFields.code.safeParse(isRecord(definition) ? definition.code : undefined).data ?? [];
  const files = below(definition, []);
  return patterns.length + files.length > 0 ? { patterns, files, including } : undefined;
}

export function withPin<T extends Source>(source: T, pinned: Pin | undefined): T {
  return pinned && isRecord(source.value) ? { ...source, value: { ...source.value, pinned } } : source;
}

const entryOf = (map: Record<string, string> | undefined, key: string): string | undefined =>
  map && Object.hasOwn(map, key) ? map[key] : undefined;

/** What a checked definition names, and its pin lacks. Only the command line can read files, so only it can mend that. */
export function checkPin(definition: { pinned?: Pin }, jobs: readonly JobSpec[]): Finding[] {
  const { patterns = [], files = [] } = codeNamedIn(definition, jobs) ?? {};
  const { pinned } = definition;
  const unpushed = (path: Path, message: string): Finding => ({
    code: "unpushed-code",
    path,
    message,
    remedy: "Name it in the definition's own file, and send that with `stepyard push`.",
  });
  const isAsPushed = JSON.stringify(patterns) === JSON.stringify(pinned?.code ?? []);
  return [
    ...(isAsPushed ? [] : [unpushed(["code"], "These are not the files that were pushed.")]),
    ...files
      .filter(({ file, isText }) => entryOf(isText ? pinned?.texts : pinned?.files, file) === undefined)
      .map(({ file, path }) => unpushed(path, `The file ${quote(file)} has not been pushed.`)),
  ];
}

/** The settings as if the text of their `file` had been written inline. */
export function withFileText(settings: unknown, job?: JobSpec, pinned?: Pin): unknown {
  const [named] = filesIn(settings, job, []);
  const text = named && entryOf(pinned?.texts, named.file);
  return job?.textKey && text !== undefined ? { ...(settings as object), [job.textKey]: text } : settings;
}

/** The paths that were added, removed or changed. */
export function changedFiles(now: Pin | undefined, before: Pin | undefined): string[] {
  const paths = new Set([now, before].flatMap((pin) => Object.keys(pin?.files ?? {})));
  return [...paths].filter((path) => entryOf(now?.files, path) !== entryOf(before?.files, path)).sort();
}

/** The files that the step's own settings name, and those that they refer to. */
export function ownFilesOf({ with: settings, job, code }: Step): string[] {
  const included = includingIn(settings, job).flatMap(({ name }) => code?.includes?.[name] ?? []);
  return [...filesIn(settings, job, []).map(({ file }) => file), ...included];
}

/** Its own, and those of its catalog jobs. */
export function archivesOf({ pinned, steps }: Pipeline): string[] {
  return [...new Set([pinned, ...steps.map(({ code }) => code)].flatMap((pin) => pin?.archive ?? []))];
}
