import { randomUUID } from "node:crypto";
import * as z from "zod";
import type { Key } from "../aws/table.ts";
import { FORMAT } from "../definition/migrations.ts";
import type { Services } from "../services.ts";

export const auditEntry = z.object({
  time: z.iso.datetime(),
  caller: z.string(),
  call: z.string(),
  status: z.int().optional().describe("Absent if the call never finished"),
  created: z.string().optional().describe("What it made"),
});

export type AuditItem = Key & z.output<typeof auditEntry> & { format: number };

export const AUDIT_PREFIX = "AT#";

export function auditPartition(island: string): string {
  return `AUDIT#${island}`;
}

/** Notes a call before it acts, so that nothing is done unrecorded. Gives a function that notes how it ended. */
export async function audit(
  { aws, clock }: Services,
  island: string,
  caller: string,
  call: string,
): Promise<(status: number, created?: string) => Promise<void>> {
  const time = new Date(clock.now()).toISOString();
  const key = { pk: auditPartition(island), sk: `${AUDIT_PREFIX}${time} ${randomUUID()}` };
  const item: AuditItem = { ...key, format: FORMAT, time, caller, call: call.slice(0, 500) };
  await aws.table.put(item);
  return async (status, created) => {
    // The caller must hear how the call went, even if this cannot be noted.
    await aws.table.set<AuditItem>(key, { status, created }).catch(console.error);
  };
}
