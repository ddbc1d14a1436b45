import { carry, hidden, MARK } from "../../records/records.ts";
import type { Column } from "../../records/records.ts";
import type { Session } from "../../records/session.ts";
import { splicedFlat } from "../../records/transfer/splice.ts";
import type { Both, Side } from "./comparison.ts";
import { ROW } from "./reconcile.ts";

// A report is put in order by the numbers of its rows. The rows themselves, which may be large, are fetched last.

/** The rows of a report. */
export interface Listing {
  /** A query, in the report's order. `lid` and `rid` are the numbers of a row of each side, or NULL. */
  positions: string;
  /** A select list over the columns of `positions` and those of the two rows, which `onSide` names. */
  list: string;
}

const IDS: Both<string> = { left: "lid", right: "rid" };
const RANK = hidden("rank");

export const onSide = (side: keyof Both<Side>, column: Column): Column => ({
  ...column,
  name: `${MARK}${side} ${column.name}`,
});

/** Gives a query for the first `count` rows of the listing, which must have so many. */
export async function lookUp(
  session: Session,
  sides: Both<Side>,
  tables: Both<string>,
  { positions, list }: Listing,
  count: number,
): Promise<string> {
  const { engine } = session;
  const pairsTable = await engine.table(`${positions} LIMIT ${count}`);
  const [used] = await engine.rows<Both<boolean>>(
    `SELECT count(lid) > 0 AS left, count(rid) > 0 AS right FROM ${pairsTable}`,
  );
  const rowsOf = (side: "left" | "right", ...more: string[]): string => {
    const columns = sides[side].records.columns.map((column) => carry(column, "t", onSide(side, column).name));
    return `SELECT ${[...columns, ...more].join(", ")} FROM ${tables[side]} t ${used?.[side] ? "" : "LIMIT 0"}`;
  };
  if (count === 0) return `SELECT ${list} FROM ${pairsTable}, (${rowsOf("left")}), (${rowsOf("right")})`;
  if (!engine.canSort(2 * count)) {
    const pairs = await splicedFlat(session, rowsOf("left"), rowsOf("right"), `SELECT lid, rid FROM ${pairsTable}`);
    return `SELECT ${list} FROM (${pairs}) POSITIONAL JOIN ${pairsTable}`;
  }
  let found = `(SELECT *, row_number() OVER () AS ${RANK} FROM ${pairsTable})`;
  // Each join has a statement to itself: two that spill at once can run out of memory.
  for (const side of ["left", "right"] as const)
    found = await engine.table(
      `SELECT * EXCLUDE (${ROW}) FROM ${found} LEFT JOIN (${rowsOf(side, ROW)}) ON ${ROW} = ${IDS[side]}`,
    );
  return `SELECT ${list} FROM ${found} ORDER BY ${RANK}`;
}
