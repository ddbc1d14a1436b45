import type { Key } from "../aws/table.ts";
import type { StoredText } from "../catalog/stored-text.ts";
import type { Services } from "../services.ts";
import { logKeys } from "./logs.ts";
import { runKey } from "./run-item.ts";
import type { RunItem } from "./run-item.ts";
import type { UnitItem } from "./unit-item.ts";

// DynamoDB's own expiry would take a run's items one by one over days, and leave its objects. So the sweep removes them.

interface EndedItem extends Key {
  id: string;
  endedAt: number;
}

const PARTITION = "ENDED-RUNS";
const PREFIX = "AT#";
const AT_ONCE = 25;
/** The sweep has other work too. What is left waits for the next. */
const MOST_MS = 60_000;
const DAY_MS = 86_400_000;

export async function noteEnded({ aws }: Services, id: string, endedAt: number): Promise<void> {
  const item: EndedItem = { pk: PARTITION, sk: `${PREFIX}${new Date(endedAt).toISOString()} ${id}`, id, endedAt };
  await aws.table.put(item);
}

/** The run at the top, if it is still there. */
async function rootOf(services: Services, id: string): Promise<RunItem | undefined> {
  const run = await services.aws.table.get<RunItem>(runKey(id));
  return run?.parent ? rootOf(services, run.parent.run) : run;
}

export async function removeExpired(services: Services): Promise<void> {
  const { aws, clock, retentionDays } = services;
  const began = clock.now();
  const isInTime = (): boolean => clock.now() < began + MOST_MS;
  const cutoff = began - retentionDays * DAY_MS;
  for (;;) {
    const oldest = await aws.table.query<EndedItem>(PARTITION, PREFIX, { limit: AT_ONCE });
    const expired = oldest.filter(({ endedAt }) => endedAt <= cutoff);
    for (const { pk, sk, id } of expired) {
      // A child stays as long as its parent, whose rerun needs it. An open parent is looked at again tomorrow.
      const root = await rootOf(services, id);
      const endedAt = root ? (root.endedAt ?? cutoff + DAY_MS) : cutoff;
      if (endedAt > cutoff) await noteEnded(services, id, endedAt);
      if (endedAt > cutoff || (await remove(services, id, isInTime))) await aws.table.delete({ pk, sk });
    }
    if (expired.length < AT_ONCE || !isInTime()) return;
  }
}

/** The run's own item goes first, so that no one reads half a run. Gives whether all is gone. */
async function remove({ aws }: Services, id: string, isInTime: () => boolean): Promise<boolean> {
  type Item = Key & Partial<UnitItem> & { list?: StoredText };
  const removeItem = async (item: Item): Promise<void> => {
    const objects = [item.output, item.list].flatMap((text) => (text && "key" in text ? [text.key] : []));
    for (const key of [...objects, ...logKeys(item)]) await aws.objects.delete(key);
    await aws.table.delete({ pk: item.pk, sk: item.sk });
  };
  const run = await aws.table.get<RunItem>(runKey(id));
  if (run) await removeItem({ ...runKey(id), output: run.output });
  while (isInTime()) {
    const items = await aws.table.query<Item>(runKey(id).pk, "", { limit: AT_ONCE });
    if (items.length === 0) return true;
    await Promise.all(items.map(removeItem));
  }
  return false;
}
