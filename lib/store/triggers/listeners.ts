import type { Key } from "../../aws/table.ts";
import { FORMAT, migrated } from "../../core/definition/migrations.ts";
import type { Trigger } from "../../core/definition/trigger-schema.ts";
import { Repository, unlessLaterVersion } from "../repository.ts";

/** What a pipeline's live version starts on. */
export interface ListenerRow {
  pipeline: string;
  island: string;
  version: number;
  on: Trigger[];
  /** It starts on nothing for now, but still keeps the pipelines that it follows from being deleted. */
  paused?: boolean;
}

/** The triggers are stored as JSON, since a pattern's keys are users' text. */
type Stored = Omit<ListenerRow, "on"> & { format: number; on: string };

const PARTITION = "LISTENERS";
const PREFIX = "PIPELINE#";

function keyOf(pipeline: string): Key {
  return { pk: PARTITION, sk: PREFIX + pipeline.toLowerCase() };
}

export class Listeners extends Repository {
  async *each(): AsyncGenerator<ListenerRow> {
    for await (const { format, on, ...row } of this.table.each<Stored>(PARTITION, PREFIX))
      yield { ...row, on: migrated({ on: JSON.parse(on) as Trigger[] }, format).on };
  }

  /** Makes these the live triggers, unless a later version's are. */
  async replace({ on, ...row }: ListenerRow): Promise<void> {
    const [key, condition] = [keyOf(row.pipeline), unlessLaterVersion(row.version)];
    if (on.length === 0) await this.table.delete(key, condition);
    else await this.table.put({ ...row, ...key, format: FORMAT, on: JSON.stringify(on) }, condition);
  }

  remove(pipeline: string): Promise<void> {
    return this.table.delete(keyOf(pipeline));
  }
}
