import type { Key } from "../aws/table.ts";
import type { Services } from "../services.ts";

// What the sweep must look at. A run or a backfill is noted here before it is stored, and struck off after its
// clean-up. These are items of their own, because an index may miss one.

type Kind = "RUN" | "BACKFILL";

interface OpenItem extends Key {
  id: string;
  since: number;
}

const PARTITION = "OPEN-RUNS";

export async function noteOpen({ aws, clock }: Services, id: string, kind: Kind = "RUN"): Promise<void> {
  const item: OpenItem = { pk: PARTITION, sk: `${kind}#${id}`, id, since: clock.now() };
  await aws.table.put(item);
}

export function strikeOff({ aws }: Services, id: string, kind: Kind = "RUN"): Promise<void> {
  return aws.table.delete({ pk: PARTITION, sk: `${kind}#${id}` });
}

/** The ids of those that are at least that old, the oldest first. */
export async function dueOpen({ aws, clock }: Services, kind: Kind, leastAge: number): Promise<string[]> {
  const items = await aws.table.query<OpenItem>(PARTITION, `${kind}#`);
  const due = items.filter(({ since }) => clock.now() - since >= leastAge);
  return due.sort((a, b) => a.since - b.since).map(({ id }) => id);
}
