import { isDeepStrictEqual } from "node:util";
import { loadText } from "../catalog/stored-text.ts";
import type { StoredText } from "../catalog/stored-text.ts";
import { isVerdict } from "../definition/outcomes.ts";
import type { Verdict } from "../definition/outcomes.ts";
import { JobFailure } from "../jobs/job.ts";
import type { Services } from "../services.ts";
import { succeeded } from "./conclude.ts";
import type { Attempt } from "./dispatch.ts";
import { itemAt } from "./item-list.ts";
import { findRun } from "./run-item.ts";
import type { Run, RunItem } from "./run-item.ts";
import { verdictWithin } from "./totals.ts";
import { childrenOf, getUnit } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";
import type { Unit } from "./unit.ts";

// A rerun goes through the whole machine again. Here a unit finds that it need not work, or need not do it all.

function isWholeStep({ item, turn }: Unit): boolean {
  return item === undefined && turn === undefined;
}

/** The id of the run whose result of the step a rerun builds on. */
export function holderOf({ of, older }: NonNullable<RunItem["rerun"]>, step: string): string {
  return older.find(([id]) => id === step)?.[1] ?? of;
}

/** Whether an expression may give both runs the same. */
export function haveSameValues({ item: a }: Run, { item: b }: Run): boolean {
  return a.logicalTime === b.logicalTime && isDeepStrictEqual(a.params, b.params);
}

/** The run before, if the step failed there on the same input. Other values may have put another item in this place. */
export async function resumedRun(services: Services, run: Run, { step, item }: Unit): Promise<Run | undefined> {
  const { rerun } = run.item;
  const earlier = rerun?.resume.includes(step.id) ? await findRun(services, holderOf(rerun, step.id)) : undefined;
  if (!earlier || item === undefined || haveSameValues(run, earlier)) return earlier;
  if (item >= ((await getUnit(services, earlier, { step }))?.total ?? 0)) return undefined;
  const [now, before] = await Promise.all([run, earlier].map((each) => itemAt(services, each, step, item)));
  return now === before ? earlier : undefined;
}

async function standingResult(
  services: Services,
  run: Run,
  unit: Unit,
): Promise<{ earlier: Run; item: UnitItem; output: StoredText; outcome: Verdict } | undefined> {
  const { rerun } = run.item;
  const earlier = isWholeStep(unit)
    ? rerun?.keep.includes(unit.step.id) && (await findRun(services, holderOf(rerun, unit.step.id)))
    : await resumedRun(services, run, unit);
  const item = earlier && (await getUnit(services, earlier, unit));
  return item && isVerdict(item.outcome) && item.output
    ? { earlier, item, output: item.output, outcome: item.outcome }
    : undefined;
}

export async function needsNoWork(services: Services, run: Run, unit: Unit): Promise<boolean> {
  return run.item.rerun?.markOk.includes(unit.step.id) || (await standingResult(services, run, unit)) !== undefined;
}

/** The unit's result, if it needs no work. */
export async function keptResult(
  services: Services,
  { run, unit, prepared }: Attempt,
): Promise<Partial<UnitItem> | undefined> {
  const { rerun } = run.item;
  if (!rerun) return undefined;
  if (rerun.markOk.includes(unit.step.id)) {
    return {
      ...(await succeeded(services, run, "OK", prepared instanceof JobFailure ? "{}" : prepared.input)),
      kept: "marked",
    };
  }
  const standing = await standingResult(services, run, unit);
  if (!standing) return undefined;
  const { earlier, item, outcome, output } = standing;
  const { params, total, done, failed, iterations, stoppedBy } = item;
  // The output is copied, so that this run does not depend on how long the other is kept.
  const result = await succeeded(services, run, outcome, await loadText(services, output));
  const keptVerdict = await verdictWithin(services, earlier, unit, item);
  return { ...result, params, total, done, failed, iterations, stoppedBy, kept: "kept", keptVerdict };
}

/** The child run whose successes the unit's first attempt keeps. */
export async function resumedChild(services: Services, { run, unit, item }: Attempt): Promise<Run | undefined> {
  const earlier = item.attempts === 1 ? await resumedRun(services, run, unit) : undefined;
  const before = earlier && (await getUnit(services, earlier, unit));
  const last = before && childrenOf(before).at(-1);
  const child = last && (await findRun(services, last.id));
  return child?.item.endedAt === undefined ? undefined : child;
}
