import { JobFailure } from "../../job-kit/failure.ts";
import { FileClaim } from "../databases/file-claim.ts";
import { changed, ENTRY_LIST, NO_ENTRIES, wanted } from "../ledger.ts";
import type { Ledger, LedgerUse } from "../ledger.ts";
import { literal } from "../records.ts";
import type { Session } from "../session.ts";

/** Athena, Hive and Spark pass over a file whose name begins with a dot. */
export const ledgerFileOf = (file: string): string => file.replace(/[^/\\]*$/, ".$&.watermarks");

/**
 * A Parquet file beside the target. Two files cannot be replaced at one stroke, so the ledger goes first, and holds
 * the entries for both the old content of the target and the new, each under that content's digest:
 *
 *   ledger (old) + target (old)  ->  ledger (old, new) + target (old)  ->  ledger (old, new) + target (new)
 *
 * Wherever a crash comes, the target itself says which entries are true.
 */
export async function fileLedger(session: Session, file: string, use?: LedgerUse): Promise<Ledger> {
  const { hasEntries = false, forgets = false, isAppend, remedy } = use ?? {};
  const { engine, files, tools } = session;
  const url = ledgerFileOf(file);
  const claim = await FileClaim.on(session, file, "write");
  const stored = await files.find(url);
  const untouched: Ledger = {
    entries: () => Promise.resolve(NO_ENTRIES),
    save: () => Promise.resolve(void (claim.isChanged = true)),
  };
  if (stored === undefined && !hasEntries) return untouched;

  const before = await files.find(file);
  const oldDigest = before === undefined ? undefined : await files.digestOf(before);
  let old = NO_ENTRIES;
  let isLost = false;
  if (stored !== undefined && oldDigest !== undefined) {
    const all = `read_parquet(${literal(stored)}, hive_partitioning = false)`;
    old = `SELECT ${ENTRY_LIST} FROM ${all} WHERE content = '${oldDigest}' AND feed IS NOT NULL`;
    isLost = (await engine.count({ sql: `FROM ${all} WHERE content = '${oldDigest}'` })) === 0;
  }
  // Only a job with entries of its own can make them true again.
  if (isLost && !hasEntries && !forgets) return untouched;
  if (isLost && isAppend)
    throw new JobFailure(
      "FileChanged",
      `${file} was changed by something other than a sync job, so its ${remedy ? "list of loaded files" : "watermarks"} may be wrong. ` +
        (remedy ?? "Run this once with `mode: replace`, or delete the file, to load it anew."),
    );
  if (isLost && !forgets) tools.log(`${file} was changed by something else, so all records are read again.\n`);
  const kept = forgets ? NO_ENTRIES : old;

  return {
    entries: (feed) => Promise.resolve(`FROM (${kept}) WHERE ${wanted(feed)}`),
    async save(change) {
      claim.isChanged = true;
      const after = await files.find(file);
      if (after === undefined) return;
      const digest = after === before ? (oldDigest as string) : await files.digestOf(after);
      const under = (content: string, entries: string): string =>
        `SELECT '${content}' AS content, ${ENTRY_LIST} FROM (${entries}) UNION ALL SELECT '${content}', NULL, NULL, NULL, NULL`;
      const [now, path] = [changed(kept, change), files.scratch()];
      const earlier = oldDigest === undefined || oldDigest === digest || isLost ? [] : [under(oldDigest, old)];
      // A row group is held in memory, and an entry has some kilobytes.
      await engine.run(
        `COPY (${[under(digest, now), ...earlier].join(" UNION ALL ")}) TO ${literal(path)} (FORMAT parquet, ROW_GROUP_SIZE 2048)`,
      );
      // The target has been read, so it is committed after this.
      files.put(url, path, { isRepeatable: true });
    },
  };
}
