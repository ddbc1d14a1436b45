import * as z from "zod";
import { connectionName, partitionFields, tableName, writeModeFields } from "../../../../records/schema.ts";
import { defineNode, ports } from "../../node-type.ts";
import type { NodeWith } from "../../node-type.ts";

const fields = {
  connection: connectionName,
  table: tableName,
  ...writeModeFields,
  ...partitionFields,
  byPosition: z.boolean().optional().describe("Whether the columns fill the table's in their order, and not by name"),
};

export type DbWriter = NodeWith<typeof fields>;

export const dbWriter = defineNode(fields, {
  type: "DB_WRITER",
  description: "Writes to a table, by default after its rows",
  ports: ports(1, 1, 0),
  order: "ignores",
  location: ({ connection, table }) => ({ connection, table }),
  checkSettings({ mode, key, partitionBy }, report) {
    if ((mode === "upsert") !== (key !== undefined))
      report([], "`mode: upsert` and `key` go together.", "Give both, or neither.");
    if ((mode === "replacePartitions") !== (partitionBy !== undefined))
      report([], "`mode: replacePartitions` and `partitionBy` go together.", "Give both, or neither.");
  },
  withoutColumns: ({ mode }) => (mode === "replace" ? "fails" : "gives nothing"),
  write: async ({ session }, node, { input }) => (await import("./run.ts")).writeTableOf(session, node, input),
});
