import { openDatabase, tableNameOf } from "../../records/databases/open.ts";
import type { Engine } from "../../records/engine.ts";
import { isTemporal } from "../../records/records.ts";
import type { Column } from "../../records/records.ts";
import type { Session } from "../../records/session.ts";
import { quoteString } from "../../records/sql/template.ts";
import type { Batch } from "./batch.ts";
import { cellAt, keyOf, withList } from "./column-pairs.ts";
import type { ColumnPair, Sides } from "./column-pairs.ts";

// What makes a changed record the same record as one that was copied. An append has no key to say so.

/** How many leading columns are tried as what tells records apart. */
const MOST_COLUMNS = 4;
/** A source that lacks more than a tenth of the earlier records is taken to hold only the latest. */
export const LEAST_REPEATED = 0.9;

/** No source shows new records in the positions of old ones at this many watermark values by chance. */
export const MANY_VALUES = 10;

/** The columns that tell apart the records with one watermark value. */
export interface Identity {
  pairs: ColumnPair[];
  /** They are the source's `key`, the `leading` ones that happen to do so, or the first few although they do `not`. */
  by: "key" | "leading" | "not";
}

/** The columns that identify a record: a table's primary key, or else `id`. There may be none. */
export interface Key {
  names: string[];
  isPrimary: boolean;
}

export async function sourceKeyOf(session: Session, batch: Batch): Promise<Key> {
  const has = (wanted: string): boolean => batch.layout.some(({ name }) => name === wanted);
  const primary = await primaryKeyOf(session, batch);
  const isPrimary = primary.length > 0 && primary.every(has);
  return { names: isPrimary ? primary : ["id"].filter(has), isPrimary };
}

export const holdKey = ({ layout }: Batch, { names }: Key, pairs: readonly ColumnPair[]): boolean =>
  names.length > 0 && names.every((name) => pairs.some(({ now }) => layout[now]?.name === name));

export const besideWatermark = ({ columns, column }: Batch, pairs: readonly ColumnPair[]): ColumnPair[] =>
  pairs.filter(({ now }) => columns[now] !== column);

/** The key, with the fewest leading columns that it needs. A serial number in the first column needs none. */
export async function identityOf(
  engine: Engine,
  batch: Batch,
  key: Key,
  rows: Sides,
  pairs: readonly ColumnPair[],
): Promise<Identity> {
  const hasKey = holdKey(batch, key, pairs);
  const isKey = ({ now }: ColumnPair): boolean => hasKey && key.names.includes(batch.layout[now]?.name as string);
  const others = besideWatermark(batch, pairs).sort((a, b) => Number(isKey(b)) - Number(isKey(a)));
  if (hasKey && key.isPrimary) return { pairs: others.filter(isKey), by: "key" };
  const maybeSerial = key.names.length === 0 && !batch.axis.isTime && batch.columns[0] === batch.column;
  const least = hasKey ? others.filter(isKey).length : maybeSerial ? 0 : 1;
  for (let count = least; count <= Math.min(others.length, MOST_COLUMNS); count++) {
    const identity = others.slice(0, count);
    const shared = (side: "old" | "now"): string => `(
      SELECT 1 FROM (${withList(rows[side])}) WHERE value IS NOT NULL
      GROUP BY ${keyOf(identity.map((pair) => cellAt(pair[side], "exact")))}
      HAVING min(md5_number(cells)) <> max(md5_number(cells)) LIMIT 1)`;
    if ((await engine.count({ sql: `${shared("old")} UNION ALL ${shared("now")}` })) === 0)
      return { pairs: identity, by: hasKey && count === least ? "key" : "leading" };
  }
  return { pairs: others.slice(0, MOST_COLUMNS), by: "not" };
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
 * The columns that have changed in every record, such as `now()` in a query, or one that was filled in afterwards. Nearly
 * each watermark value must have as many records as it had. Even so, they may be other records. So unless a key or many
 * values show that they are not, such a column must have or have had one value in all. Of a file, only the time of
 * the export is taken for one.
 */
export async function rewrittenColumns(
  engine: Engine,
  batch: Batch,
  key: Key,
  rows: Sides,
  all: readonly ColumnPair[],
): Promise<ColumnPair[]> {
  const counts = (side: string): string =>
    `(SELECT value, count(*) AS n FROM (${side}) WHERE value IS NOT NULL GROUP BY value)`;
  const [same] = await engine.rows<{ n: string }>(`
    SELECT count(*) AS n FROM ${counts(rows.old)} o LEFT JOIN ${counts(rows.now)} n USING (value)
    WHERE value < (SELECT max(value) FROM (${rows.old}))
    HAVING count(*) > 0 AND count_if(n.n = o.n) >= ${LEAST_REPEATED} * count(*)`);
  const isFile = !("connection" in batch.source);
  // A query's own time shows even where all records have one watermark value.
  if (!same && !("query" in batch.source && holdKey(batch, key, all))) return [];
  const pairs = besideWatermark(batch, all).filter(
    ({ now }) => (same && !isFile) || isTemporal(batch.columns[now] as Column),
  );
  if (pairs.length === 0) return [];
  const cells = (side: "old" | "now"): string => `(
    SELECT i, value, hash(list[[${pairs.map((pair) => pair[side] + 1).join(", ")}][i + 1]][:16]) AS cell
    FROM (${withList(rows[side])}), range(${pairs.length}) r(i))`;
  const among = async (sql: string): Promise<ColumnPair[]> =>
    (await engine.rows<{ i: string }>(sql)).map(({ i }) => pairs[Number(i)] as ColumnPair);
  const kept = await among(`
    SELECT DISTINCT o.i FROM ${cells("old")} o
    SEMI JOIN ${cells("now")} n ON o.i = n.i AND o.cell = n.cell AND o.value IS NOT DISTINCT FROM n.value`);
  const rewritten = pairs.filter((pair) => !kept.includes(pair));
  const steady = all.filter((pair) => !rewritten.includes(pair));
  if (rewritten.length === 0) return [];
  if (key.names.length > 0 && !holdKey(batch, key, steady)) return [];
  if (!isFile && (key.names.length > 0 || Number(same?.n) >= MANY_VALUES)) return rewritten;
  const constant = (side: "old" | "now"): string =>
    `SELECT i FROM ${cells(side)} GROUP BY i HAVING min(cell) = max(cell)`;
  const constants = await among(isFile ? constant("now") : `${constant("old")} UNION ${constant("now")}`);
  return rewritten.filter((pair) => constants.includes(pair));
}
