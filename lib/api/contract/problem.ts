import * as z from "zod";
import { problemItemSchema } from "../../core/messages/problem.ts";

export const problemSchema = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  errors: z.array(problemItemSchema),
});
