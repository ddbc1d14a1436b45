import { stat } from "node:fs/promises";
import { BATCH_ROWS } from "../bulk.ts";
import { QueryFailure } from "../engine.ts";
import type { Engine } from "../engine.ts";
import { ident, literal, valueOf } from "../records.ts";
import type { Column, Records } from "../records.ts";
import type { Session } from "../session.ts";

// DuckDB reads 2,048 rows of its own tables at a time, however long they are. Only a range of row ids makes it read fewer.

const SLICE_BYTES = 32 << 20;

const isOutOfMemory = (error: unknown): boolean =>
  error instanceof QueryFailure && error.message.startsWith("Out of Memory");

export async function hasLongRows(engine: Engine, name: string): Promise<boolean> {
  return (await longestRow(engine, name)) * BATCH_ROWS > 2 * SLICE_BYTES;
}

/** A query cannot be read in slices, so it gets room for whole batches of any table in the file at `path`. */
export async function makeRoomFor(engine: Engine, catalog: string, path: string): Promise<void> {
  if ((await stat(path)).size < SLICE_BYTES) return;
  const tables = await engine.rows<{ schema: string; name: string }>(
    `SELECT schema_name AS "schema", table_name AS name FROM duckdb_tables() WHERE database_name = ${literal(catalog)}`,
  );
  for (const { schema, name } of tables)
    await engine.expectStored(await longestRow(engine, [catalog, schema, name].map(ident).join(".")));
}

/** By the table's own statistics. A view has none, and a missing table fails when it is read. */
async function longestRow(engine: Engine, name: string): Promise<number> {
  const longest = "max(try_cast(stats.max_string_length AS BIGINT))";
  const [found] = await engine
    .rows<{ bytes: number | null }>(
      `SELECT sum(bytes)::DOUBLE AS bytes FROM (SELECT ${longest} AS bytes FROM pragma_storage_info(${literal(name)}) GROUP BY column_id)`,
    )
    .catch((error: unknown) => (error instanceof QueryFailure ? [] : Promise.reject(error as Error)));
  return found?.bytes ?? 0;
}

/** Reads a table of a DuckDB file whose rows are too long for one scan. `name` is its name in SQL. */
export async function readInSlices({ engine, files }: Session, name: string): Promise<Records> {
  const columns = await engine.describe(`FROM ${name}`);
  const [{ last } = { last: 0 }] = await engine.rows<{ last: number }>(
    `SELECT max(rowid)::DOUBLE AS last FROM ${name}`,
  );
  const bytes = columns.map((column) =>
    column.type === "BLOB" ? `octet_length(${valueOf(column)})` : `strlen(${valueOf(column)}::VARCHAR)`,
  );
  // Parquet lacks some of DuckDB's types, and their texts lose nothing.
  const listOf = (typeOf: (column: Column) => string): string =>
    columns.map((each) => `${valueOf(each)}::${typeOf(each)} AS ${valueOf(each)}`).join(", ");
  const texts = listOf(({ type }) => (type === "BLOB" ? type : "VARCHAR"));
  const slices: string[] = [];
  await engine.expect({ columns: columns.length, longest: 0, typical: SLICE_BYTES / BATCH_ROWS });
  for (let [start, size] = [0, 16]; start <= last;) {
    const slice = `FROM ${name} WHERE rowid BETWEEN ${start} AND ${start + size - 1}`;
    try {
      const [{ longest = 1, total = 1 } = {}] = await engine.rows<{ longest: number; total: number }>(`
        SELECT greatest(max(n), 1)::DOUBLE AS longest, greatest(sum(n), 1)::DOUBLE AS total
        FROM (SELECT list_sum([${bytes.join(", ")}]) AS n ${slice})`);
      const fitting = Math.ceil((size * SLICE_BYTES) / total);
      if (size > 2 * fitting) {
        size = fitting;
        continue;
      }
      await engine.expect({ columns: columns.length, longest, typical: total / size });
      const path = literal(files.scratch());
      await engine.run(`COPY (SELECT ${texts} ${slice}) TO ${path} (${engine.parquetOptions(columns.length)})`);
      slices.push(path);
      [start, size] = [start + size, Math.min(4 * size, fitting)];
    } catch (error) {
      if (size === 1 || !isOutOfMemory(error)) throw error;
      size = Math.ceil(size / 8);
    }
  }
  const from = `read_parquet([${slices.join(", ")}], hive_partitioning = false)`;
  return { sql: `SELECT ${listOf(({ type }) => type)} FROM ${from}`, columns };
}
