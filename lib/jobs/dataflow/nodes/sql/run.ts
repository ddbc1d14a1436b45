import { maySort } from "../../../../records/bulk.ts";
import { steady } from "../../../../records/databases/fit.ts";
import { Lineage } from "../../../../records/lineage/lineage.ts";
import { withNamesOf } from "../../../../records/lineage/medians.ts";
import { checkNames, enclosed, visible } from "../../../../records/records.ts";
import type { Records } from "../../../../records/records.ts";
import type { Work } from "../../work.ts";
import type { SqlNode } from "./node.ts";

/** Its inputs and its result are stored, so the user's query is planned by itself, with all of DuckDB's optimizers. */
export async function runQuery(work: Work, node: SqlNode, inputs: ReadonlyMap<number, Records>): Promise<Records> {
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
  if (!work.isDryRun) await engine.expectWork({ isSort: maySort(filled) });
  return work.keep({ sql, columns });
}
