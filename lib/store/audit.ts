import { randomUUID } from "node:crypto";
import type { Page, PageRequest } from "../base/page.ts";
import { FORMAT } from "../core/definition/migrations.ts";
import { auditEntry } from "../core/messages/audit.ts";
import type { AuditEntry } from "../core/messages/audit.ts";
import { Repository } from "./repository.ts";

const PREFIX = "AT#";

function partitionOf(island: string): string {
  return `AUDIT#${island}`;
}

/** Notes how an audited call has ended, and what it made. */
export type AuditEnd = (status: number, created?: string) => Promise<void>;

/** Who changed or started what in each island. */
export class AuditTrail extends Repository {
  /** Notes a call before it acts, so that nothing is done unrecorded. */
  async begin(island: string, caller: string, call: string): Promise<AuditEnd> {
    const time = new Date(this.now()).toISOString();
    const key = { pk: partitionOf(island), sk: `${PREFIX}${time} ${randomUUID()}` };
    await this.table.put({ ...key, format: FORMAT, time, caller, call: call.slice(0, 500) });
    return async (status, created) => {
      // The caller must hear how the call went, even if this cannot be noted.
      await this.table.write<AuditEntry>(key, { status, created }).catch(console.error);
    };
  }

  /** The newest first. */
  async page(island: string, page: PageRequest): Promise<Page<AuditEntry>> {
    const { items, next } = await this.table.page(partitionOf(island), PREFIX, { ...page, descending: true });
    return { items: items.map((row) => auditEntry.parse(row)), next };
  }
}
