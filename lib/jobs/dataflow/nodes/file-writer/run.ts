import { writeFile } from "node:fs/promises";
import type { Records } from "../../../../records/records.ts";
import type { FileTarget, WriteMode } from "../../../../records/schema.ts";
import { writeRecords } from "../../../../records/transfer/transfer.ts";
import { isNothing } from "../../nothing.ts";
import type { Work } from "../../work.ts";

export async function writeFileOf({ session }: Work, target: FileTarget & WriteMode, records: Records): Promise<void> {
  const { files } = session;
  const name = session.text(target.file);
  if (isNothing(records)) {
    const path = files.scratch();
    await writeFile(path, target.format === "json" ? "[]\n" : "");
    return void files.put(name, path);
  }
  const isSource = files.sources.has(files.idOf(name));
  await writeRecords(session, target, records);
  // An append reads the file. Counted as a source, it would seem to a retry to have changed since its own commit.
  if (!isSource) files.sources.delete(files.idOf(name));
}
