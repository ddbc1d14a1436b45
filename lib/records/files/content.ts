import { stat } from "node:fs/promises";
import { posix } from "node:path";
import { JobFailure } from "../../job-kit/failure.ts";
import { plainName } from "../../job-kit/files/compression.ts";
import type { Format } from "../schema.ts";
import type { Session } from "../session.ts";

// A target file as its writers see it: without its compression.

/** Where the file can be read, unpacked. Undefined if it is missing or empty. */
export async function contentOf({ files }: Session, name: string): Promise<string | undefined> {
  const hasBytes = async (path?: string): Promise<boolean> => path !== undefined && (await stat(path)).size > 0;
  const path = await files.find(name, { isCopied: true });
  if (!(await hasBytes(path))) return undefined;
  const [only, other] = await files.unpacker.unpack({ name, path: path as string });
  if (other) throw new JobFailure("WriteError", `${name} holds several files, so records cannot be added to it.`);
  return (await hasBytes(only?.path)) ? only?.path : undefined;
}
/** Puts a scratch file in the place of `name`, compressed if that name says so. */
export async function putContent({ files }: Session, name: string, path: string, format?: Format): Promise<void> {
  const member = posix.basename(plainName(name));
  files.put(name, await files.packed(name, path, posix.extname(member) ? member : `${member}.${format ?? "csv"}`));
}
