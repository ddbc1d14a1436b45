import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { getSystemErrorMap } from "node:util";
import { LIMITS } from "../base/limits.ts";
import { refuse } from "../base/problems.ts";
import { inFile } from "../core/definition/source-file.ts";
import type { SourceFile } from "../core/definition/source-file.ts";
import { readSource } from "../core/definition/source.ts";

/** Reads one byte past the limit at most, which is enough to refuse a file of any size. */
export async function readBytes(file: string, maxBytes: number): Promise<Buffer> {
  try {
    return await buffer(createReadStream(file, { end: maxBytes }));
  } catch (error) {
    const { errno = 0, message } = error as NodeJS.ErrnoException;
    const cause = getSystemErrorMap().get(errno)?.[1] ?? message;
    return refuse([
      { code: "unreadable", path: [], message: `The file cannot be read: ${cause}.`, remedy: "Check the path." },
    ]);
  }
}

export function readSourceFile(file: string, maxBytes: number = LIMITS.definitionBytes): Promise<SourceFile> {
  return inFile(file, async () => ({
    file,
    isWholeFile: true,
    ...readSource(await readBytes(file, maxBytes), maxBytes),
  }));
}
