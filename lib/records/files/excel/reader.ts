import { quote } from "../../../base/problems.ts";
import { JobFailure } from "../../../job-kit/failure.ts";
import type { FileSource } from "../../schema.ts";
import type { Session } from "../../session.ts";
import { profileOf } from "../../values/profile.ts";
import { styleOf } from "../../values/separators.ts";
import { applyPolicy, fieldsFor, textColumn } from "../text-table.ts";
import type { Read, TypedText } from "../text-table.ts";
import { withTotalMarked } from "../total-row.ts";
import { rangeOf, WHOLE_SHEET } from "./addresses.ts";
import type { Range } from "./addresses.ts";
import { Archive } from "./archive.ts";
import { typeOf } from "./column-types.ts";
import { unmerging } from "./merged-cells.ts";
import type { Verbatim } from "./schema.ts";
import { checkHeader, filledIn, isWords, layoutOf } from "./sheet-layout.ts";
import type { SheetSource } from "./sheet-layout.ts";
import { rowsOf } from "./sheet-rows.ts";
import type { SheetRow } from "./sheet-rows.ts";
import { SheetTable } from "./sheet-table.ts";
import { refusingEmptyRows } from "./verbatim.ts";
import { listed, sheetOf, shownSheets, workbookIn } from "./workbook.ts";
import type { Sheet, Workbook } from "./workbook.ts";

/** These hold any title and header, and enough rows to outvote them. Of very long rows, a few must do. */
const HEAD = { rows: 200, characters: 16 << 20 };

export async function readWorkbook(
  session: Session,
  file: Omit<FileSource, "file"> & Verbatim & { name: string; path: string },
): Promise<Read> {
  const range = file.range === undefined ? undefined : session.text(file.range);
  const area = range === undefined ? WHOLE_SHEET : rangeOf(range);
  if (!area)
    throw new JobFailure(
      "InvalidSetting",
      `${quote(range ?? "")} is not a range of cells. Write it like B3:F200, B3:F or B3.`,
    );
  const [source, table] = await Archive.using(file, session.tools.signal, async (archive) => {
    const workbook = await workbookIn(archive);
    const wanted = typeof file.sheet === "string" ? session.text(file.sheet) : file.sheet;
    const sheet = sheetOf(workbook, wanted, Boolean(file.verbatim));
    const source = { ...file, name: `${file.name}, sheet ${quote(sheet.name)}`, area, isOwn: archive.isOwn };
    const table = await new SheetReading(session, workbook, sheet, source).table();
    if (file.sheet === undefined && workbook.sheets.length > 1)
      session.tools.log(`${file.name} has ${workbook.sheets.length} sheets. ${quote(sheet.name)} is read.\n`);
    return [source, table] as const;
  });
  if (table.layout.passedOver > 0)
    session.tools.log(`Rows passed over above the table in ${source.name}: ${table.layout.passedOver}.\n`);
  return recordsOf(session, source, table);
}

class SheetReading {
  constructor(
    private readonly session: Session,
    private readonly workbook: Workbook,
    private readonly sheet: Sheet,
    private readonly source: SheetSource,
  ) {}

  /** Merged cells are listed after the rows. So a sheet is read as if it had none, and again if that made a difference. */
  async table(): Promise<SheetTable> {
    const merges: Range[] = [];
    const batches = this.rowsInArea(rowsOf(this.workbook, this.sheet, merges, Boolean(this.source.verbatim)));
    const first = await this.tableOf(batches, [])
      .catch(async (error: unknown) => {
        // Merged cells may explain a header that is not clear, or that seems to lack a declared name.
        if (!(error instanceof JobFailure) || error.name === "InvalidFile") throw error;
        while (!(await batches.next()).done);
        if (merges.length === 0) throw error;
      })
      .finally(() => batches.return(undefined));
    if (first && merges.every(({ bottom }) => bottom < first.layout.top)) return first;
    const again = this.rowsInArea(rowsOf(this.workbook, this.sheet), unmerging(merges, this.source.mergedCells));
    return this.tableOf(again, merges).finally(() => again.return(undefined));
  }

  private async *rowsInArea(
    batches: AsyncIterable<SheetRow[]>,
    unmerged = (row: SheetRow): SheetRow => row,
  ): AsyncGenerator<SheetRow[]> {
    const { area, skipRows = 0, isOwn } = this.source;
    const holdsAny = ({ cells }: SheetRow): boolean => {
      for (const { text } of cells.values()) if (text.trim() !== "") return true;
      return false;
    };
    const check = this.source.verbatim && refusingEmptyRows(this.source);
    for await (const batch of batches) {
      if (check) batch.forEach(check);
      const rows = batch.map(unmerged).filter(({ number }) => number >= area.top + skipRows && number <= area.bottom);
      if (area !== WHOLE_SHEET)
        for (const { cells } of rows)
          for (const column of cells.keys()) if (column < area.left || column > area.right) cells.delete(column);
      yield isOwn ? rows : rows.filter(holdsAny);
    }
  }

