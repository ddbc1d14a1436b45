import { ResultReturnType } from "@duckdb/node-api";
import { LIMITS } from "../../../base/limits.ts";
import type { Engine } from "../../engine.ts";
import { checkNames, ident } from "../../records.ts";
import type { StatementResult, Wanted } from "../database.ts";
import { isQuery } from "../statements.ts";

/** Runs one statement of a user's in the job's DuckDB. Its rows go into a temporary table, which any database sees. */
export async function runInDuckDb(engine: Engine, sql: string, wanted: Wanted): Promise<StatementResult> {
  const table = engine.newName();
  if (wanted !== "none" && isQuery(sql, "duckdb")) {
    // A row takes more than a byte, so a result that is cut here is refused later.
    const limit = wanted === "document" ? `LIMIT ${LIMITS.documentBytes}` : "";
    await engine.run(`CREATE TEMP TABLE ${table} AS FROM (${sql}\n) ${limit}`);
  } else {
    const result = await engine.interruptible(() => engine.connection.run(sql));
    if (wanted === "none" || result.returnType !== ResultReturnType.QUERY_RESULT)
      return { changed: result.rowsChanged };
    // RETURNING, PRAGMA, CALL and EXPLAIN give rows, but cannot stand in a query.
    checkNames(result.columnNames(), "The result");
    const columns = result.columnNames().map((name, i) => `${ident(name)} ${result.columnType(i).toString()}`);
    await engine.run(`CREATE TEMP TABLE ${table} (${columns.join(", ")})`);
    const appender = await engine.connection.createAppender(table, "main", "temp");
    for (let i = 0; i < result.chunkCount; i++) appender.appendDataChunk(result.getChunk(i));
    appender.closeSync();
  }
  const from = `FROM temp.main.${table}`;
  return { changed: 0, records: { sql: from, columns: await engine.describe(from) } };
}
