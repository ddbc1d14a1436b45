import { quote } from "../../../../base/problems.ts";
import { JobFailure } from "../../../../job-kit/failure.ts";
import { columnNamed, define, findColumn, textOf } from "../../../../records/records.ts";
import type { Column, Records } from "../../../../records/records.ts";
import { merged } from "../../../../records/values/merged-column.ts";
import type { Work } from "../../work.ts";

/** Columns are matched by name. */
export function runConcat(work: Work, inputs: ReadonlyMap<number, Records>): Promise<Records> {
  const [[firstPort, first]] = [...inputs] as [[number, Records]];
  for (const [port, { columns }] of inputs) {
    const extra = columns.find(({ name }) => !findColumn(first, name));
    if (extra)
      throw new JobFailure(
        "UnknownColumn",
        `Port ${port} has the column ${quote(extra.name)}, which port ${firstPort} lacks.`,
      );
  }
  const columns = first.columns.map(({ name }) =>
    merged([...inputs].map(([port, records]) => columnNamed(records, name, `Port ${port}`))),
  );
  const parts = [...inputs.values()].map((records) => {
    const list = columns.map(({ column, valueIn }) => {
      const own = findColumn(records, column.name) as Column;
      return define(column, valueIn(own), textOf(own));
    });
    return `SELECT ${list.join(", ")} FROM (${records.sql})`;
  });
  return work.typed(
    parts.join(" UNION ALL "),
    columns.map(({ column }) => column),
  );
}
