import * as z from "zod";

export const problemItemSchema = z.object({
  file: z.string().optional(),
  code: z.string(),
  path: z.string(),
  message: z.string(),
  remedy: z.string(),
  line: z.int().optional(),
  column: z.int().optional(),
});
