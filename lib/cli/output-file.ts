import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { refuse } from "../base/problems.ts";

/** With the flag `wx`, a file that is there already is left alone. */
export async function writeOutput(file: string, text: string, flag: "w" | "wx" = "w"): Promise<void> {
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, text, { flag });
  } catch (error) {
    const message = `${file} cannot be written: ${(error as Error).message}.`;
    refuse([{ code: "unwritable", path: [], message, remedy: "Give another path." }]);
  }
}
