import { randomBytes } from "node:crypto";
import { JobFailure } from "../../job-kit/failure.ts";
import { changed, NO_ENTRIES, NO_LEDGER, wanted } from "../ledger.ts";
import type { Ledger, LedgerUse } from "../ledger.ts";
import { literal } from "../records.ts";
import type { Session } from "../session.ts";
import { LEDGER_FILE, PENDING } from "./data-set.ts";
import type { DataSet } from "./data-set.ts";

/** A job that has lost its turn may still be adding files, so its batch is remembered for some runs. */
const MOST_PENDING = 20;
/** The feed of an entry which says that a job began to replace all the files, and did not end. */
const REPLACING = "replacing";

/** One job's additions to a data set. */
export interface Batch {
  /** It is in the names of the files. */
  id: string;
  /** Set once the job has changed the data set. */
  isChanged: boolean;
}

export const newBatchId = (): string => randomBytes(8).toString("hex");

/**
 * A Parquet file in the folder. The files of a batch cannot show at one stroke, so the ledger is written twice:
 *
 *   ledger (old, batch pending)  ->  the batch's files, one by one  ->  ledger (new)
 *
 * Wherever a crash comes, the files of a pending batch do not count, and the next job deletes them. The first write also
 * makes the last one of any other job fail.
 */
export async function dataSetLedger(session: Session, dataSet: DataSet, batch: Batch, use: LedgerUse): Promise<Ledger> {
  const { engine, files } = session;
  const { folder, ledger } = dataSet;
  const { hasEntries, forgets, isAppend } = use;
  if (!hasEntries && !(forgets && ledger)) return NO_LEDGER;
  const stored = ledger ?? NO_ENTRIES;
  const isEmptied = dataSet.files.length === 0;
  const isLost = !isEmptied && (await engine.count({ sql: `FROM (${stored}) WHERE feed = '${REPLACING}'` })) > 0;
  if (isLost && isAppend)
    throw new JobFailure(
      "FileChanged",
      `A job that replaced ${folder} did not end, so it is not known what the folder holds. Run that job again, or delete the folder.`,
    );
  const kept = forgets || isEmptied || isLost ? NO_ENTRIES : `FROM (${stored}) WHERE feed <> '${PENDING}'`;
  const earlier = `(FROM (${stored}) WHERE feed = '${PENDING}' AND seen <> '${batch.id}' LIMIT ${MOST_PENDING})`;
  const mark = (feed: string): string =>
    `SELECT '${feed}' AS feed, '${batch.id}' AS seen, NULL::VARCHAR AS watermark_column, NULL::VARCHAR AS watermark`;
  const written = async (...parts: string[]): Promise<string> => {
    const path = files.scratch();
    await engine.run(
      `COPY (${parts.map((part) => `(${part})`).join(" UNION ALL ")}) TO ${literal(path)} (FORMAT parquet, ROW_GROUP_SIZE 2048)`,
    );
    return path;
  };
  return {
    entries: (feed) => Promise.resolve(`FROM (${kept}) WHERE ${wanted(feed)}`),
    async save(change) {
      if (!batch.isChanged && !change) return;
      const url = folder + LEDGER_FILE;
      const after = await written(changed(kept, change), earlier);
      const during = await written(mark(forgets ? REPLACING : PENDING), earlier, kept);
      if (batch.isChanged) session.committer.beforehand.push(() => files.writeFirst(url, during));
      files.put(url, after, { isRepeatable: false });
    },
  };
}
