import type { JobTools } from "../../job-kit/job-type.ts";
import type { JobRequest } from "../../job-kit/request.ts";
import { namedMisfit, withoutJsonNull } from "../../records/databases/fit.ts";
import { writeTable } from "../../records/databases/tables.ts";
import { NoRecords } from "../../records/files/json-reader.ts";
import { formatOf } from "../../records/files/read-file.ts";
import { withSession } from "../../records/session.ts";
import { fileLedger } from "../../records/transfer/file-ledger.ts";
import { writeFileTarget } from "../../records/transfer/file-target.ts";
import { tableLedger } from "../../records/transfer/table-ledger.ts";
import { readRecords, withLedger } from "../../records/transfer/transfer.ts";
import { feedNameOf } from "./feeds.ts";
import { readIncrement } from "./increment.ts";
import type { SyncSettings } from "./schema.ts";

export function runSync(request: JobRequest<SyncSettings>, tools: JobTools): Promise<string> {
  const { to, key, watermark, mode = key ? "upsert" : "append" } = request.with;
  // A column of text in a table takes a cell as it was written.
  const from =
    "file" in request.with.from && !("file" in to) ? { ...request.with.from, keepsCells: true } : request.with.from;
  return withSession(request, tools, [from, ...withLedger(request, to)], async (session) => {
    session.isRepeatable = watermark !== undefined || mode !== "append";
    const ledger = await ("file" in to
      ? fileLedger(session, session.text(to.file), mode, watermark !== undefined)
      : tableLedger(session, to, { ...request.with, mode }));
    let increment, records;
    try {
      increment =
        watermark === undefined
          ? undefined
          : await readIncrement(session, {
              ...feedNameOf(session, request.with),
              settings: { ...request.with, from },
              column: watermark,
              ledger,
              key,
            });
      records = increment?.records ?? (await readRecords(session, from));
    } catch (error) {
      if (error instanceof NoRecords && mode !== "replace") return JSON.stringify({ mode, rowCount: 0 });
      throw error;
    }
    if ("file" in to && formatOf(session.text(to.file), to.format) === "jsonl") records = withoutJsonNull(records);
    const rowCount = await ("file" in to
      ? writeFileTarget(session, { ...to, mode, key }, records).catch(namedMisfit)
      : writeTable(session, { ...to, mode, key }, records));
    await ledger.save(increment?.change);
    return JSON.stringify({ mode, rowCount, watermark: increment?.watermark });
  });
}
