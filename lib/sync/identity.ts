import { openDatabase, tableNameOf } from "../databases/open.ts";
import { quoteString } from "../definition/sql-template.ts";
import type { Engine } from "../records/engine.ts";
import type { Session } from "../records/session.ts";
import type { Batch } from "./batch.ts";
import { cellAt, keyOf, withList } from "./column-pairs.ts";
import type { ColumnPair, Sides } from "./column-pairs.ts";

// What makes a changed record the same record as one that was copied. An append has no key to say so.

/** How many leading columns are tried as what tells records apart. */
const MOST_COLUMNS = 4;
/** A source that lacks more than a tenth of the earlier records is taken to hold only the latest. */
export const LEAST_REPEATED = 0.9;

/** Without the watermark's column. One that is named `id` comes first. */
export function leading({ columns, column, layout }: Batch, pairs: readonly ColumnPair[]): ColumnPair[] {
  const rank = ({ now }: ColumnPair): number => (layout[now]?.name === "id" ? 0 : 1);
  return pairs.filter(({ now }) => columns[now] !== column).sort((a, b) => rank(a) - rank(b));
}

/**
 * The columns that identify a record among those with its watermark value: a table's primary key, or else the fewest
 * leading columns that tell them apart. A serial number needs none.
 */
export async function identityOf(
  session: Session,
  batch: Batch,
  rows: Sides,
  pairs: readonly ColumnPair[],
): Promise<ColumnPair[]> {
  const others = leading(batch, pairs);
  const key = await primaryKeyOf(session, batch);
  if (key.length > 0) return others.filter(({ now }) => key.includes(batch.layout[now]?.name as string));
  const maybeSerial = !batch.axis.isTime && (!("file" in batch.source) || batch.columns[0] === batch.column);
  for (let count = maybeSerial ? 0 : 1; count < Math.min(others.length, MOST_COLUMNS); count++) {
    const identity = others.slice(0, count);
    const shared = (side: "old" | "now"): string => `(
      SELECT 1 FROM (${withList(rows[side])}) WHERE value IS NOT NULL
      GROUP BY ${keyOf(identity.map((pair) => cellAt(pair[side], "exact")))}
      HAVING min(md5_number(cells)) <> max(md5_number(cells)) LIMIT 1)`;
    if ((await session.engine.count({ sql: `${shared("old")} UNION ALL ${shared("now")}` })) === 0) return identity;
  }
  return others.slice(0, MOST_COLUMNS);
}

async function primaryKeyOf(session: Session, { source }: Batch): Promise<string[]> {
  if (!("table" in source)) return [];
  const database = await openDatabase(session, source.connection, "read");
  const table = tableNameOf(session, source.table, database.vendor);
  const text = (value = ""): string => quoteString(value, database.vendor);
  const [schema, name] = [table.at(-2), table.at(-1)];
  const queries = {
    postgres: `
      SELECT attname::text AS name FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
      WHERE indisprimary AND indrelid = to_regclass(${text(database.nameOf(table))})`,
    mysql: `
      SELECT column_name AS name FROM information_schema.key_column_usage WHERE constraint_name = 'PRIMARY'
        AND table_schema = ${schema ? text(schema) : "database()"} AND table_name = ${text(name)}`,
    duckdb: `
      SELECT unnest(constraint_column_names) AS name FROM duckdb_constraints()
      WHERE constraint_type = 'PRIMARY KEY' AND database_name = current_database()
        AND lower(schema_name) = lower(${text(schema ?? "main")}) AND lower(table_name) = lower(${text(name)})`,
  };
  const { sql } = await database.read(queries[database.vendor]);
  return (await session.engine.rows<{ name: string }>(sql)).map((row) => row.name.toLowerCase());
}

/**
 * The columns that have changed in every record, such as `now()` in a query, or one that was filled in afterwards. That
 * the records are the same ones shows in their numbers: nearly each value has as many as it had.
 */
export async function rewrittenColumns(
  engine: Engine,
  rows: Sides,
  pairs: readonly ColumnPair[],
): Promise<ColumnPair[]> {
  const counts = (side: string): string =>
    `(SELECT value, count(*) AS n FROM (${side}) WHERE value IS NOT NULL GROUP BY value)`;
  const areSame = `
    SELECT 1 FROM ${counts(rows.old)} o LEFT JOIN ${counts(rows.now)} n USING (value)
    WHERE value < (SELECT max(value) FROM (${rows.old}))
    HAVING count(*) > 0 AND count_if(n.n = o.n) >= ${LEAST_REPEATED} * count(*)`;
  if (pairs.length === 0 || (await engine.count({ sql: areSame })) === 0) return [];
  const cells = (side: "old" | "now"): string => `(
    SELECT i, hash(value, list[[${pairs.map((pair) => pair[side] + 1).join(", ")}][i + 1]][:16]) AS cell
    FROM (${withList(rows[side])}), range(${pairs.length}) r(i))`;
  const kept = await engine.rows<{ i: string }>(
    `SELECT DISTINCT i FROM ${cells("old")} SEMI JOIN ${cells("now")} USING (i, cell)`,
  );
  return pairs.filter((_, index) => !kept.some(({ i }) => Number(i) === index));
}
