import { oneLine } from "../definition/problems.ts";
import { JobFailure } from "../jobs/job.ts";
import { listOf, objectOf } from "../records/json-writer.ts";
import type { Records } from "../records/records.ts";
import type { Session } from "../records/session.ts";
import { writeRecords } from "../records/transfer.ts";
import type { Node, NodeOf } from "./node-types.ts";
import { formatOfNode } from "./readers.ts";

export type Writer = NodeOf<`${string}_WRITER` & Node["type"]> | NodeOf<"OUTPUT_PORT" | "TRASH" | "FAIL" | "SUCCESS">;

/** Runs the queries that end in the node. `output` has the fields of the job's output, as JSON text. */
export async function write(
  session: Session,
  node: Writer,
  inputs: readonly Records[],
  output: Map<string, string>,
): Promise<void> {
  const { engine, tools } = session;
  const [records] = inputs as [Records];
  if ("fileURL" in node)
    await writeRecords(session, { ...node, file: node.fileURL, format: formatOfNode(node) }, records);
  else if (node.type === "DB_WRITER") await writeRecords(session, { ...node, mode: node.mode ?? "append" }, records);
  else if (node.type === "OUTPUT_PORT") output.set(node.field, await listOf(engine, records, "What it was sent"));
  else if (node.type === "FAIL")
    await failIfReached(session, session.text(node.message ?? "The graph failed."), inputs);
  else for (const input of inputs) await engine.count(input);
  if (node.type === "SUCCESS" && node.message) tools.log(`${session.text(node.message)}\n`);
}

async function failIfReached({ engine }: Session, message: string, inputs: readonly Records[]): Promise<void> {
  if (inputs.length === 0) throw new JobFailure("GraphFailed", message);
  for (const { sql, columns } of inputs) {
    const [found] = await engine.rows<{ count: string; example: string | null }>(
      `SELECT count(*) AS count, first(${objectOf(columns)}) AS example FROM (${sql})`,
    );
    if (found?.example)
      throw new JobFailure(
        "GraphFailed",
        `${message} Records that reached it: ${found.count}, such as ${oneLine(found.example, 500)}`,
      );
  }
}
