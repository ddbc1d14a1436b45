import { connectionNamed } from "../../job-kit/connections.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { pathOf } from "../../job-kit/files/locations.ts";
import type { Target } from "../schema.ts";
import type { Session } from "../session.ts";
import type { Database, TableName } from "./database.ts";
import { FileClaim } from "./file-claim.ts";
import { openDatabase, tableNameOf } from "./open.ts";

/** What a job will write. A connection with no table stands for a script, which may change any. */
export type Claim = Target | { connection: string };

/** Of two jobs that each run a script on one server and write to another, one waits here for the other. */
const SCRIPTS: TableName = ["stepyard scripts"];
const LOCK_SECONDS = 30;

const byText = (a: string, b: string): number => Number(a > b) - Number(a < b);

/**
 * Takes the job's turn at all that it will write, before it reads anything. Every job does so in the same order: files
 * by their paths, and then servers and their tables. So no two can wait for each other:
 *
 *   job x: claims a, claims b, works, commits
 *   job y: waits for a ...................... claims a, claims b, works, commits
 */
export async function claimAll(session: Session, claims: readonly Claim[]): Promise<void> {
  const { request, tools, files } = session;
  const urls: string[] = [];
  const tables = new Map<Database, TableName[]>();
  const onServers: Exclude<Claim, { file: string }>[] = [];
  for (const claim of claims) {
    if ("file" in claim) {
      urls.push(pathOf(claim.file.replace(/\/$/, ""), request.params));
      continue;
    }
    const connection = connectionNamed(request, tools, claim.connection);
    if ("duckdb" in connection) urls.push(connection.duckdb);
    else onServers.push(claim);
  }
  for (const url of urls.sort((a, b) => byText(files.idOf(a), files.idOf(b))))
    await FileClaim.on(session, url, "write");

  for (const claim of onServers) {
    const database = await openDatabase(session, claim.connection, "write");
    const table = "table" in claim ? tableNameOf(session, claim.table, database.vendor) : SCRIPTS;
    tables.set(database, [...(tables.get(database) ?? []), table]);
  }
  const turns = await turnsAt(session, tables);
  for (const [i, { database, table, lock }] of turns.entries()) {
    if (turns[i - 1]?.lock !== lock) await database.claim(table);
    else if (turns[i - 1]?.database !== database && table !== SCRIPTS)
      throw new JobFailure(
        "InvalidConnection",
        `The job writes ${table.join(".")} through two connections to one database, which would wait for each other. Use one.`,
      );
  }
  // What a script locks is not known, and the server cannot see that the two connections are one job's.
  const scripts = turns.filter(({ table }) => table === SCRIPTS);
  const shared = scripts.filter((turn) => scripts.some((other) => other !== turn && other.server === turn.server));
  for (const { database } of shared)
    await database.execute(
      database.vendor === "postgres"
        ? `SET lock_timeout = '${LOCK_SECONDS}s'`
        : `SET lock_wait_timeout = ${LOCK_SECONDS}, innodb_lock_wait_timeout = ${LOCK_SECONDS}`,
    );
}

interface Turn {
  database: Database;
  table: TableName;
  server: string;
  lock: string;
}

async function turnsAt(session: Session, tables: ReadonlyMap<Database, TableName[]>): Promise<Turn[]> {
  const hasScript = [...tables.values()].flat().includes(SCRIPTS);
  const turns: Turn[] = [];
  for (const [database, names] of tables) {
    const named = names.filter((name) => name !== SCRIPTS);
    const { server, schema } = tables.size > 1 || named.length > 1 ? await identityOf(session, database) : NOT_ASKED;
    for (const table of hasScript && tables.size > 1 ? [SCRIPTS, ...named] : named) {
      // PostgreSQL's claim goes by a table's own name.
      const within = database.vendor === "mysql" ? (table.at(-2) ?? schema) : "";
      turns.push({ database, table, server, lock: JSON.stringify([server, table.at(-1), within]) });
    }
  }
  return turns.sort((a, b) => byText(a.lock, b.lock));
}

interface Identity {
  server: string;
  schema: string;
}

const NOT_ASKED: Identity = { server: "", schema: "" };

/** The server is asked, since it may have several addresses. */
async function identityOf({ engine }: Session, database: Database): Promise<Identity> {
  const { sql } = await database.read(
    database.vendor === "postgres"
      ? `SELECT extract(epoch FROM pg_postmaster_start_time()) || ' ' || current_database() AS server, ''::text AS "schema"`
      : "SELECT concat_ws(' ', @@hostname, @@port, @@datadir) AS server, coalesce(database(), '') AS `schema`",
  );
  return (await engine.rows<Identity>(sql))[0] as Identity;
}
