import type { Key } from "../../aws/table.ts";
import { keysOf, ownerOf } from "../definitions.ts";
import type { StoredDefinition } from "../definitions.ts";
import { Repository, unchangedSince } from "../repository.ts";

// Only the sweep may remove objects, so whoever leaves large definitions behind notes them here. A note says only where
// to look: the sweep spares what is still in use.

export type Discard = { island: string } & (
  | { kind: "pipeline" | "job"; name: string; owner: string }
  /** The objects of format 1, which had no owner. A laptop cannot list those, so `key` names one. */
  | { kind: "shared"; key?: string }
);

export type DiscardRow = Discard & { since: number };

const PARTITION = "DISCARDS";

function keyOf(discard: Discard): Key {
  const what = discard.kind === "shared" ? (discard.key ?? "") : discard.owner;
  return { pk: PARTITION, sk: `${discard.kind}#${discard.island}#${what}` };
}

export class Discards extends Repository {
  /** The sweep leaves it alone for `delay` milliseconds more. */
  async add(discard: Discard, delay = 0): Promise<DiscardRow> {
    const row = { ...discard, ...keyOf(discard), since: this.now() + delay };
    await this.table.put(row);
    return row;
  }

  /** Notes those of a pipeline's or a job's definitions that lie in the bucket. */
  async addDefinitions(
    of: { kind: "pipeline" | "job"; island: string; name: string },
    ...stored: StoredDefinition[]
  ): Promise<void> {
    for (const key of keysOf(...stored)) {
      const owner = ownerOf(key);
      await this.add(owner === undefined ? { kind: "shared", island: of.island, key } : { ...of, owner });
    }
  }

  /** `leastAge` lets the calls that were under way finish their writes. */
  async due(leastAge: number): Promise<DiscardRow[]> {
    return (await this.table.query<DiscardRow>(PARTITION, "")).filter(({ since }) => this.now() - since >= leastAge);
  }

  /** A row that has been written again since it was read stays. */
  remove(row: DiscardRow): Promise<void> {
    return this.table.delete(keyOf(row), unchangedSince(row.since));
  }
}
