import { defineNode, MANY, ports } from "../../node-type.ts";
import { isNothing } from "../../nothing.ts";

export const concat = defineNode(
  {},
  {
    type: "CONCAT",
    description: "Gives the records of its ports, one port after another",
    ports: ports(1, MANY, 1),
    order: "passes on",
    withoutColumns: (_, inputs) => (inputs.every(isNothing) ? "gives nothing" : "runs"),
    async transform(work, _, { inputs }) {
      const { runConcat } = await import("./run.ts");
      return [await runConcat(work, new Map([...inputs].filter(([, records]) => !isNothing(records))))];
    },
  },
);
