import { DateTime } from "luxon";
import { usesWatermark } from "../../core/definition/params/watermark.ts";
import type { Column } from "../../records/records.ts";
import type { Source } from "../../records/schema.ts";
import { hasOffset } from "../../records/values/interpret.ts";
import type { State } from "./memory.ts";

// What an API is told in `${watermark}`. It is the start of the window, and not the greatest value that was copied, so
// that a record which was committed late is still sent.

export const isToldWatermark = (source: Source): boolean => "url" in source && usesWatermark(source);

/** An API takes a time in the form in which it gives one. */
export function timeFormOf(column: Column): State["timeForm"] {
  if (column.type === "DATE") return "date";
  if (!column.type.startsWith("TIMESTAMP")) return undefined;
  return hasOffset(column) ? "instant" : "local";
}

/** What a column of numbers that an API is told seems to hold, going by its name. The values must bear it out. */
export function numberFormOf({ name }: Column): "serial" | "epoch" | "other" {
  const words = name.replace(/([a-z])([A-Z])/g, "$1_$2");
  if (/(^|[\W_])(id|seq|sequence|serial|number|no)$/i.test(words)) return "serial";
  return /(^|[\W_])(created|updated|modified|at|ts|time|timestamp|date|epoch|utc|ms)$/i.test(words) ? "epoch" : "other";
}

/** The source, told to give at least all records from the floor up. Many APIs leave out the value that they are told. */
export function askedFrom(source: Source, { floor, timeForm }: Pick<State, "floor" | "timeForm">): Source {
  if (!("url" in source) || !usesWatermark(source)) return source;
  const [, whole] = /^(-?\d+)(\.\d+)?$/.exec(floor ?? "") ?? [];
  if (whole !== undefined) return { ...source, since: BigInt(whole) > 0n ? String(BigInt(whole) - 1n) : null };
  const time = DateTime.fromSQL(floor ?? "", { zone: "utc" });
  if (!time.isValid || !timeForm) return { ...source, since: null };
  if (timeForm === "date") return { ...source, since: time.minus({ days: 1 }).toISODate() };
  const before = time.minus({ seconds: 1 }).startOf("second");
  return { ...source, since: before.toISO({ suppressMilliseconds: true, includeOffset: timeForm === "instant" }) };
}
