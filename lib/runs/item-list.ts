import { LRUCache } from "lru-cache";
import type { Key } from "../aws/table.ts";
import { loadText, storeText } from "../catalog/stored-text.ts";
import type { StoredText } from "../catalog/stored-text.ts";
import { LIMITS } from "../definition/limits.ts";
import type { Params } from "../definition/params.ts";
import type { Step } from "../definition/pipeline.ts";
import { JobFailure } from "../jobs/job.ts";
import type { Services } from "../services.ts";
import { runKey } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import type { StepView } from "./step-view.ts";

interface ListItem extends Key {
  list: StoredText;
}

/** A list never changes, so a warm function reads it once and not for each item. */
const lists = new LRUCache<string, Promise<unknown[]>>({ max: 16 });

function keyOf({ item }: Run, { id }: Step): Key {
  return runKey(item.id, `LIST#${id}`);
}

export async function evaluateItems(
  view: StepView,
  { forEach }: Step,
  input: string,
  params: Params,
): Promise<unknown[]> {
  const value: unknown = JSON.parse(await view.evaluate("forEach.items", forEach?.items ?? "", input, params));
  const items: unknown[] = Array.isArray(value) ? value : [value];
  if (items.length <= LIMITS.items) return items;
  throw new JobFailure(
    "TooManyItems",
    `forEach has ${items.length} items; the limit is ${LIMITS.items}. Give each item a batch of the work.`,
  );
}

/** The first list to be stored counts, since a repeated call's expression may give another. Gives its length. */
export async function storeItems(services: Services, run: Run, step: Step, items: readonly unknown[]): Promise<number> {
  const item: ListItem = {
    ...keyOf(run, step),
    list: await storeText(services, run.item.island, `runs/${run.item.id}`, JSON.stringify(items)),
  };
  const won = await services.aws.table.put(item, { when: "attribute_not_exists(pk)" });
  return (won ? items : await loadItems(services, run, step)).length;
}

export async function itemAt(services: Services, run: Run, step: Step, index: number): Promise<string> {
  return JSON.stringify((await loadItems(services, run, step))[index]);
}

export function loadItems(services: Services, run: Run, step: Step): Promise<unknown[]> {
  const id = `${run.item.id} ${step.id}`;
  const read = async (): Promise<unknown[]> => {
    const { list } = (await services.aws.table.get<ListItem>(keyOf(run, step))) as ListItem;
    return JSON.parse(await loadText(services, list)) as unknown[];
  };
  const items = lists.get(id) ?? read();
  lists.set(id, items);
  items.catch(() => lists.delete(id));
  return items;
}
