import * as z from "zod";

export const auditEntry = z.object({
  time: z.iso.datetime(),
  caller: z.string(),
  call: z.string(),
  status: z.int().optional().describe("Absent if the call never finished"),
  created: z.string().optional().describe("What it made"),
});

export type AuditEntry = z.output<typeof auditEntry>;
