import type { Key } from "../aws/table.ts";
import type { Services } from "../services.ts";

// What the sweep must look at. A run or a backfill is noted here before it is stored, and struck off after its
// clean-up. These are items of their own, because an index may miss one.

type Kind = "RUN" | "BACKFILL";

/** What a run needs to stay. */
interface Needs {
  /** Where its objects lie. */
  island?: string;
  /** Its own pipeline and those below it, in lower case. */
  pipelines?: readonly string[];
  machine?: string;
  /** The run that it repeats, from which it may yet take results. */
  rerunOf?: string;
}

export interface OpenItem extends Key, Needs {
  id: string;
  since: number;
}

const PARTITION = "OPEN-RUNS";

export async function noteOpen({ aws, clock }: Services, id: string, kind: Kind = "RUN", needs?: Needs): Promise<void> {
  const item: OpenItem = { ...needs, pk: PARTITION, sk: `${kind}#${id}`, id, since: clock.now() };
  await aws.table.put(item);
}

export function strikeOff({ aws }: Services, id: string, kind: Kind = "RUN"): Promise<void> {
  return aws.table.delete({ pk: PARTITION, sk: `${kind}#${id}` });
}

export function findOpen({ aws }: Services, id: string): Promise<OpenItem | undefined> {
  return aws.table.get<OpenItem>({ pk: PARTITION, sk: `RUN#${id}` });
}

export function allOpen({ aws }: Services, kind: Kind): Promise<OpenItem[]> {
  return aws.table.query<OpenItem>(PARTITION, `${kind}#`);
}

/** The ids of those that are at least that old, the oldest first. */
export async function dueOpen(services: Services, kind: Kind, leastAge: number): Promise<string[]> {
  const items = await allOpen(services, kind);
  const due = items.filter(({ since }) => services.clock.now() - since >= leastAge);
  return due.sort((a, b) => a.since - b.since).map(({ id }) => id);
}
