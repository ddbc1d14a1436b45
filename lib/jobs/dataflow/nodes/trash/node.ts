import { defineNode, MANY, ports } from "../../node-type.ts";

export const trash = defineNode(
  {},
  {
    type: "TRASH",
    description: "Discards records",
    ports: ports(1, MANY, 0),
    order: "ignores",
    withoutColumns: () => "runs",
    async write({ session }, _, { inputs }) {
      for (const input of inputs.values()) await session.engine.count(input);
    },
  },
);
