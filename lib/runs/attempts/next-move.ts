import { hasUnitEnded } from "../../store/runs/unit-row.ts";
import type { UnitRow } from "../../store/runs/unit-row.ts";

export type Move = "begin" | "wait" | "report" | "give up";

/** A retry may come a little before the deadline, since the machine's timeout began before a cold function did. */
const CLOCK_SLACK_MS = 5000;

/**
 * What a call of the job function should do. It may be the first, a retry after the job failed, a retry after a
 * reply was lost, or a duplicate of any of these; and a job must run once for each attempt that its step allows.
 */
export function nextMove(row: UnitRow | undefined, retry: number, allowedAttempts: number, now: number): Move {
  if (hasUnitEnded(row)) return "report";
  if (!row?.claim) return "begin";
  const { claim, attempts, status } = row;
  if (claim.notRun) return retry > claim.retry && allowedAttempts > 0 ? "begin" : "give up";
  const mayBegin = retry > claim.retry && attempts.length < allowedAttempts;
  const deadline = (claim.deadline ?? Infinity) - (mayBegin ? CLOCK_SLACK_MS : 0);
  if (status === "RUNNING" && now < deadline) return "wait";
  return mayBegin ? "begin" : "report";
}
