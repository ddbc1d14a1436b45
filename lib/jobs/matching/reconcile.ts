import type { Engine } from "../../records/engine.ts";
import { carryAll, hidden } from "../../records/records.ts";
import type { Session } from "../../records/session.ts";
import { checkSpellings } from "../../records/values/spellings.ts";
import { nearnessOf } from "./comparison.ts";
import type { Both, Sides } from "./comparison.ts";
import { formsOf } from "./identity.ts";
import type { Form } from "./identity.ts";
import type { Pairing } from "./pairs.ts";

/** Tables in DuckDB, or queries in brackets. */
export interface Reconciled extends Both<string> {
  /** The columns that hold the key, in all of these tables. */
  keys: string[];
  /** The keys that a side has more than once. */
  repeated: string;
  /** For each other key that does not match: `lid` and `rid`, its rows, and d0, d1 and so on, whether a pair differs. */
  faults: string;
}

/** Of one pair of columns. Each form is in the column `name` of both sides' tables. */
interface Comparison {
  forms: (Form & { name: string })[];
  /** SQL for whether the values are within their tolerance. */
  isNear?: string;
}

/** Each plain form costs DuckDB time and megabytes to plan, so more columns than these share one, by way of a list. */
const FEW_PLAIN_FORMS = 4;
/** Records of more columns are bulky for their width alone. */
const FEW_COLUMNS = 100;

/** A user's column may be named rowid, so the tables have their own. */
export const ROW = hidden("row");

export function sameKey(keys: readonly string[], a: string, b: string): string {
  return keys.map((key) => `${a}.${key} IS NOT DISTINCT FROM ${b}.${key}`).join(" AND ");
}

export async function reconcile(session: Session, sides: Sides, pairing: Pairing): Promise<Reconciled> {
  const { engine } = session;
  const lists = { left: [`row_number() OVER () AS ${ROW}`], right: [`row_number() OVER () AS ${ROW}`] };
  const added: string[] = [];
  const add = (name: string, sql: Both<string>): string => {
    lists.left.push(`${sql.left} AS ${hidden(name)}`);
    lists.right.push(`${sql.right} AS ${hidden(name)}`);
    added.push(hidden(name));
    return hidden(name);
  };
  const keyForms: string[][] = [];
  for (const [i, pair] of pairing.keys.entries())
    keyForms.push((await formsOf(session, sides, pair)).map((form, j) => add(`k${i}_${j}`, inPlainForm(form))));
  const hasLongValues = engine.isBulky && pairing.all.length <= FEW_COLUMNS;
  const comparisons: Comparison[] = [];
  for (const [i, pair] of pairing.compared.entries()) {
    const isLong = hasLongValues && [pair.left, pair.right].every(({ type }) => /^(VARCHAR|JSON|BLOB)$/.test(type));
    const forms = (await formsOf(session, sides, pair))
      .map((form) => (isLong ? digestOf(form) : form))
      .map((form, j) => ({ ...form, name: add(`v${i}_${j}`, form) }));
    const nearness = await nearnessOf(session, sides, pair);
    const near = nearness && add(`n${i}`, nearness);
    comparisons.push({ forms, isNear: nearness?.holds(`l.${near}`, `r.${near}`) });
  }

  const load = async (side: "left" | "right"): Promise<string> => {
    const { sql, columns } = sides[side].records;
    return `(${await engine.hold(`SELECT ${carryAll(columns)}, ${lists[side].join(", ")} FROM (${sql})`)})`;
  };
  const [left, right] = [await load("left"), await load("right")];
  for (const pair of pairing.keys)
    await checkSpellings(engine, [
      { records: { sql: `FROM ${left}` }, column: pair.left, where: "the left side" },
      { records: { sql: `FROM ${right}` }, column: pair.right, where: "the right side" },
    ]);
  const keys: string[] = [];
  for (const forms of keyForms) keys.push(await bestOf(engine, { left, right }, forms));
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
  const pairs = `${await singles(left)} l FULL JOIN ${await singles(right)} r ON ${sameKey(keys, "l", "r")}`;
  const { flags, differences } = differencesOf(comparisons);
  const positions = [
    `l.${ROW} AS lid`,
    `r.${ROW} AS rid`,
    ...keys.map((key) => `coalesce(l.${key}, r.${key}) AS ${key}`),
  ];
  // In one statement, DuckDB would copy a list of flags into the filter once for each of its columns.
  const flagged = await engine.table(`SELECT ${[...positions, ...flags].join(", ")} FROM ${pairs}`);
  const faults = await engine.table(`
    FROM (SELECT ${["lid", "rid", ...keys, ...differences.map((sql, i) => `${sql} AS d${i}`)].join(", ")} FROM ${flagged})
    WHERE ${["lid IS NULL", "rid IS NULL", ...differences.map((_, i) => `d${i}`)].join(" OR ")}`);
  await engine.run(`DROP TABLE ${flagged}`);
  return { left, right, keys, repeated, faults };
}

