import * as z from "zod";
import { durationSchema } from "../../base/duration.ts";
import { defineJob } from "../../job-kit/job-type.ts";

/** The machine does the waiting, at no cost. All that is left for the job is to pass its input on. */
export const wait = defineJob({
  type: "wait",
  summary: "Waits for a time",
  schema: z.strictObject({ for: durationSchema(0) }),
  runsIn: "job",
  delay: (settings) => settings.for,
  run: ({ input }) => Promise.resolve(input),
});