  private async tableOf(batches: AsyncGenerator<SheetRow[]>, merges: readonly Range[]): Promise<SheetTable> {
    const { session, source } = this;
    const rows: SheetRow[] = [];
    for (let characters = 0; rows.length < HEAD.rows && characters < HEAD.characters;) {
      const batch = await batches.next();
      if (batch.done) break;
      for (const row of batch.value) {
        rows.push(row);
        for (const { text } of row.cells.values()) characters += text.length;
      }
    }
    const head = rows.slice(0, HEAD.rows);
    await this.checkChoice(head);
    const declared = source.fields?.map(({ name }) => name);
    const layout =
      layoutOf(source, head) ?? (declared && { names: declared, left: 0, top: 0, passedOver: 0, trims: false });
    if (!layout) {
      const others = this.workbook.sheets.length > 1 ? ` The sheets are: ${listed(this.workbook.sheets)}.` : "";
      const where =
        source.range === undefined && !source.skipRows ? "" : " in the cells that `range` and `skipRows` leave";
      throw new JobFailure("InvalidFile", `${source.name} is empty${where}, so its columns are not known.${others}`);
    }
    checkHeader(
      source,
      layout,
      merges,
      head.find(({ number }) => number > layout.top),
    );
    const table = new SheetTable(
      session,
      source,
      layout,
      source.fields && fieldsFor(layout.names, source.fields, source.name),
    );
    await table.add(rows);
    for await (const batch of batches) await table.add(batch);
    return table;
  }

  /** A cover sheet must not be loaded in place of the table behind it. */
  private async checkChoice(head: readonly SheetRow[]): Promise<void> {
    const { source, workbook } = this;
    const isNote = (row: SheetRow): boolean => {
      const [first, ...others] = filledIn(row).map(([, cell]) => cell);
      return !first || (isWords(first) && others.length <= (/:\s*$/.test(first.text) ? 1 : 0));
    };
    if (source.sheet !== undefined || source.isOwn || source.range !== undefined) return;
    if (head.length === HEAD.rows || !head.every(isNote)) return;
    for (const other of shownSheets(workbook).slice(1))
      for await (const rows of rowsOf(workbook, other)) {
        if (rows.some((row) => filledIn(row).length > 1))
          throw new JobFailure(
            "AmbiguousFile",
            `${source.name} ${head.length === 0 ? "is empty" : "looks like notes"}, and the sheet ${quote(other.name)} like a table. Set \`sheet\` to one of: ${listed(workbook.sheets)}.`,
          );
        if ((rows.at(-1)?.number ?? 0) > HEAD.rows) break;
      }
  }
}

async function recordsOf(session: Session, source: SheetSource, table: SheetTable): Promise<Read> {
  const { engine } = session;
  const { layout, fields, columns } = table;
  const { rows, notes } = await table.finish();
  const texts = columns.map((_, i) => textColumn(i));
  const typesIn = async (from: string): Promise<TypedText[]> => {
    const profile = await profileOf(engine, `${from} WHERE fault IS NULL`, texts);
    // Real numbers say nothing of how the numbers in text cells are written.
    const style = styleOf(
      profile.filter((_, i) => !columns[i]?.hasFraction),
      "\t",
      source.decimalSeparator,
    );
    return columns.map((cells, i) =>
      typeOf(source, style, { name: layout.names[i] as string, field: fields?.[i], cells }, profile[i] ?? []),
    );
  };
  const types = await typesIn(rows);
  const marked = fields || source.isOwn ? undefined : await withTotalMarked(engine, rows, types);
  const all = notes ? `(FROM ${marked ?? rows} UNION ALL ${notes})` : (marked ?? rows);
  const quoted = (text: string): string =>
    `if(regexp_matches(${text}, '[,"\\r\\n]'), '"' || replace(${text}, '"', '""') || '"', coalesce(${text}, ''))`;
  const record = `concat_ws(',', ${texts.map(quoted).join(", ")})`;
  return applyPolicy(
    session,
    source.name,
    all,
    marked ? await typesIn(marked) : types,
    record,
    source.dataPolicy,
    (line) => Promise.resolve(`row ${line}`),
  );
}
