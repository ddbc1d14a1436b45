import { JobFailure } from "../../../job-kit/failure.ts";
import { literal } from "../../records.ts";
import type { Field } from "../../schema.ts";
import type { Session } from "../../session.ts";
import { textColumn } from "../text-table.ts";
import { addressOf, lettersOf } from "./addresses.ts";
import type { Cell } from "./cells.ts";
import { filledIn, isWords } from "./sheet-layout.ts";
import type { SheetLayout, SheetSource } from "./sheet-layout.ts";
import { RECALCULATE } from "./sheet-rows.ts";
import type { SheetRow } from "./sheet-rows.ts";
import { Spool } from "./spool.ts";
import { checkShown } from "./verbatim.ts";

/** What the cells of a column were, which their texts no longer show. */
export interface ColumnCells {
  kinds: Set<Cell["kind"]>;
  /** How many of them are text. */
  words: number;
  /** A cell of the kind `number` has a fraction. */
  hasFraction: boolean;
  /** A formula in it has a stored value other than 0. */
  isCalculated: boolean;
}

const NOTE_FAULT =
  "It looks like a note below the table. Remove it, drop it with `dataPolicy: lenient`, or set `range` to the table's cells.";
const UNITS_FAULT =
  "It looks like a row of units below the header. Remove it, or drop it with `dataPolicy: lenient`. To keep it, declare the fields.";
const TOTAL_FAULT =
  "is a total of other rows. Remove its row, or drop it with `dataPolicy: lenient`. To keep it, give `range` a last row.";
