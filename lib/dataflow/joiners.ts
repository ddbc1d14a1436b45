import { steady } from "../databases/fit.ts";
import { quote } from "../definition/problems.ts";
import { JobFailure } from "../jobs/job.ts";
import { maySort } from "../records/bulk.ts";
import { isFloat, scaleOf } from "../records/interpret.ts";
import { checkKey } from "../records/key-spellings.ts";
import type { CopiedColumn } from "../records/key-spellings.ts";
import { Lineage } from "../records/lineage/lineage.ts";
import { withNamesOf } from "../records/lineage/medians.ts";
import type { MixedColumn } from "../records/number-texts.ts";
import {
  areAlike,
  carry,
  checkNames,
  columnNamed,
  comparable,
  define,
  EMPTY_TYPE,
  enclosed,
  findColumn,
  isNumeric,
  textOf,
  valueOf,
  visible,
} from "../records/records.ts";
import type { Column, Records } from "../records/records.ts";
import { spliced } from "../sync/splice.ts";
import { opaque } from "./counters.ts";
import type { NodeOf } from "./node-types.ts";
import { select } from "./transformers.ts";
import { PLACE } from "./work.ts";
import type { Work } from "./work.ts";

// The nodes with several inputs.

const isDeclaredText = ({ type, isInferred }: Column): boolean => type === "VARCHAR" && !isInferred;

/** One column that can hold the values of all of these, and how each of them gets there. */
function merged(columns: readonly (CopiedColumn & MixedColumn)[]): {
  column: CopiedColumn & MixedColumn;
  valueIn: (from: Column, table?: string) => string;
} {
  const name = (columns[0] as Column).name;
  const filled = columns.filter(({ type }) => type !== EMPTY_TYPE);
  const [first = columns[0] as MixedColumn] = filled;
  const { doubt, isAmbiguous } = filled.find((each) => each.isAmbiguous) ?? filled.find((each) => each.doubt) ?? {};
  const { disorder } = filled.find((each) => each.disorder) ?? {};
  const isInferred = filled.some((each) => each.isInferred) && !filled.some(isDeclaredText);
  if (!filled.every((each) => areAlike(first, each))) {
    const mixed = `The column ${quote(name)} is text, since only some of its sources have numbers in it. Declare its type.`;
    const reason = doubt ?? (filled.some(isNumeric) && !filled.some(isDeclaredText) ? mixed : undefined);
    return { column: { name, type: "VARCHAR", doubt: reason, isAmbiguous, disorder, isInferred }, valueIn: textOf };
  }
  // DuckDB would make room for the longest decimal by rounding the finest.
  const scales = filled.map(scaleOf);
  const isExact = filled.every((each) => isNumeric(each) && !isFloat(each));
  const cast = isExact && new Set(scales).size > 1 ? `::DECIMAL(38,${Math.max(...scales)})` : "";
  return {
    column: {
      ...first,
      ...{ name, doubt, isAmbiguous, disorder, isInferred },
      hasText: columns.some(({ hasText }) => hasText),
      isScaleOpen: columns.some(({ isScaleOpen }) => isScaleOpen),
      steadyType: filled.every(({ steadyType }) => steadyType === first.steadyType) ? first.steadyType : undefined,
      numbers: filled.length === 1 ? first.numbers : undefined,
      copyOf: filled.every(({ copyOf }) => copyOf) ? filled.flatMap(({ copyOf = [] }) => copyOf) : undefined,
    },
    valueIn: (from, table) => valueOf(from, table) + cast,
  };
}

export interface JoinPlan {
  /** Keeping the order of port 0 takes time, so it is done only if a result can show it. */
  showsOrder: boolean;
  /** DuckDB holds the second side in memory. That is port 1, unless it is known to be the larger. */
  isRightLarger: boolean;
  isSecondSmall: boolean;
  /** If the records go only to an AGGREGATE: the columns that it groups by, and does not compute with. */
  groupedBy: readonly string[];
}

