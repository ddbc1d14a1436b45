import { JobFailure } from "../../job-kit/failure.ts";
import { taggedCell, taggedValue } from "../files/excel/cell-xml.ts";
import { rowsOf } from "../files/excel/sheet-rows.ts";
import type { SheetRow } from "../files/excel/sheet-rows.ts";
import type { Cells } from "../files/excel/sheet-writer.ts";
import { Spool } from "../files/excel/spool.ts";
import type { Sheet, Workbook } from "../files/excel/workbook.ts";
import { cellsOf, changeSheet } from "../files/excel/writer.ts";
import { withNewColumns } from "../new-columns.ts";
import { columnNamed, findColumn, hidden, ident, valueOf } from "../records.ts";
import type { Records } from "../records.ts";
import { either, matched } from "./merge.ts";
import type { KeyPair, Merge } from "./merge.ts";
import { keyInText } from "./text-keys.ts";

/** The sheet is written anew, and each old cell that stays keeps its kind and its format. */
export async function mergeWorkbook(merge: Merge): Promise<void> {
  const { session, target, name, fresh } = merge;
  await changeSheet(session, target, name, async (existing) => {
    if (existing && !existing.workbook.archive.isOwn)
      throw new JobFailure(
        "WriteError",
        `${name} was saved by another program, and adding records could lose its formulas and formatting. ` +
          "Write to a file that only Stepyard saves. To start that with these rows, copy them to it with a sync job.",
      );
    const old = existing?.sheet && (await taggedRecords(merge, existing.workbook, existing.sheet));
    return old ? merged(merge, old) : cellsOf(fresh);
  });
}

/** Undefined if the sheet has no row. */
async function taggedRecords(
  { session, target, name, fresh }: Merge,
  workbook: Workbook,
  sheet: Sheet,
): Promise<Records | undefined> {
  let table: { names: string[]; spool: Spool } | undefined;
  const mismatch = (reason: string): JobFailure =>
    new JobFailure("WriteError", `Records cannot be added to ${name}: ${reason}`);
  const namesIn = ({ cells }: SheetRow): string[] => {
    const names = [...cells.values()].map(({ text }) => text);
    if (target.header !== false) return names;
    if (names.join("\0") === fresh.columns.map((column) => column.name).join("\0"))
      throw mismatch("its sheet has a header. Remove `header: false`.");
    return fresh.columns.map((column) => column.name);
  };
  for await (const rows of rowsOf(workbook, sheet))
    for (const row of rows) {
      if (!table) {
        const names = namesIn(row);
        table = { names, spool: new Spool(session, [...names.map(ident), hidden("spare")]) };
        if (target.header !== false) continue;
      }
      const texts: string[] = [];
      for (const [column, cell] of row.cells) texts[column] = taggedCell(cell);
      if (texts.length > table.names.length)
        throw mismatch(`row ${row.number} has more than ${table.names.length} columns.`);
      if (table.spool.add(texts)) await table.spool.flush();
    }
  if (!table) return undefined;
  const columns = table.names.map((each) => ({ name: each, type: "VARCHAR" }));
  return session.engine.keep(
    withNewColumns({ sql: await table.spool.finish(), columns }, fresh, "VARCHAR", name, target),
  );
}

async function merged(merge: Merge, old: Records): Promise<Cells> {
  const { session, name, fresh, key } = merge;
  const pairs: KeyPair[] = [];
  for (const column of key) {
    // The numbers in a column of text are text cells, and stay as they were written.
    const asWritten = { ...column, numbers: undefined };
    pairs.push(
      await keyInText(merge, asWritten, old, `substr(${valueOf(columnNamed(old, column.name, name))}, 2)`, "."),
    );
  }
  const list = fresh.columns.map((column) => `${taggedValue(column)} AS ${ident(column.name)}`).join(", ");
  const rows = await matched(session, old, { sql: fresh.sql, list }, pairs);
  const values = old.columns.map((column) => {
    const given = findColumn(fresh, column.name);
    return given ? either(valueOf(given, "n"), valueOf(column, "o")) : valueOf(column, "o");
  });
  return { names: old.columns.map((column) => column.name), values, from: rows };
}
