import { durationSchema } from "../../base/duration.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { EMPTY_TYPE, isNumeric, isTemporal, literal, textOf, valueOf } from "../records.ts";
import type { Column, Records } from "../records.ts";
import type { Source } from "../schema.ts";
import type { Session } from "../session.ts";
import { DURATION, settled } from "../setting-schema.ts";
import { isoText, MINUS_SIGN, profileOf, SPACES, TIME_PATTERNS } from "./profile.ts";
import { declaredReading } from "./readings.ts";

// One bad value makes a whole column text. These give SQL that takes each value for what it is, whatever its column's
// type, and is NULL where it is something else.

export interface Numbers {
  sql: string;
  type: string;
}

export const isFloat = ({ type }: { type: string }): boolean => /^(FLOAT|DOUBLE)$/.test(type);
export const scaleOf = ({ type }: { type: string }): number => Number(/^DECIMAL\(\d+,(\d+)\)$/.exec(type)?.[1] ?? 0);
export const placesIn = (number: string): number => number.split(".")[1]?.length ?? 0;

/** A JSON string comes without its quotes. */
export function plainText(column: Column): string {
  const text = textOf(column);
  return column.type === "JSON" ? `if(starts_with(${text}, '"'), ${text} ->> '$', ${text})` : text;
}

/** NULL, or a text of nothing but white space. */
export function isBlank(column: Column): string {
  if (!["VARCHAR", "JSON"].includes(column.type)) return `(${valueOf(column)} IS NULL)`;
  const text = plainText(column);
  return `(CASE WHEN ${text} >= '!' AND ${text} < '~' THEN false ELSE coalesce(regexp_full_match(${text}, '[\\s\\pZ]*'), true) END)`;
}

/** A column of text takes a scan of its own, which finds its decimal separator and its scale. */
export async function numbersOf(session: Session, source: Source, records: Records, column: Column): Promise<Numbers> {
  if (isNumeric(column)) return { sql: valueOf(column), type: column.type };
  const text = plainText(column);
  const [seen = []] = await profileOf(session.engine, `(${records.sql})`, [text]);
  const shapes = seen.map(({ shape }) => shape);
  // The reader knew the rest of the file. Unless it found 1,234 ambiguous, it took the comma for a decimal one.
  const likely = column.isAmbiguous ? undefined : column.typeWarning && shapes.includes("commaOrThousand") ? "," : ".";
  const { parse, column: read } = declaredReading(
    { name: column.name, type: shapes.includes("exponent") ? "number" : "decimal" },
    seen,
    { given: "connection" in source ? undefined : source.decimalSeparator, likely, takesComma: true },
  );
  return { sql: `CASE WHEN ${parse?.fits(text)} THEN ${parse?.value(text)} END`, type: read.type };
}

const fits = (text: string, ...patterns: string[]): string => `regexp_full_match(${text}, '${patterns.join("|")}')`;
const inZone = (time: string, zone: string): string => (zone === "UTC" ? time : `timezone(${literal(zone)}, ${time})`);

/** Microseconds since 1970. A time with no offset is in `zone`, and a date is the start of its day there. */
export function microsOfText(text: string, zone: string): string {
  const { date, timestamp, instant } = TIME_PATTERNS;
  return `CASE WHEN ${fits(text, date, timestamp)} THEN epoch_us(${inZone(`try_cast(${text} AS TIMESTAMP)`, zone)})
    WHEN ${fits(text, instant)} THEN epoch_us(try_cast(${isoText(text)} AS TIMESTAMPTZ)) END`;
}

export const hasOffset = ({ type }: Column): boolean => type.endsWith("TIME ZONE");

export function microsOf(column: Column, zone: string): string {
  if (!isTemporal(column)) return microsOfText(`trim(${plainText(column)})`, zone);
  return `epoch_us(${hasOffset(column) ? valueOf(column) : inZone(`${valueOf(column)}::TIMESTAMP`, zone)})`;
}

/** One spelling for each number, time and boolean: 1.50 is 1.5, and midnight is its date. The code 007 stays 007. */
export function canonicalText(text: string): string {
  const { timestamp, instant } = TIME_PATTERNS;
  const time = `make_timestamp(${microsOfText(text, "UTC")})::VARCHAR`;
  return `CASE WHEN NOT contains(${text}, '.') AND NOT contains(${text}, ':') THEN if(lower(${text}) IN ('true', 'false'), lower(${text}), ${text})
    WHEN ${fits(text, "-?(0|[1-9]\\d*)\\.\\d+")} THEN regexp_replace(rtrim(rtrim(${text}, '0'), '.'), '^-0$', '0')
    WHEN ${fits(text, timestamp, instant)} THEN coalesce(replace(${time} || '|', ' 00:00:00|', '|')[:-2], ${text}) ELSE ${text} END`;
}

/** The digits of a float with no exponent, where a decimal can hold them. */
export function digitsOf({ sql, type }: Numbers): string {
  const text = `(${sql})::VARCHAR`;
  if (!isFloat({ type })) return text;
  const as = (scale: number): string => `try_cast(${text} AS DECIMAL(38,${scale}))::VARCHAR`;
  return `CASE WHEN NOT contains(${text}, 'e') THEN ${text} WHEN abs(${sql}) BETWEEN 1e-20 AND 1 THEN ${as(37)}
    WHEN abs(${sql}) BETWEEN 1e15 AND 1e36 THEN ${as(1)} ELSE ${text} END`;
}

/** The column's values as `canonicalText`, which is the same from any format. Blanks are NULL. */
export async function canonicalOf(session: Session, source: Source, records: Records, column: Column): Promise<string> {
  if (column.type === EMPTY_TYPE) return `${valueOf(column)}::VARCHAR`;
  if (/INT|^(DATE|BOOLEAN)$/.test(column.type)) return `${valueOf(column)}::VARCHAR`;
  if (isNumeric(column)) return canonicalText(digitsOf({ sql: valueOf(column), type: column.type }));
  if (isTemporal(column)) return canonicalText(`${valueOf(column)}::VARCHAR`);
  const text = `nullif(trim(${plainText(column)}), '')`;
  const number = await numberAmongWords(session, source, records, column);
  return number ? `coalesce(${number}, ${canonicalText(text)})` : canonicalText(text);
}

/** For a column of text that may hold numbers with a decimal comma or with groups: their `canonicalText`, or NULL. */
export async function numberAmongWords(
  session: Session,
  source: Source,
  records: Records,
  column: Column,
): Promise<string | undefined> {
  if (!column.typeWarning || column.isAmbiguous) return undefined;
  const number = canonicalText(digitsOf(await numbersOf(session, source, records, column)));
  return `CASE WHEN regexp_matches(trim(${plainText(column)}), '^${MINUS_SIGN}[1-9]|^-?(0?|[1-9][\\d.${SPACES}]*),|^-?[1-9][\\d${SPACES}]*\\.') THEN ${number} END`;
}

/** For a setting that may use parameters. */
export function secondsIn(session: Session, setting: string, what: string): number {
  const { data } = durationSchema(0).safeParse(settled(session.text(setting), DURATION, what));
  if (data === undefined) throw new JobFailure("InvalidSetting", `${what} is longer than the limit of 365d.`);
  return data;
}
