import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { text } from "node:stream/consumers";
import type { Engine } from "../engine.ts";
import { isNumeric, literal } from "../records.ts";
import { textColumn } from "./text-table.ts";
import type { TypedText } from "./text-table.ts";

// A spreadsheet's last row may add up those above it. As a record, it would double every sum.

const LABEL = "(grand )?(totals?|sum)";
const TAIL_BYTES = 4096;
const FAULT =
  "It is a total of the rows above it. Remove it, or drop it with `dataPolicy: lenient`. To keep it, declare the fields.";

/** A quick look, for a file that would else be judged by its beginning. */
export async function mayEndInTotal(path: string): Promise<boolean> {
  const tail = await text(createReadStream(path, { start: Math.max((await stat(path)).size - TAIL_BYTES, 0) }));
  const last = tail.split(/[\r\n]/).findLast((line) => /\w/.test(line));
  return new RegExp(`^\\W*${LABEL}\\b`, "i").test(last ?? "");
}

/** The rows with the last as a bad one, if it starts with such a label and holds the sum of a column. */
export async function withTotalMarked(
  engine: Engine,
  table: string,
  types: readonly TypedText[],
): Promise<string | undefined> {
  const [last] = await engine.rows<{ line: string | null }>(`SELECT max(line) AS line FROM ${table}`);
  const isLast = `line = ${last?.line ?? "NULL"}`;
  const first = `trim(coalesce(${types.map((_, i) => textColumn(i)).join(", ")}))`;
  const sums = types.flatMap(({ reading: { column, parse } }, i) => {
    if (!parse || !isNumeric(column)) return [];
    const sum = (rows: string): string => `sum(${parse.value(textColumn(i))}::DOUBLE) FILTER (${rows})`;
    // A spreadsheet adds up more places than it shows.
    return [`abs(${sum("NOT isLast")} / ${sum("isLast")} - 1) < 0.001`];
  });
  const labelled = `FROM ${table} WHERE ${isLast} AND fault IS NULL AND regexp_full_match(${first}, '(?i)${LABEL}:?')`;
  if (sums.length === 0 || (await engine.count({ sql: labelled })) === 0) return undefined;
  const [found] = await engine.rows<{ addsUp: boolean | null }>(
    `SELECT list_bool_or([${sums.join(", ")}]) AS addsUp FROM (SELECT *, ${isLast} AS isLast FROM ${table} WHERE fault IS NULL)`,
  );
  return found?.addsUp
    ? `(SELECT * REPLACE (if(${isLast}, ${literal(FAULT)}, fault) AS fault) FROM ${table})`
    : undefined;
}
