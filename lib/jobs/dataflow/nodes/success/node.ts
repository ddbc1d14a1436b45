import * as z from "zod";
import { defineNode, MANY, ports } from "../../node-type.ts";

export const success = defineNode(
  { message: z.string().max(2000).optional() },
  {
    type: "SUCCESS",
    description: "Ends a path, and logs a message",
    ports: ports(0, MANY, 0),
    order: "ignores",
    withoutColumns: () => "runs",
    async write({ session }, { message }, { inputs }) {
      for (const input of inputs.values()) await session.engine.count(input);
      if (message) session.tools.log(`${session.text(message)}\n`);
    },
  },
);
