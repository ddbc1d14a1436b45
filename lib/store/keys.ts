import type { Key } from "../aws/table.ts";

// The parts of keys that several kinds of row share. docs/architecture.md lists all the rows.

export const VERSION_PREFIX = "VERSION#";

/** For a pipeline's version or a job's. It is padded, so that the keys sort as the numbers do. */
export function versionSortKey(version: number): string {
  return VERSION_PREFIX + String(version).padStart(10, "0");
}

/** Names are unique ignoring case. */
export function pipelinePartition(name: string): string {
  return `PIPELINE#${name.toLowerCase()}`;
}

/** With no sort key, the run's own row. */
export function runKey(id: string, sk = "RUN"): Key {
  return { pk: `RUN#${id}`, sk };
}

/** The id of a run or a backfill. Anything else names no row, and may be too long for a key. */
export const ID = /^[\w-]{1,80}$/;
