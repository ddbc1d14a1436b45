import { JobFailure } from "../jobs/job.ts";
import { numbersOf } from "../records/interpret.ts";
import { checkKey } from "../records/key-spellings.ts";
import { checkQuery } from "../records/lineage/lineage.ts";
import {
  carry,
  carryAll,
  checkNames,
  columnNamed,
  define,
  enclosed,
  findColumn,
  hidden,
  ident,
  textOf,
  valueOf,
} from "../records/records.ts";
import { mayMisorder, misorderOf } from "../records/text-order.ts";
import type { Column, Records } from "../records/records.ts";
import { spliced } from "../sync/splice.ts";
import type { NodeOf } from "./node-types.ts";
import { PLACE } from "./work.ts";
import type { Work } from "./work.ts";

// The nodes with one input.

const INPUT = "Its input";
const ITS_INPUT = "its input";
const PORT = hidden("port");

const columnsNamed = (input: Records, names: readonly string[]): Column[] =>
  names.map((name) => columnNamed(input, name, INPUT));

/** `sql` gives the input's columns and PORT. It runs once, so even a random condition sends a record to one port. */
async function route(work: Work, { columns }: Records, sql: string, ports: readonly number[]): Promise<Records[]> {
  if (work.isRehearsal) await work.session.engine.describe(sql);
  const routed = ports.length > 1 ? await work.keep({ sql, columns }) : { sql };
  const outputs: Records[] = [];
  for (const port of ports)
    outputs[port] = { sql: `SELECT ${carryAll(columns)} FROM (${routed.sql}) WHERE ${PORT} = ${port}`, columns };
  return outputs;
}

const checkCondition = ({ session }: Work, input: Records, condition: string): Promise<unknown> =>
  checkQuery(session.engine, input, ITS_INPUT, (from) => `SELECT ${enclosed(session.sql(condition))} FROM ${from}`);

async function byConditions(
  work: Work,
  input: Records,
  conditions: readonly string[],
  ports: readonly number[],
): Promise<Records[]> {
  for (const condition of conditions) await checkCondition(work, input, condition);
  const cases = conditions.map((condition, port) => `WHEN ${enclosed(work.session.sql(condition))} THEN ${port}`);
  return route(
    work,
    input,
    `SELECT *, CASE ${cases.join(" ")} ELSE ${cases.length} END AS ${PORT} FROM (${input.sql})`,
    ports,
  );
}

export async function filter(
  work: Work,
  { where }: NodeOf<"FILTER">,
  input: Records,
  ports: readonly number[],
): Promise<Records[]> {
  if (ports.includes(1)) return byConditions(work, input, [where], ports);
  await checkCondition(work, input, where);
  return [await work.typed(`FROM (${input.sql}) WHERE ${enclosed(work.session.sql(where))}`, input.columns)];
}

export function partition(
  work: Work,
  { where, by = [] }: NodeOf<"PARTITION">,
  input: Records,
  ports: readonly number[],
): Promise<Records[]> {
  if (where) return byConditions(work, input, where, ports);
  // DuckDB's own hash may change with its version, and depends on a column's type.
  const texts = columnsNamed(input, by).map(
    (column) => `regexp_replace(${valueOf(column)}::VARCHAR, '\\.0+$|(\\.\\d*[1-9])0+$', '\\1')`,
  );
  return route(
    work,
    input,
    `SELECT *, md5_number_lower(concat_ws('|', ${texts.join(", ")})) % ${ports.length} AS ${PORT} FROM (${input.sql})`,
    ports,
  );
}

export async function dedup(
  work: Work,
  { by, keep }: NodeOf<"DEDUP">,
  input: Records,
  ports: readonly number[],
): Promise<Records[]> {
  const columns = by ? columnsNamed(input, by) : input.columns;
  const key = columns.map((column) => valueOf(column)).join(", ");
  const rows = await work.numbered(input);
  if (!work.isRehearsal) await checkKey(work.session.engine, [{ records: { sql: rows }, columns, where: ITS_INPUT }]);
  const kept = `SELECT ${keep === "last" ? "max" : "min"}(${PLACE}) FROM (${rows}) GROUP BY ${key} ${keep === "unique" ? "HAVING count(*) = 1" : ""}`;
  const port = `if(${PLACE} IN (${kept}), 0, 1)`;
  const ordered = `FROM (${rows}) ORDER BY ${PLACE}`;
  if (!work.isBulky) return route(work, input, `SELECT *, ${port} AS ${PORT} ${ordered}`, ports);
  const paired = await spliced(
    work.session,
    rows,
    `FROM range(2) t(${PORT})`,
    `SELECT ${PLACE}, ${port} + 1 ${ordered}`,
  );
  return route(work, input, `SELECT o.*, n.* FROM (${paired})`, ports);
}

/** Adds what only all of its values can tell. */
async function withMisorder(work: Work, stored: Records, column: Column): Promise<Column> {
  if (work.isRehearsal || column.doubt || !mayMisorder(column)) return column;
  return { ...column, ...(await misorderOf(work.session.engine, stored, column)) };
}

/** Numbers come first, in their order, in a column that holds some text too. */
async function orderBy(work: Work, stored: Records, column: Column, direction = "ASC"): Promise<string> {
  const keys = [valueOf(column)];
  if (column.doubt && !column.isAmbiguous && !work.isRehearsal) {
    const { sql } = await numbersOf(work.session, { file: "" }, stored, column);
    keys.unshift(`coalesce((${sql})::DOUBLE, try_cast(${valueOf(column)} AS DOUBLE))`, sql);
  }
  return keys.map((key) => `${key} ${direction} NULLS LAST`).join(", ");
}

