import { namedMisfit, withoutJsonNull } from "../databases/fit.ts";
import { writeTable } from "../databases/tables.ts";
import type { JobRequest, JobTools } from "../jobs/job.ts";
import { NoRecords } from "../records/json-reader.ts";
import { formatOf } from "../records/read-file.ts";
import { withSession } from "../records/session.ts";
import { readRecords, withLedger } from "../records/transfer.ts";
import { feedNameOf } from "./feeds.ts";
import { fileLedger } from "./file-ledger.ts";
import { writeFileTarget } from "./file-target.ts";
import { readIncrement } from "./increment.ts";
import type { SyncSettings } from "./schema.ts";
import { tableLedger } from "./table-ledger.ts";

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
