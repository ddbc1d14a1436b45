import { hidden, valueOf } from "../../../../records/records.ts";
import type { Records } from "../../../../records/records.ts";
import { spliced } from "../../../../records/transfer/splice.ts";
import { checkKey } from "../../../../records/values/key-spellings.ts";
import { columnsNamed, ITS_INPUT } from "../../columns.ts";
import type { Flowing } from "../../node-type.ts";
import { PORT, route } from "../../routing.ts";
import { POSITION } from "../../work.ts";
import type { Work } from "../../work.ts";
import type { Dedup } from "./node.ts";

const [IS_NEW, RUN] = [hidden("is new"), hidden("run")];

/** A query for the positions of the records to keep. `key` is SQL for each of the key's columns. */
function keptOf(rows: string, key: readonly string[], { keep, count = 1, adjacent, equalNulls = true }: Dedup): string {
  const apart = equalNulls ? [] : key.map((value) => `if(${value} IS NULL, ${POSITION}, NULL)`);
  const parts = key.length > 0 ? [...key, ...apart] : [`${POSITION} IS NULL`];
  const inOrder = `OVER (ORDER BY ${POSITION})`;
  const isNew = parts.map((part) => `(${part}) IS DISTINCT FROM lag(${part}) ${inOrder}`).join(" OR ");
  const runs = `SELECT ${POSITION}, sum(${IS_NEW}::INTEGER) ${inOrder} AS ${RUN} FROM (SELECT ${POSITION}, ${isNew} AS ${IS_NEW} FROM (${rows}))`;
  const [from, group] = adjacent ? [runs, RUN] : [rows, parts.join(", ")];
  if (count > 1)
    return `SELECT ${POSITION} FROM (${from}) QUALIFY row_number() OVER (PARTITION BY ${group} ORDER BY ${POSITION} ${keep === "last" ? "DESC" : ""}) <= ${count}`;
  return `SELECT ${keep === "last" ? "max" : "min"}(${POSITION}) FROM (${from}) GROUP BY ${group} ${keep === "unique" ? "HAVING count(*) = 1" : ""}`;
}

export async function runDedup(work: Work, node: Dedup, { input, used }: Flowing): Promise<Records[]> {
  const columns = node.by ? columnsNamed(input, node.by) : input.columns;
  const key = columns.map((column) => valueOf(column));
  const rows = await work.numbered(input);
  if (!work.isDryRun && key.length > 0)
    await checkKey(work.session.engine, [{ records: { sql: rows }, columns, where: ITS_INPUT }]);
  const port = `if(${POSITION} IN (${keptOf(rows, key, node)}), 0, 1)`;
  const ordered = `FROM (${rows}) ORDER BY ${POSITION}`;
  if (!work.isBulky) return route(work, input, `SELECT *, ${port} AS ${PORT} ${ordered}`, used);
  const paired = await spliced(
    work.session,
    rows,
    `FROM range(2) t(${PORT})`,
    `SELECT ${POSITION}, ${port} + 1 ${ordered}`,
  );
  return route(work, input, `SELECT o.*, n.* FROM (${paired})`, used);
}
