import { readDatabase } from "../databases/tables.ts";
import { conform } from "../records/conform.ts";
import { readDocument } from "../records/json-reader.ts";
import { finishRead, readRecordFile } from "../records/read-file.ts";
import type { Field, Format } from "../records/schema.ts";
import type { Read } from "../records/text-table.ts";
import type { Node, NodeOf } from "./node-types.ts";
import { compute, computed } from "./transformers.ts";
import type { Work } from "./work.ts";

export type Reader = NodeOf<`${string}_READER` & Node["type"]> | NodeOf<"INPUT_PORT" | "GENERATOR">;

export function isReader(node: Node): node is Reader {
  return node.type.endsWith("_READER") || node.type === "INPUT_PORT" || node.type === "GENERATOR";
}

export function formatOfNode({ type }: Node): Format {
  return type.startsWith("PARQUET") ? "parquet" : type.startsWith("JSON") ? "jsonl" : "csv";
}

/** `fields` is the metadata of its port 0. */
export async function read(work: Work, node: Reader, fields?: Field[]): Promise<Read> {
  const { session } = work;
  if ("fileURL" in node)
    return readRecordFile(session, { ...node, file: node.fileURL, format: formatOfNode(node), fields });
  if (node.type === "INPUT_PORT") {
    const path = node.field === undefined ? [] : session.text(node.field).split(".");
    return finishRead(session, await readDocument(session, "The input", session.request.input, path, { fields }), {
      fields,
    });
  }
  const records =
    node.type === "GENERATOR"
      ? await compute(
          work,
          Object.entries(node.template).map(([name, expression]) => computed(work, name, expression)),
          { sql: `FROM range(1, ${node.count + 1}) AS numbers(n)`, columns: [{ name: "n", type: "BIGINT" }] },
        )
      : await readDatabase(
          session,
          { connection: node.connection, ...(node.query ? { query: node.query } : { table: node.table as string }) },
          work.isRehearsal,
        );
  return { records: fields ? conform(records, fields, "Port 0") : records };
}
