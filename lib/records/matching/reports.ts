import type { Engine } from "../engine.ts";
import { carry, carryAll, define, hidden, literal, textOf, valueOf } from "../records.ts";
import type { Column, Records } from "../records.ts";
import { namer } from "../samples.ts";
import type { IsAsked, Sample } from "../samples.ts";
import type { Both, Side } from "./comparison.ts";
import { lookUp } from "./lookup.ts";
import type { Pairing } from "./pairs.ts";
import { sameKey } from "./reconcile.ts";
import type { Reconciled } from "./reconcile.ts";
import type { Report } from "./schema.ts";

// Each report is in the order of its keys, so it is the same in whatever order a database gives its rows.
// Each join has a statement to itself: two that spill at once can run out of memory.

/** For each compared column, whether the pair differs in it. */
const DIFFERS = hidden("differs");

/** Its file gets the `columns`, and its samples the `fields`. */
type Rows = Records & Sample;

export async function reportsOf(
  engine: Engine,
  sides: Both<Side>,
  pairing: Pairing,
  tables: Reconciled,
  isAsked: IsAsked,
): Promise<Record<Report, Rows>> {
  const isShown = (column: Column): boolean => {
    const pair = pairing.all.find(({ left, right }) => column === left || column === right);
    return pair
      ? pairing.keys.includes(pair) || isAsked(pair.left.name) || isAsked(pair.right.name)
      : isAsked(column.name);
  };
  const only = async (side: "left" | "right", own: string, other: string): Promise<Rows> => {
    const { columns } = sides[side].records;
    const rows = await lookUp(
      engine,
      `SELECT ${own} FROM ${tables.faults} WHERE ${other} IS NULL`,
      own,
      tables[side],
      "t.*",
    );
    const fields = columns.filter(isShown).map((column) => ({ column }));
    return { columns, fields, sql: `SELECT ${carryAll(columns)} FROM ${rows} ORDER BY ${tables.keys.join(", ")}` };
  };
  return {
    missing: await only("left", "lid", "rid"),
    extra: await only("right", "rid", "lid"),
    duplicate: await duplicates(engine, sides, pairing, tables, isShown),
    differing: await differing(engine, pairing, tables, isShown),
  };
}

async function duplicates(
  engine: Engine,
  sides: Both<Side>,
  { all }: Pairing,
  tables: Reconciled,
  isShown: (column: Column) => boolean,
): Promise<Rows> {
  const { keys, repeated } = tables;
  const free = namer(sides.left.records.columns);
  const slots: (Partial<Both<Column>> & { name: string })[] = [
    ...sides.left.records.columns.map((left) => ({
      name: left.name,
      left,
      right: all.find((pair) => pair.left === left)?.right,
    })),
    ...sides.right.records.columns
      .filter((right) => !all.some((pair) => pair.right === right))
      .map((right) => ({ name: free(right.name), right })),
  ];
  const columns = slots.map(({ name, left, right }): Column => {
    const [first, second = first] = [left, right].filter((each) => each !== undefined) as [Column, Column?];
    return first.type === second.type
      ? { name, type: first.type, hasText: first.hasText || second.hasText }
      : { name, type: "VARCHAR" };
  });
  const label: Column = { name: free("side"), type: "VARCHAR" };
  const rowsOf = (side: "left" | "right"): string => {
    const list = columns.map((column, i) => {
      const own = slots[i]?.[side];
      if (!own) return define(column, "NULL", "NULL");
      return define(column, (own.type === column.type ? valueOf : textOf)(own, "t"), textOf(own, "t"));
    });
    return `SELECT ${define(label, literal(side))}, ${list.join(", ")}, ${keys.map((key) => `t.${key}`).join(", ")}
      FROM ${tables[side]} t SEMI JOIN ${repeated} d ON ${sameKey(keys, "t", "d")}`;
  };
  const [left, right] = [await engine.table(rowsOf("left")), await engine.table(rowsOf("right"))];
  const content = `[${columns.map((column) => textOf(column)).join(", ")}]`;
  const shown = columns.filter((_, i) => isShown((slots[i]?.left ?? slots[i]?.right) as Column));
  return {
    columns: [label, ...columns],
    fields: [label, ...shown].map((column) => ({ column })),
    sql: `SELECT ${carryAll([label, ...columns])} FROM (FROM ${left} UNION ALL FROM ${right})
      ORDER BY ${keys.join(", ")}, ${valueOf(label)}, ${content}`,
  };
}

async function differing(
  engine: Engine,
  { keys, compared }: Pairing,
  tables: Reconciled,
  isShown: (column: Column) => boolean,
): Promise<Rows> {
  const keyColumns = keys.map(({ left }) => left);
  const free = namer(keyColumns);
  const label: Column = { name: free("differences"), type: "VARCHAR" };
  const names = compared.map(({ left }, i) => `CASE WHEN w.d${i} THEN ${literal(left.name)} END`);
  const values = compared.flatMap((pair, i) =>
    (["left", "right"] as const).map((side) => {
      const name = free(`${pair.left.name}_${side}`);
      const when = isShown(pair[side]) ? undefined : `${DIFFERS}[${i + 1}]`;
      return { side, when, column: { ...pair[side], name }, sql: carry(pair[side], "t", name) };
    }),
  );
  const from = (wanted: string): string[] => values.filter(({ side }) => side === wanted).map(({ sql }) => sql);
  const list = [
    carryAll(keyColumns, "t"),
    define(label, `concat_ws(' ', ${["NULL", ...names].join(", ")})`),
    `[${compared.map((_, i) => `w.d${i}`).join(", ")}]::BOOLEAN[] AS ${DIFFERS}`,
    ...from("left"),
    ...tables.keys.map((key) => `t.${key}`),
    `w.rid AS ${hidden("rid")}`,
  ];
  const pairs = `FROM ${tables.faults} WHERE lid IS NOT NULL AND rid IS NOT NULL`;
  const half = await lookUp(engine, pairs, "lid", tables.left, list.join(", "));
  const whole = await lookUp(engine, `FROM ${half}`, hidden("rid"), tables.right, ["w.*", ...from("right")].join(", "));
  await engine.run(`DROP TABLE ${half}`);
  const columns = [...keyColumns, label, ...values.map(({ column }) => column)];
  const fields = [...[...keyColumns, label].map((column) => ({ column })), ...values];
  return {
    columns,
    fields,
    sql: `SELECT ${carryAll(columns)}, ${DIFFERS} FROM ${whole} ORDER BY ${tables.keys.join(", ")}`,
  };
}
