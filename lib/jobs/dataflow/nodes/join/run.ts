import { carry, columnNamed, comparable, define, findColumn, textOf } from "../../../../records/records.ts";
import type { Records } from "../../../../records/records.ts";
import { spliced } from "../../../../records/transfer/splice.ts";
import { checkKey } from "../../../../records/values/key-spellings.ts";
import { merged } from "../../../../records/values/merged-column.ts";
import { select } from "../../columns.ts";
import { opaque } from "../../counters.ts";
import type { Flowing } from "../../node-type.ts";
import { POSITION } from "../../work.ts";
import type { Work } from "../../work.ts";
import type { Join } from "./node.ts";
import { strategyOf } from "./strategy.ts";

export async function runJoin(
  work: Work,
  { key, rightKey = key, kind }: Join,
  { inputs, linked }: Flowing,
): Promise<Records> {
  const [left, right] = [...inputs.values()] as [Records, Records];
  const { showsOrder, isRightLarger, isSecondSmall, groupedBy } = await strategyOf(work, linked);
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
  if (!work.isDryRun)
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
  const order = showsOrder || work.isBulky ? `ORDER BY l.${POSITION} NULLS LAST, r.${POSITION}` : "";
  const sides = isRightLarger
    ? `(${r}) r ${kind === "left" ? "right" : kind} JOIN (${l}) l`
    : `(${l}) l ${kind} JOIN (${r}) r`;
  const joined = `FROM ${sides} ON ${on} ${order}`;
  const rows = work.isBulky
    ? `FROM (SELECT o AS l, n AS r FROM (${await spliced(work.session, l, r, `SELECT l.${POSITION}, r.${POSITION} ${joined}`)}))`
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
    !work.isDryRun &&
    (await work.session.engine.count({ sql: `FROM ${stored} WHERE ${second} < 0` })) === 0
  )
    return `abs(${opaque(first, `${first} >= 0`)}) = ${second}`;
  return keys.map(([a, b]) => `${opaque(a)} = ${b}`).join(" AND ");
}
