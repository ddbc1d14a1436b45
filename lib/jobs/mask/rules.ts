import { quote } from "../../base/problems.ts";
import { isTemporal, literal, storedType, valueOf } from "../../records/records.ts";
import type { Column, Records } from "../../records/records.ts";
import type { Source } from "../../records/schema.ts";
import type { Session } from "../../records/session.ts";
import { settled } from "../../records/setting-schema.ts";
import {
  hasOffset,
  isBlank,
  isFloat,
  microsOf,
  numbersOf,
  placesIn,
  plainText,
  scaleOf,
} from "../../records/values/interpret.ts";
import { hashedText } from "./hashed-text.ts";
import { hmacOf } from "./hmac.ts";
import { BAND } from "./schema.ts";
import type { Rule } from "./schema.ts";

export interface Masking {
  session: Session;
  source: Source;
  records: Records;
  key: string;
  /** Gets each message with which the SQL may fail. */
  refusals: string[];
}

/** A part is shown only if as much stays hidden, or at least this many characters. */
const ENOUGH_HIDDEN = 4;
const FLOAT_SCALE = 18;
const SHORT_SCALE = 6;
const PADDING = " \t\r\n\u00a0\u3000";

/** SQL for the masked value, and its type. */
export async function masked(masking: Masking, column: Column, rule: Rule): Promise<{ sql: string; type: string }> {
  if (rule.type === null || rule.type === "null")
    return { sql: `NULL::${storedType(column)}`, type: storedType(column) };
  const sql = await maskedText(masking, column, rule);
  return { sql: `(CASE WHEN NOT ${isBlank(column)} THEN ${sql} END)::VARCHAR`, type: "VARCHAR" };
}

async function maskedText(
  masking: Masking,
  column: Column,
  rule: Exclude<Rule, { type: "null" | null }>,
): Promise<string> {
  const { session, key, refusals } = masking;
  // Padding must not count as the hidden part.
  const text = `trim(${plainText(column)}, ${literal(PADDING)})`;
  if (rule.type === "redact") return literal(session.text(rule.text));
  if (rule.type === "hash") return hmacOf(await hashedText(masking, column, rule.normalise ?? false), key);
  if (rule.type === "partial") {
    const { keepFirst = 0, keepLast = rule.keepFirst === undefined ? 4 : 0 } = rule;
    const kept = keepFirst + keepLast;
    return `CASE WHEN length(${text}) < ${kept + Math.min(kept, ENOUGH_HIDDEN)} THEN repeat('*', length(${text}))
      ELSE left(${text}, ${keepFirst}) || repeat('*', length(${text}) - ${kept}) || right(${text}, ${keepLast}) END`;
  }
  if (rule.prefix !== undefined) return `if(length(${text}) > ${rule.prefix}, left(${text}, ${rule.prefix}), '*')`;

  const kind = rule.period ? "a date like 2026-03-01" : "a number";
  const remedy = rule.period
    ? " If its dates have another form, give that as a `format` in the source's `fields`."
    : "";
  const refusal = `The column ${quote(column.name)} holds a value that is not ${kind}, and so cannot be generalised.${remedy}`;
  refusals.push(refusal);
  const general = rule.period
    ? periodOf(session, column, rule.period)
    : await bandOf(masking, column, rule.band as string);
  return `coalesce(${general}, error(${literal(refusal)}))`;
}

function periodOf({ request: { timezone } }: Session, column: Column, period: "month" | "year"): string {
  const time =
    isTemporal(column) && !hasOffset(column)
      ? valueOf(column)
      : `timezone(${literal(timezone)}, make_timestamptz(${microsOf(column, timezone)}))`;
  return `strftime(${time}, '${period === "month" ? "%Y-%m" : "%Y"}')`;
}

async function bandOf({ session, source, records }: Masking, column: Column, band: string): Promise<string> {
  const width = settled(session.text(band), BAND, `The band of ${quote(column.name)}`);
  const numbers = await numbersOf(session, source, records, column);
  const scale = Math.max(isFloat(numbers) ? FLOAT_SCALE : scaleOf(numbers), placesIn(width));
  const spelled = (number: string): string =>
    scale === 0 ? `${number}::VARCHAR` : `rtrim(rtrim(${number}::VARCHAR, '0'), '.')`;
  const inDigits = (digits: number): string => {
    const type = `DECIMAL(${digits},${scale})`;
    const value = `(${numbers.sql})${isFloat(numbers) ? "::VARCHAR" : ""}::${type}`;
    const step = `${literal(width)}::${type}`;
    // The remainder of a negative number is negative.
    const least = `(${value} - (${value} % ${step} + ${step}) % ${step})`;
    return `try('[' || ${spelled(least)} || '..' || ${spelled(`(${least} + ${step})`)} || ')')`;
  };
  // DuckDB is much quicker with 18 digits.
  return scale <= SHORT_SCALE ? `coalesce(${inDigits(18)}, ${inDigits(38)})` : inDigits(38);
}
