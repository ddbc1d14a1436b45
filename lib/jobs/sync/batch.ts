import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { Vendor } from "../../records/databases/database.ts";
import { openDatabase } from "../../records/databases/open.ts";
import { queryOf, readDatabase } from "../../records/databases/tables.ts";
import type { Engine } from "../../records/engine.ts";
import { conform } from "../../records/files/conform.ts";
import { columnNamed, EMPTY_TYPE, hidden, isNumeric, isTemporal, literal, valueOf } from "../../records/records.ts";
import type { Column, Records } from "../../records/records.ts";
import type { Source } from "../../records/schema.ts";
import type { Session } from "../../records/session.ts";
import { quoteName } from "../../records/sql/template.ts";
import { POSITION, withPositions } from "../../records/transfer/merge.ts";
import { nameOf, readRecords } from "../../records/transfer/transfer.ts";
import { isFloat, scaleOf } from "../../records/values/interpret.ts";
import { layoutOf, printed } from "./fingerprint.ts";
import type { Layout } from "./fingerprint.ts";

/** The watermark's value, in the type of the axis. It is NULL for a record that has none, or a zero date. */
export const AT = hidden("at");

/** One type for the values of all runs, though that of a file's column follows from its values. */
export interface Axis {
  isTime: boolean;
  scale: number;
}

export const typeOf = ({ isTime, scale }: Axis): string => (isTime ? "TIMESTAMP" : `DECIMAL(38,${scale})`);
export const onAxis = (axis: Axis, value: string): string => `${literal(value)}::${typeOf(axis)}`;

/** The records that one run has read. */
export interface Batch {
  source: Source;
  /** It has the `columns`, POSITION and AT. */
  table: string;
  columns: readonly Column[];
  layout: Layout;
  column: Column;
  axis: Axis;
}

/** Records with no value are always in range. */
export interface Range {
  column: string;
  /** A value of an earlier run, which says whether they are times or numbers. */
  mark: string | null;
  scale: number;
  floor: string | null;
  /** Ranges of numbers that need not be read. */
  skipped?: readonly { value: string; last: string }[];
  /** If given, no other values are read. */
  only?: readonly string[];
}

const NUMBER = /^-?\d*\.?\d+$/;
const TIME = /^\d{4,}-\d\d-\d\d[ \d:.]*$/;
/** The dates that a server or its export has, and a calendar has not. */
const NO_DATE = "0000-.*|\\d{4}-(00-\\d\\d|\\d\\d-00)( .*)?|.* BC|-infinity";

/** What stands for a table in a query, and takes rows of any size. */
export const held = async (engine: Engine, sql: string): Promise<string> => `(${await engine.hold(sql)})`;

export const isTimeMark = (mark: string): boolean => TIME.test(mark);

export async function readBatch(session: Session, source: Source, range: Range): Promise<Batch> {
  const read = await readRange(session, source, range, (column) => Boolean(checked(column, range.mark)));
  const column = columnNamed(read, range.column, nameOf(session, source));
  const isTimeText = column.type === "VARCHAR" && (await holdsTimes(session, source, read, column));
  checked(isTimeText ? { ...column, type: "TIMESTAMP" } : column, range.mark);
  const isTime = range.mark === null ? isTimeText || isTemporal(column) : isTimeMark(range.mark);
  const axis = { isTime, scale: Math.max(range.scale, scaleOf(column)) };
  return batchOf(session, source, read, range, axis);
}

/** A target may hold the watermark's values in a column of any type. */
export async function readTarget(session: Session, target: Source, range: Range, axis: Axis): Promise<Batch> {
  const isOrdered = (column: Column): boolean => (axis.isTime ? isTemporal(column) : isNumeric(column));
  return batchOf(session, target, await readRange(session, target, range, isOrdered), range, axis);
}

async function batchOf(session: Session, source: Source, read: Records, range: Range, axis: Axis): Promise<Batch> {
  const column = columnNamed(read, range.column, nameOf(session, source));
  const at = valueOn(axis, column);
  const within = conditionOf(range, AT, (value) => onAxis(axis, value));
  const rows = `FROM (SELECT *, ${at} AS ${AT} FROM (${read.sql})) WHERE ${AT} IS NULL OR ${within}`;
  const table = await held(session.engine, `FROM ${withPositions(rows)}`);
  return { source, table, columns: read.columns, layout: await layoutOf(session, source, read.columns), column, axis };
}

