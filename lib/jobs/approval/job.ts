import * as z from "zod";
import { defineAnsweredJob } from "../../job-kit/job-type.ts";

export const approval = defineAnsweredJob({
  type: "approval",
  summary: "Waits for a person's decision",
  schema: z.strictObject({ message: z.string().max(2000).optional().describe("What is to be decided") }),
  templates: ["message"],
  question: ({ message }) => message,
});
