import { formatBytes, LIMITS } from "../../../base/limits.ts";
import { quote } from "../../../base/problems.ts";
import { addressOf, columnOf, MOST, rangeOf } from "./addresses.ts";
import type { Range } from "./addresses.ts";
import { damaged } from "./archive.ts";
import { faulty, isoCell, numberCell } from "./cells.ts";
import type { Cell } from "./cells.ts";
import { GENERAL } from "./number-formats.ts";
import { isTextRun } from "./shared-strings.ts";
import type { SharedStrings } from "./shared-strings.ts";
import { isTotal } from "./totals.ts";
import type { Sheet, Style, Workbook } from "./workbook.ts";
import { unescaped, visiting } from "./xml.ts";
import type { Attributes, Visitor } from "./xml.ts";

export interface SheetRow {
  number: number;
  /** The cells that hold something, by their columns, from left to right. */
  cells: Map<number, Cell>;
}

const PLAIN_STYLE: Style = { format: GENERAL, isText: false, isGeneral: true };
/** General rounds a longer number, or gives it an exponent. */
const SHORT_NUMBER = /^-?(?=.{1,10}$)\d+(\.\d+)?$/;
const BOOLEANS = new Map(Object.entries({ 0: "false", 1: "true", false: "false", true: "true" }));

export const RECALCULATE = "Open the workbook in Excel and save it, so that its formulas are calculated";

/** Gives the rows in batches. A sheet's `dimension` is often wrong, so it is not read. */
export async function* rowsOf(
  workbook: Workbook,
  sheet: Sheet,
  /** Merged cells stand after the last row, and are added to this. */
  merges: Range[] = [],
  keepsEmpty = false,
): AsyncGenerator<SheetRow[]> {
  const { styles, strings } = await workbook.lookups();
  const visitor = new RowVisitor(workbook, sheet, styles, strings, merges, keepsEmpty);
  const pieces = visiting(workbook.archive, sheet.part as string, visitor);
  try {
    while (!(await pieces.next()).done) if (visitor.rows.length > 0) yield visitor.rows.splice(0);
  } finally {
    await pieces.return(undefined);
  }
}

class RowVisitor implements Visitor {
  readonly rows: SheetRow[] = [];
  private row: SheetRow = { number: 0, cells: new Map() };
  /** The characters of the row, and of all rows. */
  private length = 0;
  private total = 0;
  private column = -1;
  private attributes: Attributes = {};
  private stored?: string;
  private formula?: string;

  constructor(
    private readonly workbook: Workbook,
    private readonly sheet: Sheet,
    private readonly styles: readonly Style[],
    private readonly strings: SharedStrings,
    private readonly merges: Range[],
    private readonly keepsEmpty: boolean,
  ) {}

  open(name: string, attributes: Attributes, parent: string): void {
    if (name === "c" && parent === "row") {
      const column = attributes.r === undefined ? this.column + 1 : columnOf(attributes.r);
      if (column <= this.column || column >= MOST.columns)
        throw this.damage(`the cell ${quote(attributes.r ?? "")} is out of place in row ${this.row.number}`);
      this.column = column;
      this.attributes = attributes;
      this.stored = this.formula = undefined;
    } else if (name === "is" && parent === "c") {
      // Some programs put a `v` with something else before it.
      this.stored = "";
    } else if (name === "row" && parent === "sheetData") {
      const number = attributes.r === undefined ? this.row.number + 1 : Number(attributes.r);
      if (!Number.isSafeInteger(number) || number <= this.row.number)
        throw this.damage(`row ${quote(attributes.r ?? "")} follows row ${this.row.number}`);
      this.row = { number, cells: new Map() };
      this.column = -1;
      this.length = 0;
    } else if (name === "mergeCell" && attributes.ref?.includes(":")) {
      const merge = rangeOf(attributes.ref);
      if (merge && this.merges.push(merge) > LIMITS.mergedRanges)
        throw this.damage(`there are more than the limit of ${LIMITS.mergedRanges} merged ranges`);
    }
  }

