import { JobFailure } from "../../job-kit/failure.ts";
import { checkQuery } from "../../records/lineage/lineage.ts";
import { checkNames, columnNamed, enclosed, ident, valueOf } from "../../records/records.ts";
import type { Column, Records } from "../../records/records.ts";
import type { Work } from "./work.ts";

// For the nodes that name columns, or compute them.

export const INPUT = "Its input";
export const ITS_INPUT = "its input";

export const columnsNamed = (input: Records, names: readonly string[]): Column[] =>
  names.map((name) => columnNamed(input, name, INPUT));

export interface Defined {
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
