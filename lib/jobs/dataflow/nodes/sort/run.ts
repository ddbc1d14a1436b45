import { JobFailure } from "../../../../job-kit/failure.ts";
import { carryAll, columnNamed, findColumn } from "../../../../records/records.ts";
import type { Column, Records } from "../../../../records/records.ts";
import { spliced } from "../../../../records/transfer/splice.ts";
import { mayMisorder, misorderOf } from "../../../../records/values/text-order.ts";
import { INPUT } from "../../columns.ts";
import { orderBy } from "../../ordering.ts";
import { POSITION } from "../../work.ts";
import type { Work } from "../../work.ts";
import type { Sort } from "./node.ts";

/** Adds what only all of its values can tell. */
async function withMisorder(work: Work, stored: Records, column: Column): Promise<Column> {
  if (work.isDryRun || column.typeWarning || !mayMisorder(column)) return column;
  return { ...column, ...(await misorderOf(work.session.engine, stored, column)) };
}

export async function runSort(work: Work, { by }: Sort, input: Records): Promise<Records> {
  const stored = { ...input, sql: await work.numbered(input) };
  const keys: string[] = [];
  for (const written of by) {
    const [, name = written, direction, nulls] =
      (!findColumn(input, written) && /^(.*?\S)(?:\s+(asc|desc))?(?:\s+nulls\s+(first|last))?$/is.exec(written)) || [];
    const column = await withMisorder(work, stored, columnNamed(input, name, INPUT));
    if (column.isAmbiguous) throw new JobFailure("AmbiguousFile", column.typeWarning ?? "");
    if (column.disorder) throw new JobFailure("AmbiguousFile", `Values would be sorted as text. ${column.disorder}`);
    keys.push(await orderBy(work, stored, column, direction, nulls));
  }
  const ordered = `FROM (${stored.sql}) ORDER BY ${keys.join(", ")}, ${POSITION}`;
  if (!work.isBulky) return { ...input, sql: `SELECT ${carryAll(input.columns)} ${ordered}` };
  const moved = await spliced(work.session, stored.sql, "SELECT 0 AS unused", `SELECT ${POSITION}, NULL ${ordered}`);
  return { ...input, sql: `SELECT ${carryAll(input.columns, "o")} FROM (${moved})` };
}