/** DuckDB's query for the `ordinal`, `value` and `cells` of the batch's records that meet the condition. */
export function printsOf({ table, columns }: Batch, condition = "true"): string {
  const rows = printed(`FROM ${table} WHERE ${condition}`, `${POSITION}, ${AT}`, columns);
  return `FROM (${rows}) prints(ordinal, value, cells)`;
}

export function valueOn(axis: Axis, column: Column): string {
  return axis.isTime ? timeOf(column) : `try_cast(${valueOf(column)} AS ${typeOf(axis)})`;
}

function timeOf(column: Column): string {
  const value = valueOf(column);
  if (column.type !== "VARCHAR") return `nullif(try_cast(${value} AS TIMESTAMP), '-infinity')`;
  return `if(regexp_full_match(${value}, '${NO_DATE}'), NULL, try_cast(${value} AS TIMESTAMPTZ)::TIMESTAMP)`;
}

/** One zero date makes a column of dates text. */
async function holdsTimes(session: Session, source: Source, read: Records, column: Column): Promise<boolean> {
  if ("connection" in source)
    return isTemporal(columnNamed(await readDatabase(session, source, true), column.name, ""));
  const value = valueOf(column);
  const isTime = `regexp_matches(${value}, '^\\d{4}-\\d\\d-\\d\\d|^infinity$') AND ${timeOf(column)} IS NOT NULL`;
  const strays = `FROM (${read.sql}) WHERE NOT (${isTime} OR regexp_full_match(${value}, '${NO_DATE}')) LIMIT 1`;
  return (await session.engine.count({ sql: strays })) === 0;
}

function conditionOf({ floor, skipped = [], only }: Range, name: string, form: (value: string) => string): string {
  if (only) return only.length > 0 ? `${name} IN (${only.map(form).join(", ")})` : "false";
  const tests = skipped.map(({ value, last }) => `${name} NOT BETWEEN ${form(value)} AND ${form(last)}`);
  return [floor === null ? "true" : `${name} >= ${form(floor)}`, ...tests].join(" AND ");
}

const noDateIn = (name: string, vendor: Vendor): string =>
  vendor === "duckdb" ? `NOT isfinite(${name})` : `${name} < '0001-01-01'`;

/** A database is asked only for what is in range. */
async function readRange(
  session: Session,
  source: Source,
  range: Range,
  isOrdered: (column: Column) => boolean,
): Promise<Records> {
  if (!("connection" in source) || (range.floor === null && !range.only && !range.skipped?.length))
    return readRecords(session, source);
  const where = nameOf(session, source);
  const found = columnNamed(await readDatabase(session, source, true), range.column, where);
  if (!isOrdered(found)) return readRecords(session, source);
  const database = await openDatabase(session, source.connection, "read");
  const name = quoteName(found.name, database.vendor);
  const form = (value: string): string => {
    if (!NUMBER.test(value) && !TIME.test(value))
      throw new JobFailure("InvalidWatermark", `The target's watermark holds ${quote(value)}, which is not valid.`);
    return isNumeric(found) ? value : `'${value}'`;
  };
  const tests = [conditionOf(range, name, form), `${name} IS NULL`];
  if (isTemporal(found)) tests.push(noDateIn(name, database.vendor));
  const records = await database.read(
    `SELECT * FROM (${queryOf(session, database, source)}) q WHERE ${tests.join(" OR ")}`,
  );
  return source.fields ? conform(records, source.fields, where) : records;
}

/** Text has another order in each database, and a float is not equal to its own text. */
function checked(column: Column, mark: string | null): Column {
  const fault = (reason: string): JobFailure =>
    new JobFailure("InvalidWatermark", `The column ${quote(column.name)} cannot be the watermark. ${reason}`);
  if (column.type === EMPTY_TYPE) return column;
  if (!isTemporal(column) && (!isNumeric(column) || isFloat(column)))
    throw fault(
      column.typeWarning ?? "It must hold integers, decimals, dates or timestamps. Declare it in `fields`, or cast it.",
    );
  if (mark !== null && !(isNumeric(column) ? NUMBER : TIME).test(mark))
    throw fault(`Its values cannot be compared with the last one, ${quote(mark)}.`);
  return column;
}
