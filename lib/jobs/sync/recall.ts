import { openDatabase } from "../../records/databases/open.ts";
import { queryOf, readDatabase } from "../../records/databases/tables.ts";
import { columnNamed, isNumeric, isTemporal, literal, textOf, valueOf } from "../../records/records.ts";
import type { Column, Records } from "../../records/records.ts";
import type { Source } from "../../records/schema.ts";
import type { Session } from "../../records/session.ts";
import { quoteName } from "../../records/sql/template.ts";
import { POSITION } from "../../records/transfer/merge.ts";
import { nameOf, readRecords } from "../../records/transfer/transfer.ts";
import { AT, isTimeMark, onAxis, printsOf, readTarget, valueOn } from "./batch.ts";
import type { Axis, Batch, Range } from "./batch.ts";
import { NO_RECORDS } from "./memory.ts";
import type { Memory } from "./memory.ts";
import { timeAt } from "./window.ts";

// Where a ledger cannot say what has been copied, the target can. That is so for a ledger of format 1, whose
// fingerprints break with any change of a column, and for a source that takes over from several others.

export type Recalled = Pick<Memory, "records" | "layouts">;

export const NOTHING_RECALLED: Recalled = { records: NO_RECORDS, layouts: [] };

/** Among how many of the target's greatest values a jump is looked for. */
const TOP = 1000;
/** No time zone is further ahead. */
export const DAY_MS = 86_400_000;

/** SQL for whether a number is too far above the one `below` it to have grown from that. */
export const isJump = (value: string, below: string): string => `${value} > 2 * abs(${below}::DOUBLE) + ${TOP}`;

/** The target's records in the range that meet the condition, as if the ledger remembered them. */
export async function recall(
  session: Session,
  target: Source,
  range: Range,
  axis: Axis,
  condition?: string,
): Promise<Recalled> {
  const batch = await readTarget(session, target, range, axis);
  const counts = batch.columns.map((column) => `count(${valueOf(column)}) > 0`);
  const [found] = await session.engine.rows<{ filled: boolean[] }>(
    `SELECT [${counts.join(", ")}] AS filled FROM ${batch.table} WHERE ${condition ?? "true"}`,
  );
  // An empty column may have been added after these records were copied.
  const isFilled = (_: unknown, i: number): boolean => found?.filled[i] === true;
  const columns = batch.columns.filter(isFilled);
  if (columns.length === 0) return NOTHING_RECALLED;
  return {
    records: `SELECT value::VARCHAR AS value, NULL::VARCHAR AS last, 0 AS layout, cells FROM (${printsOf({ ...batch, columns }, condition)})`,
    layouts: [batch.layout.filter(isFilled)],
  };
}

/**
 * Format 1 took any value for the watermark, and copied nothing below it from then on. If the mark is such a stray
 * one, this gives the greatest value in the target that is not, or null if there is none.
 */
export async function belowStrayMark(
  session: Session,
  target: Source,
  name: string,
  mark: string,
): Promise<string | null | undefined> {
  const { engine, tools } = session;
  const axis = { isTime: isTimeMark(mark), scale: mark.split(".")[1]?.length ?? 0 };
  const tomorrow = tools.services.clock.now() + DAY_MS;
  if (axis.isTime && (await engine.count({ sql: `SELECT 1 WHERE ${onAxis(axis, mark)} > ${timeAt(tomorrow)}` })) === 0)
    return undefined;
  const limit = axis.isTime ? new Date(tomorrow).toISOString().slice(0, 10) : mark;
  const records = await greatestIn(session, target, name, axis.isTime ? `'${limit}'` : limit);
  const value = valueOn(axis, columnNamed(records, name, nameOf(session, target)));
  const top = `SELECT DISTINCT ${value} AS v FROM (${records.sql}) WHERE ${value} <= ${onAxis(axis, limit)} ORDER BY 1 DESC LIMIT ${TOP}`;
  const [found] = await engine.rows<{ v: string | null }>(
    axis.isTime
      ? `SELECT max(v) FILTER (v <= ${timeAt(tomorrow - DAY_MS)})::VARCHAR AS v FROM (${top})`
      : `SELECT min(v)::VARCHAR AS v FROM (FROM (${top}) QUALIFY ${isJump("lead(v) OVER (ORDER BY v)", "v")})`,
  );
  return found?.v ?? (axis.isTime ? null : undefined);
}

/** A database is asked only for its greatest values up to the limit. */
async function greatestIn(session: Session, target: Source, name: string, limit: string): Promise<Records> {
  if (!("connection" in target)) return readRecords(session, target);
  const column = columnNamed(await readDatabase(session, target, true), name, nameOf(session, target));
  const database = await openDatabase(session, target.connection, "read");
  const quoted = quoteName(column.name, database.vendor);
  const top = isNumeric(column) || isTemporal(column) ? `WHERE ${quoted} <= ${limit} ORDER BY 1 DESC LIMIT ${TOP}` : "";
  return database.read(`SELECT DISTINCT ${quoted} FROM (${queryOf(session, database, target)}) q ${top}`);
}

/** SQL for whether format 1 kept the fingerprint of a record. */
export const wasKept = (axis: Axis, mark: string | null): string =>
  [
    `${AT} IS NULL`,
    ...(mark === null ? [] : [`${AT} = ${onAxis(axis, mark)}`]),
    ...(axis.isTime ? [`isinf(${AT})`] : []),
  ].join(" OR ");

/** Gives a table of the `ordinal` of each record that has a fingerprint among the entries of format 1. */
export function seenInFormat1(
  { engine }: Session,
  batch: Batch,
  entries: string,
  mark: string | null,
): Promise<string> {
  const written = (column: Column): string => (column.hasText ? textOf(column) : `${valueOf(column)}::VARCHAR`);
  const parts = batch.columns
    .map((column) => ({ name: column.name.toLowerCase(), text: written(column) }))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map(({ name, text }) => `${literal(JSON.stringify(name))} || strlen(${text}) || ':' || ${text}`);
  const prints = `SELECT ${POSITION}, md5(concat(${parts.join(", ")})) FROM ${batch.table} WHERE ${wasKept(batch.axis, mark)}`;
  return engine.table(`
    SELECT ordinal FROM (
      SELECT ordinal, print || ':' || row_number() OVER (PARTITION BY print ORDER BY ordinal) AS seen FROM (${prints}) p(ordinal, print))
    SEMI JOIN (${entries}) USING (seen)`);
}
