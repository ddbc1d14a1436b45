import { parseKeepingDigits } from "../../base/json-text.ts";
import { LIMITS } from "../../base/limits.ts";
import type { Params } from "../../core/definition/params/params.ts";
import type { Step } from "../../core/definition/pipeline.ts";
import { isRecord } from "../../core/definition/shape.ts";
import { JobFailure, TIMEOUT } from "../../job-kit/failure.ts";
import type { JobResult } from "../../job-kit/request.ts";
import { DISTINCTIVE_LENGTH } from "../../job-kit/secrets/parts.ts";
import { MASK, Redactor } from "../../job-kit/secrets/redactor.ts";
import { refuseIfTooLargeToHide } from "../../job-kit/verdict.ts";
import type { Run } from "../run.ts";
import type { Services } from "../services.ts";

// A sensitive step's output goes on to other steps, child runs and parents, which may print it or pass it on. So it is
// noted before any of them can read it, and is then looked for by value in all that is shown. No data is changed.

/** A shorter number or word turns up in other data by chance. */
const LEAST_LENGTH = 4;

/** A key that is data, such as a session's id or an address, and not the name of a field. */
const isData = (key: string): boolean => key.length >= DISTINCTIVE_LENGTH && /[\d@]/.test(key);

/** Of a cookie or a query, which a script takes apart. */
const ASSIGNED_VALUE = /(?<=\w=)[^\s;&,"]{8,}/g;

/** How deep a whole output lies in a document that joins those of steps, blocks or items. */
const JOINED_DEPTH = 3;

function leavesOf(value: unknown): unknown[] {
  if (typeof value === "string") return [value, ...(value.match(ASSIGNED_VALUE) ?? [])];
  if (typeof value !== "object" || value === null) return [value];
  return [...Object.keys(value).filter(isData), ...Object.values(value).flatMap(leavesOf)];
}

export class SensitiveValues {
  /** Those that are looked for inside other texts too. */
  readonly texts: string[];
  private readonly values: Set<string>;
  private readonly wholes: Set<string>;
  private readonly redactor: Redactor;

  constructor(outputs: readonly string[]) {
    const documents = outputs.map(parseKeepingDigits);
    const isTelling = (leaf: unknown): boolean =>
      typeof leaf === "string" ? leaf.trim() !== "" : typeof leaf === "number" && String(leaf).length >= LEAST_LENGTH;
    this.values = new Set(documents.flatMap(leavesOf).filter(isTelling).map(String));
    this.wholes = new Set(documents.map((each) => JSON.stringify(each)).filter((text) => !["{}", "[]"].includes(text)));
    this.texts = [...this.values].filter((text) => text.trim().length >= LEAST_LENGTH);
    this.redactor = new Redactor(this.texts);
  }

  inText(text: string): string {
    return this.values.has(text) ? MASK : this.redactor.redact(text);
  }

  /** For a document, or for parameters. */
  inValue<T>(value: T): T {
    if (this.wholes.size === 0 || value === undefined) return value;
    // One search of the whole spares one of each text in it.
    const json = JSON.stringify(value);
    const redact = this.redactor.redact(json) === json ? String : (text: string): string => this.redactor.redact(text);
    const visit = (each: unknown, depth: number): unknown => {
      if (depth <= JOINED_DEPTH && this.wholes.has(JSON.stringify(each))) return MASK;
      if (typeof each === "string") return this.values.has(each) ? MASK : redact(each);
      if (Array.isArray(each)) return each.map((inner) => visit(inner, depth + 1));
      if (!isRecord(each)) return typeof each === "number" && this.values.has(String(each)) ? MASK : each;
      return Object.fromEntries(Object.entries(each).map(([key, inner]) => [redact(key), visit(inner, depth + 1)]));
    };
    return visit(value, 0) as T;
  }

  inParams(params: Params | undefined): Params | undefined {
    return params && Object.fromEntries(Object.entries(params).map(([name, text]) => [name, this.inValue(text)]));
  }

  /** A text with nothing to hide stays as it is, with all its digits. */
  inJson(json: string): string {
    if (this.wholes.size === 0) return json;
    const value = parseKeepingDigits(json);
    const shown = JSON.stringify(this.inValue(value));
    return shown === JSON.stringify(value) ? json : shown;
  }
}

/** Reads nothing for a run that has no sensitive step in it, above it or below it. */
export async function sensitiveIn({ store }: Services, { row }: Run): Promise<SensitiveValues> {
  return new SensitiveValues(await store.sensitive.of(row.sensitiveIn));
}

/** A document of the run, as it may be shown. */
export async function shownJson(services: Services, run: Run, json: string): Promise<string> {
  return (await sensitiveIn(services, run)).inJson(json);
}

/** Comes before the output is stored. Throws a JobFailure if it is past a limit. */
export async function noteSensitive({ store }: Services, { row }: Run, output: string): Promise<void> {
  refuseIfTooLargeToHide(output);
  const known = await store.sensitive.of(row.sensitiveIn);
  if (known.includes(output)) return;
  if (known.length >= LIMITS.sensitiveOutputs)
    throw new JobFailure(
      "TooManySensitiveOutputs",
      `The run and its children have ${LIMITS.sensitiveOutputs} different sensitive outputs, which is the limit. Fetch the value once, in a step before.`,
    );
  await store.sensitive.add(row.sensitiveIn ?? row.id, output);
}

/** What is stored of a job's log and error. A sensitive job may have printed a value that never became its output. */
export async function withoutSensitive(
  services: Services,
  run: Run,
  step: Step,
  result: JobResult,
): Promise<JobResult> {
  if (run.row.sensitiveIn === undefined) return result;
  const hidden = await sensitiveIn(services, run);
  const log = step.sensitive ? undefined : result.log && hidden.inText(result.log);
  if (!("error" in result)) return { ...result, log };
  const { name, message } = result.error;
  const isWithheld = step.sensitive && name !== TIMEOUT;
  return { log, error: { name, message: isWithheld ? WITHHELD : hidden.inText(message) } };
}

export const WITHHELD = "The step is sensitive, so the message is not kept.";
