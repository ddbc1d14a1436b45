import type { Condition, Key } from "../../aws/table.ts";
import { Repository } from "../repository.ts";

// Each machine is noted here before it is made or started. Deleting one ends its executions, so a start and a clean-up
// exclude each other by conditional writes to its row.

export interface MachineRow {
  arn: string;
  pipeline: string;
  pipelineId: string;
  usedAt: number;
  /** When a clean-up claimed it for deletion. */
  retiringAt?: number;
}

const PARTITION = "MACHINES";

/** Longer than a sweep can last. A claim that is older was left by a crash. */
const CLAIM_MS = 5 * 60_000;

function keyOf({ pipelineId, arn }: Omit<MachineRow, "usedAt">): Key {
  return { pk: PARTITION, sk: `${pipelineId}#${arn.split(":").at(-1)}` };
}

function unusedSince({ usedAt }: MachineRow): Condition {
  return { when: "#usedAt = :read", values: { read: usedAt } };
}

export class KnownMachines extends Repository {
  /** False while the machine is claimed for deletion. */
  noteUse({ arn, pipeline, pipelineId }: Omit<MachineRow, "usedAt">): Promise<boolean> {
    const row: MachineRow = { arn, pipeline, pipelineId, usedAt: this.now() };
    const when = "attribute_not_exists(#retiringAt) OR #retiringAt < :lapsed";
    return this.table.put({ ...row, ...keyOf(row) }, { when, values: { lapsed: row.usedAt - CLAIM_MS } });
  }

  /** Those of one pipeline, or all. */
  list(pipelineId?: string): Promise<MachineRow[]> {
    return this.table.query<MachineRow>(PARTITION, pipelineId ? `${pipelineId}#` : "");
  }

  /** Counts it as used now, so that the sweep leaves it alone for a while. */
  async keep(row: MachineRow): Promise<void> {
    await this.table.set(keyOf(row), { usedAt: this.now() }, unusedSince(row));
  }

  /** False if it has been used since its row was read. */
  async claimForDeletion(row: MachineRow): Promise<boolean> {
    return (await this.table.set(keyOf(row), { retiringAt: this.now() }, unusedSince(row))) !== undefined;
  }

  forget(row: MachineRow): Promise<void> {
    return this.table.delete(keyOf(row), unusedSince(row));
  }
}
