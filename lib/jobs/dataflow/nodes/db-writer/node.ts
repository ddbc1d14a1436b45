import { connectionName, tableName, writeModeFields } from "../../../../records/schema.ts";
import { defineNode, ports } from "../../node-type.ts";

export const dbWriter = defineNode(
  { connection: connectionName, table: tableName, ...writeModeFields },
  {
    type: "DB_WRITER",
    description: "Writes to a table, by default after its rows",
    ports: ports(1, 1, 0),
    order: "ignores",
    location: ({ connection, table }) => ({ connection, table }),
    checkSettings({ mode, key }, report) {
      if ((mode === "upsert") !== (key !== undefined))
        report([], "`mode: upsert` and `key` go together.", "Give both, or neither.");
    },
    withoutColumns: ({ mode }) => (mode === "replace" ? "fails" : "gives nothing"),
    async write({ session }, node, { input }) {
      const { writeRecords } = await import("../../../../records/transfer/transfer.ts");
      await writeRecords(session, { ...node, mode: node.mode ?? "append" }, input);
    },
  },
);
