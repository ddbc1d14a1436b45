import * as z from "zod";
import { defineNode, ports } from "../../node-type.ts";
import type { NodeWith } from "../../node-type.ts";

const fields = {
  field: z
    .string()
    .min(1)
    .optional()
    .describe("Where the list is, such as body.items. By default it is the input itself"),
};

export type InputPort = NodeWith<typeof fields>;

export const inputPort = defineNode(fields, {
  type: "INPUT_PORT",
  description: "Reads a list of records from the step's input",
  ports: ports(0, 0, 1),
  read: async (work, node, metadata) => (await import("./run.ts")).readInput(work, node, metadata),
});
