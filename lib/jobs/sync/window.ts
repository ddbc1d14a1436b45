import type { Session } from "../../records/session.ts";
import { onAxis, typeOf } from "./batch.ts";
import type { Axis } from "./batch.ts";
import type { State } from "./memory.ts";

// A transaction takes its value, and commits up to `lateness` later. So whatever a read missed took its value after
// (start of the read - lateness), and lies above all that a run had seen by then:
//
//   run 1 sees 100      101 is taken      run 2 sees 102      101 commits      run 3 reads from 100
//   ------|------------------|------------------|------------------|------------------|------>
//         |<------------- lateness ------------>|
//
// Each run leaves a milestone, and the floor rises to the latest that is old enough. This needs only that values grow
// with time. So it holds for ids and dates too, in any time zone, and however far apart the runs are.

/** A milestone stays this many records below the top, so that fewer stray values than that cannot raise the floor. */
const MARGIN = 1000;
/** A step from one number to the next that is greater than both of these. */
const LEAP = { least: 1000, share: 0.01 };
/** This many of the newest records keep their fingerprints, even where the rules for large loads would drop them. */
const DETAILED = 10_000;
/** Numbers say nothing of their age, so only this bounds what a large load leaves until a milestone is old enough. */
const MOST_REMEMBERED = 1_000_000;
const MOST_CHECKPOINTS = 30;
/** A local time goes back by this much in autumn. */
const HOUR_MS = 3_600_000;
/** No zone is further behind UTC, with that hour added. */
const ZONES_MS = 13 * HOUR_MS;
/** Unix times count seconds, milliseconds or microseconds. A number from before 2001 is not taken for one. */
const EPOCH_UNITS = [1n, 1000n, 1_000_000n];
const EPOCH_START_SECONDS = 1e9;

export interface Reading {
  axis: Axis;
  /** DuckDB's query for the `value` of each record that is remembered or was read. */
  values: string;
  /** DuckDB's query for the `value` and `last` of the runs of numbers that are remembered. */
  ranges: string;
  began: number;
  ended: number;
  latenessMs: number;
  /** The source is as it was when the read began. A file that brings nothing new may have been written long before. */
  isCurrent: boolean;
  /** A record must be known by more than its number. */
  needsCells: boolean;
  /** Set if the source is an API that is told the floor, and the values are times. */
  timeForm?: State["timeForm"];
  /** Set for such an API if the values are numbers. */
  numberForm?: "serial" | "epoch" | "other";
}

/** What to remember for the next run. */
export interface Window extends Pick<State, "floor"> {
  milestones: State["checkpoints"];
  /** SQL for whether a record with this `value` keeps its fingerprint. */
  keeps: (value: string) => string;
  ranges: string;
}

export const timeAt = (ms: number): string => `make_timestamp(${Math.floor(ms) * 1000})`;

