import type { Timetable } from "../core/definition/timetable.ts";
import type { Progress } from "../store/triggers/schedules.ts";

/** A tick is only late for this long, and runs whatever `catchUp` says. That outlasts a lost alarm and two sweeps. */
const LATE_MS = 15 * 60_000;

/** One call starts no more runs than this. If there are more, it sets the alarm to ring again at once. */
export const MOST_AT_ONCE = 50;

/** The ticks to start runs for now, where that leaves the cursor, and the first tick that was missed and will not run. */
export function dueTicks(
  timetable: Timetable,
  { catchUp, cursor, resumedAt = -Infinity }: Progress,
  now: number,
): { ticks: number[]; cursor: number; lost?: number } {
  const missedUntil = catchUp === "all" ? cursor : Math.min(Math.max(cursor, now - LATE_MS, resumedAt), now);
  const fresh = timetable.next(missedUntil, MOST_AT_ONCE, now);
  const missed = catchUp === "last" ? timetable.latest(cursor, missedUntil) : undefined;
  // Ticks that a pause held back are no surprise to anyone.
  const [lost] = timetable.next(Math.max(cursor, resumedAt), 1, missedUntil).filter((tick) => tick !== missed);
  return {
    lost,
    ticks: missed === undefined ? fresh : [missed, ...fresh],
    cursor: fresh.length === MOST_AT_ONCE ? (fresh.at(-1) as number) : Math.max(cursor, now),
  };
}
