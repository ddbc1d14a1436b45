import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { Engine } from "../engine.ts";
import { isNumeric, textOf } from "../records.ts";
import type { Column } from "../records.ts";
import type { Filling } from "./database.ts";

// Keys that differ in the source may be one to a table, by its types or its collation. One row would replace the other.

/** Whether 1.1 and 1.10 may be two keys in this column. */
export const mayHoldCodes = (column: Column): boolean =>
  column.isInferred ? column.type === "VARCHAR" || isNumeric(column) : column.type === "VARCHAR" && !column.steadyType;

const REMEDY = "Make the table's column text, or declare the field as a number in `fields`.";

/** A column of a fixed scale forgets how a key was written, so it may take only those that it gives back the same. */
export async function checkKeySpelling(engine: Engine, rows: string, { column, tableColumn }: Filling): Promise<void> {
  const isFloat = tableColumn.kind === "float" || tableColumn.kind === "double";
  if (/INT/.test(column.type) || !(isFloat || (tableColumn.kind === "exact" && tableColumn.places !== undefined)))
    return;
  const places = Math.max(tableColumn.places ?? 0, 0);
  const isKept = isFloat
    ? `try_cast(text AS ${tableColumn.kind})::VARCHAR = text`
    : `regexp_full_match(text, '-?\\d+${places > 0 ? `\\.\\d{${places}}` : ""}')`;
  const [odd] = await engine.rows<{ text: string }>(`
    FROM (SELECT ${textOf(column)} AS text FROM (${rows})) WHERE regexp_matches(text, '\\.|\\d[eE]') AND NOT ${isKept} LIMIT 1`);
  if (odd)
    throw new JobFailure(
      "AmbiguousKey",
      `The key ${quote(tableColumn.name)} holds ${quote(odd.text)}, which may be a number or a code. The table's column, of the type ${tableColumn.type}, cannot keep its spellings apart. ${REMEDY}`,
    );
}

/** The key's columns in which a match must also be the same letter for letter. */
export const spelledKeys = (fillings: readonly Filling[]): Filling[] =>
  fillings.filter(
    ({ tableColumn, isKey, isAsWritten }) =>
      isKey &&
      (tableColumn.kind === "text" ||
        (isAsWritten && tableColumn.kind === "exact" && tableColumn.places === undefined)),
  );

export function mergedKeys({ tableColumn }: Filling, old: string, fresh: string): JobFailure {
  const remedy =
    tableColumn.kind === "text"
      ? "Give the column a binary collation that does not pad, or spell the key as the table does."
      : REMEDY;
  return new JobFailure(
    "AmbiguousKey",
    `The table's column ${quote(tableColumn.name)} takes the source's key ${quote(fresh)} for its own ${quote(old)}, whose row would be overwritten. ${remedy}`,
  );
}
