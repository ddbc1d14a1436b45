import { dataPrefix, exchangePrefix, journalPrefix } from "../aws/names.ts";
import type { Key } from "../aws/table.ts";
import type { StoredText } from "../catalog/stored-text.ts";
import type { Services } from "../services.ts";
import { logKeys } from "./logs.ts";
import { allOpen } from "./open-runs.ts";
import { runKey } from "./run-item.ts";
import type { RunItem } from "./run-item.ts";
import type { UnitItem } from "./unit-item.ts";

// DynamoDB's own expiry would take a run's items one by one over days, and leave its objects. So the sweep removes them.

interface RunName {
  id: string;
  /** Absent in the notes of format 1. */
  island?: string;
}

interface EndedItem extends Key, RunName {
  endedAt: number;
}

const PARTITION = "ENDED-RUNS";
const PREFIX = "AT#";
const AT_ONCE = 25;
/** The sweep has other work too. What is left waits for the next. */
const MOST_MS = 60_000;
const DAY_MS = 86_400_000;
/** A function lives for 15 minutes at most, and none that starts later finds a deleted run. */
const LATE_WRITES_MS = 20 * 60_000;

export async function noteEnded({ aws }: Services, { id, island }: RunName, endedAt: number): Promise<void> {
  const sk = `${PREFIX}${new Date(endedAt).toISOString()} ${id}`;
  const item: EndedItem = { pk: PARTITION, sk, id, island, endedAt };
  await aws.table.put(item);
}

/** Has the next sweep remove a run of a deleted pipeline, and a later one what a cancelled job has written since. */
export async function noteDeleted(services: Services, run: RunName): Promise<void> {
  const cutoff = cutoffOf(services);
  await Promise.all([cutoff, cutoff + LATE_WRITES_MS].map((endedAt) => noteEnded(services, run, endedAt)));
}

function cutoffOf({ clock, retentionDays }: Services): number {
  return clock.now() - retentionDays * DAY_MS;
}

/** The run at the top, if it is still there and its pipeline has not been deleted. */
async function rootOf(services: Services, id: string): Promise<RunItem | undefined> {
  const run = await services.aws.table.get<RunItem>(runKey(id));
  if (run?.hidden) return undefined;
  return run?.parent ? rootOf(services, run.parent.run) : run;
}

/** The runs from which an open rerun may yet take results. */
async function runsInUse(services: Services): Promise<Set<string>> {
  const ids = new Set((await allOpen(services, "RUN")).flatMap(({ rerunOf }) => rerunOf ?? []));
  for (const id of ids) {
    const before = (await services.aws.table.get<RunItem>(runKey(id)))?.rerun?.of;
    if (before) ids.add(before);
  }
  return ids;
}

export async function removeExpired(services: Services): Promise<void> {
  const { aws, clock } = services;
  const began = clock.now();
  const isInTime = (): boolean => clock.now() < began + MOST_MS;
  const cutoff = cutoffOf(services);
  for (;;) {
    const oldest = await aws.table.query<EndedItem>(PARTITION, PREFIX, { limit: AT_ONCE });
    const expired = oldest.filter(({ endedAt }) => endedAt <= cutoff);
    if (expired.length === 0) return;
    const inUse = await runsInUse(services);
    for (const note of expired) {
      // A child stays as long as its parent, whose rerun needs it. One that is open or in use is looked at again tomorrow.
      const root = await rootOf(services, note.id);
      const endedAt = !root ? cutoff : inUse.has(root.id) ? cutoff + DAY_MS : (root.endedAt ?? cutoff + DAY_MS);
      if (endedAt > cutoff) await noteEnded(services, note, endedAt);
      if (endedAt > cutoff || (await remove(services, note, isInTime)))
        await aws.table.delete({ pk: note.pk, sk: note.sk });
    }
    if (expired.length < AT_ONCE || !isInTime()) return;
  }
}

/** The run's own item goes first, so that no one reads half a run. Gives whether all is gone. */
async function remove(services: Services, note: EndedItem, isInTime: () => boolean): Promise<boolean> {
  const { aws } = services;
  type Item = Key & Partial<UnitItem> & { list?: StoredText };
  // A laptop cannot list the objects of format 1, so those that an item names go with it.
  const removeItem = async (item: Item): Promise<void> => {
    const objects = [item.output, item.list].flatMap((text) => (text && "key" in text ? [text.key] : []));
    for (const key of [...objects, ...logKeys(item)]) await aws.objects.delete(key);
    await aws.table.delete({ pk: item.pk, sk: item.sk });
  };
  const { id } = note;
  const run = await aws.table.get<RunItem>(runKey(id));
  const island = note.island ?? run?.island;
  if (island !== note.island) await noteEnded(services, { id, island }, note.endedAt);
  if (run) await removeItem({ ...runKey(id), output: run.output });
  for (;;) {
    if (!isInTime()) return false;
    const items = await aws.table.query<Item>(runKey(id).pk, "", { limit: AT_ONCE });
    if (items.length === 0) break;
    await Promise.all(items.map(removeItem));
  }
  // No item names a result that came too late to count, or whose function died before it could say so.
  for (const prefix of island ? [`${dataPrefix(island)}runs/`, exchangePrefix(island), journalPrefix(island)] : [])
    if (!(await aws.objects.removeAll(`${prefix}${id}/`, isInTime))) return false;
  return true;
}
