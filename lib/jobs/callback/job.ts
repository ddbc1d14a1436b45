import * as z from "zod";
import { defineAnsweredJob } from "../../job-kit/job-type.ts";

export const callback = defineAnsweredJob({
  type: "callback",
  summary: "Waits for another system",
  schema: z.strictObject({}),
  // Another system may be quicker than the run.
  takesEarlyAnswer: true,
});
