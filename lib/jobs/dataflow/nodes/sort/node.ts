import { columnNames } from "../../../../records/schema.ts";
import { defineNode, ports } from "../../node-type.ts";
import type { NodeWith } from "../../node-type.ts";

const fields = { by: columnNames.describe("Columns, each perhaps followed by desc, and by nulls first") };

export type Sort = NodeWith<typeof fields>;

export const sort = defineNode(fields, {
  type: "SORT",
  description: "Sorts, and keeps the order of equal records",
  ports: ports(1, 1, 1),

  transform: async (work, node, flowing) => [await (await import("./run.ts")).runSort(work, node, flowing.input)],
});
