import type { JobFailure } from "../../job-kit/failure.ts";
import type { Engine } from "../engine.ts";
import { carry, carryAll, define, findColumn, hidden, isNumeric, textOf, valueOf } from "../records.ts";
import type { Column, Records } from "../records.ts";
import { checkSpellings, numberKey } from "./spellings.ts";
import type { KeySide } from "./spellings.ts";

// Keys by which a query or a graph groups and pairs records.

/** A column that SQL has passed on unchanged, but without the text from which it was read. */
export interface CopiedColumn extends Column {
  copyOf?: readonly KeySide[];
}

/** The columns of a key in one set of records. A part is undefined where these records have no share in it. */
export interface Key extends Pick<KeySide, "records" | "where"> {
  columns: readonly (CopiedColumn | undefined)[];
}

/** Whole numbers have one spelling, and words are no numbers. */
const maySpell = (column?: CopiedColumn): boolean =>
  column?.copyOf?.some((side) => maySpell(side.column)) ??
  (column?.isInferred === true && (isNumeric(column) ? !/INT/.test(column.type) : isUncertain(column)));

const isUncertain = ({ typeWarning, type }: Column): boolean => typeWarning !== undefined || type === "JSON";

/**
 * Fails if two spellings of an undeclared number would make one key of two. So the amounts 1.5 and 1.50 are no fault
 * in records that the rest of the key tells apart.
 */
export async function checkKey(engine: Engine, keys: readonly Key[]): Promise<void> {
  const parts = [...(keys[0]?.columns.keys() ?? [])];
  const open = parts.filter((i) => keys.some(({ columns }) => maySpell(columns[i])));
  const stored: Key[] = [];
  for (const key of keys) stored.push(open.length > 1 ? await kept(engine, key) : key);
  for (const i of open) {
    const meeting = stored.filter(({ columns }) => columns[i]);
    const sides = meeting.flatMap(({ records, where, columns }): readonly KeySide[] => {
      const column = columns[i] as CopiedColumn;
      return column.copyOf ?? [{ records, where, column }];
    });
    await checkSpellings(engine, sides).catch(async (error: JobFailure) => {
      const others = parts.filter((j) => j !== i && meeting.every(({ columns }) => columns[j]));
      const isSpelled = meeting.every(({ columns }) => !columns[i]?.copyOf);
      if (error.name !== "AmbiguousKey" || !isSpelled || others.length === 0) throw error;
      if (await decides(engine, meeting, i, others)) throw error;
    });
  }
}

async function kept(engine: Engine, key: Key): Promise<Key> {
  const columns = [...new Map(key.columns.flatMap((column) => (column ? [[column.name, column]] : []))).values()];
  if (columns.length === 0) return key;
  return {
    ...key,
    records: await engine.keep({ sql: `SELECT ${carryAll(columns)} FROM (${key.records.sql})`, columns }),
  };
}

/** Whether some records differ in nothing but spellings, one of which is that of the part `i`. */
async function decides(engine: Engine, keys: readonly Key[], i: number, others: readonly number[]): Promise<boolean> {
  const meaningOf = (column: Column): string => {
    if (!isNumeric(column) && !maySpell(column)) return `${valueOf(column)}::VARCHAR`;
    const text = textOf(column);
    return `if(regexp_full_match(${text}, '-?(0|[1-9]\\d*)?(\\.\\d+)?([eE][+-]?\\d{1,3})?'), ${numberKey(text)}, ${text})`;
  };
  const rows = keys.map(({ records, columns }) => {
    const meanings = [i, ...others].map((j) => meaningOf(columns[j] as Column));
    return `SELECT [${meanings.join(", ")}] AS meaning, ${textOf(columns[i] as Column)} AS text FROM (${records.sql})`;
  });
  const sql = `SELECT 1 FROM (${rows.join(" UNION ALL ")}) GROUP BY meaning HAVING min(text) <> max(text) LIMIT 1`;
  return (await engine.count({ sql })) > 0;
}

/** SQL gives 1.1 the places of its whole column, and as 1.10 it would overwrite another record. This finds its text again. */
export async function withKeyTexts(engine: Engine, records: Records, key: readonly string[]): Promise<Records> {
  let result = records;
  for (const name of key) {
    const column: CopiedColumn | undefined = findColumn(result, name);
    if (!column?.copyOf || !isNumeric(column) || !maySpell(column)) continue;
    await checkSpellings(engine, column.copyOf);
    const texts = column.copyOf.map(
      (side) => `SELECT ${valueOf(side.column)} AS v, ${textOf(side.column)} AS t FROM (${side.records.sql})`,
    );
    const spelled = { ...column, hasText: true, copyOf: undefined };
    const list = result.columns.map((each) =>
      each === column ? define(spelled, valueOf(each, "r"), `coalesce(s.t, ${textOf(each, "r")})`) : carry(each, "r"),
    );
    result = {
      sql: `SELECT ${list.join(", ")} FROM (SELECT *, row_number() OVER () AS ${hidden("position")} FROM (${result.sql})) r
        LEFT JOIN (SELECT v, min(t) AS t FROM (${texts.join(" UNION ALL ")}) GROUP BY v) s ON s.v = ${valueOf(column, "r")}
        ORDER BY r.${hidden("position")}`,
      columns: result.columns.map((each) => (each === column ? spelled : each)),
    };
  }
  return result;
}