  close(name: string, text: string, parent: string): void {
    if (name === "c" && parent === "row") {
      const cell = this.cell();
      if (!cell) return;
      if (this.formula !== undefined && this.workbook.isUncalculated) cell.mayBeStale = true;
      if (this.formula && isTotal(this.formula, this.row.number, this.column)) cell.isTotal = true;
      this.row.cells.set(this.column, cell);
      this.checkLength((this.length += cell.text.length));
      if (cell.text.length > LIMITS.cellLength)
        throw this.damage(`the cell ${this.address} has more than the limit of ${LIMITS.cellLength} characters`);
      if ((this.total += cell.text.length) > LIMITS.workbookBytes)
        throw this.damage(`the cells hold more than the limit of ${formatBytes(LIMITS.workbookBytes)}`);
    } else if (name === "v" && parent === "c") {
      this.stored = this.attributes.t === "str" || this.attributes.t === "inlineStr" ? unescaped(text) : text.trim();
    } else if (isTextRun(name, parent)) {
      this.checkLength((this.stored = (this.stored ?? "") + unescaped(text)).length);
    } else if (name === "f" && parent === "c") {
      this.formula = text;
    } else if (name === "row" && parent === "sheetData") {
      // Stepyard writes a row of nothing only for a record of NULLs.
      if (this.row.cells.size > 0 || this.keepsEmpty || this.workbook.archive.isOwn) this.rows.push(this.row);
    }
  }

  private cell(): Cell | undefined {
    const { stored, formula, workbook } = this;
    const { t: type = "n", s = 0 } = this.attributes;
    const { format, isText, isGeneral } = this.styles[Number(s)] ?? this.missingStyle(s);
    const isString = type === "str" || type === "inlineStr";
    if (stored === undefined || (stored === "" && !isString))
      return formula === undefined
        ? undefined
        : faulty(`=${formula}`, `has a formula with no stored value. ${RECALCULATE}`);
    if (isString || type === "s") {
      const text = isString ? stored : this.strings.at(Number(stored));
      if (text === undefined) throw this.damage(`the text of the cell ${this.address} is missing`);
      return text === "" && !workbook.archive.isOwn ? undefined : { kind: isText ? "string" : "text", text };
    }
    if (type === "n") {
      const cell = numberCell(stored, format, workbook.epoch, workbook.archive.isOwn);
      const isPadded = format.kind === "code" && cell.kind === "text" && /^0+$/.test(format.pattern);
      cell.isFormatted = !isPadded && !(isGeneral && SHORT_NUMBER.test(cell.text));
      return cell;
    }
    if (type === "d") return { ...isoCell(stored, format), isFormatted: true };
    if (type === "e")
      return faulty(
        stored,
        `holds the error ${stored.slice(0, 40)}. Mend it, or drop the row with \`dataPolicy: lenient\``,
      );
    const truth = type === "b" ? BOOLEANS.get(stored) : undefined;
    if (truth === undefined) throw this.damage(`the cell ${this.address} holds a value of no known type`);
    return { kind: "boolean", text: truth, isFormatted: true };
  }

  /** Without its style, a date would pass for a number. The first style is the plain one, and may be left out. */
  private missingStyle(index: string | number): Style {
    if (Number(index) === 0 || (this.attributes.t ?? "n") !== "n" || !this.stored) return PLAIN_STYLE;
    throw this.damage(`the format of the cell ${this.address} is missing`);
  }

  private checkLength(length: number): void {
    if (length > LIMITS.recordBytes)
      throw this.damage(`row ${this.row.number} is longer than the limit of ${formatBytes(LIMITS.recordBytes)}`);
  }

  private get address(): string {
    return addressOf(this.row.number, this.column);
  }

  private damage(reason: string): Error {
    return damaged(this.workbook.archive.name, `in the sheet ${quote(this.sheet.name)}, ${reason}`);
  }
}
