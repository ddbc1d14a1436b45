import { carry, columnNamed, findColumn } from "../../../../records/records.ts";
import type { Column, Records } from "../../../../records/records.ts";
import { compute, computed, INPUT } from "../../columns.ts";
import type { Defined } from "../../columns.ts";
import type { Work } from "../../work.ts";
import type { MapNode } from "./node.ts";

export function runMap(work: Work, { set = {}, keep, drop = [] }: MapNode, input: Records): Promise<Records> {
  const carried = (column: Column, name = column.name): Defined => ({
    column: { ...column, name },
    sql: carry(column, undefined, name),
    source: column,
  });
  const all = new Map(input.columns.map((column) => [column.name.toLowerCase(), carried(column)]));
  for (const [name, expression] of Object.entries(set)) {
    // A column that is only renamed keeps its text as it was written.
    const [, bare, quoted] = /^\s*(?:([\p{L}_][\p{L}\d_]*)|"([^"]+)")\s*$/u.exec(expression) ?? [];
    const same = findColumn(input, bare ?? quoted ?? "");
    all.set(name.toLowerCase(), same ? carried(same, name) : computed(work, name, expression));
  }
  const known = { columns: [...all.values()].map(({ column }) => ({ type: "", ...column })) };
  const named = (name: string): Defined => all.get(columnNamed(known, name, INPUT).name.toLowerCase()) as Defined;
  const dropped = drop.map(named);
  return compute(
    work,
    (keep?.map(named) ?? [...all.values()]).filter((each) => !dropped.includes(each)),
    input,
  );
}
