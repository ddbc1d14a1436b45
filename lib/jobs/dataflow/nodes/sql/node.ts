import { sqlText } from "../../../../records/schema.ts";
import { defineNode, MANY, ports } from "../../node-type.ts";
import type { NodeWith } from "../../node-type.ts";

const fields = { query: sqlText };

export type SqlNode = NodeWith<typeof fields>;

export const sql = defineNode(fields, {
  type: "SQL",
  description: "Runs a query on its ports, which are the tables in0, in1 and so on",
  ports: ports(0, MANY, 1),
  resizes: true,
  withoutColumns: () => "fails",
  transform: async (work, node, flowing) => [await (await import("./run.ts")).runQuery(work, node, flowing.inputs)],
});
