import { valueOf } from "../../../../records/records.ts";
import type { Records } from "../../../../records/records.ts";
import { spliced } from "../../../../records/transfer/splice.ts";
import { checkKey } from "../../../../records/values/key-spellings.ts";
import { columnsNamed, ITS_INPUT } from "../../columns.ts";
import type { Flowing } from "../../node-type.ts";
import { PORT, route } from "../../routing.ts";
import { POSITION } from "../../work.ts";
import type { Work } from "../../work.ts";
import type { Dedup } from "./node.ts";

export async function runDedup(work: Work, { by, keep }: Dedup, { input, used }: Flowing): Promise<Records[]> {
  const columns = by ? columnsNamed(input, by) : input.columns;
  const key = columns.map((column) => valueOf(column)).join(", ");
  const rows = await work.numbered(input);
  if (!work.isDryRun) await checkKey(work.session.engine, [{ records: { sql: rows }, columns, where: ITS_INPUT }]);
  const kept = `SELECT ${keep === "last" ? "max" : "min"}(${POSITION}) FROM (${rows}) GROUP BY ${key} ${keep === "unique" ? "HAVING count(*) = 1" : ""}`;
  const port = `if(${POSITION} IN (${kept}), 0, 1)`;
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
