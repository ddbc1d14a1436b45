import { hasWildcard, Pattern } from "../../../job-kit/files/pattern.ts";
import type { OpenTarget } from "../../../records/ledger.ts";
import type { FileSource } from "../../../records/schema.ts";
import type { Session } from "../../../records/session.ts";
import { findFiles, noMatch } from "../../../records/sources/find-files.ts";
import { readFound } from "../../../records/sources/read-files.ts";
import { sourceFor, unlessEmpty } from "../copy.ts";
import type { Copier } from "../copy.ts";
import { modeOf } from "../schema.ts";
import type { SyncSettings } from "../schema.ts";
import { archiveAfterCommit } from "./archive.ts";
import { latestOf } from "./latest.ts";
import { LoadedFiles } from "./loaded.ts";

type Settings = SyncSettings & { from: FileSource; onlyNew: boolean };

/** For the step's output. */
interface FilesRead {
  fileCount: number;
  /** The first of them. */
  files: string[];
}

const MOST_NAMED = 20;

export async function copyFiles(
  session: Session,
  settings: Settings,
  target: OpenTarget,
  copier: Copier,
): Promise<FilesRead | undefined> {
  const { request, files, tools } = session;
  const { key, watermark, onlyNew, moveTo } = settings;
  const mode = modeOf(settings);
  const from = await sourceFor(settings.from, settings, target);
  const isPattern = hasWildcard(from.file);
  const all = await findFiles(session, from, { isCopied: onlyNew });
  // A file that comes late may lie wholly below the watermark, which is seen only if it is read by itself.
  const isOneByOne = watermark !== undefined && (isPattern || onlyNew);
  const loaded = onlyNew || isOneByOne ? await LoadedFiles.in(session, target.ledger) : undefined;
  const isExpected =
    from.allowEmpty === true ||
    all.dataSet !== undefined ||
    (onlyNew && loaded?.knows(Pattern.of(from.file, request.params)));
  if (all.files.length === 0 && !isExpected) throw noMatch(all, files, isPattern);
  if (moveTo !== undefined) archiveAfterCommit(session, all, moveTo);

  const found = loaded ? { ...all, files: await loaded.take(all, mode === "append" && watermark === undefined) } : all;
  if (loaded) tools.log(`New files: ${found.files.length} of ${all.files.length}.\n`);
  for (const { name, loadedBytes } of found.files)
    if (loadedBytes !== undefined) tools.log(`${found.folder + name} has grown, so only its new records are loaded.\n`);

  const copy = async (): Promise<void> => {
    if (found.files.length === 0 && (onlyNew || mode !== "replace")) return;
    if (isOneByOne && found.files.length > 0)
      for (const file of found.files)
        await copier
          .copy({ ...from, found: { ...found, files: [file] } })
          .catch(unlessEmpty(found.files.length > 1 ? "append" : mode));
    else if (key && watermark === undefined && (onlyNew || from.order))
      // A file that lacks a column must leave the target's values in it.
      for (const { records } of await readFound(session, from, found, { isNumbered: true }))
        await copier.write(await latestOf(session, records, found, key, from.order !== undefined));
    else await copier.copy({ ...from, found });
  };
  await copy().catch(unlessEmpty(mode));
  await copier.note(await loaded?.change());
  const names = found.files.slice(0, MOST_NAMED).map(({ name }) => found.folder + name);
  return loaded || isPattern ? { fileCount: found.files.length, files: names } : undefined;
}
