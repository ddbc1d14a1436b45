import { EMPTY_TYPE, ident } from "../../records/records.ts";
import type { Records } from "../../records/records.ts";

// An empty JSON list has no columns to check a graph against. Most nodes need none to know what no records give.

export const NOTHING: Records = { sql: "SELECT NULL WHERE false", columns: [] };

export const isNothing = ({ columns }: Records): boolean => columns.length === 0;

/** No records, with the columns that an edge declares. */
export function noneOf(fields: readonly { name: string }[]): Records {
  return {
    sql: `SELECT ${fields.map(({ name }) => `NULL AS ${ident(name)}`).join(", ")} WHERE false`,
    columns: fields.map(({ name }) => ({ name, type: EMPTY_TYPE })),
  };
}
