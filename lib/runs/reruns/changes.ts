import { InvalidInput, quote } from "../../base/problems.ts";
import { loadVersion } from "../../catalog/versions.ts";
import { childOf } from "../../core/definition/children.ts";
import { changedFiles, ownFilesOf } from "../../core/definition/code.ts";
import { timeIn } from "../../core/definition/params/macro.ts";
import { BadParams, paramsOfRun } from "../../core/definition/params/params.ts";
import { jobOf } from "../../core/definition/pipeline.ts";
import type { Pipeline, Step } from "../../core/definition/pipeline.ts";
import { OWN_RUN, ownParamsOf, valuesUsedBy, valuesUsedIn } from "../../core/plan/used-values.ts";
import type { RunValues, UsedValues } from "../../core/plan/used-values.ts";
import type { VersionRow } from "../../store/catalog/versions.ts";
import type { Services } from "../services.ts";

// How a step would work otherwise in one run than in another, given the same input.

/** A run, or one that is yet to be stored. */
export interface RunOutline {
  row: RunValues;
  pipeline: Pipeline;
  version: Pick<VersionRow, "children">;
}

function pinnedChildOf({ version }: RunOutline, step: Step): string | undefined {
  const name = childOf(step)?.pipeline.name.toLowerCase();
  return name && `${name}@${version.children[step.index]}`;
}

/** As they were loaded, with defaults and migrations. Retries, timeouts, pools and priorities change no result. */
function settingsOf(step: Step): string {
  const { job, kind, secrets = {}, sensitive = false, forEach } = step;
  const settings = childOf(step) ? { ...childOf(step), pipeline: undefined } : step.with;
  return JSON.stringify([job?.type, kind, settings, Object.entries(secrets).sort(), sensitive, forEach?.items]);
}

function difference(what: string, now: string | undefined, before: string | undefined): string | undefined {
  if (now === before) return undefined;
  if (what === OWN_RUN) return `It reads ${what}, which differ in every run`;
  const show = (value?: string): string => (value === undefined ? "none" : quote(value));
  return `${what} was ${show(before)}, and is now ${show(now)}`;
}

function firstDifference(now: UsedValues, before: UsedValues): string | undefined {
  const what = [...now.keys(), ...before.keys()].find((each) => now.get(each) !== before.get(each));
  return what && difference(what, now.get(what), before.get(what));
}

/** What those files import is not known, and repeating every step after any change of the code would repeat too much. */
function changeInFiles(step: Step, before: Step): string | undefined {
  const changed = step.code?.archive === before.code?.archive ? [] : changedFiles(step.code, before.code);
  const file = [step, before].flatMap(ownFilesOf).find((each) => changed.includes(each));
  return file && `Its file ${quote(file)} has changed`;
}

/** Says how the step differs, if it does. With `butList`, what only a forEach's list reads is left out. */
export async function changeOf(
  services: Services,
  now: RunOutline,
  earlier: RunOutline,
  step: Step,
  { butList = false } = {},
): Promise<string | undefined> {
  const before = earlier.pipeline.byId.get(step.id);
  if (!before?.job) return undefined;
  const usedBy = (each: Step, { row }: RunOutline): UsedValues =>
    valuesUsedBy(butList ? { ...each, forEach: undefined } : each, row);
  try {
    return (
      difference("Its job", jobOf(step), jobOf(before)) ??
      difference("Its child", pinnedChildOf(now, step), pinnedChildOf(earlier, before)) ??
      changeInFiles(step, before) ??
      (settingsOf(step) === settingsOf(before) ? undefined : "Its settings have changed") ??
      firstDifference(usedBy(step, now), usedBy(before, earlier)) ??
      (await changeInChild(services, now, earlier, step))
    );
  } catch (error) {
    if (error instanceof BadParams || error instanceof InvalidInput) return "Its parameters cannot be worked out";
    throw error;
  }
}

/** The same child with the same parameters may still read the logical time, its parent's time zone, or a variable. */
async function changeInChild(
  services: Services,
  now: RunOutline,
  earlier: RunOutline,
  step: Step,
): Promise<string | undefined> {
  const name = childOf(step)?.pipeline.name;
  const inherited = ({ row }: RunOutline): string =>
    JSON.stringify([row.logicalTime, row.previousTick, row.timezone, row.environment ?? {}]);
  if (!name || inherited(now) === inherited(earlier)) return undefined;
  const { pipeline, row: version } = await loadVersion(services, name, now.version.children[step.index] as number);
  const given = ownParamsOf(step, now.row);
  const childIn = ({ row: { logicalTime, previousTick, timezone: above, environment } }: RunOutline): RunOutline => {
    const timezone = pipeline.timezone ?? above;
    const values = paramsOfRun(pipeline, given, timeIn(timezone, logicalTime), environment);
    // A child that is kept stays the run that it was, so its id is no difference.
    const row = { id: "", version: version.version, logicalTime, previousTick, timezone, environment, ...values };
    return { row, pipeline, version };
  };
  const [a, b] = [childIn(now), childIn(earlier)];
  for (const inner of pipeline.steps.filter(({ job, enabled }) => job && enabled)) {
    const change = await changeOf(services, a, b, inner);
    if (change) return `In ${name}/${inner.id}: ${change}`;
  }
  const { output } = pipeline;
  const change = output && firstDifference(valuesUsedIn(output, a.row), valuesUsedIn(output, b.row));
  return change && `In the output of ${name}: ${change}`;
}

/** By step id. */
export async function changesOf(
  services: Services,
  now: RunOutline,
  earlier: RunOutline,
): Promise<Map<string, string>> {
  const changes = new Map<string, string>();
  for (const step of now.pipeline.steps) {
    const change = step.job && (await changeOf(services, now, earlier, step));
    if (change) changes.set(step.id, change);
  }
  return changes;
}
