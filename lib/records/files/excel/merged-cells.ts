import { addressOf } from "./addresses.ts";
import type { Range } from "./addresses.ts";
import { faulty } from "./cells.ts";
import type { Cell } from "./cells.ts";
import type { ExcelReadOptions } from "./schema.ts";
import type { SheetRow } from "./sheet-rows.ts";

export const nameOfRange = ({ top, left, bottom, right }: Range): string =>
  `${addressOf(top, left)}:${addressOf(bottom, right)}`;

/**
 * Gives a function that takes the rows in their order, and makes each hold what the sheet shows. A merged value belongs
 * to its first column. Down the rows it may be a label of each, or an amount of them all, which must be counted once.
 */
export function unmerging(merges: readonly Range[], how: ExcelReadOptions["mergedCells"]): (row: SheetRow) => SheetRow {
  const waiting = merges.toSorted((a, b) => b.top - a.top);
  /** By their first columns. */
  const open = new Map<number, { range: Range; cell?: Cell }>();
  return (row) => {
    for (let range = waiting.at(-1); range && range.top <= row.number; range = waiting.at(-1)) {
      open.set(range.left, { range, cell: range.top === row.number ? row.cells.get(range.left) : undefined });
      waiting.pop();
    }
    for (const [left, { range }] of open) if (range.bottom < row.number) open.delete(left);
    if (open.size === 0) return row;

    // LibreOffice keeps what the covered cells held before.
    const ranges = [...open.values()].map(({ range }) => range).sort((a, b) => b.left - a.left);
    const shown = [...row.cells].filter(([column]) => {
      while ((ranges.at(-1)?.right ?? Infinity) < column) ranges.pop();
      const range = ranges.at(-1);
      return !range || column < range.left || (column === range.left && row.number === range.top);
    });
    // With nothing of its own, it only makes the row above taller.
    if (shown.length > 0 && how !== "once")
      for (const { range, cell } of open.values())
        if (cell && range.top < row.number) shown.push([range.left, repeated(cell, range, how)]);
    return { number: row.number, cells: new Map(shown.sort(([a], [b]) => a - b)) };
  };
}

function repeated(cell: Cell, range: Range, how?: "repeat"): Cell {
  if (how || cell.kind !== "number") return cell;
  const fault = `is part of the number that is merged over ${nameOfRange(range)}. Set \`mergedCells\` to repeat if each row has that number, or to once if the rows share it`;
  return { ...faulty(cell.text, fault), isAmbiguous: true };
}
