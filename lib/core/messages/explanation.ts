import * as z from "zod";
import { STEP_STATUSES } from "../definition/outcomes.ts";
import { stepError } from "./step-error.ts";

export const explanationSchema = z.object({
  chain: z
    .array(
      z.object({
        run: z.string(),
        step: z.string(),
        status: z.enum(STEP_STATUSES),
        reason: z.string(),
        error: stepError.optional(),
      }),
    )
    .describe("From the step asked about to the first cause"),
});

export type Explanation = z.output<typeof explanationSchema>;

export type Link = Explanation["chain"][number];
