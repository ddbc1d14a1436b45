import { JobFailure } from "../../job-kit/failure.ts";
import { checkQuery } from "../../records/lineage/lineage.ts";
import { columnNamed, enclosed, isNumeric, isTemporal, literal, visible } from "../../records/records.ts";
import type { Column, Records } from "../../records/records.ts";
import type { Source } from "../../records/schema.ts";
import type { Session } from "../../records/session.ts";
import { settled } from "../../records/setting-schema.ts";
import { nameOf } from "../../records/transfer/transfer.ts";
import {
  canonicalOf,
  canonicalText,
  isBlank,
  isFloat,
  microsOf,
  microsOfText,
  numbersOf,
  plainText,
} from "../../records/values/interpret.ts";
import { BOUND } from "./schema.ts";
import type { Check, CheckOf } from "./schema.ts";

/** What is being checked. */
export interface Subject {
  session: Session;
  source: Source;
  records: Records;
  /** The rows of a file that could not be read. */
  rejects?: Records;
}

export function columnOf({ session, source, records }: Subject, name: string): Column {
  return columnNamed(records, session.text(name), nameOf(session, source));
}

/** SQL for whether a row fails the check. Undefined for a check that cannot judge a row by itself. */
export async function failureOf(subject: Subject, check: Check, where: string): Promise<string | undefined> {
  if (check.type === "notNull") return check.column.map((name) => isBlank(columnOf(subject, name))).join(" OR ");
  if (check.type === "sql") return check.condition && breachOf(subject, check.condition, where);
  if (check.type !== "range" && check.type !== "pattern" && check.type !== "acceptedValues") return undefined;
  const column = columnOf(subject, check.column);
  const passes =
    check.type === "range"
      ? await isInRange(subject, column, check, where)
      : check.type === "pattern"
        ? await matches(subject, column, check.pattern, where)
        : await isAccepted(subject, column, check.values);
  return `CASE WHEN ${passes} THEN false ELSE NOT ${isBlank(column)} END`;
}

async function breachOf({ session, records }: Subject, condition: string, where: string): Promise<string> {
  const sql = enclosed(session.sql(condition));
  const { mend } = await checkQuery(session.engine, records, "the source", (input) => `SELECT ${sql} FROM ${input}`);
  const [result] = await session.engine.describe(`SELECT ${sql} FROM (${visible(records)})`);
  if (result?.type !== "BOOLEAN")
    throw new JobFailure("InvalidSetting", `${where}: its condition gives ${result?.type}, and not true or false.`);
  return `${mend(sql)} IS FALSE`;
}

async function matches({ session }: Subject, column: Column, template: string, where: string): Promise<string> {
  const pattern = literal(session.text(template));
  await session.engine.rows(`SELECT regexp_full_match('', ${pattern})`).catch((cause: Error) => {
    throw new JobFailure("InvalidSetting", `${where}: its pattern is not valid in RE2: ${cause.message}`, { cause });
  });
  return `regexp_full_match(${plainText(column)}, ${pattern})`;
}

/** What was read from text is compared as it was written. A typed value has no spelling of its own. */
async function isAccepted(subject: Subject, column: Column, templates: readonly string[]): Promise<string> {
  const { session, source, records } = subject;
  const values = templates.map((value) => literal(session.text(value)));
  if (column.type === "BOOLEAN" || (!column.hasText && (isNumeric(column) || isTemporal(column)))) {
    const spelled = await session.engine.rows<{ text: string }>(
      `SELECT ${canonicalText("v")} AS text FROM unnest([${values.join(", ")}]) AS accepted(v)`,
    );
    const list = spelled.map(({ text }) => literal(text)).join(", ");
    return `${await canonicalOf(session, source, records, column)} IN (${list}) OR ${plainText(column)} IN (${values.join(", ")})`;
  }
  return `${plainText(column)} IN (${values.join(", ")})`;
}

const isTime = (bound: string): boolean => /^\d{4}-/.test(bound);

async function isInRange(subject: Subject, column: Column, check: CheckOf<"range">, where: string): Promise<string> {
  const { session, source, records } = subject;
  const bounds = (["min", "max"] as const).flatMap((key) => {
    const setting = check[key];
    return setting === undefined ? [] : [{ key, text: settled(session.text(setting), BOUND, `${where}: \`${key}\``) }];
  });
  const refuse = (reason: string): JobFailure => new JobFailure("InvalidSetting", `${where}: ${reason}`);
  const times = bounds.filter(({ text }) => isTime(text)).length;
  if (times > 0 && times < bounds.length) throw refuse("one bound is a number, and the other a time.");

  const limits: string[] = [];
  for (const { key, text } of bounds) {
    const limit = times > 0 ? await microsAt(session, text, key) : text;
    if (limit === null) throw refuse(`\`${key}\` is ${text}, which is not in the calendar.`);
    limits.push(limit);
  }
  if (limits.length > 1 && Number(limits[0]) > Number(limits[1])) throw refuse("`min` is more than `max`.");
  const within = (value: string): string =>
    bounds.map(({ key }, i) => `${value} ${key === "min" ? ">=" : "<="} ${limits[i]}`).join(" AND ");
  if (times > 0) return within(microsOf(column, session.request.timezone));

  const { sql, type } = await numbersOf(session, source, records, column);
  // DuckDB ranks NaN above all numbers.
  if (isFloat({ type })) return `isfinite(${sql}) AND ${within(`(${sql})`)}`;
  // A value too long to be given the bound's decimal places is so far from it that a float decides rightly.
  return `coalesce(try(${within(`(${sql})`)}), ${within(`(${sql})::DOUBLE`)})`;
}

/** A date as the upper bound takes in all of its day. */
async function microsAt({ engine, request }: Session, text: string, key: "min" | "max"): Promise<string | null> {
  const time = key === "max" && !text.includes(":") ? `${text} 23:59:59.999999` : text;
  const [row] = await engine.rows<{ micros: string | null }>(
    `SELECT ${microsOfText(literal(time), request.timezone)} AS micros`,
  );
  return row?.micros ?? null;
}
