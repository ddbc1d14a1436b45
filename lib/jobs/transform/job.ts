import * as z from "zod";
import { expressionSchema } from "../../core/definition/schema.ts";
import { defineJob } from "../../job-kit/job-type.ts";

export const transform = defineJob({
  type: "transform",
  summary: "Computes a value",
  schema: z.strictObject({ expr: expressionSchema }),
  expressions: ["expr"],
  runsIn: "worker",
  onlyEvaluates: true,
  run: ({ with: { expr }, input, variables }, { services, signal }) =>
    services.evaluator.evaluate({ expr, input, variables }, signal),
});
