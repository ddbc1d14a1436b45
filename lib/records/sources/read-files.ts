import { copyFile, stat, truncate } from "node:fs/promises";
import pLimit from "p-limit";
import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { LocalCopy } from "../../job-kit/files/compression.ts";
import { hasWildcard, Pattern } from "../../job-kit/files/pattern.ts";
import { conform } from "../files/conform.ts";
import { NoRecords } from "../files/json-reader.ts";
import { NO_REJECTS } from "../files/text-table.ts";
import type { Read } from "../files/text-table.ts";
import { define, EMPTY_TYPE, findColumn, ident, literal, MARK, withColumns } from "../records.ts";
import type { Column, Records } from "../records.ts";
import type { FileSource } from "../schema.ts";
import type { Session } from "../session.ts";
import { findFiles, noMatch } from "./find-files.ts";
import type { Found } from "./find-files.ts";
import { Headings, readDeclared } from "./headings.ts";
import { partitionColumns } from "./path-columns.ts";
import type { PathColumn } from "./path-columns.ts";
import { Union } from "./union.ts";

/** A file that has been fetched. */
export interface Fetched extends LocalCopy {
  /** Its name from the source's folder on, in which the partitions' folders are. */
  within?: string;
  loadedBytes?: number;
}

export type ReadOptions = Omit<FileSource, "file">;

interface Reading {
  /** The folders of a data set or a pattern give these. */
  partitions?: readonly PathColumn[];
  /** Each record gets the number of its file, from 0, in the column `FILE_NUMBER`. */
  isNumbered?: boolean;
}

export const FILE_NUMBER: Column = { name: `${MARK}file`, type: "INTEGER" };
const FETCHED_AT_ONCE = 8;

/** The file's name may use parameters, and may be a pattern or name a data set. */
export async function readRecordFile(session: Session, source: FileSource): Promise<Read> {
  const found = source.found ?? (await findFiles(session, source));
  const read = await unite(session, await readFound(session, source, found));
  const order = source.fields ? undefined : found.dataSet?.layout?.columns;
  return order ? { ...read, records: inLayout(read.records, order) } : read;
}

/** For files that come from elsewhere than a folder. */
export async function readFetched(session: Session, source: ReadOptions, fetched: readonly Fetched[]): Promise<Read> {
  return unite(session, await readRuns(session, source, fetched, {}));
}

/** Gives one read for each run of files that have the same columns. */
export async function readFound(
  session: Session,
  source: FileSource,
  found: Found,
  { isNumbered = false } = {},
): Promise<Read[]> {
  const { files } = session;
  if (found.files.length === 0) {
    if (!source.allowEmpty && !found.dataSet) throw noMatch(found, files, hasWildcard(source.file));
    const fields =
      source.fields ?? found.dataSet?.layout?.columns.map(({ name }) => ({ name, type: "string" as const }));
    return [noRecords({ ...source, fields }, found.text)];
  }
  const isSeveral = found.dataSet !== undefined || hasWildcard(source.file);
  const limit = pLimit(FETCHED_AT_ONCE);
  const fetched = await limit
    .map(found.files, async ({ name: within, loadedBytes }) => {
      const name = found.folder + within;
      // DuckDB was told which files it may read before these were known.
      return { name, within, loadedBytes, path: await files.open(name, { isCopied: isSeveral }) };
    })
    .finally(() => limit.clearQueue());
  const partitions = await partitionColumns(session, found, source.fields);
  return readRuns(session, found.dataSet ? { newColumns: "add", ...source } : source, fetched, {
    partitions,
    isNumbered,
  });
}

export async function unite({ engine }: Session, reads: readonly Read[]): Promise<Read> {
  const union = new Union(engine);
  for (const read of reads) await union.add(read);
  return union.result();
}

