import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { text } from "node:stream/consumers";
import type { Engine } from "../engine.ts";
import { isNumeric, literal } from "../records.ts";
import { textColumn } from "./text-table.ts";
import type { TypedText } from "./text-table.ts";

// A spreadsheet's last row may add up those above it. As a record, it would double every sum.

export const TOTAL_LABEL = "(?:grand )?(?:totals?|sum)";
const TAIL_BYTES = 4096;
const FAULT =
  "It is a total of the rows above it. Remove it, or drop it with `dataPolicy: lenient`. To keep it, declare the fields.";

/** A quick look, for a file that would else be judged by its beginning. */
export async function mayEndInTotal(path: string): Promise<boolean> {
  const tail = await text(createReadStream(path, { start: Math.max((await stat(path)).size - TAIL_BYTES, 0) }));
  const last = tail.split(/[\r\n]/).findLast((line) => /\w/.test(line));
  return new RegExp(`^\\W*${TOTAL_LABEL}\\b`, "i").test(last ?? "");
}

const IS_LABEL = new RegExp(`^ *${TOTAL_LABEL}:? *$`, "i");
export const isTotalLabel = (cell: string): boolean => IS_LABEL.test(cell);

/** Whether the one row with `isLast` holds the sum of a column of the others. */
export async function addsUp(engine: Engine, rows: string, types: readonly TypedText[]): Promise<boolean> {
  const sums = types.flatMap(({ reading: { column, parse } }, i) => {
    if (!parse || !isNumeric(column)) return [];
    const text = textColumn(i);
    const value = parse.isExact ? `coalesce(try_cast(${text} AS DOUBLE), ${parse.value(text)})` : parse.value(text);
    const sum = (rows: string): string => `sum(${value}::DOUBLE) FILTER (${rows})`;
    // A spreadsheet adds up more places than it shows.
    return [`abs(${sum("NOT isLast")} / ${sum("isLast")} - 1) < 0.001`];
  });
  if (sums.length === 0) return false;
  const [found] = await engine.rows<{ addsUp: boolean | null }>(
    `SELECT list_bool_or([${sums.join(", ")}]) AS addsUp FROM ${rows}`,
  );
  return found?.addsUp === true;
}

export const withTotalAt = (table: string, line: number): string =>
  `(SELECT * REPLACE (if(line = ${line}, ${literal(FAULT)}, fault) AS fault) FROM ${table})`;

/** The rows with the last as a bad one, if it starts with such a label and holds the sum of a column. */
export async function withTotalMarked(
  engine: Engine,
  table: string,
  types: readonly TypedText[],
): Promise<string | undefined> {
  const [last] = await engine.rows<{ line: string | null }>(`SELECT max(line) AS line FROM ${table}`);
  const isLast = `line = ${last?.line ?? "NULL"}`;
  const first = `trim(coalesce(${types.map((_, i) => textColumn(i)).join(", ")}))`;
  const labelled = `FROM ${table} WHERE ${isLast} AND fault IS NULL AND regexp_full_match(${first}, '(?i)${TOTAL_LABEL}:?')`;
  if ((await engine.count({ sql: labelled })) === 0) return undefined;
  const rows = `(SELECT *, ${isLast} AS isLast FROM ${table} WHERE fault IS NULL)`;
  return (await addsUp(engine, rows, types)) ? withTotalAt(table, Number(last?.line)) : undefined;
}
