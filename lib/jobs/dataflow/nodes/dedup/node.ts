import * as z from "zod";
import { columnNames } from "../../../../records/schema.ts";
import { defineNode, ports } from "../../node-type.ts";
import type { NodeWith } from "../../node-type.ts";

const fields = {
  by: columnNames.optional().describe("By default all columns"),
  keep: z.enum(["first", "last", "unique"]).default("first").describe("unique keeps only records whose key comes once"),
};

export type Dedup = NodeWith<typeof fields>;

export const dedup = defineNode(fields, {
  type: "DEDUP",
  description: "Keeps one record for each key. Port 1 has the others",
  ports: ports(1, 1, 2),

  transform: async (work, node, flowing) => (await import("./run.ts")).runDedup(work, node, flowing),
});
