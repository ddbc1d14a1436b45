import type { Key } from "../aws/table.ts";
import type { Services } from "../services.ts";

// The runs that the sweep must look at. A run is noted here before it is stored, and struck off after its clean-up.
// These are items of their own, because an index may miss a run.

export interface OpenRun {
  id: string;
  since: number;
}

const PARTITION = "OPEN-RUNS";

function keyOf(id: string): Key {
  return { pk: PARTITION, sk: `RUN#${id}` };
}

export async function noteOpen({ aws, clock }: Services, id: string): Promise<void> {
  const item: Key & OpenRun = { ...keyOf(id), id, since: clock.now() };
  await aws.table.put(item);
}

export function strikeOff({ aws }: Services, id: string): Promise<void> {
  return aws.table.delete(keyOf(id));
}

export function openRuns({ aws }: Services): Promise<OpenRun[]> {
  return aws.table.query<OpenRun>(PARTITION, "RUN#");
}
