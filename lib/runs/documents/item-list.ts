import { LRUCache } from "lru-cache";
import { LIMITS } from "../../base/limits.ts";
import type { Params } from "../../core/definition/params/params.ts";
import type { Step } from "../../core/definition/pipeline.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { loadText, storeRunText } from "../../store/texts.ts";
import type { Run } from "../run.ts";
import type { Services } from "../services.ts";
import type { StepView } from "./step-view.ts";

/** A list never changes, so a warm function reads it once and not for each item. */
const lists = new LRUCache<string, Promise<unknown[]>>({ max: 16 });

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
  const list = await storeRunText(services, run.row, JSON.stringify(items));
  const won = await services.store.itemLists.saveFirst(run.row.id, step.id, list);
  return (won ? items : await loadItems(services, run, step)).length;
}

export async function itemAt(services: Services, run: Run, step: Step, index: number): Promise<string> {
  return JSON.stringify((await loadItems(services, run, step))[index]);
}

export function loadItems(services: Services, run: Run, step: Step): Promise<unknown[]> {
  const id = `${run.row.id} ${step.id}`;
  const read = async (): Promise<unknown[]> => {
    const list = await services.store.itemLists.of(run.row.id, step.id);
    return JSON.parse(await loadText(services, list)) as unknown[];
  };
  const items = lists.get(id) ?? read();
  lists.set(id, items);
  items.catch(() => lists.delete(id));
  return items;
}
