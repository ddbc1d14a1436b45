import { loadText } from "../catalog/stored-text.ts";
import { isVerdict } from "../definition/outcomes.ts";
import { JobFailure } from "../jobs/job.ts";
import type { Services } from "../services.ts";
import { succeeded } from "./conclude.ts";
import type { Attempt } from "./dispatch.ts";
import { findRun } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import { verdictWithin } from "./totals.ts";
import { childrenOf, getUnit } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";
import type { Unit } from "./unit.ts";

// A rerun goes through the whole machine again. Here a unit finds that it need not work, or need not do it all.

function isWholeStep({ item, turn }: Unit): boolean {
  return item === undefined && turn === undefined;
}

/** The run before, if the step failed there on the same input. */
export function resumedRun(services: Services, { item: { rerun } }: Run, { step }: Unit): Promise<Run | undefined> {
  return rerun?.resume.includes(step.id) ? findRun(services, rerun.of) : Promise.resolve(undefined);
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
  const earlier =
    (isWholeStep(unit) ? rerun.keep : rerun.resume).includes(unit.step.id) && (await findRun(services, rerun.of));
  const item = earlier && (await getUnit(services, earlier, unit));
  if (!item || !isVerdict(item.outcome) || !item.output) return undefined;
  const { outcome, output, params, total, done, failed, iterations, stoppedBy } = item;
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
