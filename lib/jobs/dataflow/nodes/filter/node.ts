import { sqlText } from "../../../../records/schema.ts";
import { defineNode, ports } from "../../node-type.ts";
import type { NodeWith } from "../../node-type.ts";

const fields = { where: sqlText };

export type Filter = NodeWith<typeof fields>;

export const filter = defineNode(fields, {
  type: "FILTER",
  description: "Keeps the records for which a condition holds. Port 1 has the others",
  ports: ports(1, 1, 2),
  order: "passes on",
  transform: async (work, node, flowing) => (await import("./run.ts")).runFilter(work, node, flowing),
});