export async function join(
  work: Work,
  { key, rightKey = key, kind }: NodeOf<"JOIN">,
  [left, right]: readonly [Records, Records],
  { showsOrder, isRightLarger, isSecondSmall, groupedBy }: JoinPlan,
): Promise<Records> {
  const pairs = new Map(
    key.map((name, i) => [columnNamed(left, name, "Port 0"), columnNamed(right, rightKey[i] as string, "Port 1")]),
  );
  const fromLeft = left.columns.map((column) => {
    const other = kind === "full" ? pairs.get(column) : undefined;
    if (!other) return { column, sql: carry(column, "l") };
    const both = merged([column, other]);
    const value = `coalesce(${both.valueIn(column, "l")}, ${both.valueIn(other, "r")})`;
    return {
      column: both.column,
      sql: define(both.column, value, `coalesce(${textOf(column, "l")}, ${textOf(other, "r")})`),
    };
  });
  const rightKeys = new Set(pairs.values());
  const fromRight = right.columns
    .filter((column) => !rightKeys.has(column))
    .map((column) => {
      const name = findColumn(left, column.name) ? `right_${column.name}` : column.name;
      return { column: { ...column, name }, sql: carry(column, "r", name) };
    });
  const labels = groupedBy.filter(
    (name) => ![...key, ...rightKey].some((each) => each.toLowerCase() === name.toLowerCase()),
  );
  const side = async (records: Records, isSecond: boolean): Promise<string> => {
    if (showsOrder || work.isBulky) return work.numbered(records);
    return isSecond && isSecondSmall ? work.coded(await work.keep(records), labels) : records.sql;
  };
  const [l, r] = [await side(left, isRightLarger), await side(right, !isRightLarger)];
  if (!work.isRehearsal)
    await checkKey(work.session.engine, [
      { records: { sql: l }, columns: [...pairs.keys()], where: "port 0" },
      { records: { sql: r }, columns: [...pairs.values()], where: "port 1" },
    ]);
  const keys = [...pairs]
    .map(([a, b]) => comparable(a, "l", b, "r"))
    .map(([a, b]): [string, string] => (isRightLarger ? [b, a] : [a, b]));
  const isNumbered =
    keys.length === 1 && [...pairs].flat().every(({ type }) => type === "BIGINT") && (showsOrder || isSecondSmall);
  const on = await conditionOf(work, keys, isNumbered ? (isRightLarger ? `(${l}) l` : `(${r}) r`) : undefined);
  const order = showsOrder || work.isBulky ? `ORDER BY l.${PLACE} NULLS LAST, r.${PLACE}` : "";
  const sides = isRightLarger
    ? `(${r}) r ${kind === "left" ? "right" : kind} JOIN (${l}) l`
    : `(${l}) l ${kind} JOIN (${r}) r`;
  const joined = `FROM ${sides} ON ${on} ${order}`;
  const rows = work.isBulky
    ? `FROM (SELECT o AS l, n AS r FROM (${await spliced(work.session, l, r, `SELECT l.${PLACE}, r.${PLACE} ${joined}`)}))`
    : joined;
  return select(work, [...fromLeft, ...fromRight], rows);
}

/**
 * `keys` pairs the first side's with the second's. `stored` is the second side, if it is in a table and its key is a
 * whole number. DuckDB looks such keys up in an array, ten times as fast as by their hash, but only if it knows the
 * range of both sides. `abs` gives it one, and changes nothing where no negative key can match.
 */
async function conditionOf(work: Work, keys: readonly [string, string][], stored?: string): Promise<string> {
  const [[first, second]] = keys as [[string, string]];
  if (
    stored &&
    !work.isRehearsal &&
    (await work.session.engine.count({ sql: `FROM ${stored} WHERE ${second} < 0` })) === 0
  )
    return `abs(${opaque(first, `${first} >= 0`)}) = ${second}`;
  return keys.map(([a, b]) => `${opaque(a)} = ${b}`).join(" AND ");
}

/** Columns are matched by name. */
export function concat(work: Work, inputs: ReadonlyMap<number, Records>): Promise<Records> {
  const [[firstPort, first]] = [...inputs] as [[number, Records]];
  for (const [port, { columns }] of inputs) {
    const extra = columns.find(({ name }) => !findColumn(first, name));
    if (extra)
      throw new JobFailure(
        "UnknownColumn",
        `Port ${port} has the column ${quote(extra.name)}, which port ${firstPort} lacks.`,
      );
  }
  const columns = first.columns.map(({ name }) =>
    merged([...inputs].map(([port, records]) => columnNamed(records, name, `Port ${port}`))),
  );
  const parts = [...inputs.values()].map((records) => {
    const list = columns.map(({ column, valueIn }) => {
      const own = findColumn(records, column.name) as Column;
      return define(column, valueIn(own), textOf(own));
    });
    return `SELECT ${list.join(", ")} FROM (${records.sql})`;
  });
  return work.typed(
    parts.join(" UNION ALL "),
    columns.map(({ column }) => column),
  );
}

/** Its inputs and its result are stored, so the user's query is planned by itself, with all of DuckDB's optimizers. */
export async function query(work: Work, node: NodeOf<"SQL">, inputs: ReadonlyMap<number, Records>): Promise<Records> {
  const filled = work.session.sql(node.query);
  const { engine } = work.session;
  const lineage = new Lineage(engine);
  const [tables, standIns]: [string[], string[]] = [[], []];
  for (const [port, records] of inputs) {
    const stored = await work.keep(steady(records));
    tables.push(`in${port} AS (${visible(stored)})`);
    standIns.push(`in${port} AS (${lineage.standIn(stored, `port ${port}`)})`);
  }
  const queryOn = (ctes: readonly string[]): string =>
    `${ctes.length > 0 ? `WITH ${ctes.join(", ")} ` : ""}FROM ${enclosed(filled)}`;
  const { annotate, mend } = await lineage.check(queryOn(standIns));
  const sql = await withNamesOf(engine, queryOn(tables), mend(queryOn(tables)));
  const columns = annotate(await engine.describe(sql));
  checkNames(
    columns.map(({ name }) => name),
    "Its output",
  );
  if (!work.isRehearsal) await engine.expectWork({ isSort: maySort(filled) });
  return work.keep({ sql, columns });
}
