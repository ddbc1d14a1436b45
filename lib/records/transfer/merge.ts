import { createReadStream, createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { putContent, writeScratch } from "../files/write-file.ts";
import { hidden } from "../records.ts";
import type { Column, Records } from "../records.ts";
import type { FileTarget, WriteMode } from "../schema.ts";
import type { Session } from "../session.ts";
import { spliced } from "./splice.ts";

/** Records that go into a file which has some already. */
export interface Merge {
  session: Session;
  target: FileTarget & WriteMode;
  name: string;
  /** Where the file can be read as it was, unpacked. */
  path: string;
  /** They have been kept in a table. */
  fresh: Records;
  /** Empty for an append. */
  key: readonly Column[];
}

/** A record's position among the others. A table's rowid would be hidden by a column of that name. */
export const POSITION = hidden("position");

export const withPositions = (sql: string): string => `(SELECT *, row_number() OVER () AS ${POSITION} FROM (${sql}))`;

/** SQL for one column of the key, in the old records and in the fresh ones. Equal results mean the same key. */
export interface KeyPair {
  old: string;
  fresh: string;
}

const NEVER_EQUAL: KeyPair = { old: "false", fresh: "true" };

/** A query for records, and the select list for what the merged file needs of them. */
interface Side {
  sql: string;
  list?: string;
}

/** SQL from FROM on, in which `o` is an old record and `n` a fresh one. Old records keep their positions. With no key, none match. */
export async function matched(session: Session, old: Side, fresh: Side, pairs: readonly KeyPair[]): Promise<string> {
  const { engine } = session;
  const key = pairs.length > 0 ? pairs : [NEVER_EQUAL];
  const canSortRecords = engine.canSort((await engine.count(old)) + (await engine.count(fresh)));
  const names = key.map((_, i) => hidden(`key${i}`));
  const keyed = ({ sql, list = "*" }: Side, which: keyof KeyPair): string => {
    const keys = key.map((pair, i) => `${pair[which]} AS ${names[i]}`);
    return withPositions(`SELECT ${[...(canSortRecords ? [list] : []), ...keys].join(", ")} FROM (${sql})`);
  };
  const join = `
    FROM ${keyed(old, "old")} o FULL JOIN ${keyed(fresh, "fresh")} n ON ${names.map((name) => `o.${name} = n.${name}`).join(" AND ")}
    ORDER BY o.${POSITION} NULLS LAST, n.${POSITION}`;
  if (canSortRecords) return join;
  const positioned = ({ sql, list = "*" }: Side): string => `FROM ${withPositions(`SELECT ${list} FROM (${sql})`)}`;
  return `FROM (${await spliced(session, positioned(old), positioned(fresh), `SELECT o.${POSITION}, n.${POSITION} ${join}`)})`;
}

export const either = (fresh: string, old: string): string =>
  `CASE WHEN n.${POSITION} IS NULL THEN ${old} ELSE ${fresh} END`;

/** Writes the records after the file's old bytes. */
export async function appended(
  { session, name, path }: Merge,
  form: FileTarget,
  records: Records,
  lineEnd: string,
): Promise<void> {
  const { files, tools } = session;
  const [{ path: added }, copy] = [await writeScratch(session, { ...form, name }, records), files.scratch()];
  async function* both(): AsyncGenerator<Buffer> {
    let tail = "";
    for await (const chunk of createReadStream(path) as AsyncIterable<Buffer>) {
      tail = (tail + chunk.subarray(-64).toString()).slice(-64);
      yield chunk;
    }
    if (!tail.endsWith(lineEnd) && !tail.endsWith("\n")) yield Buffer.from(lineEnd);
    yield* createReadStream(added) as AsyncIterable<Buffer>;
  }
  await pipeline(both, createWriteStream(copy), { signal: tools.signal });
  await putContent(session, name, copy, form.format);
}
