import { readFile } from "node:fs/promises";
import { z } from "zod";
import { JobFailure } from "../../job-kit/failure.ts";
import { Pattern } from "../../job-kit/files/pattern.ts";
import type { Entry } from "../../job-kit/files/stored-file.ts";
import { literal } from "../records.ts";
import type { Session } from "../session.ts";
import { isAside } from "./folders.ts";

// A folder of partitions, and the two hidden files that Stepyard keeps in it.

export const LAYOUT_FILE = ".stepyard-layout";
export const LEDGER_FILE = ".stepyard-ledger";
/** In the ledger: the batches whose files do not count, since their commit has not ended. */
export const PENDING = "pending";

/** The columns in their order. `type` is that in the Parquet files, or VARCHAR for a partition's column of text. */
const layoutSchema = z.object({
  format: z.literal(1),
  columns: z.array(z.object({ name: z.string(), type: z.string().optional() })),
});
export type DataSetLayout = z.output<typeof layoutSchema>;

export interface DataSet {
  /** It ends in a slash. */
  folder: string;
  /** The files that hold its records. */
  files: Entry[];
  /** The files of commits that did not end. */
  abandoned: Entry[];
  /** Spark or Hadoop has marked it as its own output. */
  isMarked: boolean;
  layout?: DataSetLayout;
  /** DuckDB's query for the rows of its ledger, if it has one. */
  ledger?: string;
}

/** Their folders hold files that are no longer part of the table. */
const TABLE_FORMATS = /(^|\/)(_delta_log\/|metadata\/.*\.metadata\.json$)/;

export const batchOf = (name: string): string | undefined => /(?:^|\/)part-([\da-f]{16})-[^/]*$/.exec(name)?.[1];

async function ledgerIn({ files }: Session, folder: string): Promise<string | undefined> {
  const path = await files.find(folder + LEDGER_FILE, { isCopied: true });
  return path && `FROM read_parquet(${literal(path)}, hive_partitioning = false)`;
}

export async function pendingIn(session: Session, folder: string): Promise<string[]> {
  const ledger = await ledgerIn(session, folder);
  const rows = ledger
    ? await session.engine.rows<{ seen: string }>(`SELECT seen ${ledger} WHERE feed = '${PENDING}'`)
    : [];
  return rows.map(({ seen }) => seen);
}

export async function dataSetAt(session: Session, url: string): Promise<DataSet> {
  const { files } = session;
  const pattern = Pattern.below(url);
  const { folder } = pattern;
  const all = await files.matching(pattern);
  const layoutPath = await files.find(folder + LAYOUT_FILE, { isCopied: true });
  const pending = await pendingIn(session, folder);
  if (all.some(({ name }) => TABLE_FORMATS.test(name)))
    throw new JobFailure(
      "InvalidFile",
      `${url} is a Delta or Iceberg table, whose files cannot be used one by one. Query it with Athena or Spark.`,
    );
  const isAbandoned = ({ name }: Entry): boolean => pending.includes(batchOf(name) ?? "");
  const data = all.filter(({ name }) => !isAside(name));
  return {
    folder,
    files: data.filter((entry) => !isAbandoned(entry)),
    abandoned: data.filter(isAbandoned),
    isMarked: all.some(({ name }) => name === "_SUCCESS"),
    layout: layoutPath === undefined ? undefined : await layoutIn(layoutPath, folder + LAYOUT_FILE),
    ledger: await ledgerIn(session, folder),
  };
}

async function layoutIn(path: string, name: string): Promise<DataSetLayout> {
  try {
    return layoutSchema.parse(JSON.parse(await readFile(path, "utf8")));
  } catch (cause) {
    throw new JobFailure("InvalidFile", `${name} is damaged, or a later Stepyard wrote it. Delete it.`, { cause });
  }
}
