import { fill } from "../../core/definition/params/template.ts";
import { connectionNamed } from "../../job-kit/connections.ts";
import { parseDocument } from "../../job-kit/documents.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { JobTools } from "../../job-kit/job-type.ts";
import type { JobRequest } from "../../job-kit/request.ts";
import { maySort } from "../../records/bulk.ts";
import { claimAll } from "../../records/databases/claims.ts";
import type { Database, StatementResult, Wanted } from "../../records/databases/database.ts";
import { DuckDbFile } from "../../records/databases/duckdb/file.ts";
import { runInDuckDb } from "../../records/databases/duckdb/statement.ts";
import { steady } from "../../records/databases/fit.ts";
import { openDatabase } from "../../records/databases/open.ts";
import { statementsOf } from "../../records/databases/script.ts";
import { RESULT } from "../../records/databases/spool.ts";
import { FILE_ADVICE, inOneTransaction, isQuery, mayCorrelate, wordsOf } from "../../records/databases/statements.ts";
import { listOf } from "../../records/files/json/writer.ts";
import { Lineage } from "../../records/lineage/lineage.ts";
import { withNamesOf } from "../../records/lineage/medians.ts";
import { findColumn } from "../../records/records.ts";
import type { Source } from "../../records/schema.ts";
import { withSession } from "../../records/session.ts";
import type { Session } from "../../records/session.ts";
import { fillSql, isCode, splitStatements, tokensOf } from "../../records/sql/template.ts";
import { nameOf, readRecords, writeRecords } from "../../records/transfer/transfer.ts";
import type { SqlSettings } from "./schema.ts";

/** PostgreSQL's codes for a statement that cannot run in a transaction, and for a procedure that commits. */
const NEEDS_NO_TRANSACTION = ["25001", "2D000"];

export async function runSql(request: JobRequest<SqlSettings>, tools: JobTools): Promise<string> {
  const { connection, query = "", tables = {}, mode, key } = request.with;
  const to = request.with.to && { ...request.with.to, mode, key };
  const isDuckDb = connection === undefined || "duckdb" in connectionNamed(request, tools, connection);
  if (!isDuckDb && Object.keys(tables).length > 0)
    throw new JobFailure("InvalidQuery", `${connection} cannot see \`tables\`. Copy them there with a sync job first.`);
  const sources = isDuckDb ? { ...filesIn(query, request.params), ...tables } : {};
  try {
    return await withSession(request, tools, Object.values(sources), async (session) => {
      const mayWrite = connection !== undefined && (isDuckDb || !onlyReads(query));
      await claimAll(session, [...(mayWrite ? [{ connection }] : []), ...(to ? [to] : [])]);
      const database = connection === undefined ? undefined : await openDatabase(session, connection, "write");
      const lineage = new Lineage(session.engine, request.with.transaction === false);
      for (const [name, source] of Object.entries(sources)) {
        const read = await readRecords(session, source);
        // On a reader's query, with its checks, DuckDB would pair every record of such a subquery with every outer one.
        const records = !database && mayCorrelate(query) ? await session.engine.keep(read) : read;
        await lineage.name(name, database ? "TABLE" : "VIEW", steady(records), nameOf(session, source));
      }
      await session.engine.expectWork({ isSort: maySort(query) });
      const { records, changed } = await runScript(session, request.with, lineage, database);
      if (to && !records)
        throw new JobFailure("InvalidQuery", "The last statement gives no rows for `to`. End with a SELECT.");
      if (database && records) session.sources.push({ database, records });
      if (!records) return `{"rowCount":${changed},"rows":[]}`;
      if (to) return `{"rowCount":${await writeRecords(session, to, records)}}`;

      const list = await listOf(session.engine, records, RESULT);
      const rows = JSON.parse(list) as Record<string, unknown>[];
      const verdict = findColumn(records, "outcome");
      const outcome = verdict && rows[0]?.[verdict.name];
      const output = `{${typeof outcome === "string" ? `"outcome":${JSON.stringify(outcome)},` : ""}"rowCount":${rows.length},"rows":${list}}`;
      // An output that is refused later would fail a job that has committed.
      parseDocument(output, RESULT);
      return output;
    });
  } catch (error) {
    if (!(error instanceof JobFailure) || !error.message.startsWith("Permission Error")) throw error;
    throw new JobFailure(error.name, `SQL cannot open files by itself. ${FILE_ADVICE}\n${error.message}`, {
      cause: error,
    });
  }
}

