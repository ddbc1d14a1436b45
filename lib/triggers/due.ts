import { nextTicks } from "../core/definition/cron.ts";
import type { Timetable } from "../store/triggers/schedules.ts";

/** A tick is only late for this long, and runs whatever `catchUp` says. That outlasts a lost alarm and two sweeps. */
const LATE_MS = 15 * 60_000;

/** One call starts no more runs than this. If there are more, it sets the alarm to ring again at once. */
export const MOST_AT_ONCE = 50;

/** The latest tick in a period, found without listing the many that a long one holds. */
function lastTick({ cron, timezone }: Timetable, after: number, until: number): number[] {
  for (let length = 60_000; ; length *= 8) {
    const from = Math.max(after, until - length);
    const ticks = nextTicks(cron, timezone, from, Infinity, until);
    if (ticks.length > 0 || from === after) return ticks.slice(-1);
  }
}

/** The ticks to start runs for now, where that leaves the cursor, and the first tick that was missed and will not run. */
export function dueTicks(timetable: Timetable, now: number): { ticks: number[]; cursor: number; lost?: number } {
  const { cron, timezone, catchUp, cursor, resumedAt = -Infinity } = timetable;
  const missedUntil = catchUp === "all" ? cursor : Math.min(Math.max(cursor, now - LATE_MS, resumedAt), now);
  const fresh = nextTicks(cron, timezone, missedUntil, MOST_AT_ONCE, now);
  const missed = catchUp === "last" && missedUntil > cursor ? lastTick(timetable, cursor, missedUntil) : [];
  // Ticks that a pause held back are no surprise to anyone.
  const [lost] = nextTicks(cron, timezone, Math.max(cursor, resumedAt), 1, missedUntil).filter(
    (tick) => !missed.includes(tick),
  );
  return {
    lost,
    ticks: [...missed, ...fresh],
    cursor: fresh.length === MOST_AT_ONCE ? (fresh.at(-1) as number) : Math.max(cursor, now),
  };
}
