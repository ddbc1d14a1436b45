import { carryAll, hidden } from "../records.ts";
import type { Session } from "../session.ts";
import { checkSpellings } from "../spellings.ts";
import { identityOf, nearnessOf } from "./comparison.ts";
import type { Both, Side } from "./comparison.ts";
import type { Pairing } from "./pairs.ts";

/** Tables in DuckDB. */
export interface Reconciled extends Both<string> {
  /** The columns that hold the key, in the tables of the two sides and in `repeated`. */
  keys: string[];
  /** The keys that a side has more than once. */
  repeated: string;
  /** For each other key that does not match: `lid` and `rid`, its rows, and d0, d1 and so on, whether a pair differs. */
  faults: string;
}

/** A user's column may be named rowid, so the tables have their own. */
export const ROW = hidden("row");

export function sameKey(keys: readonly string[], a: string, b: string): string {
  return keys.map((key) => `${a}.${key} IS NOT DISTINCT FROM ${b}.${key}`).join(" AND ");
}

export async function reconcile(session: Session, sides: Both<Side>, pairing: Pairing): Promise<Reconciled> {
  const { engine } = session;
  const lists = { left: [`row_number() OVER () AS ${ROW}`], right: [`row_number() OVER () AS ${ROW}`] };
  const added: string[] = [];
  const add = (name: string, sql: Both<string>): string => {
    lists.left.push(`${sql.left} AS ${hidden(name)}`);
    lists.right.push(`${sql.right} AS ${hidden(name)}`);
    added.push(hidden(name));
    return hidden(name);
  };
  const keys: string[] = [];
  for (const [i, pair] of pairing.keys.entries()) keys.push(add(`k${i}`, await identityOf(session, sides, pair)));
  const differences: string[] = [];
  for (const [i, pair] of pairing.compared.entries()) {
    const value = add(`v${i}`, await identityOf(session, sides, pair));
    const nearness = await nearnessOf(session, sides, pair);
    const near = nearness && add(`n${i}`, nearness);
    const isNear = nearness ? `WHEN ${nearness.holds(`l.${near}`, `r.${near}`)} THEN false` : "";
    differences.push(
      `CASE WHEN l.${value} IS NOT DISTINCT FROM r.${value} THEN false ${isNear} ELSE true END AS d${i}`,
    );
  }

  const load = (side: "left" | "right"): Promise<string> => {
    const { sql, columns } = sides[side].records;
    return engine.table(`SELECT ${carryAll(columns)}, ${lists[side].join(", ")} FROM (${sql})`);
  };
  const [left, right] = [await load("left"), await load("right")];
  for (const pair of pairing.keys)
    await checkSpellings(engine, [
      { records: { sql: `FROM ${left}` }, column: pair.left, where: "the left side" },
      { records: { sql: `FROM ${right}` }, column: pair.right, where: "the right side" },
    ]);
  const repeatsIn = (table: string): string =>
    `SELECT ${keys.join(", ")} FROM ${table} GROUP BY ALL HAVING count(*) > 1`;
  // One at a time, so that each has all the memory.
  const repeats = [await engine.table(repeatsIn(left)), await engine.table(repeatsIn(right))];
  const repeated = await engine.table(repeats.map((table) => `FROM ${table}`).join(" UNION "));
  // Two joins in one query that both spill can run out of memory, so this one is done first.
  const hasRepeats = (await engine.count({ sql: `FROM ${repeated}` })) > 0;
  const singles = async (table: string): Promise<string> =>
    hasRepeats
      ? engine.table(
          `SELECT ${[ROW, ...added].join(", ")} FROM ${table} t ANTI JOIN ${repeated} d ON ${sameKey(keys, "t", "d")}`,
        )
      : table;
  const faults = await engine.table(`
    FROM (
      SELECT ${[`l.${ROW} AS lid`, `r.${ROW} AS rid`, ...differences].join(", ")}
      FROM ${await singles(left)} l FULL JOIN ${await singles(right)} r ON ${sameKey(keys, "l", "r")})
    WHERE ${["lid IS NULL", "rid IS NULL", ...differences.map((_, i) => `d${i}`)].join(" OR ")}`);
  return { left, right, keys, repeated, faults };
}
