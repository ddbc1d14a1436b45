import pLimit from "p-limit";
import { JobFailure } from "../../job-kit/failure.ts";
import type { LocalCopy } from "../../job-kit/files/compression.ts";
import { hasWildcard, Pattern } from "../../job-kit/files/pattern.ts";
import type { Entry } from "../../job-kit/files/stored-file.ts";
import type { FileSource } from "../schema.ts";
import type { Session } from "../session.ts";
import type { Found } from "./find-files.ts";
import type { ReadOptions } from "./read-files.ts";

/** A file that has been fetched and unpacked, or one of those in a zip archive. */
export interface Piece extends LocalCopy {
  /** Its name from the source's folder on, in which the partitions' folders are. */
  within: string;
  /** The file that it came as. */
  file: Entry;
  /** The records in its first so many bytes have been loaded. */
  loadedBytes?: number;
}

const FETCHED_AT_ONCE = 8;

/** Calls `work` for a few files at a time, and gives the results in their order. */
export function forFiles<T, R>(files: readonly T[], work: (file: T) => Promise<R>): Promise<R[]> {
  const limit = pLimit(FETCHED_AT_ONCE);
  return limit.map(files, work).finally(() => limit.clearQueue());
}

export async function piecesOf(session: Session, source: FileSource, found: Found): Promise<readonly Piece[]> {
  if (found.pieces) return found.pieces;
  // DuckDB was told which files it may read before these were known.
  const isCopied = found.dataSet !== undefined || hasWildcard(source.file);
  const fetch = async (file: Entry): Promise<Piece[]> => {
    const name = found.folder + file.name;
    return unpacked(session, source, { name, path: await session.files.open(name, { isCopied }) }, file);
  };
  return (await forFiles(found.files, fetch)).flat();
}

export async function unpacked(
  session: Session,
  source: ReadOptions,
  copy: LocalCopy,
  file: Entry = { name: "", modified: 0 },
): Promise<Piece[]> {
  const members = Pattern.of(`**/${source.inZip ?? "*"}`, session.request.params);
  const copies = await session.files.unpacker.unpack(copy, (member) => members.matches(member));
  if (copies.length === 0 && !source.allowEmpty)
    throw new JobFailure(
      "FileNotFound",
      `${copy.name} holds no file${source.inZip ? ` that matches ${session.text(source.inZip)}` : ""}.`,
    );
  return copies.map((each) => ({ ...each, within: file.name + each.name.slice(copy.name.length), file }));
}
