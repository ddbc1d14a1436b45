import * as z from "zod";
import { expressionSchema } from "../definition/schema.ts";
import { defineJob } from "./job.ts";

export const transform = defineJob({
  type: "transform",
  schema: z.strictObject({ expr: expressionSchema }),
  expressions: ["expr"],
  runsIn: "worker",
  run: ({ with: { expr }, input, variables }, { services, signal }) =>
    services.evaluator.evaluate({ expr, input, variables }, signal),
});
