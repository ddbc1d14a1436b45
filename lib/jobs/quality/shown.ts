import { namer } from "../../records/files/samples.ts";
import type { IsAsked, SampleField } from "../../records/files/samples.ts";
import { enclosed, literal, MARK } from "../../records/records.ts";
import type { Column, Records } from "../../records/records.ts";
import type { Session } from "../../records/session.ts";
import { isBlank } from "../../records/values/interpret.ts";
import { columnOf } from "./conditions.ts";
import type { Subject } from "./conditions.ts";
import type { Check } from "./schema.ts";

// Chooses what the samples of a check show: the columns that failed, and those that the user asked for.

/** A record's position in the source, from 1. */
export const ROW: Column = { name: `${MARK}row`, type: "BIGINT" };

/** `failing` are the rows that the check found. */
export async function shownOf(
  subject: Subject,
  check: Check,
  failing: Records,
  isAsked: IsAsked,
): Promise<SampleField[]> {
  const { session, records } = subject;
  const shown = (isFailed: (column: Column) => boolean): SampleField[] =>
    failing.columns.filter((column) => isFailed(column) || isAsked(column.name)).map((column) => ({ column }));

  if (check.type === "wellFormed")
    return failing.columns.filter(({ name }) => name !== "record" || isAsked()).map((column) => ({ column }));
  if (check.type === "sql" && check.query) {
    const named = await namesIn(session, `FROM ${enclosed(session.sql(check.query))}`);
    const unnamed = new Set(records.columns.map(({ name }) => name.toLowerCase()).filter((name) => !named.has(name)));
    // A star over a join gives a column twice, and DuckDB numbers the second.
    const cameByStar = (name: string): boolean => unnamed.has(name) || unnamed.has(name.replace(/[_:]\d+$/, ""));
    return shown(({ name }) => named.has(name.toLowerCase()) || !cameByStar(name.toLowerCase()));
  }

  const named =
    check.type === "sql"
      ? await namesIn(session, `SELECT ${enclosed(session.sql(check.condition as string))}`)
      : new Set(
          ("column" in check ? [check.column].flat() : []).map((name) => columnOf(subject, name).name.toLowerCase()),
        );
  const fields = shown(({ name }) => named.has(name.toLowerCase())).map(({ column }) => ({
    column,
    when: check.type === "notNull" && !isAsked(column.name) ? isBlank(column) : undefined,
  }));
  return [{ column: ROW, name: namer(fields.map(({ column }) => column))("row") }, ...fields];
}

/** The names by which a query refers to columns, in lower case. */
async function namesIn({ engine }: Session, query: string): Promise<Set<string>> {
  const [row] = await engine.rows<{ tree: string }>(`SELECT json_serialize_sql(${literal(query)})::VARCHAR AS tree`);
  const names = new Set<string>();
  JSON.parse(row?.tree ?? "{}", (key, value: unknown) => {
    if (key === "column_names" || key === "using_columns")
      for (const name of value as string[]) names.add(name.toLowerCase());
    return value;
  });
  return names;
}