/** The files in `FROM 'orders.csv'`. DuckDB looks for a view of that name before it looks for a file. */
function filesIn(template: string, params: Record<string, string>): Record<string, Source> {
  const tokens = [...tokensOf(template, "duckdb")].filter(isCode);
  const found = tokens.flatMap(({ kind, text }, i): [string, Source][] => {
    const [beforeLast, last] = [i - 2, i - 1].map((at) => tokens[at]?.text.toLowerCase());
    if ((kind !== "plain" && kind !== "name") || !["from", "join"].includes(last ?? "") || beforeLast === "distinct")
      return [];
    const mark = text.charAt(0);
    const file = text.slice(1, -1).replaceAll(mark + mark, mark);
    const name = fill(file, params);
    return /\.(csv|tsv|txt|parquet|pq|jsonl|ndjson)$/i.test(name) ? [[name, { file }]] : [];
  });
  return Object.fromEntries(found);
}

/** A query on a server locks no rows. Where the vendors' quotes would read it differently, it is taken to write. */
function onlyReads(script: string): boolean {
  return (["postgres", "mysql"] as const).every((vendor) =>
    splitStatements(script, vendor).every((sql) => isQuery(sql, vendor)),
  );
}

async function runScript(
  session: Session,
  settings: SqlSettings,
  lineage: Lineage,
  database?: Database,
): Promise<StatementResult> {
  const { engine, request, tools } = session;
  const vendor = database?.vendor ?? "duckdb";
  const all = statementsOf(fillSql(settings.query ?? "", request.params, vendor), vendor);
  const statements = settings.transaction === false ? all : inOneTransaction(all, vendor);
  if (statements.length === 0) throw new JobFailure("InvalidQuery", "The query holds no statement.");

  const inTurn = async (
    execute: (sql: string, wanted: Wanted) => Promise<StatementResult>,
  ): Promise<StatementResult> => {
    let outcome: StatementResult = { changed: 0 };
    for (const [i, sql] of statements.entries()) {
      const wanted = i < statements.length - 1 ? "none" : settings.to ? "all" : "document";
      outcome = await execute(sql, wanted).catch((error: Error) => {
        if (statements.length > 1) tools.log(`Statement ${i + 1} of ${statements.length} failed.\n`);
        throw error;
      });
    }
    return outcome;
  };
  const inDuckDb = async (written: string, wanted: Wanted): Promise<StatementResult> => {
    const { annotate, mend } = await lineage.check(written);
    const sql = await withNamesOf(engine, written, mend(written));
    // The rows go to their target without being held on the way. The columns of a PIVOT are known only once it has run.
    const { changed, records } =
      !database && wanted === "all" && isQuery(sql, vendor) && !wordsOf(sql, vendor).includes("pivot")
        ? { changed: 0, records: { sql: `FROM (${sql}\n)`, columns: await engine.describe(sql) } }
        : await runInDuckDb(engine, sql, wanted);
    return { changed, records: records && { ...records, columns: annotate(records.columns) } };
  };
  if (!database) return inTurn(inDuckDb);
  if (database instanceof DuckDbFile) return database.outsideTransaction(() => inTurn(inDuckDb));

  const run = (): Promise<StatementResult> => inTurn((sql, wanted) => database.execute(sql, wanted));
  if (settings.transaction === false) return database.outsideTransaction(run);
  if (vendor === "mysql" && statements.length > 1 && statements.some(commitsInMySql))
    tools.log(
      "MySQL commits at each CREATE, ALTER, DROP, TRUNCATE and LOCK TABLES. Only what follows the last of them can be undone.\n",
    );
  return run().catch((error: JobFailure & { code?: string }) => {
    if (!NEEDS_NO_TRANSACTION.includes(error.code ?? "")) throw error;
    if (statements.length === 1) return database.outsideTransaction(run);
    throw new JobFailure(error.name, `${error.message}\nGive it a step of its own, or set \`transaction: false\`.`);
  });
}

function commitsInMySql(sql: string): boolean {
  return /^(create|alter|drop|truncate|rename|lock|unlock) (?!temporary)/.test(
    wordsOf(sql, "mysql").slice(0, 2).join(" "),
  );
}
