import { isTemporal } from "../records.ts";
import type { Column } from "../records.ts";

// Hive's way to keep a column's value in the name of a folder, as in day=2026-03-01.

/** A column's name and its value. */
export type PartitionValue = readonly [string, string | null];

const NO_VALUE = "__HIVE_DEFAULT_PARTITION__";
/** Those that Hive escapes, those that Windows has no names with, and what a file system may drop or change. */
const SPECIAL = /[\p{Cc}"#%'*/:=?\\{[\]^<>|]|[ .]$/gu;

const hex = (text: string): string => Buffer.from(text).toString("hex").toUpperCase().replace(/../g, "%$&");
const unescaped = (text: string): string =>
  text.replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());

export function folderOf(values: readonly PartitionValue[]): string {
  const escaped = (text: string): string =>
    // DuckDB reads a bare NULL as no value, and tools pass over names that begin with a dot.
    text.replace(SPECIAL, hex).replace(/^(n(?=ull$)|_(?=_HIVE_DEFAULT_PARTITION__$)|\.)/i, hex);
  return values.map(([name, value]) => `${escaped(name)}=${value === null ? NO_VALUE : escaped(value)}/`).join("");
}

/** The values in the folders of a file's path. */
export function valuesIn(path: string): PartitionValue[] {
  return path
    .split("/")
    .slice(0, -1)
    .flatMap((folder): PartitionValue[] => {
      const [, name, value = ""] = /^([^=]+)=(.*)$/s.exec(folder) ?? [];
      return name === undefined ? [] : [[unescaped(name), value === NO_VALUE ? null : unescaped(value)]];
    });
}

/** Markers and unfinished work, such as _SUCCESS and _temporary/. */
export const isAside = (path: string): boolean =>
  path.split("/").some((name) => name.startsWith("_") && !name.includes("=")) || path.endsWith("_$folder$");

/** A number with a fraction has many spellings, each of which would be a partition of its own. */
export const canPartition = (column: Column): boolean =>
  isTemporal(column) ||
  /^(VARCHAR|BOOLEAN|UUID|"NULL"|U?[A-Z]*INT(EGER)?|DECIMAL\(\d+,0\)|ENUM\(.*)$/.test(column.type);
