import { JobFailure } from "../../../job-kit/failure.ts";
import type { FlatReadOptions } from "../../schema.ts";
import type { Line } from "../lines.ts";

// Finds where the table begins among the first rows of a flat file. A wrong choice would lose records without a word.

export interface Row {
  line: number;
  cells: string[];
  /** It starts with a quote, so it is a record even if all its fields are empty. */
  isQuoted: boolean;
}

type File = FlatReadOptions & { name: string };

/** More lines than these, with no gap below them, may as well be a table of one column. */
const MOST_TITLE_LINES = 5;

const filled = ({ cells }: Row): number => cells.filter((cell) => cell.trim() !== "").length;
const isValue = (cell = ""): boolean => /\d/.test(cell) && /^[-+\d\s.,:/]+$/.test(cell);
const isLabelled = ({ cells }: Row): boolean => /^#|:\s*$/.test(cells[0] ?? "");
const isSetApart = (row: Row, next?: Row): boolean =>
  next !== undefined && (next.line > row.line + 1 || filled(next) === 0);

/** The header, or without one the first record. `width` is the commonest number of fields. */
export function firstRow(file: File, rows: readonly Row[], width: number, lines: readonly Line[]): Row | undefined {
  const holdsAny = (row: Row): boolean => filled(row) > 0 || (file.header === false && row.isQuoted);
  if (file.skipRows !== undefined) return rows.find(holdsAny);
  // A record may have any of its fields empty.
  if (file.header === false)
    return rows.find(
      (row, i) => holdsAny(row) && !(row.cells.length < width && (isLabelled(row) || isSetApart(row, rows[i + 1]))),
    );
  const header = firstOfTable(rows, width);
  if (header) checkHeader(file, header, rows, lines);
  return header;
}

/** Passes over a title, and over notes such as "Exported:,2026-03-01" that a blank line or a wider table sets apart. */
function firstOfTable(rows: readonly Row[], width: number): Row | undefined {
  const isAbove = (row: Row, i: number): boolean => {
    if (filled(row) === 0) return true;
    if (width < 2 || row.cells[0]?.trim() === "") return false;
    if (filled(row) === 1) return true;
    if (row.cells[0]?.startsWith("#") && row.cells.length !== width) return true;
    return (
      filled(row) < width && (isSetApart(row, rows[i + 1]) || (filled(row) === 2 && (width > 3 || isLabelled(row))))
    );
  };
  return rows.find((row, i) => !isAbove(row, i)) ?? rows.find((row) => filled(row) > 0);
}

/** If lines were passed over, what follows must look like a header. Else one of them was the header, and is faulty. */
function checkHeader(file: File, header: Row, rows: readonly Row[], lines: readonly Line[]): void {
  const above = lines.find(({ number, text }) => number < header.line && /[\p{L}\d]/u.test(text));
  const value = header.cells.find((cell) => isValue(cell));
  if (!above || (value === undefined && !mayBeRecord(header, rows))) return;
  const sign = value === undefined ? "may be a record" : "holds a number or a date";
  throw new JobFailure(
    "AmbiguousFile",
    `${file.name} has no clear header. Line ${above.number} does not fit the rows below it, ` +
      `and line ${header.line} ${sign}. Mend the header, or set \`skipRows\` to the number of lines above it.`,
  );
}

/** Among rows of words, nothing marks a header. Then what stands right above it must not look like one too. */
function mayBeRecord(header: Row, rows: readonly Row[]): boolean {
  const at = rows.indexOf(header);
  const [last, below] = [rows[at - 1], rows.slice(at + 1)];
  if (!last || filled(last) === 0 || isSetApart(last, header) || isLabelled(last)) return false;
  const headsValues = header.cells.some(
    (_, i) => 2 * below.filter(({ cells }) => isValue(cells[i])).length > below.length,
  );
  if (headsValues || /^sep=/i.test(last.cells[0] ?? "")) return false;
  const isProse = header.cells.slice(1).every((cell) => cell.startsWith(" "));
  const hasBlankName = last.cells.length === header.cells.length;
  return filled(last) > 1 || hasBlankName || isProse || at > Math.min(below.length + 1, MOST_TITLE_LINES);
}

const UNIT =
  /^([\p{Sc}%]|°[CF]?|[([](?!null|none|blank|empty|n\/a)\D{1,20}[)\]]|USD|EUR|GBP|CHF|JPY|[mk]?g|[mck]?m|m?[ls]|min|h|kWh?|pcs)$/iu;

/** The row below the header, if it holds nothing but units, each above a column of numbers. */
export function unitsRow(header: Row, rows: readonly Row[]): Row | undefined {
  const [row, ...below] = rows.slice(rows.indexOf(header) + 1).filter((each) => filled(each) > 0);
  const headsValues = (i: number): boolean => {
    const cells = below.flatMap(({ cells }) => cells[i]?.trim() || []);
    return cells.length > 1 && cells.every((cell) => isValue(cell));
  };
  const isUnits = row?.cells.every((cell, i) => cell.trim() === "" || (UNIT.test(cell.trim()) && headsValues(i)));
  return isUnits && (row?.cells.length ?? 0) > 1 ? row : undefined;
}
