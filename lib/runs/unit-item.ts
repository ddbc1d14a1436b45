import type { Key } from "../aws/table.ts";
import type { StoredText } from "../catalog/stored-text.ts";
import { loopOf } from "../definition/children.ts";
import type { Outcome, Verdict } from "../definition/outcomes.ts";
import type { Params } from "../definition/params.ts";
import type { Step } from "../definition/pipeline.ts";
import { oneLine } from "../definition/problems.ts";
import type { StepError } from "../jobs/job.ts";
import type { Services } from "../services.ts";
import type { StepReport } from "./report-schema.ts";
import { runKey } from "./run-item.ts";
import type { Run, RunStatus } from "./run-item.ts";
import { nameOf } from "./unit.ts";
import type { Unit, UnitName } from "./unit.ts";

export interface ChildNote {
  id: string;
  label?: string;
  status: RunStatus;
  verdict?: Verdict;
  transitions?: number;
}

/** The attempts of one unit, and its result. */
export interface UnitItem extends Key, UnitName {
  /** The step's own parameters, and the label of its child runs, as the first attempt resolved them. */
  params?: Params;
  label?: string;
  attempts?: number;
  /** The attempts that have a log, and where in the bucket those are. */
  logs?: Set<number>;
  logFolder?: string;
  [childOfAttempt: `child${number}`]: ChildNote | undefined;
  /** An attempt that timed out or was cancelled may have no end. */
  [timeOfAttempt: `${"began" | "ended"}${number}`]: number | undefined;

  // The latest attempt:
  /** The state's retry count when it began. This also counts retries after AWS's own faults. */
  retry?: number;
  /** The call that makes it. */
  owner?: string;
  deadline?: number;
  /** A passing fault kept its job from running, so the next call makes this same attempt. */
  notRun?: boolean;
  error?: StepError;
  /** The token that waits for it, and the retry count that came with that token. */
  token?: string;
  tokenRetry?: number;
  /** The build that runs it, until its result has been passed on. */
  build?: string;
  /** Or the execution of the island's service machine, which may have to live on to cancel its own work. */
  service?: { execution: string; stopsItself?: boolean };

  /** Written once. For a step, before the run's log, which then copies it. */
  outcome?: Outcome | "CANCELLED";
  output?: StoredText;
  /** In a rerun: its result was taken over, with the worst verdict of the children that it had, or it was marked OK. */
  kept?: "kept" | "marked";
  keptVerdict?: Verdict;
  /** The run that did the work, and what the report of that run said it was given. */
  ranWith?: Pick<StepReport, "keptFrom" | "job" | "params" | "paramSources" | "message">;
  /** The first KO that nothing heeded in its child runs, or in those of its items and turns. */
  ignoredKo?: { message: string; remedy: string };

  // For a unit that stands for items or turns:
  /** The latest part's execution, and its first item or turn. */
  execution?: string;
  partFrom?: number;
  [transitionsOfPart: `part${number}`]: number | undefined;
  /** A repeated call may make these counters a little off while the step runs. They are exact once it has ended. */
  total?: number;
  done?: number;
  failed?: number;
  iterations?: number;
  stoppedBy?: "until" | "limit";
  untilWasNoBoolean?: boolean;

  // For a turn:
  stop?: boolean;
  untilError?: StepError;
}

/** In place of a part's transitions, if AWS would not give its history. */
export const UNCOUNTED = -1;

const padded = (count = 0): string => String(count).padStart(5, "0");

export const STEPS = "STEP#";
export const itemsOf = ({ id }: Step): string => `ITEM#${id}#`;
export const turnsOf = ({ id }: Step, item?: number): string =>
  `TURN#${id}#${item === undefined ? "" : `${padded(item)}#`}`;

/** Items and turns sort in their order. */
export function unitKey({ item: { id } }: Run, { step, item, turn }: Unit): Key {
  if (turn !== undefined) return runKey(id, turnsOf(step, item) + padded(turn));
  return runKey(id, item === undefined ? STEPS + step.id : itemsOf(step) + padded(item));
}

export function getUnit({ aws }: Services, run: Run, unit: Unit): Promise<UnitItem | undefined> {
  return aws.table.get<UnitItem>(unitKey(run, unit));
}

/** One by one, since there may be very many. */
export function unitsUnder({ aws }: Services, run: Run, prefix: string): AsyncGenerator<UnitItem> {
  return aws.table.each<UnitItem>(runKey(run.item.id).pk, prefix);
}

/** The items and turns that a unit stands for. */
export async function* unitsInside(services: Services, run: Run, { step, item, turn }: Unit): AsyncGenerator<UnitItem> {
  if (step.forEach && item === undefined) yield* unitsUnder(services, run, itemsOf(step));
  if (loopOf(step) && turn === undefined) yield* unitsUnder(services, run, turnsOf(step, item));
}

export async function* allUnits(services: Services, run: Run): AsyncGenerator<UnitItem> {
  yield* unitsUnder(services, run, STEPS);
  for (const step of run.pipeline.steps) yield* unitsInside(services, run, { step });
}

/** In the order of their attempts. */
export function childrenOf(item: UnitItem): ChildNote[] {
  return Array.from({ length: item.attempts ?? 0 }, (_, i) => item[`child${i + 1}`] ?? []).flat();
}

/** Makes an error fit an item, and the `cause` of a Step Functions call. */
export function bounded({ name, message }: StepError): StepError {
  return { name: oneLine(name, 100), message: message.length > 4000 ? oneLine(message, 4000) : message };
}

/** Gives the unit its outcome unless it has one, and gives the item either way. */
export async function settle(
  services: Services,
  run: Run,
  unit: Unit,
  outcome: "ERROR" | "CANCELLED",
  error?: StepError,
): Promise<UnitItem> {
  // The last attempt's own error says more than the one that the machine caught.
  const fields = { ...nameOf(unit), outcome, error: error && bounded(error) };
  return (await services.aws.table.set<UnitItem>(unitKey(run, unit), fields, { unlessSet: true })) as UnitItem;
}

export async function hasDoneNothing(services: Services, run: Run): Promise<boolean> {
  return run.item.log.length === 0 && (await unitsUnder(services, run, STEPS).next()).done === true;
}
