import { LRUCache } from "lru-cache";
import { loadText } from "../catalog/stored-text.ts";
import type { StoredText } from "../catalog/stored-text.ts";
import { isVerdict } from "../definition/outcomes.ts";
import type { Verdict } from "../definition/outcomes.ts";
import { stepOf } from "../definition/pipeline.ts";
import type { Step } from "../definition/pipeline.ts";
import { JobFailure, onlyJobFailure } from "../jobs/job.ts";
import type { Services } from "../services.ts";
import { changeOf } from "./changes.ts";
import { succeeded } from "./conclude.ts";
import type { Attempt } from "./dispatch.ts";
import { Documents } from "./documents.ts";
import { noteIgnoredKo } from "./ignored-ko.ts";
import { itemAt, loadItems } from "./item-list.ts";
import { valuesOf } from "./report-lists.ts";
import { findRun } from "./run-item.ts";
import type { Run, RunItem } from "./run-item.ts";
import { StepView } from "./step-view.ts";
import { verdictWithin } from "./totals.ts";
import { childrenOf, getUnit } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";
import type { Unit } from "./unit.ts";

// A rerun goes through the whole machine again. Here a unit finds that it need not work, or need not do it all.

/** A warm function compares a step once, and not for each of its items. */
const workChanges = new LRUCache<string, boolean>({ max: 100 });

function isWholeStep({ item, turn }: Unit): boolean {
  return item === undefined && turn === undefined;
}

export function isForced({ item }: Run, { id }: Step): boolean {
  return item.rerun?.forced?.includes(id) === true;
}

/** The id of the run whose result of the step a rerun builds on. */
export function holderOf({ of, older }: NonNullable<RunItem["rerun"]>, step: string): string {
  return older.find(([id]) => id === step)?.[1] ?? of;
}

/** Whether an item or a turn would work otherwise on the same input. */
async function hasOtherWork(services: Services, run: Run, earlier: Run, step: Step): Promise<boolean> {
  const key = `${run.item.id} ${run.item.createdAt} ${earlier.item.id} ${step.id}`;
  const differs =
    workChanges.get(key) ?? (await changeOf(services, run, earlier, step, { butList: true })) !== undefined;
  workChanges.set(key, differs);
  return differs;
}

/** The run before, if the step failed there. */
async function runBefore(services: Services, { item: { rerun } }: Run, { id }: Step): Promise<Run | undefined> {
  return rerun?.resume.includes(id) ? findRun(services, holderOf(rerun, id)) : undefined;
}

/** The run in which the unit's step failed. For an item, it is the last that got to this place, if it had the same item. */
async function resumedRun(services: Services, run: Run, { step, item }: Unit): Promise<Run | undefined> {
  let earlier = await runBefore(services, run, step);
  if (item === undefined) return earlier;
  while (earlier && !(await getUnit(services, earlier, { step, item })))
    earlier = await runBefore(services, earlier, step);
  if (!earlier) return undefined;
  const [now, before] = await Promise.all([run, earlier].map((each) => itemAt(services, each, step, item)));
  return now === before ? earlier : undefined;
}

/** Items are kept by their place in the list, so a failed forEach takes the same list unless something has changed. */
export async function resumedList(services: Services, run: Run, step: Step): Promise<unknown[] | undefined> {
  const earlier = isForced(run, step) ? undefined : await resumedRun(services, run, { step });
  if (!earlier || (await getUnit(services, earlier, { step }))?.total === undefined) return undefined;
  return (await changeOf(services, run, earlier, step)) ? undefined : loadItems(services, earlier, step);
}

/** The id of the first run that tried this very work, if this run takes it up. What that committed is not to be done twice. */
export async function firstTryOf(services: Services, run: Run, unit: Unit): Promise<string | undefined> {
  const earlier = isForced(run, unit.step) ? undefined : await resumedRun(services, run, unit);
  if (!earlier || (await hasOtherWork(services, run, earlier, unit.step))) return undefined;
  const before = { ...unit, step: stepOf(earlier.pipeline, unit.step.id) };
  return (await firstTryOf(services, earlier, before)) ?? earlier.item.id;
}

