import { LIMITS } from "../../../base/limits.ts";
import { documentTooLarge } from "../../../job-kit/documents.ts";
import type { Engine } from "../../engine.ts";
import { AS_IT_IS, isNumeric, isTemporal, literal, textOf, valueOf } from "../../records.ts";
import type { Column, Records } from "../../records.ts";

/** SQL for a column's value as JSON text. A number keeps its digits, which `to_json` would not promise. */
export function jsonOf(column: Column, table?: string): string {
  const [value, text] = [valueOf(column, table), textOf(column, table)];
  const isJsonNumber = `regexp_full_match(${text}, '-?(0|[1-9]\\d*)(\\.\\d+)?([eE][+-]?\\d+)?')`;
  // JSON has no NaN, and no 007 or .5.
  const number = `CASE WHEN ${isJsonNumber} THEN ${text} WHEN isfinite(${value}) THEN regexp_replace(${value}::VARCHAR, '^(-?)\\.', '\\10.') ELSE to_json(${text})::VARCHAR END`;
  const json = isNumeric(column)
    ? number
    : column.type === "VARCHAR" && column.steadyType?.startsWith("DECIMAL")
      ? `if(${isJsonNumber}, ${text}, to_json(${text})::VARCHAR)`
      : column.type === "JSON"
        ? // A line break in JSON text can only be white space.
          `replace(replace(${value}::VARCHAR, chr(10), ' '), chr(13), ' ')`
        : `to_json(${isTemporal(column) || column.type === "BLOB" ? text : value})::VARCHAR`;
  return `coalesce(${json}, 'null')`;
}

/** SQL for a record as the text of a JSON object. */
export function objectOf(columns: readonly Column[], table?: string): string {
  const members = columns.map(
    (column, i) => `${literal(`${i > 0 ? "," : ""}${JSON.stringify(column.name)}:`)}, ${jsonOf(column, table)}`,
  );
  return `concat(${["'{'", ...members, "'}'"].join(", ")})`;
}

/** A query, and the options of COPY, for a file that holds a list with one record on each line. */
export function asJsonArray({ sql, columns }: Records): [string, string] {
  const around = `PREFIX ${literal("[\n")}, NEW_LINE ${literal(",\n")}, SUFFIX ${literal("\n]\n")}`;
  return [`SELECT ${objectOf(columns)} FROM (${sql})`, `${AS_IT_IS}, HEADER false, ${around}`];
}

/** The records as the text of a JSON list, for a step's output. `what` is the subject of the error if it is too large. */
export async function listOf(engine: Engine, { sql, columns }: Records, what: string): Promise<string> {
  // No record is shorter than {"a":0}, so more than these cannot fit.
  const most = Math.ceil(LIMITS.documentBytes / 8) + 1;
  const table = await engine.table(`SELECT ${objectOf(columns)} AS json FROM (${sql}) LIMIT ${most}`);
  const [size] = await engine.rows<{ bytes: number }>(
    `SELECT coalesce(sum(strlen(json) + 1), 0)::DOUBLE AS bytes FROM ${table}`,
  );
  if ((size?.bytes ?? 0) > LIMITS.documentBytes) throw documentTooLarge(what);
  return `[${(await engine.rows<{ json: string }>(`FROM ${table}`)).map(({ json }) => json).join(",")}]`;
}
