import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { getSystemErrorMap } from "node:util";
import { LIMITS } from "../definition/limits.ts";
import { InvalidInput, refuse } from "../definition/problems.ts";
import { readSource } from "../definition/source.ts";
import type { Source } from "../definition/source.ts";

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

/** Names the file in each problem that `work` throws. */
export async function inFile<T>(file: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof InvalidInput ? error.inFile(file) : error;
  }
}

export interface SourceFile extends Source {
  file: string;
  /** False for a definition written inside a test file. */
  isWholeFile?: boolean;
}

export function readSourceFile(file: string, maxBytes: number = LIMITS.definitionBytes): Promise<SourceFile> {
  return inFile(file, async () => ({
    file,
    isWholeFile: true,
    ...readSource(await readBytes(file, maxBytes), maxBytes),
  }));
}
