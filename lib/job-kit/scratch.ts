import { mkdtemp, readFile, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { LIMITS } from "../base/limits.ts";
import { documentTooLarge } from "./documents.ts";
import { JobFailure } from "./failure.ts";

export interface Scratch {
  folder: string;
  input: string;
  output: string;
  /** Empty if the program wrote none. */
  readOutput: () => Promise<string>;
}

/** Gives a program its input in a file, and a file for its output, in a private folder that is removed afterwards. */
export async function withScratch<T>(inputText: string, work: (scratch: Scratch) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "stepyard-"));
  const [input, output] = [join(folder, "input.json"), join(folder, "output.json")];
  const readOutput = async (): Promise<string> => {
    const found = await stat(output).catch(() => undefined);
    if (!found?.isFile()) return "";
    if (found.size > LIMITS.documentBytes + 16) throw documentTooLarge("The output");
    const bytes = await readFile(output);
    try {
      return new TextDecoder("utf-8", { fatal: true }).decode(bytes).trim();
    } catch (cause) {
      throw new JobFailure("InvalidJson", "The output is not UTF-8 text.", { cause });
    }
  };
  try {
    await writeFile(input, inputText);
    return await work({ folder, input, output, readOutput });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
