import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { claimAll } from "../databases/claims.ts";
import { openDatabase, tableNameOf } from "../databases/open.ts";
import { readDatabase, writeTable } from "../databases/tables.ts";
import { conform } from "../files/conform.ts";
import { shownUrl } from "../http/first-call.ts";
import { readUrl } from "../http/read-url.ts";
import { NO_LEDGER } from "../ledger.ts";
import type { LedgerUse, OpenTarget } from "../ledger.ts";
import { newColumnsOf, withoutNewColumns } from "../new-columns.ts";
import { openDataSet } from "../partitions/target.ts";
import { findColumn } from "../records.ts";
import type { Records } from "../records.ts";
import type { SettledMode, Source, TableTarget, Target, WriteMode } from "../schema.ts";
import type { Session } from "../session.ts";
import { readRecordFile } from "../sources/read-files.ts";
import { withKeyTexts } from "../values/key-spellings.ts";
import { openFile } from "./file-target.ts";
import { noteReplacement, tableLedger } from "./table-ledger.ts";

// Reads and writes records wherever a job's `with` says that they are.

export async function readRecords(session: Session, source: Source): Promise<Records> {
  if ("file" in source) return (await readRecordFile(session, source)).records;
  if ("url" in source) return (await readUrl(session, source)).records;
  const records = await readDatabase(session, source);
  return source.fields ? conform(records, source.fields, nameOf(session, source)) : records;
}

/** Writes the records once the job has succeeded, and gives their number. With no `mode` it replaces the target. */
export async function writeRecords(session: Session, target: Target & WriteMode, given: Records): Promise<number> {
  const records = await withKeyTexts(session.engine, given, target.key ?? []);
  const opened = await openTarget(session, { ...target, mode: target.mode ?? "replace" });
  const count = await opened.write(records);
  await opened.ledger.save();
  return count;
}

/** A `sync` job gives what it needs of the ledger as `use`. Any other job only keeps the ledger from misleading that one. */
export async function openTarget(session: Session, target: Target & SettledMode, use?: LedgerUse): Promise<OpenTarget> {
  await claimAll(session, [target]);
  const opened = await (!("file" in target)
    ? openTable(session, target, use)
    : target.partitionBy
      ? openDataSet(session, target, use)
      : openFile(session, target, use));
  const { newColumns } = target;
  // JSON takes new keys unless it is told not to. Every other target refuses them by itself.
  if (newColumns !== "ignore" && newColumns !== "error") return opened;
  return {
    ...opened,
    async write(records, mode) {
      const [known, where] = [await opened.columns(), nameOf(session, target)];
      if (known && newColumns === "error") newColumnsOf(records, known, where, target);
      if (known) checkKept([...(target.key ?? []), ...(target.partitionBy ?? [])], records, known, where);
      return opened.write(known ? withoutNewColumns(session, records, known, where) : records, mode);
    },
  };
}

/** The columns that tell records or partitions apart cannot be left out. */
function checkKept(
  names: readonly string[],
  records: Records,
  known: readonly { name: string }[],
  where: string,
): void {
  const had = new Set(known.map(({ name }) => name.toLowerCase()));
  const lost = names.find((name) => findColumn(records, name) && !had.has(name.toLowerCase()));
  if (lost !== undefined)
    throw new JobFailure(
      "UnknownColumn",
      `${where} has no column ${quote(lost)}, which \`key\` or \`partitionBy\` names. Name another, or set \`newColumns: add\`.`,
    );
}

async function openTable(session: Session, target: TableTarget & SettledMode, use?: LedgerUse): Promise<OpenTarget> {
  if (!use && target.mode === "replace") await noteReplacement(session, target);
  return {
    ledger: use ? await tableLedger(session, target, use) : NO_LEDGER,
    write: (records, mode = target.mode) => writeTable(session, { ...target, mode }, records),
    async prepare(all) {
      // MySQL cannot alter a table that the transaction has written to.
      if ((await openDatabase(session, target.connection, "write")).vendor !== "mysql") return;
      const { sql, columns } = await all();
      await writeTable(
        session,
        { ...target, mode: target.key ? "upsert" : "append" },
        { sql: `FROM (${sql}) LIMIT 0`, columns },
      );
    },
    async columns() {
      const database = await openDatabase(session, target.connection, "write");
      return database.tableColumnsOf(tableNameOf(session, target.table, database.vendor));
    },
  };
}

/** For messages. */
export function nameOf(session: Session, where: Source | Target): string {
  if ("file" in where) return session.text(where.file);
  if ("url" in where) return shownUrl(session, where);
  return "table" in where ? `The table ${session.text(where.table)}` : `The query on ${where.connection}`;
}
