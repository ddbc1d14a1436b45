import { setTimeout as sleep } from "node:timers/promises";
import type { Session, Transaction } from "../session.ts";
import type { Database } from "./database.ts";

// How to learn whether a server's commit happened, when its answer was lost.

const WAIT_MS = 200;

export function isServer(transaction: Transaction): transaction is Database {
  return "vendor" in transaction && transaction.vendor !== "duckdb";
}

async function firstValue({ engine }: Session, database: Database, query: string): Promise<string | undefined> {
  const { records } = await database.execute(query, "all");
  const [row] = await engine.rows<{ value: string | null }>(`SELECT value FROM (${records?.sql}) r(value) LIMIT 1`);
  return row?.value ?? undefined;
}

/** Runs the checks that the commit would run. Gives nothing if the transaction has changed nothing. */
export async function prepare(session: Session, database: Database): Promise<{ receipt?: string } | undefined> {
  if (database.vendor === "mysql") {
    const changes =
      "SHOW SESSION STATUS WHERE Variable_name REGEXP '^Com_(insert|update|delete|replace|load)' AND Value > 0";
    return (await firstValue(session, database, changes)) === undefined ? undefined : {};
  }
  await database.execute("SET CONSTRAINTS ALL IMMEDIATE");
  const receipt = await firstValue(session, database, "SELECT txid_current_if_assigned()::text AS id");
  return receipt === undefined ? undefined : { receipt };
}

/** Undefined if the server cannot say. MySQL keeps no record of its transactions. */
export async function hasCommitted(session: Session, database: Database, receipt = ""): Promise<boolean | undefined> {
  if (database.vendor !== "postgres" || !/^\d+$/.test(receipt)) return undefined;
  for (;;) {
    const status = await firstValue(session, database, `SELECT txid_status(${receipt}) AS status`);
    if (status !== "in progress") return status === undefined ? undefined : status === "committed";
    await sleep(WAIT_MS, undefined, { signal: session.tools.signal });
  }
}

/** MySQL, S3, an SFTP server or the disk answered, and said no. */
export function isRefusal(error: unknown): boolean {
  const { code, syscall, cause, isRefused = false } = error as NodeJS.ErrnoException & { isRefused?: boolean };
  const status = (cause as { $metadata?: { httpStatusCode?: number } } | undefined)?.$metadata?.httpStatusCode ?? 0;
  const isMySqls = /^ER_(?!CONNECTION_KILLED|QUERY_INTERRUPTED|SERVER_SHUTDOWN)/.test(String(code));
  return (
    (error as Error).name === "FileChanged" ||
    isRefused ||
    isMySqls ||
    syscall === "rename" ||
    (status >= 400 && status < 500) ||
    status === 503
  );
}