const LABEL = /^[#*]|^[\p{L} ]+:(\s|$)/u;

/** It may be a date that has lost its format, or digits such as 10326, so it is not read as either. */
const isBareSerial = ({ kind, text }: Cell, field?: Field): boolean =>
  kind === "number" && field?.type === "date" && field.format === undefined && /^\d{5}(\.|$)/.test(text);

/** Gathers the rows below a sheet's header, as `applyPolicy` wants them. */
export class SheetTable {
  readonly columns: ColumnCells[];
  private readonly spool: Spool;
  /** The columns in which a formula has the stored value 0. */
  private readonly zeroed = new Set<number>();
  private first?: SheetRow;
  private lastRow: number;
  /** The rows at the end that hold only a few words. */
  private tail?: { from: number; isNote: boolean };
  private hasSparseRecords = false;

  constructor(
    private readonly session: Session,
    private readonly source: SheetSource,
    readonly layout: SheetLayout,
    readonly fields?: readonly Field[],
  ) {
    const { names, top } = layout;
    this.columns = names.map(() => ({ kinds: new Set(), words: 0, hasFraction: false, isCalculated: false }));
    this.spool = new Spool(session, ["line", "fault", "zeros", ...names.map((_, i) => textColumn(i))]);
    this.lastRow = top;
  }

  async add(rows: readonly SheetRow[]): Promise<void> {
    const from = this.layout.top + (this.source.header === false ? 0 : 1);
    for (const row of rows) if (row.number >= from && this.spool.add(this.textsOf(row))) await this.spool.flush();
  }

  /** SQL for the table's rows, and for the notes below it, which are bad rows. */
  async finish(): Promise<{ rows: string; notes?: string }> {
    const { left } = this.layout;
    // A program that cannot calculate stores 0 for each formula, unless it is told the value.
    const stale = [...this.zeroed].flatMap((i) => {
      const fault = `The formula in column ${lettersOf(left + i)} has the stored value 0, but was never calculated. ${RECALCULATE}.`;
      return this.columns[i]?.isCalculated ? [] : [`if(contains(zeros, ' ${i};'), ${literal(fault)}, NULL)`];
    });
    const units = this.startsWithUnits() ? [`if(line = '${this.first?.number}', ${literal(UNITS_FAULT)}, NULL)`] : [];
    const held = await this.session.engine.hold(
      `SELECT * EXCLUDE (zeros) REPLACE (line::BIGINT AS line, coalesce(${["fault", ...units, ...stale].join(", ")}) AS fault) FROM (${await this.spool.finish()})`,
    );
    if (!this.tail?.isNote) return { rows: `(${held})` };
    return {
      rows: `(FROM (${held}) WHERE line < ${this.tail.from})`,
      notes: `SELECT * REPLACE (${literal(NOTE_FAULT)} AS fault) FROM (${held}) WHERE line >= ${this.tail.from}`,
    };
  }

  private textsOf(row: SheetRow): (string | undefined)[] {
    this.first ??= row;
    this.watchForNotes(row);
    const { left, names } = this.layout;
    const texts: (string | undefined)[] = [String(row.number), undefined, undefined];
    for (const [at, cell] of row.cells) {
      const i = at - left;
      const column = this.columns[i];
      if (!column) {
        if (cell.text.trim() !== "")
          texts[1] ??= `The cell ${addressOf(row.number, at)} is outside the table's columns, ${lettersOf(left)} to ${lettersOf(left + names.length - 1)}. Give its column a heading, or set \`range\`.`;
        continue;
      }
      const field = this.fields?.[i];
      if (cell.isFormatted && field) checkShown(this.source, field, cell, row.number, at);
      if (cell.isTotal && this.source.area.bottom === Infinity)
        texts[1] ??= `The cell ${addressOf(row.number, at)} ${TOTAL_FAULT}`;
      if (isBareSerial(cell, field))
        texts[1] ??= `The cell ${addressOf(row.number, at)} holds the number ${cell.text}, and not a date. If it is one, give it a date format in Excel.`;
      if (cell.fault) {
        const fault = `The cell ${addressOf(row.number, at)} ${cell.fault}.`;
        if (cell.isAmbiguous) throw new JobFailure("AmbiguousFile", `${this.source.name}, row ${row.number}: ${fault}`);
        texts[1] ??= fault;
      } else if (cell.mayBeStale && /^0(\.0+)?$|^00:00:00$/.test(cell.text)) {
        this.zeroed.add(i);
        texts[2] = `${texts[2] ?? ""} ${i};`;
      } else if (cell.mayBeStale) column.isCalculated = true;
      if (!cell.fault) column.kinds.add(cell.kind);
      if (isWords(cell)) column.words++;
      if (cell.kind === "number" && cell.text.includes(".")) column.hasFraction = true;
      texts[3 + i] = this.textOf(cell, field);
    }
    return texts;
  }

  private textOf({ kind, text }: Cell, field?: Field): string | undefined {
    // The setting is for numbers that are stored as text. Real ones are made like those.
    if (kind === "number") return this.source.decimalSeparator === "," ? text.replace(".", ",") : text;
    if (kind === "date") return field?.type === "date" ? text.replace(/ 00:00:00$/, "") : text;
    return this.layout.trims ? text.replace(/^ +/, "").replace(/(?<! ) +$/, "") || undefined : text;
  }

  /** Such a row has only words, and each is the only one in a column of numbers or dates. */
  private startsWithUnits(): boolean {
    const { first, source, layout } = this;
    const filled = first && !source.isOwn && !this.fields && layout.names.length > 1 ? filledIn(first) : [];
    const isUnit = ([at, cell]: [number, Cell]): boolean => {
      const column = this.columns[at - layout.left];
      const isAlone = isWords(cell) && column?.words === 1 && column.kinds.size > 1;
      return isAlone && !/^\W*\d/.test(cell.text);
    };
    return filled.length > 0 && filled.every(isUnit);
  }

  /** In a flat file, a note is a bad row by its number of fields. Here it would pass for a record of mostly NULLs. */
  private watchForNotes(row: SheetRow): void {
    const { source, columns, layout } = this;
    const isSetApart = row.number > this.lastRow + 1;
    this.lastRow = row.number;
    if (source.isOwn || source.area.bottom !== Infinity || columns.length < 2) return;
    const filled = row.cells.size > 2 && !this.tail && !isSetApart ? [] : filledIn(row);
    const [at, cell] = filled[0] ?? [];
    const isLabelled = cell !== undefined && LABEL.test(cell.text);
    const isSparse =
      cell && isWords(cell) && at === layout.left && filled.length <= (isLabelled && columns.length > 2 ? 2 : 1);
    if (!isSparse) {
      this.hasSparseRecords ||= this.tail !== undefined;
      this.tail = undefined;
      return;
    }
    if (this.tail?.isNote) return;
    const kinds = columns[0]?.kinds ?? new Set();
    const isAmongValues = kinds.size > 0 && !kinds.has("text") && !kinds.has("string") && /\p{L}\s/u.test(cell.text);
    const isNote =
      kinds.size > 0 && (isAmongValues || (!this.hasSparseRecords && (isSetApart || /:\s|^# /.test(cell.text))));
    this.tail = { from: row.number, isNote };
  }
}
