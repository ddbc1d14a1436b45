import { quote } from "../definition/problems.ts";
import { JobFailure } from "../jobs/job.ts";
import type { Engine } from "../records/engine.ts";
import { isNumeric, textOf } from "../records/records.ts";
import type { Column } from "../records/records.ts";
import type { Filling } from "./database.ts";

// Keys that differ in the source may be one to a table, by its types or its collation. One row would replace the other.

/** Whether 1.1 and 1.10 may be two keys in this column. */
export const mayHoldCodes = (column: Column): boolean =>
  column.isInferred ? column.type === "VARCHAR" || isNumeric(column) : column.type === "VARCHAR" && !column.steadyType;

const REMEDY = "Make the table's column text, or declare the field as a number in `fields`.";

/** A column of a fixed scale forgets how a key was written, so it may take only those that it gives back the same. */
export async function checkKeySpelling(engine: Engine, rows: string, { column, slot }: Filling): Promise<void> {
  const isFloat = slot.kind === "float" || slot.kind === "double";
  if (/INT/.test(column.type) || !(isFloat || (slot.kind === "exact" && slot.places !== undefined))) return;
  const places = Math.max(slot.places ?? 0, 0);
  const isKept = isFloat
    ? `try_cast(text AS ${slot.kind})::VARCHAR = text`
    : `regexp_full_match(text, '-?\\d+${places > 0 ? `\\.\\d{${places}}` : ""}')`;
  const [odd] = await engine.rows<{ text: string }>(`
    FROM (SELECT ${textOf(column)} AS text FROM (${rows})) WHERE regexp_matches(text, '\\.|\\d[eE]') AND NOT ${isKept} LIMIT 1`);
  if (odd)
    throw new JobFailure(
      "AmbiguousKey",
      `The key ${quote(slot.name)} holds ${quote(odd.text)}, which may be a number or a code. The table's column, of the type ${slot.type}, cannot keep its spellings apart. ${REMEDY}`,
    );
}

/** The key's columns in which a match must also be the same letter for letter. */
export const spelledKeys = (fillings: readonly Filling[]): Filling[] =>
  fillings.filter(
    ({ slot, isKey, isAsWritten }) =>
      isKey && (slot.kind === "text" || (isAsWritten && slot.kind === "exact" && slot.places === undefined)),
  );

export function mergedKeys({ slot }: Filling, old: string, fresh: string): JobFailure {
  const remedy =
    slot.kind === "text"
      ? "Give the column a binary collation that does not pad, or spell the key as the table does."
      : REMEDY;
  return new JobFailure(
    "AmbiguousKey",
    `The table's column ${quote(slot.name)} takes the source's key ${quote(fresh)} for its own ${quote(old)}, whose row would be overwritten. ${remedy}`,
  );
}
