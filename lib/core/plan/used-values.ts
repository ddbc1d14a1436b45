import { timeIn } from "../definition/params/macro.ts";
import { jobParamsOf, textParamsOf } from "../definition/params/params.ts";
import type { Params, RunParams } from "../definition/params/params.ts";
import type { Step } from "../definition/pipeline.ts";
import { expressionTextsOf, fieldsRead, paramsReadByJob } from "./reads.ts";

/** What a run gives to its steps, besides documents. */
export interface RunValues extends RunParams {
  id: string;
  version: number;
  logicalTime: number;
  previousTick?: number | null;
  timezone: string;
  /** The variables that its children get. */
  environment?: Params;
}

/** By the words in which a reason names each. */
export type UsedValues = Map<string, string>;

const LOGICAL_TIME = "The logical time";

/** Whoever answers an approval or a callback sees it in the report. */
function readsLogicalTime({ job, with: settings }: Step): boolean {
  return job?.awaitsAnswer === true || job?.reads?.logicalTime?.(settings) === true;
}

/** The step's own parameters. An expression stands for its value, since what it reads is compared apart. */
export function ownParamsOf(step: Step, run: RunValues): Params {
  const time = timeIn(run.timezone, run.logicalTime);
  const own = textParamsOf(step, { ...run.params, ...jobParamsOf(step, run, {}, time) }, time);
  for (const [name, value] of Object.entries(step.params)) if (typeof value === "object") own[name] = value.expr;
  return own;
}

function usedOf(params: Params, isRead: (name: string) => boolean, owner = "The"): [string, string][] {
  return Object.entries(params).flatMap(([name, value]) =>
    isRead(name) ? [[`${owner} parameter ${name}`, value]] : [],
  );
}

/** Of `$run`. */
function usedOfRun(
  expressions: readonly string[],
  { id, version, logicalTime, previousTick = null }: RunValues,
): [string, string][] {
  const isRead = fieldsRead(expressions, "run");
  const used: [string, string][] = [];
  if (isRead("logicalTime")) used.push([LOGICAL_TIME, new Date(logicalTime).toISOString()]);
  if (isRead("previousTick"))
    used.push(["The previous tick", previousTick === null ? "none" : new Date(previousTick).toISOString()]);
  if (isRead("version")) used.push(["The version", String(version)]);
  // Each run has a start time of its own, as it has an id.
  if (isRead("id") || isRead("startedAt")) used.push([OWN_RUN, id]);
  return used;
}

export const OWN_RUN = "$run.id or $run.startedAt";

/** All that the step may read of its run. What its child reads is not at hand. Throws BadParams. */
export function valuesUsedBy(step: Step, run: RunValues): UsedValues {
  const time = timeIn(run.timezone, run.logicalTime);
  const own = ownParamsOf(step, run);
  const isReadByJob = paramsReadByJob(step);
  const ofJob = { ...run.params, ...jobParamsOf(step, run, own, time), ...own };
  const ownExpressions = Object.values(step.params).flatMap((value) => (typeof value === "object" ? value.expr : []));
  const below = { ...run.params, ...jobParamsOf(step, run, {}, time) };
  const used = new Map([
    ...usedOf(ofJob, (name) => Object.hasOwn(own, name) || isReadByJob(name)),
    ...usedOf(below, fieldsRead(ownExpressions, "params"), "The run's"),
    ...usedOfRun(expressionTextsOf(step), run),
  ]);
  if (readsLogicalTime(step)) used.set(LOGICAL_TIME, new Date(run.logicalTime).toISOString());
  if (step.job?.reads?.timeZone) used.set("The time zone", run.timezone);
  return used;
}

/** For a pipeline's `output` expression. */
export function valuesUsedIn(expression: string, run: RunValues): UsedValues {
  return new Map([...usedOf(run.params, fieldsRead([expression], "params")), ...usedOfRun([expression], run)]);
}
