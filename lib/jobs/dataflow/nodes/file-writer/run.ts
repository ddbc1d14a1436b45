import { writeFile } from "node:fs/promises";
import { pathOf } from "../../../../job-kit/files/locations.ts";
import { putContent } from "../../../../records/files/content.ts";
import type { Records } from "../../../../records/records.ts";
import type { FileTarget, WriteMode } from "../../../../records/schema.ts";
import { writeRecords } from "../../../../records/transfer/transfer.ts";
import { isNothing } from "../../nothing.ts";
import type { Work } from "../../work.ts";

export async function writeFileOf({ session }: Work, target: FileTarget & WriteMode, records: Records): Promise<void> {
  const { files } = session;
  const name = pathOf(target.file, session.request.params);
  if (isNothing(records)) {
    const path = files.scratch();
    await writeFile(path, target.format === "json" ? "[]\n" : "");
    return putContent(session, name, path, target.format);
  }
  await writeRecords(session, target, records);
}
