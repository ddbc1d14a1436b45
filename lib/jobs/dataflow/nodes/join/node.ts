import * as z from "zod";
import { columnNames } from "../../../../records/schema.ts";
import { defineNode, ports } from "../../node-type.ts";
import type { NodeWith } from "../../node-type.ts";
import { isNothing } from "../../nothing.ts";

const fields = {
  key: columnNames,
  rightKey: columnNames.optional().describe("The key's columns on port 1, if their names differ"),
  kind: z.enum(["inner", "left", "full"]).default("inner"),
};

export type Join = NodeWith<typeof fields>;

export const join = defineNode(fields, {
  type: "JOIN",
  description: "Joins the records of port 0 with those of port 1",
  ports: ports(2, 2, 1),
  order: "passes on",
  stopsEarly: true,
  checkSettings({ key, rightKey }, report) {
    if (rightKey && rightKey.length !== key.length)
      report(["rightKey"], "It has not as many columns as `key`.", "Give one for each.");
  },
  withoutColumns({ kind }, inputs) {
    return kind === "inner" || inputs.slice(0, kind === "left" ? 1 : 2).every(isNothing) ? "gives nothing" : "fails";
  },
  transform: async (work, node, flowing) => [await (await import("./run.ts")).runJoin(work, node, flowing)],
});