const inPlainForm = ({ left, right, plain = (sql) => sql }: Form): Form => ({ left: plain(left), right: plain(right) });

/** A join cannot spill long values. */
function digestOf(form: Form): Form {
  const { left, right } = inPlainForm(form);
  return { left: `sha256(${left})`, right: `sha256(${right})` };
}

/** Rows are joined on one form of a key: the first in which the sides share the most values. */
async function bestOf(engine: Engine, { left, right }: Both<string>, forms: readonly string[]): Promise<string> {
  const [first = "", ...others] = forms;
  if (others.length === 0) return first;
  const isVaried = others.map((form) => `${form} IS DISTINCT FROM ${first}`).join(" OR ");
  const varied = [left, right].map((table) => `SELECT 1 FROM ${table} WHERE ${isVaried}`).join(" UNION ALL ");
  if ((await engine.count({ sql: `${varied} LIMIT 1` })) === 0) return first;
  const shared: number[] = [];
  for (const form of forms)
    shared.push(await engine.count({ sql: `SELECT ${form} FROM ${left} INTERSECT SELECT ${form} FROM ${right}` }));
  return forms[shared.indexOf(Math.max(...shared))] as string;
}

/** Most values are the same as they stand, which is much quicker to see. */
function isSame(left: string, right: string, plain: Form["plain"]): string {
  const asTheyStand = `${left} IS NOT DISTINCT FROM ${right}`;
  return plain ? `if(${asTheyStand}, true, ${plain(left)} IS NOT DISTINCT FROM ${plain(right)})` : asTheyStand;
}

/** SQL over the joined rows `l` and `r` for flags, and SQL over those flags for whether each pair differs. */
function differencesOf(comparisons: readonly Comparison[]): Record<"flags" | "differences", string[]> {
  const groups = new Map<string, Comparison["forms"]>();
  for (const form of comparisons.flatMap(({ forms }) => forms)) {
    const test = form.plain && isSame("stepyard_pair[1]", "stepyard_pair[2]", form.plain);
    if (test) groups.set(test, [...(groups.get(test) ?? []), form]);
  }
  const flags: string[] = [];
  const flag = (sql: string): string => `f${flags.push(`${sql} AS f${flags.length}`) - 1}`;
  const listed = new Map<Form, string>();
  for (const [test, forms] of groups) {
    if (forms.length <= FEW_PLAIN_FORMS) continue;
    const values = (side: string): string => `[${forms.map(({ name }) => `${side}.${name}`).join(", ")}]`;
    const list = flag(`list_transform(list_zip(${values("l")}, ${values("r")}), lambda stepyard_pair: ${test})`);
    forms.forEach((form, i) => listed.set(form, `${list}[${i + 1}]`));
  }
  const differences = comparisons.map(({ forms, isNear }) => {
    const tests = forms
      .filter((form) => !listed.has(form))
      .map(({ name, plain }) => isSame(`l.${name}`, `r.${name}`, plain));
    const cases = [...tests, ...(isNear ? [isNear] : [])].map((test) => `WHEN ${test} THEN true`);
    const others = cases.length > 0 ? [flag(`CASE ${cases.join(" ")} ELSE false END`)] : [];
    return `NOT (${[...forms.flatMap((form) => listed.get(form) ?? []), ...others].join(" OR ")})`;
  });
  return { flags, differences };
}
