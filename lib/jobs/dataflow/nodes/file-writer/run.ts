import { writeFile } from "node:fs/promises";
import type { Records } from "../../../../records/records.ts";
import type { Format } from "../../../../records/schema.ts";
import { writeRecords } from "../../../../records/transfer/transfer.ts";
import { isNothing } from "../../nothing.ts";
import type { Work } from "../../work.ts";
import type { FileWriter } from "./node.ts";

export async function writeFileOf(
  { session }: Work,
  node: FileWriter,
  format: Format,
  records: Records,
): Promise<void> {
  if (!isNothing(records)) return void (await writeRecords(session, { ...node, file: node.fileURL, format }, records));
  const path = session.files.scratch();
  await writeFile(path, "");
  session.files.put(session.text(node.fileURL), path);
}
