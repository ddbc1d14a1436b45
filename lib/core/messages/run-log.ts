import * as z from "zod";

export const logEntry = z.object({
  time: z.iso.datetime(),
  kind: z.enum(["event", "output"]),
  step: z.string().optional(),
  item: z.int().optional(),
  attempt: z.int().optional(),
  text: z.string(),
});

export type LogEntry = z.output<typeof logEntry>;
