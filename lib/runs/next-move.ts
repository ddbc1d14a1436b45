import type { UnitItem } from "./unit-item.ts";

export type Move = "begin" | "wait" | "report" | "give up";

/** A retry may come a little before the deadline, since the machine's timeout began before a cold function did. */
const CLOCK_SLACK_MS = 5000;

/**
 * What a call of the job function should do. It may be the first, a retry after the job failed, a retry after a
 * reply was lost, or a duplicate of any of these; and a job must run once for each attempt that its step allows.
 */
export function nextMove(item: UnitItem | undefined, retry: number, allowedAttempts: number, now: number): Move {
  if (item?.outcome) return "report";
  if (!item?.attempts) return "begin";
  if (item.notRun) return retry > (item.retry ?? 0) && allowedAttempts > 0 ? "begin" : "give up";
  const mayBegin = retry > (item.retry ?? 0) && item.attempts < allowedAttempts;
  const deadline = (item.deadline ?? Infinity) - (mayBegin ? CLOCK_SLACK_MS : 0);
  if (!item.error && now < deadline) return "wait";
  return mayBegin ? "begin" : "report";
}
