import * as z from "zod";
import { defineNode, ports } from "../../node-type.ts";

export const outputPort = defineNode(
  { field: z.string().min(1).default("records") },
  {
    type: "OUTPUT_PORT",
    description: "Puts the records in the step's output",
    ports: ports(1, 1, 0),
    outputField: ({ field }) => field,
    withoutColumns: () => "runs",
    async write({ session, output }, { field }, { input }) {
      const { listOf } = await import("../../../../records/files/json/writer.ts");
      output.set(field, await listOf(session.engine, input, "What it was sent"));
    },
  },
);