async function holdingRun(services: Services, run: Run, unit: Unit): Promise<Run | undefined> {
  const { rerun } = run.item;
  const { step } = unit;
  if (isWholeStep(unit)) return rerun?.keep.includes(step.id) ? findRun(services, holderOf(rerun, step.id)) : undefined;
  const earlier = await resumedRun(services, run, unit);
  return earlier && (isForced(run, step) || !(await hasOtherWork(services, run, earlier, step))) ? earlier : undefined;
}

async function standingResult(
  services: Services,
  run: Run,
  unit: Unit,
): Promise<{ earlier: Run; item: UnitItem; output: StoredText; outcome: Verdict } | undefined> {
  const earlier = await holdingRun(services, run, unit);
  const item = earlier && (await getUnit(services, earlier, unit));
  return earlier && item && isVerdict(item.outcome) && item.output
    ? { earlier, item, output: item.output, outcome: item.outcome }
    : undefined;
}

export async function needsNoWork(services: Services, run: Run, unit: Unit): Promise<boolean> {
  return run.item.rerun?.markOk.includes(unit.step.id) || (await standingResult(services, run, unit)) !== undefined;
}

/** What the run that did the unit's work gave it. */
export async function ranWith(services: Services, run: Run, unit: Unit, item: UnitItem): Promise<UnitItem["ranWith"]> {
  if (item.ranWith) return item.ranWith;
  const { id, version, logicalTime, rerun } = run.item;
  if (item.kept === "kept" && rerun) {
    // A rerun of format 1 did not note it.
    const holder = await findRun(services, holderOf(rerun, unit.step.id));
    const held = holder && (await getUnit(services, holder, unit));
    return held && ranWith(services, holder, unit, held);
  }
  const values = valuesOf(run, stepOf(run.pipeline, unit.step.id), item);
  const keptFrom = { run: id, version, logicalTime: new Date(logicalTime).toISOString() };
  return { keptFrom, ...(isWholeStep(unit) ? values : { message: values.message }) };
}

/** The unit's result, if it needs no work. */
export async function keptResult(services: Services, { run, unit }: Attempt): Promise<Partial<UnitItem> | undefined> {
  const { rerun } = run.item;
  if (!rerun) return undefined;
  if (rerun.markOk.includes(unit.step.id)) {
    // What was prepared for the job may be another document, or a failure. An input that is too large fails the attempt.
    const input = await new StepView(services, run, unit.step).input().catch(onlyJobFailure);
    if (input instanceof JobFailure) return undefined;
    return { ...(await succeeded(services, run, "OK", input)), kept: "marked" };
  }
  const standing = await standingResult(services, run, unit);
  if (!standing) return undefined;
  const { earlier, item, outcome, output } = standing;
  const { params, total, done, failed, iterations, stoppedBy, untilWasNoBoolean } = item;
  await noteIgnoredKo(services, run, unit, item.ignoredKo);
  return {
    // The output is copied, so that this run does not depend on how long the other is kept.
    ...(await succeeded(services, run, outcome, await loadText(services, output))),
    ...{ params, total, done, failed, iterations, stoppedBy, untilWasNoBoolean },
    kept: item.kept === "marked" ? "marked" : "kept",
    keptVerdict: await verdictWithin(services, earlier, unit, item),
    ranWith: await ranWith(services, earlier, unit, item),
  };
}

/** The child run that the unit's first attempt reruns. That has a plan of its own, which looks at values but not at input. */
export async function resumedChild(
  services: Services,
  { run, unit, item }: Attempt,
  input: string,
): Promise<Run | undefined> {
  const earlier = item.attempts === 1 ? await resumedRun(services, run, unit) : undefined;
  // A turn follows those before it, which a change repeats.
  if (!earlier || ((unit.turn ?? 1) > 1 && !(await holdingRun(services, run, unit)))) return undefined;
  const before = await getUnit(services, earlier, unit);
  const last = before && childrenOf(before).at(-1);
  const child = last && (await findRun(services, last.id));
  if (child?.item.endedAt === undefined) return undefined;
  const documents = await Documents.of(services, child, [{ from: "run" }]);
  return (await documents.text({ from: "run" }, "The input")) === input ? child : undefined;
}