export async function nextWindow({ engine, tools }: Session, state: State, reading: Reading): Promise<Window> {
  const { axis, values, began, ended, latenessMs } = reading;
  const typed = (value: string): string => onAxis(axis, value);
  const past = `SELECT value FROM (${values}) WHERE value ${axis.isTime ? `<= ${timeAt(ended)}` : "IS NOT NULL"}`;
  const one = async (sql: string): Promise<string | null> =>
    (await engine.rows<{ v: string | null }>(`SELECT (${sql})::${typeOf(axis)}::VARCHAR AS v`))[0]?.v ?? null;
  const ranked = (rows: string, rank: number): Promise<string | null> =>
    one(`SELECT value FROM (${rows}) ORDER BY value DESC LIMIT 1 OFFSET ${rank - 1}`);
  let { floor, checkpoints: milestones } = state;
  const raise = async (sql: string): Promise<void> => {
    floor = await one(floor === null ? sql : `greatest(${typed(floor)}, ${sql})`);
  };
  const above = (value: string): string => (floor === null ? "true" : `${value} >= ${typed(floor)}`);

  // Many records may share one stray number, such as 999999.
  const lower = axis.isTime ? past : `${past} AND value < (SELECT max(value) FROM (${past}))`;
  // A small feed would never send its API a value. There, strays are told by the leap that leads to them.
  const belowLeap = `
    WITH steps AS (SELECT value, lead(value) OVER (ORDER BY value) AS next FROM (${lower}))
    SELECT min(value) FROM steps
    WHERE next IS NULL OR next::DOUBLE - value::DOUBLE > greatest(${LEAP.least}, value::DOUBLE * ${LEAP.share})`;
  const reached = (await ranked(lower, MARGIN)) ?? (reading.numberForm ? await one(belowLeap) : null);
  const aged = reading.isCurrent ? milestones.findLastIndex(({ time }) => time <= began - latenessMs) : -1;
  const back = axis.isTime ? ` - to_milliseconds(${HOUR_MS})` : "";
  if (milestones[aged]) await raise(typed(milestones[aged].value) + back);
  milestones = milestones.slice(aged + 1);
  const last = milestones.at(-1);
  if (reached !== null && (!last || (reached !== last.value && ended - last.time >= latenessMs / MOST_CHECKPOINTS)))
    milestones = [...milestones, { time: ended, value: reached }];

  // An API is slow and counts its requests, so its floor does not wait for a milestone. No value in `past` is later than
  // the read, whatever strays there are, but one with no offset may be ahead of the source's own clock by its zone.
  const newest = reading.timeForm && axis.isTime && reading.isCurrent ? await ranked(past, 1) : null;
  if (newest !== null) {
    const spareMs = reading.timeForm === "instant" ? HOUR_MS : ZONES_MS;
    const earliest = `${typed(newest)} - to_milliseconds(${Math.ceil(latenessMs + ended - began + spareMs)})`;
    await raise(reading.timeForm === "date" ? `(${earliest})::DATE` : earliest);
  }

  if (reading.numberForm === "serial" && axis.scale === 0) {
    // A serial number is given out once, so no late record lies below the first gap.
    const start = floor === null ? "1" : typed(floor);
    const numbers = `${past} AND value >= ${start}`;
    const unbroken = await one(`
      SELECT max(value) FROM (SELECT value, row_number() OVER (ORDER BY value) AS n FROM (${numbers}))
      WHERE value = n - 1 + ${start}
        AND (SELECT count(*) = count(DISTINCT value) FROM (${numbers}))`);
    if (unbroken !== null) await raise(typed(unbroken));
  } else if (reading.numberForm === "epoch" && reading.isCurrent) {
    const spareMs = latenessMs + ended - began + HOUR_MS;
    for (const perSecond of EPOCH_UNITS) {
      const [from, until] = [EPOCH_START_SECONDS, Math.floor(ended / 1000)].map((time) => BigInt(time) * perSecond);
      const latest = await ranked(`${past} AND value::DOUBLE BETWEEN ${from} AND ${until}`, 1);
      if (latest === null) continue;
      await raise(`${typed(latest)} - ${BigInt(Math.ceil(spareMs / 1000)) * perSecond}`);
      break;
    }
  }

  let { ranges } = reading;
  let joinedBelow: string | undefined;
  const detailed = await ranked(`${past} AND ${above("value")}`, DETAILED);
  if (detailed !== null && axis.isTime) {
    // A time says itself how old it is. A date may stand for any time of its day.
    const top = typed(reached as string);
    const earliest = `${top} - to_milliseconds(${Math.ceil(latenessMs + ended - began + HOUR_MS)})`;
    await raise(`least(${typed(detailed)}, if(${top} = ${top}::DATE, (${earliest})::DATE, ${earliest}))`);
  } else if (detailed !== null) {
    const numbers = `${past} AND ${above("value")}`;
    const repeated = `SELECT 1 FROM (${numbers}) GROUP BY value HAVING count(*) > 1 LIMIT 1`;
    if (axis.scale === 0 && !reading.needsCells && (await engine.count({ sql: repeated })) === 0) {
      joinedBelow = typed(detailed);
      ranges = `FROM ${await engine.table(joined(`${numbers} AND value < ${joinedBelow}`, ranges))}`;
    }
    const entries = `${numbers} AND value >= ${joinedBelow ?? "value"} UNION ALL SELECT value FROM (${ranges}) WHERE ${above("last")}`;
    const lowest = await ranked(entries, MOST_REMEMBERED);
    if (lowest !== null) {
      await raise(typed(lowest));
      tools.log(`Late records are looked for from ${floor} up.\n`);
    }
  }
  return {
    floor,
    milestones,
    keeps: (value) => `(${value} IS NULL OR ${above(value)} AND ${value} >= ${joinedBelow ?? value})`,
    ranges: `FROM (${ranges}) WHERE ${above("last")}`,
  };
}

/** A serial number is given out once, so a late record lies in a gap. Runs of numbers are all that must be known. */
function joined(numbers: string, ranges: string): string {
  return `
    WITH pieces AS (SELECT value, value AS last FROM (${numbers}) UNION ALL SELECT value, last FROM (${ranges})),
    edges AS (
      SELECT value, last, lag(last) OVER (ORDER BY value) + 1 IS DISTINCT FROM value AS opens,
        lead(value) OVER (ORDER BY value) - 1 IS DISTINCT FROM last AS closes
      FROM pieces QUALIFY opens OR closes)
    SELECT value, if(closes, last, lead(last) OVER (ORDER BY value)) AS last FROM edges QUALIFY opens`;
}
