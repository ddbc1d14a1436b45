import type { Column } from "../records.ts";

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
