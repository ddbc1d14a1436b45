import { quote } from "../../../base/problems.ts";
import { JobFailure } from "../../../job-kit/failure.ts";
import type { Field } from "../../schema.ts";
import { addressOf } from "./addresses.ts";
import type { Cell } from "./cells.ts";
import { filledIn } from "./sheet-layout.ts";
import type { SheetSource } from "./sheet-layout.ts";
import type { SheetRow } from "./sheet-rows.ts";

// With `verbatim`, a sheet is refused if a program that takes each row and cell as shown would get other records.

/** Gives a function that takes all the rows in their order. A sheet may store an empty row, or leave it out. */
export function refusingEmptyRows({ name, area, skipRows = 0, isOwn }: SheetSource): (row: SheetRow) => void {
  let next = area.top + skipRows;
  return (row) => {
    if (row.number < next || next > area.bottom) return;
    const isFilled = isOwn || filledIn(row).some(([column]) => column >= area.left && column <= area.right);
    if (row.number > next || !isFilled)
      throw new JobFailure(
        "InvalidFile",
        `${name}, row ${next}: The row is empty, and \`verbatim\` lets none be skipped. Delete it, end \`range\` above it, or remove \`verbatim\` to skip empty rows.`,
      );
    next++;
  };
}

export function checkShown(source: SheetSource, field: Field, cell: Cell, row: number, column: number): void {
  const { name, verbatim } = source;
  if (field.type !== "string" || !(Array.isArray(verbatim) ? verbatim.includes(field.name) : verbatim)) return;
  throw new JobFailure(
    "InvalidFile",
    `${name}, row ${row}: The cell ${addressOf(row, column)} is not text, and may show something other than its value, ${quote(cell.text)}. ` +
      `Store it as text, give the field ${quote(field.name)} another type, or remove \`verbatim\` to read the value.`,
  );
}
