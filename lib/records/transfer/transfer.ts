import { fill } from "../../core/definition/params/template.ts";
import type { JobRequest } from "../../job-kit/request.ts";
import { claimAll } from "../databases/claims.ts";
import { readDatabase, writeTable } from "../databases/tables.ts";
import { conform } from "../files/conform.ts";
import { readRecordFile } from "../files/read-file.ts";
import { writeRecordFile } from "../files/write-file.ts";
import type { Records } from "../records.ts";
import type { Source, Target, WriteMode } from "../schema.ts";
import type { Session } from "../session.ts";
import { withKeyTexts } from "../values/key-spellings.ts";
import { fileLedger, ledgerFileOf } from "./file-ledger.ts";
import { writeFileTarget } from "./file-target.ts";
import { noteReplacement } from "./table-ledger.ts";

// Reads and writes records wherever a job's `with` says that they are.

export async function readRecords(session: Session, source: Source): Promise<Records> {
  if ("file" in source) return (await readRecordFile(session, source)).records;
  const records = await readDatabase(session, source);
  return source.fields ? conform(records, source.fields, nameOf(session, source)) : records;
}

/** Writes the records once the job has succeeded, and gives their number. With no `mode` it replaces the target. */
export async function writeRecords(session: Session, target: Target & WriteMode, given: Records): Promise<number> {
  const { mode = "replace", key = [] } = target;
  await claimAll(session, [target]);
  const records = await withKeyTexts(session.engine, given, key);
  if (!("file" in target)) {
    if (mode === "replace") await noteReplacement(session, target);
    return writeTable(session, { ...target, mode }, records);
  }
  // A sync job sees by the content that its watermarks are not this file's.
  if (mode === "replace") return writeRecordFile(session, target, records);
  const ledger = await fileLedger(session, session.text(target.file), mode, false);
  const count = await writeFileTarget(session, target, records);
  await ledger.save();
  return count;
}

/** What `withSession` must let a job read, so that it can add to the target. */
export function readsOf(request: JobRequest, target: Target & WriteMode): Target[] {
  return "file" in target && (target.mode ?? "replace") !== "replace" ? withLedger(request, target) : [];
}

/** The target and, if it is a file, the ledger beside it. */
export function withLedger({ params }: JobRequest, target: Target): Target[] {
  if (!("file" in target)) return [target];
  // withSession fills these names in, so the ledger's is made a template again.
  return [target, { file: ledgerFileOf(fill(target.file, params)).replaceAll("${", () => "$${") }];
}

/** For messages. */
export function nameOf(session: Session, where: Source | Target): string {
  if ("file" in where) return session.text(where.file);
  return "table" in where ? `The table ${session.text(where.table)}` : `The query on ${where.connection}`;
}
