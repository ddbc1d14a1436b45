import type { FieldDef } from "pg";
import { storedType } from "../../records.ts";
import type { Column } from "../../records.ts";
import type { TableColumn } from "../database.ts";
import type { Heading } from "../spool.ts";
import { intervalPattern } from "./literals.ts";

/** An id would wrap around, and `xid` takes any other text as 0. */
const ID = { kind: "other", pattern: "\\d{1,9}|[1-3]\\d{9}|4[01]\\d{8}|42[0-8]\\d{7}|429[0-3]\\d{6}" } as const;
export const NAME_BYTES = 63;

/** By a type's id: DuckDB's type for it, and what it holds. All others travel as text. */
const TYPES: Record<number, [string, Omit<TableColumn, "name" | "type">]> = {
  16: ["BOOLEAN", { kind: "boolean" }],
  17: ["BLOB", { kind: "binary" }],
  18: ["VARCHAR", { kind: "text", pattern: "[\\x01-\\x7f]?|\\\\[0-3][0-7]{2}" }], // "char"
  19: ["VARCHAR", { kind: "text", length: NAME_BYTES, countsBytes: true }], // name
  20: ["BIGINT", { kind: "exact", places: 0 }],
  21: ["SMALLINT", { kind: "exact", places: 0 }],
  23: ["INTEGER", { kind: "exact", places: 0 }],
  25: ["VARCHAR", { kind: "text" }],
  26: ["VARCHAR", { kind: "other", pattern: "\\d+" }], // oid
  28: ["VARCHAR", ID], // xid
  29: ["VARCHAR", ID], // cid
  114: ["JSON", { kind: "json" }],
  700: ["FLOAT", { kind: "float" }],
  701: ["DOUBLE", { kind: "double" }],
  790: ["VARCHAR", { kind: "exact", isMoney: true }],
  1042: ["VARCHAR", { kind: "text" }], // char
  1043: ["VARCHAR", { kind: "text" }],
  1082: ["DATE", { kind: "date" }],
  1083: ["TIME", { kind: "time" }],
  1114: ["TIMESTAMP", { kind: "timestamp" }],
  1184: ["TIMESTAMP WITH TIME ZONE", { kind: "timestamp", hasZone: true }],
  1186: ["VARCHAR", { kind: "other" }], // interval
  1266: ["VARCHAR", { kind: "time", hasZone: true }],
  1560: ["VARCHAR", { kind: "bits", isPadded: true }],
  1562: ["VARCHAR", { kind: "bits" }],
  1700: ["DECIMAL", { kind: "exact" }],
  2950: ["UUID", { kind: "other" }],
  3802: ["JSON", { kind: "json" }],
  5069: ["VARCHAR", { kind: "other", pattern: "\\d{1,19}" }], // xid8
};
/** The types that travel as text, but in a spelling that the server chooses. */
const SPELLED: Record<number, Column["spelledAs"]> = {
  650: "address",
  774: "address",
  790: "money",
  829: "address",
  869: "address",
  1042: "char",
  1186: "interval",
  1266: "timetz",
  1560: "bits",
  1562: "bits",
  2950: "uuid",
};
const [INTERVAL, NUMERIC] = [1186, 1700];
/** The modifiers of numeric, char and varchar begin at this. */
const OFFSET = 4;
/** The bits of an interval's modifier, from its smallest unit. */
const INTERVAL_UNITS = { second: 28, minute: 27, hour: 26, day: 19, month: 17, year: 18 };

/** The scale is the last 11 bits, and has a sign. */
const scaleOf = (modifier: number): number => (((modifier - OFFSET) & 0x7ff) ^ 0x400) - 0x400;

export const isBuiltIn = (id: number): boolean => id in TYPES;

export function headingOf({ name, dataTypeID: id, dataTypeModifier: modifier }: FieldDef): Heading {
  const type = TYPES[id]?.[0] ?? "VARCHAR";
  if (id !== NUMERIC || modifier < OFFSET) return { name, type, spelledAs: SPELLED[id] };
  const scale = scaleOf(modifier);
  return { name, type, size: { digits: Math.max(((modifier - OFFSET) >> 16) - scale, 0), places: Math.max(scale, 0) } };
}

export function tableColumnFor(name: string, id: number, modifier: number, type: string): TableColumn {
  const tableColumn: TableColumn = { name, type, kind: "other", spelledAs: SPELLED[id], ...TYPES[id]?.[1] };
  tableColumn.refusesZeroByte = ["text", "json", "bits", "other"].includes(tableColumn.kind);
  if (id === INTERVAL) {
    const [unit = "second"] = Object.entries(INTERVAL_UNITS).find(([, bit]) => modifier & (1 << bit)) ?? [];
    return { ...tableColumn, pattern: intervalPattern(unit, Math.min(modifier & 0xffff, 6)) };
  }
  if (modifier < 0 || !isBuiltIn(id)) return tableColumn;
  if (id === NUMERIC) return { ...tableColumn, places: scaleOf(modifier) };
  if (tableColumn.kind === "text") return { ...tableColumn, length: modifier - OFFSET };
  return tableColumn.kind === "bits" ? { ...tableColumn, length: modifier } : { ...tableColumn, places: modifier };
}

const CREATED: [RegExp, string][] = [
  [/\]$|^(STRUCT|MAP)\(|^JSON$/, "json"],
  [/^(U?TINYINT|SMALLINT)$/, "smallint"],
  [/^(USMALLINT|INTEGER)$/, "integer"],
  [/^(UINTEGER|BIGINT)$/, "bigint"],
  // With no scale it keeps each number as it is, also those of later loads.
  [/^(UBIGINT|BIGNUM|DECIMAL)/, "numeric"],
  [/^FLOAT$/, "real"],
  [/^DOUBLE$/, "double precision"],
  [/^TIMESTAMP WITH/, "timestamptz"],
  [/^TIMESTAMP/, "timestamp"],
  [/^TIME WITH/, "timetz"],
  [/^BLOB$/, "bytea"],
];

export function createdType(column: Column): string {
  const type = storedType(column);
  if (/^(BOOLEAN|DATE|TIME|UUID|INTERVAL)$/.test(type)) return type;
  return CREATED.find(([pattern]) => pattern.test(type))?.[1] ?? "text";
}
