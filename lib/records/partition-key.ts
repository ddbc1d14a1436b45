import { LIMITS } from "../base/limits.ts";
import { quote } from "../base/problems.ts";
import { JobFailure } from "../job-kit/failure.ts";
import type { Engine } from "./engine.ts";
import { columnNamed, isTemporal } from "./records.ts";
import type { Column, Records } from "./records.ts";

/** The columns of `partitionBy`. */
export function partitionKey(records: Records, names: readonly string[]): Column[] {
  const key = [...new Set(names.map((name) => columnNamed(records, name, "The source")))];
  const unfit = key.find((column) => !canPartition(column));
  if (unfit)
    throw new JobFailure(
      "InvalidPartition",
      `The column ${quote(unfit.name)} is ${unfit.type}. Partition by text, whole numbers, dates, times or booleans, or declare it as a string.`,
    );
  return key;
}

export async function limitedPartitions<Row>(engine: Engine, sql: string): Promise<Row[]> {
  const rows = await engine.rows<Row>(`FROM (${sql}) LIMIT ${LIMITS.partitions + 1}`);
  if (rows.length <= LIMITS.partitions) return rows;
  throw new JobFailure(
    "TooManyPartitions",
    `The records fall into more than the limit of ${LIMITS.partitions} partitions. Partition by a column with fewer values, or load them in several runs.`,
  );
}
/** A number with a fraction has many spellings, each of which would be a partition of its own. */
export const canPartition = (column: Column): boolean =>
  isTemporal(column) ||
  /^(VARCHAR|BOOLEAN|UUID|"NULL"|U?[A-Z]*INT(EGER)?|DECIMAL\(\d+,0\)|ENUM\(.*)$/.test(column.type);
