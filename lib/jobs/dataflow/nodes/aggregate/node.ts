import { columnNames } from "../../../../records/schema.ts";
import { defineNode, expressions, ports } from "../../node-type.ts";
import type { NodeWith } from "../../node-type.ts";

const fields = { by: columnNames.optional(), set: expressions.describe("For each column, SQL such as sum(amount)") };

export type Aggregate = NodeWith<typeof fields>;

export const aggregate = defineNode(fields, {
  type: "AGGREGATE",
  description: "Gives one record for each group",
  ports: ports(1, 1, 1),
  order: "ignores",
  resizes: true,
  labels({ by = [], set }) {
    const computed = Object.values(set).join().toLowerCase();
    return by.filter((name) => !computed.includes(name.toLowerCase()));
  },
  withoutColumns({ by, set }) {
    if (by) return "gives nothing";
    return Object.values(set).every((sql) => /^\s*count\(\s*\*?\s*\)\s*$/i.test(sql)) ? "runs" : "fails";
  },
  transform: async (work, node, flowing) => [await (await import("./run.ts")).runAggregate(work, node, flowing.input)],
});