export async function sort(work: Work, { by }: NodeOf<"SORT">, input: Records): Promise<Records> {
  const stored = { ...input, sql: await work.numbered(input) };
  const keys: string[] = [];
  for (const written of by) {
    const [, name = written, direction] =
      (!findColumn(input, written) && /^(.*\S)\s+(asc|desc)$/is.exec(written)) || [];
    const column = await withMisorder(work, stored, columnNamed(input, name, INPUT));
    if (column.isAmbiguous) throw new JobFailure("AmbiguousFile", column.doubt ?? "");
    if (column.disorder) throw new JobFailure("AmbiguousFile", `Values would be sorted as text. ${column.disorder}`);
    keys.push(await orderBy(work, stored, column, direction));
  }
  const ordered = `FROM (${stored.sql}) ORDER BY ${keys.join(", ")}, ${PLACE}`;
  if (!work.isBulky) return { ...input, sql: `SELECT ${carryAll(input.columns)} ${ordered}` };
  const moved = await spliced(work.session, stored.sql, "SELECT 0 AS unused", `SELECT ${PLACE}, NULL ${ordered}`);
  return { ...input, sql: `SELECT ${carryAll(input.columns, "o")} FROM (${moved})` };
}

interface Defined {
  column: Omit<Column, "type">;
  sql: string;
  /** The input's column that it passes on. Absent if it is the user's expression. */
  source?: Column;
}

export function computed(work: Work, name: string, expression: string): Defined {
  return { column: { name }, sql: `${enclosed(work.session.sql(expression))} AS ${ident(name)}` };
}

export function select(work: Work, defined: readonly Defined[], rest: string): Promise<Records> {
  if (defined.length === 0) throw new JobFailure("UnknownColumn", "It leaves no column.");
  const columns = defined.map(({ column }) => column);
  checkNames(
    columns.map(({ name }) => name),
    "Its output",
  );
  return work.typed(`SELECT ${defined.map(({ sql }) => sql).join(", ")} ${rest}`, columns);
}

/** For columns among which are the user's expressions. `grouping` may follow FROM. */
export async function compute(
  work: Work,
  defined: readonly Defined[],
  input: Records,
  grouping = "",
): Promise<Records> {
  const list = defined.map(({ column, sql, source }) => (source ? `${valueOf(source)} AS ${ident(column.name)}` : sql));
  const queryOn = (from: string): string => `SELECT ${list.join(", ")} FROM ${from} ${grouping}`;
  const { annotate, mend } = await checkQuery(work.session.engine, input, ITS_INPUT, queryOn);
  const mended = defined.map((each) => ({ ...each, sql: mend(each.sql) }));
  const { sql, columns } = await select(work, mended, `FROM (${input.sql}) ${grouping}`);
  return { sql, columns: annotate(columns).map((made, i) => (defined[i]?.source ? (columns[i] as Column) : made)) };
}

export function map(work: Work, { set = {}, keep, drop = [] }: NodeOf<"MAP">, input: Records): Promise<Records> {
  const carried = (column: Column, name = column.name): Defined => ({
    column: { ...column, name },
    sql: carry(column, undefined, name),
    source: column,
  });
  const all = new Map(input.columns.map((column) => [column.name.toLowerCase(), carried(column)]));
  for (const [name, expression] of Object.entries(set)) {
    // A column that is only renamed keeps its text as it was written.
    const [, bare, quoted] = /^\s*(?:([\p{L}_][\p{L}\d_]*)|"([^"]+)")\s*$/u.exec(expression) ?? [];
    const same = findColumn(input, bare ?? quoted ?? "");
    all.set(name.toLowerCase(), same ? carried(same, name) : computed(work, name, expression));
  }
  const known = { columns: [...all.values()].map(({ column }) => ({ type: "", ...column })) };
  const named = (name: string): Defined => all.get(columnNamed(known, name, INPUT).name.toLowerCase()) as Defined;
  const dropped = drop.map(named);
  return compute(
    work,
    (keep?.map(named) ?? [...all.values()]).filter((each) => !dropped.includes(each)),
    input,
  );
}

/** The groups come in the order of their keys. */
export async function aggregate(work: Work, { by = [], set }: NodeOf<"AGGREGATE">, input: Records): Promise<Records> {
  const keys = columnsNamed(input, by);
  // A join may have given a key of text as an ENUM.
  const defined = [
    ...keys.map((column) => ({
      column,
      source: column,
      sql: define(
        column,
        column.type === "VARCHAR" ? textOf({ ...column, hasText: false }) : valueOf(column),
        `min(${textOf(column)})`,
      ),
    })),
    ...Object.entries(set).map(([name, expression]) => computed(work, name, expression)),
  ];
  const list = keys.map((column) => valueOf(column)).join(", ");
  const groups = await compute(work, defined, input, `GROUP BY ${list || "()"}`);
  if (!keys.some(({ doubt }) => doubt)) return list ? { ...groups, sql: `${groups.sql} ORDER BY ${list}` } : groups;
  const stored = await work.keep(groups);
  const order: string[] = [];
  for (const column of keys) order.push(await orderBy(work, stored, column));
  return { ...stored, sql: `FROM (${stored.sql}) ORDER BY ${order.join(", ")}` };
}
