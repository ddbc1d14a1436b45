import { checkQuery } from "../../records/lineage/lineage.ts";
import { carryAll, enclosed, hidden } from "../../records/records.ts";
import type { Records } from "../../records/records.ts";
import { ITS_INPUT } from "./columns.ts";
import type { Work } from "./work.ts";

// For the nodes that send each record to one of their ports.

export const PORT = hidden("port");

/** `sql` gives the input's columns and PORT. It runs once, so even a random condition sends a record to one port. */
export async function route(
  work: Work,
  { columns }: Records,
  sql: string,
  ports: readonly number[],
): Promise<Records[]> {
  if (work.isDryRun) await work.session.engine.describe(sql);
  const routed = ports.length > 1 ? await work.keep({ sql, columns }) : { sql };
  const outputs: Records[] = [];
  for (const port of ports)
    outputs[port] = { sql: `SELECT ${carryAll(columns)} FROM (${routed.sql}) WHERE ${PORT} = ${port}`, columns };
  return outputs;
}

export const checkCondition = ({ session }: Work, input: Records, condition: string): Promise<unknown> =>
  checkQuery(session.engine, input, ITS_INPUT, (from) => `SELECT ${enclosed(session.sql(condition))} FROM ${from}`);

export async function byConditions(
  work: Work,
  input: Records,
  conditions: readonly string[],
  ports: readonly number[],
): Promise<Records[]> {
  for (const condition of conditions) await checkCondition(work, input, condition);
  const cases = conditions.map((condition, port) => `WHEN ${enclosed(work.session.sql(condition))} THEN ${port}`);
  return route(
    work,
    input,
    `SELECT *, CASE ${cases.join(" ")} ELSE ${cases.length} END AS ${PORT} FROM (${input.sql})`,
    ports,
  );
}
