import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { Engine } from "../engine.ts";
import { limitedPartitions, partitionKey } from "../partition-key.ts";
import type { Records } from "../records.ts";
import { quoteName, quoteString } from "../sql/template.ts";
import type { Database, Filling, TableColumn, Vendor } from "./database.ts";
import { fittedText, namedMisfit } from "./fit.ts";

/** A server may refuse a longer statement, or plan it slowly. */
const PARTITIONS_AT_ONCE = 200;

/** Conditions in the database's SQL that together find the rows of the partitions for which there are records. */
export async function partitionConditions(
  engine: Engine,
  { vendor }: Database,
  records: Records,
  fillings: readonly Filling[],
  names: readonly string[],
): Promise<string[]> {
  const key = partitionKey(records, names).map(({ name }) => {
    const filling = fillings.find(({ column }) => column.name === name);
    if (filling) return filling;
    throw new JobFailure(
      "InvalidPartition",
      `The table computes the column ${quote(name)} itself. Partition by one that the source fills.`,
    );
  });
  const found = await limitedPartitions<{ texts: (string | null)[] }>(
    engine,
    `SELECT DISTINCT [${key.map(fittedText).join(", ")}] AS texts FROM (${records.sql})`,
  ).catch(namedMisfit);
  const conditions = found.map(({ texts }) =>
    key.map(({ tableColumn }, i) => equality(tableColumn, texts[i] ?? null, vendor)).join(" AND "),
  );
  return Array.from({ length: Math.ceil(conditions.length / PARTITIONS_AT_ONCE) }, (_, i) =>
    conditions.slice(i * PARTITIONS_AT_ONCE, (i + 1) * PARTITIONS_AT_ONCE).join(" OR "),
  );
}

function equality({ name, kind, type }: TableColumn, text: string | null, vendor: Vendor): string {
  const column = quoteName(name, vendor);
  if (text === null) return `${column} IS NULL`;
  const value = quoteString(text, vendor);
  if (vendor !== "mysql") return `${column} = ${value}`;
  // MySQL compares a number with a string as floats, and its usual collations take "a", "A" and "a " for one value.
  if (kind === "exact" && /^-?[\d.]+$/.test(text)) return `${column} = ${text}`;
  const bytes = (sql: string): string => `CAST(CONVERT(${sql} USING utf8mb4) AS BINARY)`;
  // MariaDB stores a UUID or an address in a spelling of its own.
  const isAsWritten = kind === "text" && !/^(uuid|inet\d)$/i.test(type);
  return `${column} = ${value}${isAsWritten ? ` AND ${bytes(column)} = ${bytes(value)}` : ""}`;
}
