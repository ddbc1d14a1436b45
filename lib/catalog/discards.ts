import type { Key } from "../aws/table.ts";
import type { Services } from "../services.ts";
import { keysOf, ownerOf } from "./stored-definition.ts";
import type { StoredDefinition } from "./stored-definition.ts";

// Only the sweep may remove objects, so whoever leaves large definitions behind notes them here. A note says only where
// to look: the sweep spares what is still in use.

export type Discard = { island: string } & (
  | { kind: "pipeline" | "job"; name: string; owner: string }
  /** The objects of format 1, which had no owner. A laptop cannot list those, so `key` names one. */
  | { kind: "shared"; key?: string }
);

export type DiscardItem = Key & Discard & { since: number };

const PARTITION = "DISCARDS";

export async function noteDiscard({ aws, clock }: Services, discard: Discard, delay = 0): Promise<DiscardItem> {
  const what = discard.kind === "shared" ? (discard.key ?? "") : discard.owner;
  const sk = `${discard.kind}#${discard.island}#${what}`;
  const item: DiscardItem = { ...discard, pk: PARTITION, sk, since: clock.now() + delay };
  await aws.table.put(item);
  return item;
}

/** Notes those of a pipeline's or a job's definitions that lie in the bucket. */
export async function discardDefinitions(
  services: Services,
  of: { kind: "pipeline" | "job"; island: string; name: string },
  ...stored: StoredDefinition[]
): Promise<void> {
  for (const key of keysOf(...stored)) {
    const owner = ownerOf(key);
    await noteDiscard(services, owner === undefined ? { kind: "shared", island: of.island, key } : { ...of, owner });
  }
}

/** `leastAge` lets the calls that were under way finish their writes. */
export async function dueDiscards({ aws, clock }: Services, leastAge: number): Promise<DiscardItem[]> {
  const items = await aws.table.query<DiscardItem>(PARTITION, "");
  return items.filter(({ since }) => clock.now() - since >= leastAge);
}

/** A note that has been made again since it was read stays. */
export function strikeDiscard({ aws }: Services, { pk, sk, since }: DiscardItem): Promise<void> {
  return aws.table.delete({ pk, sk }, { when: "#since = :since", values: { since } });
}
