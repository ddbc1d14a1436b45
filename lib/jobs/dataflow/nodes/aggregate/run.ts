import { define, textOf, valueOf } from "../../../../records/records.ts";
import type { Records } from "../../../../records/records.ts";
import { columnsNamed, compute, computed } from "../../columns.ts";
import { orderBy } from "../../ordering.ts";
import type { Work } from "../../work.ts";
import type { Aggregate } from "./node.ts";

/** The groups come in the order of their keys. */
export async function runAggregate(work: Work, { by = [], set }: Aggregate, input: Records): Promise<Records> {
  const keys = columnsNamed(input, by);
  // A join may have given a key of text as an ENUM.
  const defined = [
    ...keys.map((column) => ({
      column,
      source: column,
      sql: define(
        column,
        column.type === "VARCHAR" ? textOf({ ...column, hasText: false }) : valueOf(column),
        `min(${textOf(column)})`,
      ),
    })),
    ...Object.entries(set).map(([name, expression]) => computed(work, name, expression)),
  ];
  const list = keys.map((column) => valueOf(column)).join(", ");
  const groups = await compute(work, defined, input, `GROUP BY ${list || "()"}`);
  if (!keys.some(({ typeWarning }) => typeWarning))
    return list ? { ...groups, sql: `${groups.sql} ORDER BY ${list}` } : groups;
  const stored = await work.keep(groups);
  const order: string[] = [];
  for (const column of keys) order.push(await orderBy(work, stored, column));
  return { ...stored, sql: `FROM (${stored.sql}) ORDER BY ${order.join(", ")}` };
}
