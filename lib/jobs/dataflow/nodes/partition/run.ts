import { valueOf } from "../../../../records/records.ts";
import type { Records } from "../../../../records/records.ts";
import { columnsNamed } from "../../columns.ts";
import type { Flowing } from "../../node-type.ts";
import { byConditions, PORT, route } from "../../routing.ts";
import type { Work } from "../../work.ts";
import type { Partition } from "./node.ts";

export function runPartition(work: Work, { where, by = [] }: Partition, { input, used }: Flowing): Promise<Records[]> {
  if (where) return byConditions(work, input, where, used);
  // DuckDB's own hash may change with its version, and depends on a column's type.
  const texts = columnsNamed(input, by).map(
    (column) => `regexp_replace(${valueOf(column)}::VARCHAR, '\\.0+$|(\\.\\d*[1-9])0+$', '\\1')`,
  );
  return route(
    work,
    input,
    `SELECT *, md5_number_lower(concat_ws('|', ${texts.join(", ")})) % ${used.length} AS ${PORT} FROM (${input.sql})`,
    used,
  );
}