async function readRuns(
  session: Session,
  source: ReadOptions,
  fetched: readonly Fetched[],
  how: Reading,
): Promise<Read[]> {
  const { engine, files, request, tools } = session;
  const members = Pattern.of(`**/${source.inZip ?? "*"}`, request.params);
  const headings = new Headings(source, tools.log);
  const runs: { shape: string; union: Union }[] = [];
  for (const [number, file] of fetched.entries()) {
    const pieces = await files.unpacker.unpack(file, (member) => members.matches(member));
    if (pieces.length === 0 && !source.allowEmpty)
      throw new JobFailure(
        "FileNotFound",
        `${file.name} holds no file${source.inZip ? ` that matches ${session.text(source.inZip)}` : ""}.`,
      );
    const isAlone = fetched.length === 1 && pieces.length === 1 && pieces[0]?.name === file.name;
    for (const piece of pieces) {
      const added: PathColumn[] = [...(how.partitions ?? [])];
      const constant = (column: Column, value: string): number =>
        added.push({ column, define: () => define(column, value) });
      if (source.fileColumn) constant({ name: source.fileColumn, type: "VARCHAR" }, literal(piece.name));
      if (how.isNumbered) constant(FILE_NUMBER, String(number));
      const read = await readPiece(session, source, { ...file, ...piece }, added).catch(async (error: Error) => {
        if (isAlone || !(error instanceof NoRecords || (await stat(piece.path)).size === 0)) throw error;
        tools.log(`${piece.name} is empty.\n`);
      });
      if (!read) continue;
      const records = headings.admit(piece.name, read.records, added);
      const shape = JSON.stringify(records.columns.map(({ name }) => name.toLowerCase()).sort());
      if (runs.at(-1)?.shape !== shape) runs.push({ shape, union: new Union(engine) });
      await runs
        .at(-1)
        ?.union.add({ records, rejects: isAlone ? read.rejects : read.rejects && naming(read.rejects, piece.name) });
    }
  }
  if (runs.length === 0) return [noRecords(source, fetched[0]?.name ?? "The source")];
  const reads: Read[] = [];
  for (const { union } of runs) reads.push(await union.result());
  return reads;
}

async function readPiece(
  session: Session,
  source: ReadOptions,
  file: Fetched,
  added: readonly PathColumn[],
): Promise<Read> {
  const { name, path, within = "", loadedBytes } = file;
  const extra = { columns: added.map(({ column }) => column) };
  const fields = source.fields?.filter((field) => !findColumn(extra, field.name));
  const read = await readDeclared(session, { ...source, fields, name, path });
  let { sql } = read.records;
  if (loadedBytes !== undefined) {
    const start = session.files.scratch();
    await copyFile(path, start);
    await truncate(start, loadedBytes);
    const loaded = await readDeclared(session, { ...source, fields, name, path: start }).then(
      ({ records }) => session.engine.count(records),
      (error: Error) => (error instanceof NoRecords ? 0 : Promise.reject(error)),
    );
    sql = `FROM (${sql}) OFFSET ${loaded}`;
  }
  if (source.fileColumn && findColumn(read.records, source.fileColumn))
    throw new JobFailure(
      "RepeatedColumn",
      `${name} has a column ${quote(source.fileColumn)} of its own. Give \`fileColumn\` another name.`,
    );
  // Some programs write a partition's columns into its files too.
  const lacking = added.filter(({ column }) => !findColumn(read.records, column.name));
  if (lacking.length > 0) sql = `SELECT *, ${lacking.map((each) => each.define(within)).join(", ")} FROM (${sql})`;
  const records = { ...read.records, sql, columns: [...read.records.columns, ...lacking.map(({ column }) => column)] };
  return { ...read, records: source.fields && lacking.length > 0 ? inLayout(records, source.fields) : records };
}

const naming = ({ sql, columns }: Records, name: string): Records => ({
  sql: `SELECT * REPLACE (${literal(`${name}: `)} || error AS error) FROM (${sql})`,
  columns,
});

/** Columns that are not among the `names` come last. */
function inLayout(records: Records, names: readonly { name: string }[]): Records {
  const places = new Map(names.map(({ name }, i) => [name.toLowerCase(), i]));
  const placeOf = ({ name }: Column): number => places.get(name.toLowerCase()) ?? names.length;
  return withColumns(
    records,
    records.columns.toSorted((a, b) => placeOf(a) - placeOf(b)),
  );
}

function noRecords({ fields, fileColumn, dataPolicy = "strict" }: ReadOptions, name: string): Read {
  if (!fields) throw new NoRecords(name);
  const all =
    !fileColumn || fields.some((field) => field.name === fileColumn)
      ? fields
      : [...fields, { name: fileColumn, type: "string" as const }];
  const nothing = {
    sql: `SELECT ${all.map((field) => `NULL AS ${ident(field.name)}`).join(", ")} WHERE false`,
    columns: all.map((field) => ({ name: field.name, type: EMPTY_TYPE })),
  };
  return { records: conform(nothing, all, name), rejects: dataPolicy === "strict" ? undefined : NO_REJECTS };
}
