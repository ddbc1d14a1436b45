import { namer } from "../../records/files/samples.ts";
import type { IsAsked, Sample } from "../../records/files/samples.ts";
import { carry, define, hidden, literal, textOf, valueOf } from "../../records/records.ts";
import type { Column, Records } from "../../records/records.ts";
import type { Both, Side } from "./comparison.ts";
import { onSide } from "./lookup.ts";
import type { Listing } from "./lookup.ts";
import type { Pairing } from "./pairs.ts";
import { ROW, sameKey } from "./reconcile.ts";
import type { Reconciled } from "./reconcile.ts";
import type { Report } from "./schema.ts";

// Each report is in the order of its keys, so it is the same in whatever order a database gives its rows.

/** For each compared column, whether the pair differs in it. */
const DIFFERS = hidden("differs");
const SORTED_CHARACTERS = 64;

/** Its file gets the `columns`, and its samples the `fields`. */
type Layout = Listing & Pick<Records, "columns"> & Pick<Sample, "fields">;

const taken = (side: "left" | "right", column: Column, name = column.name): string =>
  carry(onSide(side, column), undefined, name);

export function reportsOf(
  sides: Both<Side>,
  pairing: Pairing,
  tables: Reconciled,
  isAsked: IsAsked,
): Record<Report, Layout> {
  const isShown = (column: Column): boolean => {
    const pair = pairing.all.find(({ left, right }) => column === left || column === right);
    return pair
      ? pairing.keys.includes(pair) || isAsked(pair.left.name) || isAsked(pair.right.name)
      : isAsked(column.name);
  };
  const only = (side: "left" | "right", other: string): Layout => {
    const { columns } = sides[side].records;
    return {
      columns,
      fields: columns.filter(isShown).map((column) => ({ column })),
      positions: `SELECT lid, rid FROM ${tables.faults} WHERE ${other} IS NULL ORDER BY ${tables.keys.join(", ")}`,
      list: columns.map((column) => taken(side, column)).join(", "),
    };
  };
  return {
    missing: only("left", "rid"),
    extra: only("right", "lid"),
    duplicate: duplicates(sides, pairing, tables, isShown),
    differing: differing(pairing, tables, isShown),
  };
}

function duplicates(
  sides: Both<Side>,
  { all }: Pairing,
  tables: Reconciled,
  isShown: (column: Column) => boolean,
): Layout {
  const { keys, repeated } = tables;
  const free = namer(sides.left.records.columns);
  const shownPairs: (Partial<Both<Column>> & { name: string })[] = [
    ...sides.left.records.columns.map((left) => ({
      name: left.name,
      left,
      right: all.find((pair) => pair.left === left)?.right,
    })),
    ...sides.right.records.columns
      .filter((right) => !all.some((pair) => pair.right === right))
      .map((right) => ({ name: free(right.name), right })),
  ];
  const columns = shownPairs.map(({ name, left, right }): Column => {
    const [first, second = first] = [left, right].filter((each) => each !== undefined) as [Column, Column?];
    return first.type === second.type
      ? { name, type: first.type, hasText: first.hasText || second.hasText }
      : { name, type: "VARCHAR" };
  });
  const label: Column = { name: free("side"), type: "VARCHAR" };
  const list = columns.map((column, i) => {
    const either = (of: (own: Column) => string): string => {
      const [left, right] = (["left", "right"] as const).map((side) => {
        const own = shownPairs[i]?.[side];
        return own ? of(onSide(side, own)) : "NULL";
      });
      return `if(rid IS NULL, ${left}, ${right})`;
    };
    return define(
      column,
      either((own) => (own.type === column.type ? valueOf : textOf)(own)),
      either(textOf),
    );
  });
  const placesIn = (side: "left" | "right"): string => {
    const [lid, rid] = side === "left" ? [ROW, "NULL::BIGINT"] : ["NULL::BIGINT", ROW];
    const texts = shownPairs.flatMap((pair) => (pair[side] ? [textOf(pair[side])] : []));
    // Rows with one key are in the order of their content. A sort has room only for its start and its hash.
    const content = `left(concat_ws(chr(1), ${texts.map((text) => `left(coalesce(${text}, ''), ${SORTED_CHARACTERS})`).join(", ")}), ${SORTED_CHARACTERS})`;
    const rows = `SELECT ${lid} AS lid, ${rid} AS rid, ${keys.join(", ")}, ${content} AS start, hash(${texts.join(", ")}) AS digest FROM ${tables[side]}`;
    return `FROM (${rows}) t SEMI JOIN ${repeated} d ON ${sameKey(keys, "t", "d")}`;
  };
  const shown = columns.filter((_, i) => isShown((shownPairs[i]?.left ?? shownPairs[i]?.right) as Column));
  return {
    columns: [label, ...columns],
    fields: [label, ...shown].map((column) => ({ column })),
    positions: `SELECT lid, rid FROM (${placesIn("left")} UNION ALL ${placesIn("right")})
      ORDER BY ${keys.join(", ")}, lid IS NULL, start, digest`,
    list: [define(label, `if(rid IS NULL, 'left', 'right')`), ...list].join(", "),
  };
}

function differing({ keys, compared }: Pairing, tables: Reconciled, isShown: (column: Column) => boolean): Layout {
  const keyColumns = keys.map(({ left }) => left);
  const free = namer(keyColumns);
  const label: Column = { name: free("differences"), type: "VARCHAR" };
  const flags = compared.map((_, i) => `d${i}`);
  const names = compared.map(({ left }, i) => `CASE WHEN d${i} THEN ${literal(left.name)} END`);
  const values = compared.flatMap((pair, i) =>
    (["left", "right"] as const).map((side) => {
      const name = free(`${pair.left.name}_${side}`);
      const when = isShown(pair[side]) ? undefined : `${DIFFERS}[${i + 1}]`;
      return { when, column: { ...pair[side], name }, sql: taken(side, pair[side], name) };
    }),
  );
  return {
    columns: [...keyColumns, label, ...values.map(({ column }) => column)],
    fields: [...[...keyColumns, label].map((column) => ({ column })), ...values],
    positions: `SELECT ${["lid", "rid", ...flags].join(", ")} FROM ${tables.faults}
      WHERE lid IS NOT NULL AND rid IS NOT NULL ORDER BY ${tables.keys.join(", ")}`,
    list: [
      ...keyColumns.map((column) => taken("left", column)),
      define(label, `concat_ws(' ', ${["NULL", ...names].join(", ")})`),
      `[${flags.join(", ")}]::BOOLEAN[] AS ${DIFFERS}`,
      ...values.map(({ sql }) => sql),
    ].join(", "),
  };
}
