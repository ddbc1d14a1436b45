import * as z from "zod";
import { defineNode, MANY, ports } from "../../node-type.ts";

export const fail = defineNode(
  { message: z.string().max(2000).optional() },
  {
    type: "FAIL",
    description: "Fails the job if a record reaches it, or if it has no edge",
    ports: ports(0, MANY, 0),
    order: "ignores",
    withoutColumns: () => "runs",
    write: async ({ session }, { message = "The graph failed." }, { inputs }) =>
      (await import("./run.ts")).failIfReached(session, session.text(message), [...inputs.values()]),
  },
);
