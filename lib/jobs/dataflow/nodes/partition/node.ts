import { quote } from "../../../../base/problems.ts";
import { oneOrMany } from "../../../../core/definition/name-schema.ts";
import { columnNames, sqlText } from "../../../../records/schema.ts";
import { checkOneOf, defineNode, MANY, ports } from "../../node-type.ts";
import type { NodeWith } from "../../node-type.ts";

const fields = {
  where: oneOrMany(sqlText).optional().describe("A condition for each port. The port after them has the rest"),
  by: columnNames.optional().describe("Or: records with the same values go to the same port"),
};

export type Partition = NodeWith<typeof fields>;

export const partition = defineNode(fields, {
  type: "PARTITION",
  description: "Sends each record to one port",
  ports: ports(1, 1, MANY),
  order: "passes on",
  checkSettings: (node, report) => checkOneOf(node, "where", "by", report),
  checkOutputs({ id, where }, { used, needEdge, report }) {
    const highest = Math.max(...used);
    const last = where?.length ?? highest;
    if (highest > last)
      report([], `No record can reach port ${highest} of ${quote(id)}.`, `Use the ports from 0 to ${last}.`);
    else for (let port = 0; port <= last; port++) needEdge(port, "the records");
  },
  transform: async (work, node, flowing) => (await import("./run.ts")).runPartition(work, node, flowing),
});
