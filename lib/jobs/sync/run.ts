import type { JobTools } from "../../job-kit/job-type.ts";
import type { JobRequest } from "../../job-kit/request.ts";
import { withSession } from "../../records/session.ts";
import { openTarget, withLedger } from "../../records/transfer/transfer.ts";
import { Copier } from "./copy.ts";
import { copyFiles, unlessEmpty } from "./files/copy-files.ts";
import { modeOf } from "./schema.ts";
import type { SyncSettings } from "./schema.ts";

export function runSync(request: JobRequest<SyncSettings>, tools: JobTools): Promise<string> {
  const settings = request.with;
  const { from, to, watermark, continues, moveTo, onlyNew = moveTo !== undefined } = settings;
  const mode = modeOf(settings);
  const reads = [...(onlyNew ? [] : [from]), ...withLedger(request, to)];
  return withSession(request, tools, reads, async (session) => {
    const hasEntries = watermark !== undefined || onlyNew;
    session.isRepeatable = hasEntries || mode !== "append";
    const target = await openTarget(
      session,
      { ...to, mode, key: settings.key, newColumns: settings.newColumns },
      {
        hasEntries,
        forgets: mode === "replace" && !onlyNew,
        isAppend: mode === "append",
        mayEmpty: mode === "replace" && onlyNew,
        continues,
        remedy: onlyNew ? `To load all the files anew, ${"file" in to ? "delete it" : "empty it"}.` : undefined,
      },
    );
    const copier = new Copier(session, settings, target);
    const files = await ("file" in from
      ? copyFiles(session, { ...settings, from, onlyNew }, target, copier)
      : copier.copy(from).catch(unlessEmpty(mode)));
    await copier.recallWatermark();
    await copier.save();
    return JSON.stringify({ mode, rowCount: copier.rowCount, watermark: copier.watermark, ...files });
  });
}
