import { valueOf } from "../../records/records.ts";
import type { Column, Records } from "../../records/records.ts";
import { numbersOf } from "../../records/values/interpret.ts";
import type { Work } from "./work.ts";

/** Numbers come first, in their order, in a column that holds some text too. */
export async function orderBy(
  work: Work,
  stored: Records,
  column: Column,
  direction = "ASC",
  nulls = "LAST",
): Promise<string> {
  const keys = [valueOf(column)];
  if (column.typeWarning && !column.isAmbiguous && !work.isDryRun) {
    const { sql } = await numbersOf(work.session, { file: "" }, stored, column);
    keys.unshift(`coalesce((${sql})::DOUBLE, try_cast(${valueOf(column)} AS DOUBLE))`, sql);
  }
  return keys.map((key) => `${key} ${direction} NULLS ${nulls}`).join(", ");
}
