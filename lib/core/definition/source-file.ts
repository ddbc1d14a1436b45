import { InvalidInput } from "../../base/problems.ts";
import type { Source } from "./source.ts";

export interface SourceFile extends Source {
  file: string;
  /** False for a definition written inside a test file. */
  isWholeFile?: boolean;
}

/** Names the file in each problem that `work` throws. */
export async function inFile<T>(file: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof InvalidInput ? error.inFile(file) : error;
  }
}
