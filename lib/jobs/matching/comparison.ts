import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { TableColumn } from "../../records/databases/database.ts";
import { isNumeric, isTemporal } from "../../records/records.ts";
import type { Column, Records } from "../../records/records.ts";
import type { Format, Source } from "../../records/schema.ts";
import type { Session } from "../../records/session.ts";
import { settled } from "../../records/setting-schema.ts";
import { isFloat, microsOf, numbersOf, placesIn, scaleOf, secondsIn } from "../../records/values/interpret.ts";
import type { Numbers } from "../../records/values/interpret.ts";
import type { Pair } from "./pairs.ts";
import { ABSOLUTE, RELATIVE } from "./schema.ts";

export interface Side {
  source: Source;
  records: Records;
  /** Absent for a database. */
  format?: Format;
  /** The columns of a server's arrays, ranges and the like, which come as text. */
  containers?: TableColumn[];
}

export type Both<T> = Record<"left" | "right", T>;

export interface Sides extends Both<Side> {
  /** Of the times that have no offset. */
  zone: string;
}

/** SQL for something of each side's rows, and for whether two such are near enough. */
export interface Nearness extends Both<string> {
  holds: (left: string, right: string) => string;
}

const MOST_DIGITS = 38;
/** The places at which a float is taken as a decimal. */
const FLOAT_SCALE = 18;

export async function forBoth<T>(
  sides: Sides,
  pair: Pair,
  make: (column: Column, side: Side) => T | Promise<T>,
): Promise<Both<T>> {
  return { left: await make(pair.left, sides.left), right: await make(pair.right, sides.right) };
}

/** Undefined for a pair with no tolerance. */
export async function nearnessOf(session: Session, sides: Sides, pair: Pair): Promise<Nearness | undefined> {
  if (!pair.tolerance) return undefined;
  const { absolute, relative, duration } = pair.tolerance;
  const what = `The tolerance of ${quote(pair.left.name)}`;
  if ([pair.left, pair.right].some(duration === undefined ? isTemporal : isNumeric)) {
    const [holds, key] = duration === undefined ? ["times", "`duration`"] : ["numbers", "`absolute` or `relative`"];
    throw new JobFailure("InvalidSetting", `${what} does not suit its column, which holds ${holds}. Use ${key}.`);
  }
  if (duration !== undefined) {
    const most = secondsIn(session, duration, what) * 1_000_000;
    const micros = await forBoth(sides, pair, (column) => microsOf(column, sides.zone));
    return { ...micros, holds: (left, right) => `abs(${left} - ${right}) <= ${most}` };
  }

  const most = absolute && settled(session.text(absolute), ABSOLUTE, what);
  const percent = relative && settled(session.text(relative), RELATIVE, what).slice(0, -1).trim();
  const numbers = await forBoth(sides, pair, (column, { source, records }) =>
    numbersOf(session, source, records, column),
  );
  const scale = Math.max(...Object.values(numbers).map((each) => (isFloat(each) ? FLOAT_SCALE : scaleOf(each))));
  const within = (left: string, right: string, hasRoom = true): string => {
    const gap = `abs(${left} - ${right})`;
    const share = hasRoom ? `${gap} * 100 <= abs(${left}) * ${percent}` : "NULL";
    return [...(most ? [`${gap} <= ${most}`] : []), ...(percent ? [share] : [])].join(" OR ");
  };
  const holds = (left: string, right: string): string => {
    const hasRoom = scale + placesIn(percent ?? "") < MOST_DIGITS;
    const exactly = within(exact(left, numbers.left, scale), exact(right, numbers.right, scale), hasRoom);
    // Floats decide only what 38 digits cannot hold.
    const roughly = `isfinite(${left}) AND isfinite(${right}) AND (${within(`${left}::DOUBLE`, `${right}::DOUBLE`)})`;
    return `coalesce(try(${exactly}), ${roughly})`;
  };
  return { left: numbers.left.sql, right: numbers.right.sql, holds };
}

/** By way of its text, the float 0.1 is 0.1. NULL if the decimal would round it. */
function exact(sql: string, numbers: Numbers, scale: number): string {
  const type = `DECIMAL(${MOST_DIGITS},${scale})`;
  if (!isFloat(numbers)) return `try_cast(${sql} AS ${type})`;
  const decimal = `try_cast(${sql}::VARCHAR AS ${type})`;
  return `(CASE WHEN ${decimal}::VARCHAR::${numbers.type} = ${sql} THEN ${decimal} END)`;
}
