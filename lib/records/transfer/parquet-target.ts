import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { fittedValue, namedMisfit, tableColumnOf } from "../databases/fit.ts";
import { checkedKey } from "../databases/keys.ts";
import { readParquet, roomOf } from "../files/parquet.ts";
import { writeRecordFile } from "../files/write-file.ts";
import { newColumnsOf } from "../new-columns.ts";
import {
  columnNamed,
  define,
  EMPTY_TYPE,
  findColumn,
  ident,
  isNumeric,
  isTemporal,
  OPEN_DECIMAL,
  storedType,
  textOf,
  valueOf,
} from "../records.ts";
import type { Column, Records } from "../records.ts";
import { checkSpellings } from "../values/spellings.ts";
import { either, matched } from "./merge.ts";
import type { Merge } from "./merge.ts";

const REMEDY = "Declare the key as a decimal in `fields`, or write the file anew with the key declared as a string.";

export async function mergeParquet(merge: Merge): Promise<void> {
  const { session, target, name, path, fresh, key } = merge;
  const { engine } = session;
  const stored = await readParquet(engine, name, path);
  const added = newColumnsOf(fresh, stored.columns, name, target).map((column) => ({
    name: column.name,
    type: EMPTY_TYPE,
  }));
  const records = {
    sql: `SELECT ${["*", ...added.map((column) => define(column, "NULL"))].join(", ")} FROM (${stored.sql})`,
    columns: [...stored.columns, ...added],
  };
  const asText = new Set<Column>();
  for (const column of key) {
    const old = columnNamed(records, column.name, name);
    if (await needsText(merge, column, records, old)) asText.add(old);
  }
  const columns = records.columns.map((column) =>
    asText.has(column) ? { name: column.name, type: "VARCHAR" } : widened(column, findColumn(fresh, column.name)),
  );
  const given = fresh.columns.map((column) => {
    const own = columnNamed({ columns }, column.name, name);
    return { column, tableColumn: tableColumnOf({ name: own.name, type: own.type }) };
  });
  const fitted = await engine
    .keep({
      sql: `SELECT ${given.map((each) => `${fittedValue(each)} AS ${ident(each.tableColumn.name)}`).join(", ")} FROM (${fresh.sql})`,
      columns: given.map(({ tableColumn }) => ({ name: tableColumn.name, type: tableColumn.type })),
    })
    .catch(namedMisfit);
  const old = `SELECT ${columns.map((each) => `${valueOf(each)}::${tableColumnOf({ name: each.name, type: each.type }).type} AS ${ident(each.name)}`).join(", ")} FROM (${records.sql})`;
  let sql = `${old} UNION ALL BY NAME ${fitted.sql}`;
  // In one thread DuckDB may write the second part of a union first.
  if (key.length > 0 || engine.isBulky) {
    const pairs =
      key.length > 0
        ? (await checkedKey(engine, fitted, target.key)).map((each) => ({ old: valueOf(each), fresh: valueOf(each) }))
        : [];
    const list = columns.map((column) => {
      const value = findColumn(fitted, column.name)
        ? either(valueOf(column, "n"), valueOf(column, "o"))
        : valueOf(column, "o");
      return `${value} AS ${ident(column.name)}`;
    });
    sql = `SELECT ${list.join(", ")} ${await matched(session, { sql: await engine.hold(old) }, fitted, pairs)}`;
  }
  await writeRecordFile(session, target, { sql, columns });
}

/** Throws if the file's numbers could merge keys that differ. Whole numbers that nobody declared can become text again. */
async function needsText(
  { session, name, fresh }: Merge,
  column: Column,
  records: Records,
  old: Column,
): Promise<boolean> {
  if (!isNumeric(old)) return false;
  const { engine } = session;
  if (old.isInferred && roomOf(old.type)?.places !== 0 && (column.isInferred || column.type === "VARCHAR"))
    throw new JobFailure(
      "AmbiguousKey",
      `The column ${quote(old.name)} of ${name} was stored as numbers, so it no longer tells 1.1 from 1.10. ${REMEDY}`,
    );
  if (column.type !== "VARCHAR" || column.isInferred) {
    await checkSpellings(engine, [
      { records: fresh, column, where: "the source" },
      { records, column: { ...old, isInferred: undefined }, where: name, isTarget: true },
    ]);
    if (!column.isInferred || roomOf(column.type)?.places === 0) return false;
  }
  const text = textOf(column);
  const [changed] = await engine.rows<{ text: string }>(
    `SELECT ${text} AS text FROM (${fresh.sql}) WHERE try_cast(${text} AS ${old.type})::VARCHAR IS DISTINCT FROM ${text} LIMIT 1`,
  );
  if (!changed) return false;
  if (old.isInferred && roomOf(old.type)?.places === 0) return true;
  if (column.isInferred) return false;
  throw new JobFailure(
    "ValueDoesNotFit",
    `The column ${quote(old.name)} of ${name} holds numbers, so it cannot keep the key ${quote(changed.text)} as written. ${REMEDY}`,
  );
}

/** The file is written anew, so a column can take what the new records need, if that changes no old value. */
function widened(old: Column, fresh?: Column): Column {
  if (!fresh || fresh.type === EMPTY_TYPE || fresh.type === old.type) return old;
  const { name } = old;
  if (old.type === EMPTY_TYPE) {
    const { type, isInferred, isScaleOpen, steadyType } = fresh;
    return {
      name,
      type: /^VARCHAR|HUGEINT/.test(type) ? storedType(fresh) : type,
      isInferred,
      isScaleOpen,
      steadyType,
    };
  }
  if (old.isInferred && old.type === "DATE" && isTemporal(fresh)) return { ...old, type: fresh.type };
  const [had, needs] = [
    roomOf(old.type),
    roomOf(fresh.type === "DOUBLE" && old.isScaleOpen ? OPEN_DECIMAL : fresh.type),
  ];
  if (!had || !needs) return old;
  if (needs.places <= had.places && (needs.digits <= had.digits || !(old.isScaleOpen || old.steadyType))) return old;
  const type = `DECIMAL(38,${Math.max(had.places, needs.places)})`;
  return { ...old, type, steadyType: old.steadyType && !old.isScaleOpen ? type : old.steadyType };
}
