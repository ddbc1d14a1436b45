import { LIMITS } from "../../../base/limits.ts";
import { JobFailure } from "../../../job-kit/failure.ts";
import { checkNames } from "../../records.ts";
import type { FileSource } from "../../schema.ts";
import { firstRow } from "../flat/header.ts";
import type { Row } from "../flat/header.ts";
import { addressOf } from "./addresses.ts";
import type { Range } from "./addresses.ts";
import type { Cell } from "./cells.ts";
import { nameOfRange } from "./merged-cells.ts";
import type { Verbatim } from "./schema.ts";
import type { SheetRow } from "./sheet-rows.ts";

// Finds the table among the first rows of a sheet, by the rules for flat files.

export interface SheetSource extends Omit<FileSource, "file">, Verbatim {
  /** The file and the sheet, for messages. */
  name: string;
  area: Range;
  /** Stepyard wrote it, so it holds a table and nothing else. */
  isOwn: boolean;
}

export interface SheetLayout {
  names: string[];
  /** The table's first column. */
  left: number;
  /** The row of its header or, without one, of its first record. */
  top: number;
  /** The rows that were taken for a title or notes. */
  passedOver: number;
  trims: boolean;
}

export const isWords = ({ kind }: Cell): boolean => kind === "text" || kind === "string";

/** The cells that hold more than white space. */
export const filledIn = ({ cells }: SheetRow): [number, Cell][] =>
  [...cells].filter(([, { text }]) => text.trim() !== "");

/** Undefined if there are no rows. */
export function layoutOf(source: SheetSource, head: readonly SheetRow[]): SheetLayout | undefined {
  const { area, fields, isOwn } = source;
  const isPlaced = isOwn || source.skipRows !== undefined || source.range !== undefined;
  const first = isPlaced ? head[0] : firstOf(source, head);
  if (!first) return undefined;
  const table = head.slice(head.indexOf(first));
  const columns = table.flatMap((row) => (isOwn ? [...row.cells] : filledIn(row)).map(([column]) => column));
  const used = {
    left: columns.reduce((a, b) => Math.min(a, b), area.right),
    right: columns.reduce((a, b) => Math.max(a, b), area.left),
  };
  const hasHeader = source.header !== false;
  // With no names to go by, a column of nothing on the left is a margin only if the fields leave no room for it.
  const isMargin = hasHeader || (source.range === undefined && fields?.length === used.right - used.left + 1);
  const left = isMargin ? Math.min(used.left, used.right) : area.left;
  const width = used.right - left + 1;
  if (width > LIMITS.columns)
    throw new JobFailure(
      "InvalidFile",
      `${source.name} has more than the limit of ${LIMITS.columns} columns. Set \`range\`.`,
    );

  const headings = Array.from({ length: width }, (_, i) => (hasHeader ? headingOf(source, first, left + i) : ""));
  const names =
    !hasHeader && fields
      ? fields.map(({ name }) => name)
      : headings.map((text, i) => (isOwn ? text : text.trim()) || `column${i + 1}`);
  const isSpaced = !isOwn && !source.verbatim && width > 1 && headings.slice(1).every((text) => text.startsWith(" "));
  const trims = typeof source.trim === "boolean" ? source.trim : isSpaced;
  return { names, left, top: first.number, passedOver: head.indexOf(first), trims };
}

function headingOf({ name }: SheetSource, header: SheetRow, column: number): string {
  const cell = header.cells.get(column);
  const address = addressOf(header.number, column);
  if (cell?.fault)
    throw new JobFailure(
      "InvalidFile",
      `${name}, row ${header.number}: The heading ${address} ${cell.fault.split(". Mend")[0]}.`,
    );
  return cell?.text ?? "";
}

function firstOf(source: SheetSource, head: readonly SheetRow[]): SheetRow | undefined {
  const filled = head.map(filledIn);
  const width = Math.max(0, ...filled.map((cells) => cells.length));
  const margin = Math.min(...filled.flatMap((cells) => (cells.length > 1 ? (cells[0]?.[0] ?? []) : [])));
  // A sheet has no short rows, and a title may stand in any column. So each row is given the form that it would have in
  // a flat file, where a title is short and starts its line.
  const rows = head.map((row, i): Row => {
    const own = filled[i] ?? [];
    const [start = 0, end = 0] = [own[0]?.[0], own.at(-1)?.[0]];
    const isAboveValues = head[i + 1]?.number === row.number + 1 && filled[i + 1]?.some(([, cell]) => !isWords(cell));
    const lacksFirstName = start > margin && own.length >= width - 1 && (own.length > 1 || isAboveValues);
    const isTitle = own.length === 1 && own.every(([, cell]) => isWords(cell)) && !lacksFirstName;
    const left = isTitle || (source.header !== false && !lacksFirstName) ? start : Math.min(start, margin);
    const isShort = isTitle && (width > 2 || source.header === false);
    const length = isShort ? 1 : Math.max(end - left + 1, width);
    return {
      line: row.number,
      isQuoted: false,
      cells: Array.from({ length }, (_, at) => row.cells.get(left + at)?.text ?? ""),
    };
  });
  const lines = rows.map(({ line, cells }) => ({ number: line, text: cells.join(","), after: "\n" }));
  try {
    const found = firstRow(source, rows, width, lines);
    return head.find(({ number }) => number === found?.line);
  } catch (error) {
    // The rest of the message speaks of a flat file's lines.
    const rest = (error as Error).message.slice(source.name.length);
    (error as Error).message = source.name + rest.replaceAll("Line", "Row").replaceAll("line", "row");
    throw error;
  }
}

/** The second row of a header must not become a record. `below` is the first row that would. */
export function checkHeader(
  source: SheetSource,
  layout: SheetLayout,
  merges: readonly Range[],
  below?: SheetRow,
): void {
  const { top, left, names } = layout;
  const isChosen = source.skipRows !== undefined || source.range !== undefined;
  const groups = (range: Range): boolean =>
    !isChosen &&
    below !== undefined &&
    filledIn(below).some(([column]) => column > range.left && column <= range.right);
  const isInHeader = (range: Range): boolean =>
    range.top <= top && range.bottom >= top && range.right >= left && range.left < left + names.length;
  const merge = merges.find(
    (range) => isInHeader(range) && (range.bottom >= (below?.number ?? Infinity) || groups(range)),
  );
  if (merge && source.header !== false)
    throw new JobFailure(
      "AmbiguousFile",
      `${source.name} has no clear header: in row ${top}, the cells ${nameOfRange(merge)} are merged. ` +
        "Set `skipRows` to the number of rows above the one that names each column.",
    );
  checkNames(names, source.name);
}
