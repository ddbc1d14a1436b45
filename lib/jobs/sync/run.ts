import type { JobTools } from "../../job-kit/job-type.ts";
import type { JobRequest } from "../../job-kit/request.ts";
import { withSession } from "../../records/session.ts";
import { openTarget } from "../../records/transfer/transfer.ts";
import { Copier, sourceFor, unlessEmpty } from "./copy.ts";
import { copyFiles } from "./files/copy-files.ts";
import { modeOf } from "./schema.ts";
import type { SyncSettings } from "./schema.ts";

export function runSync(request: JobRequest<SyncSettings>, tools: JobTools): Promise<string> {
  const settings = request.with;
  const { from, to, watermark, continues, moveTo, onlyNew = moveTo !== undefined } = settings;
  const mode = modeOf(settings);

  return withSession(request, tools, onlyNew ? [] : [from], async (session) => {
    const hasEntries = watermark !== undefined || onlyNew;
    session.isRepeatable = hasEntries || mode !== "append";
    const target = await openTarget(
      session,
      { ...to, mode, key: settings.key, newColumns: settings.newColumns },
      {
        hasEntries,
        forgets: mode === "replace" && !onlyNew,
        isAppend: mode === "append",

        continues,
        remedy: onlyNew ? `To load all the files anew, ${"file" in to ? "delete it" : "empty it"}.` : undefined,
      },
    );
    const copier = new Copier(session, settings, target);
    const files = await ("file" in from
      ? copyFiles(session, { ...settings, from, onlyNew }, target, copier)
      : copier.copy("url" in from ? await sourceFor(from, settings, target) : from).catch(unlessEmpty(mode)));
    await copier.recallWatermark();
    await copier.save();
    return JSON.stringify({ mode, rowCount: copier.rowCount, watermark: copier.watermark, ...files });
  });
}
