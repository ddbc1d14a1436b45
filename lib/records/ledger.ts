import type { Column, Records } from "./records.ts";
import type { SettledMode } from "./schema.ts";

/**
 * What a target remembers of its sources. It is committed with the target's records.
 *
 * Each source, or `feed`, has one entry with its `watermark`, in which `seen` is ''. memory.ts says what its other
 * entries hold.
 */
export interface Ledger {
  /** DuckDB's query for the feed's entries, or with no feed for the HEADS of all. There are none if the target is gone. */
  entries(feed?: string): Promise<string>;
  /** To be called after the records are written. With no change, it keeps the ledger true to the target. */
  save(change?: LedgerChange): Promise<void>;
}

/** What a `sync` job needs of the ledger. */
export interface LedgerUse {
  /** It has a watermark, or remembers the files that it has loaded. */
  hasEntries: boolean;
  /** It starts over, with none of the entries. */
  forgets: boolean;
  /** To write a record again would repeat it, so lost entries are an error. */
  isAppend: boolean;

  continues?: boolean;
  /** A sentence on how to start over. */
  remedy?: string;
}

/** A target that a job has taken its turn at. */
export interface OpenTarget {
  ledger: Ledger;
  /** Gives the number of the records. */
  write: (records: Records, mode?: SettledMode["mode"]) => Promise<number>;
  /** For a job that writes several times: makes the target ready for the columns of all its records, where it must be. */
  prepare?(all: () => Promise<Records>): Promise<void>;
  /** Undefined if there is no target yet, or if it does not name them. */
  columns: () => Promise<readonly { name: string }[] | undefined>;
}

export interface LedgerChange {
  /** Their entries go. */
  feeds: readonly string[];
  /** DuckDB's query for the entries that come. */
  entries: string;
}

export const ENTRY_COLUMNS: Column[] = ["feed", "seen", "watermark_column", "watermark"].map((name) => ({
  name,
  type: "VARCHAR",
}));

export const ENTRY_LIST = ENTRY_COLUMNS.map(({ name }) => name).join(", ");

export const NO_ENTRIES = `SELECT ${ENTRY_COLUMNS.map(({ name }) => `NULL::VARCHAR AS ${name}`).join(", ")} WHERE false`;

/** The entries that say whose a watermark is, and where it stands. */
const HEADS = "seen IN ('', 'origin')";

/** A feed's id is hexadecimal, so this is SQL for any database. */
export const ofFeeds = (feeds: readonly string[]): string => `feed IN (${feeds.map((id) => `'${id}'`).join(", ")})`;

export const wanted = (feed?: string): string => (feed === undefined ? HEADS : ofFeeds([feed]));

export const NO_LEDGER: Ledger = { entries: () => Promise.resolve(NO_ENTRIES), save: () => Promise.resolve() };

/** DuckDB's query for the entries after the change. */
export const changed = (entries: string, change?: LedgerChange): string =>
  change ? `FROM (${entries}) WHERE NOT ${ofFeeds(change.feeds)} UNION ALL FROM (${change.entries})` : entries;
