import { LIMITS } from "../../base/limits.ts";
import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { Engine } from "../engine.ts";
import { carryAll, columnNamed, hidden, isTemporal, literal, valueOf } from "../records.ts";
import type { Column, Records } from "../records.ts";
import { canonicalText } from "../values/interpret.ts";
import { canPartition } from "./folders.ts";
import type { PartitionValue } from "./folders.ts";

export interface Partition {
  values: PartitionValue[];
  /** Without the columns that its folder gives. */
  records: Records;
}

/** So many partitions are found more quickly by a scan for each than by a sort. */
const FEW = 4;
const NUMBER = hidden("partition");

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

/** One text for each value, whichever type its batch has. So midnight is its date. */
export function partitionText(column: Column): string {
  const text = `${valueOf(column)}::VARCHAR`;
  return isTemporal(column) ? canonicalText(text) : text;
}

export async function limitedPartitions<Row>(engine: Engine, sql: string): Promise<Row[]> {
  const rows = await engine.rows<Row>(`FROM (${sql}) LIMIT ${LIMITS.partitions + 1}`);
  if (rows.length <= LIMITS.partitions) return rows;
  throw new JobFailure(
    "TooManyPartitions",
    `The records fall into more than the limit of ${LIMITS.partitions} partitions. Partition by a column with fewer values, or load them in several runs.`,
  );
}

/** The records of a partition keep their order. */
export async function splitInto(engine: Engine, given: Records, key: readonly Column[]): Promise<Partition[]> {
  const columns = given.columns.filter((column) => !key.includes(column));
  if (columns.length === 0)
    throw new JobFailure(
      "InvalidPartition",
      "`partitionBy` names every column, so the files would have none. Leave one out.",
    );
  const values = `[${key.map(partitionText).join(", ")}]`;
  const kept = await engine.hold(`SELECT ${carryAll(columns)}, ${values} AS ${NUMBER} FROM (${given.sql})`);
  const found = await limitedPartitions<{ texts: (string | null)[] }>(
    engine,
    `SELECT DISTINCT ${NUMBER} AS texts FROM (${kept}) ORDER BY 1`,
  );
  // DuckDB can skip the other partitions' rows if those of each lie together, and have a number.
  const position = hidden("position");
  const numbered = `SELECT * REPLACE (dense_rank() OVER (ORDER BY ${NUMBER}) AS ${NUMBER}) FROM (SELECT *, row_number() OVER () AS ${position} FROM (${kept})) ORDER BY ${NUMBER}, ${position}`;
  const isSorted = found.length > FEW && !engine.isBulky;
  if (isSorted) await engine.expectWork({ isSort: true });
  const rows = isSorted ? await engine.hold(numbered) : kept;
  if (isSorted) await engine.release(kept);
  return found.map(({ texts }, i) => {
    const own = isSorted
      ? String(i + 1)
      : `[${texts.map((text) => (text === null ? "NULL" : literal(text))).join(", ")}]::VARCHAR[]`;
    return {
      values: key.map(({ name }, j) => [name, texts[j] ?? null]),
      records: {
        sql: `SELECT ${carryAll(columns)} FROM (${rows}) WHERE ${NUMBER} ${isSorted ? "=" : "IS NOT DISTINCT FROM"} ${own}`,
        columns,
      },
    };
  });
}
