import { loopOf } from "../definition/children.ts";
import { isOutcome, VERDICTS_OF, worst } from "../definition/outcomes.ts";
import type { Outcome, Verdict } from "../definition/outcomes.ts";
import type { Step } from "../definition/pipeline.ts";
import type { StepState } from "./flow.ts";

// How one step would go under other settings, from the attempts that it really made.

/** One attempt. Of one that timed out or was cut short with its run, it is known only that it needed longer. */
export interface Try {
  ms: number;
  end: Outcome | "timeout" | "cut";
}

export interface StepRecord {
  step: Step;
  state: StepState;
  /** By item, and then by turn. A plain job has one item with one turn. */
  tries: Try[][][];
  kept?: "kept" | "marked";
}

interface Stretch {
  outcome: Outcome;
  ms: number;
  /** What had to be assumed. */
  assumed?: string;
}

export interface Course extends Stretch {
  itemMs: number[];
  /** It never ended in the recorded run, so it is not taken to end before that did. */
  isOpenEnded?: boolean;
}

const UNSEEN: Try[][][] = [[[{ ms: 0, end: "OK" }]]];

function attempt({ ms, end }: Try, step: Step, before: Step): Stretch {
  const [limit, oldLimit] = [step, before].map(({ timeout = Infinity }) => 1000 * timeout) as [number, number];
  if (step.job?.delay) {
    const delay = 1000 * step.job.delay(step.with);
    return { outcome: delay > limit ? "ERROR" : "OK", ms: Math.min(delay, limit) };
  }
  if (end === "timeout" ? limit <= oldLimit : limit < oldLimit && ms >= limit) return { outcome: "ERROR", ms: limit };
  if (!isOutcome(end)) return { outcome: "OK", ms, assumed: "it was stopped then; taken to end OK at that point" };
  if (end === "ERROR" || VERDICTS_OF[step.kind].includes(end)) return { outcome: end, ms };
  return { outcome: step.kind === "processing" ? "OK" : "ERROR", ms };
}

function retried(tries: readonly Try[], step: Step, before: Step): Stretch {
  const { count = 0, interval = 0, backoff = 1 } = step.retry ?? {};
  const total: Stretch = { outcome: "ERROR", ms: 0 };
  for (let i = 0; i <= count && total.outcome === "ERROR"; i++) {
    const { outcome, ms, assumed } = attempt(tries[i] ?? tries.at(-1) ?? { ms: 0, end: "cut" }, step, before);
    const isUnseen = i > 0 && i >= tries.length && !step.job?.delay;
    total.ms += ms + (i > 0 ? 1000 * interval * backoff ** (i - 1) : 0);
    total.outcome = outcome;
    total.assumed ??=
      assumed ?? (isUnseen ? "it made fewer attempts then; the others are taken to go as its last" : undefined);
  }
  return total;
}

function looped(turns: readonly Try[][], step: Step, before: Step): Stretch {
  const total: Stretch = { outcome: "OK", ms: 0 };
  for (const tries of turns.slice(0, loopOf(step)?.limit)) {
    const { outcome, ms, assumed } = retried(tries, step, before);
    Object.assign(total, { outcome, ms: total.ms + ms, assumed: total.assumed ?? assumed });
    if (outcome === "ERROR") break;
  }
  return total;
}

function modelOf(tries: StepRecord["tries"], step: Step, before: Step): Course {
  const items = tries.map((turns) => looped(turns, step, before));
  const lanes = new Array<number>(step.forEach?.concurrency ?? 1).fill(0);
  for (const { ms } of items) (lanes[lanes.indexOf(Math.min(...lanes))] as number) += ms;
  return {
    outcome: worst(items.map(({ outcome }) => outcome)),
    ms: Math.max(...lanes),
    itemMs: items.map(({ ms }) => ms),
    assumed: items.find(({ assumed }) => assumed)?.assumed,
  };
}

function workOf({ job, with: settings, kind, params, secrets, forEach, fromCatalog }: Step): string {
  return JSON.stringify([
    job?.type,
    job?.delay ? 0 : settings,
    kind,
    params,
    secrets,
    forEach?.items,
    fromCatalog?.definition.params,
  ]);
}

/** `isRewired` says that the step, or one before it, has other needs than it had. */
export function courseOf(step: Step, record: StepRecord | undefined, isRewired: boolean): Course {
  const { status, startedAt, endedAt = 0 } = record?.state ?? {};
  const isPlainWait = step.job?.delay && !step.forEach;
  if (!record?.step.job || !record.step.enabled || startedAt === undefined) {
    const why = !record?.step.job ? "it is new" : `it was ${record.step.enabled ? status : "disabled"} then`;
    const assumed = isPlainWait ? undefined : `${why}; taken to end OK at once`;
    return { ...modelOf(UNSEEN, step, step), assumed, isOpenEnded: status === "CANCELLED" && !isPlainWait };
  }
  const span = endedAt - startedAt;
  const changed = workOf(step) === workOf(record.step) ? undefined : "its job has changed; taken to go as it did";
  if (record.kept && isOutcome(status)) {
    const isAfresh = isRewired && record.kept === "kept";
    const assumed = isAfresh ? "the rerun kept its result, which it now could not; taken to go the same" : undefined;
    const outcome = VERDICTS_OF[step.kind].includes(status as Verdict) ? status : "OK";
    return { outcome, ms: span, itemMs: [], assumed };
  }

  const [old, now] = [modelOf(record.tries, record.step, record.step), modelOf(record.tries, step, record.step)];
  const assumed = changed ?? now.assumed;
  if (!isOutcome(status)) {
    if (isPlainWait) return { ...now, ms: now.ms + Math.max(0, span + 1 - old.ms) };
    if (now.outcome === "ERROR" && !now.assumed && now.ms < old.ms) return { ...now, assumed };
    return { ...now, assumed: assumed ?? "it was stopped then; taken to end at that point", isOpenEnded: true };
  }
  // A step can fail outside its attempts, as in `forEach.items`, and it spends time there too.
  const outcome = now.outcome === old.outcome ? status : now.outcome;
  const isSame = now.outcome === old.outcome && now.ms === old.ms;
  return {
    ...now,
    outcome,
    ms: Math.max(0, span + now.ms - old.ms),
    assumed: isSame && old.assumed ? changed : assumed,
  };
}
