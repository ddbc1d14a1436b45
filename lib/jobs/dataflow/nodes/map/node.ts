import { columnNames } from "../../../../records/schema.ts";
import { defineNode, expressions, ports } from "../../node-type.ts";
import type { NodeWith } from "../../node-type.ts";

const fields = {
  set: expressions.optional().describe("For each column, SQL"),
  keep: columnNames.optional().describe("Only these, in this order"),
  drop: columnNames.optional(),
};

export type MapNode = NodeWith<typeof fields>;

export const map = defineNode(fields, {
  type: "MAP",
  description: "Adds, changes and drops columns",
  ports: ports(1, 1, 1),
  order: "passes on",
  checkSettings({ set, keep, drop }, report) {
    if (!set && !keep && !drop) report([], "The MAP changes nothing.", "Give it `set`, `keep` or `drop`.");
  },
  transform: async (work, node, flowing) => [await (await import("./run.ts")).runMap(work, node, flowing.input)],
});
