import { may } from "../access.ts";
import type { Caller } from "../access.ts";
import type { Page, PageRequest } from "../aws/table.ts";
import type { Services } from "../services.ts";
import { foldersOf, isWithin, pathHolding } from "./folders.ts";
import type { Folder } from "./folders.ts";
import { descriptionOf, PIPELINE_LIST } from "./pipelines.ts";
import type { PipelineItem } from "./pipelines.ts";

export interface Search {
  /** Words, each of which must be in the name, the description or the folder's path. */
  q?: string;
  island?: string;
  /** That folder, and those below it. */
  folder?: string;
}

export interface Filed {
  item: PipelineItem;
  folder?: string;
}

const BATCH = 100;

function matches({ item, folder = "" }: Filed, search: Search): boolean {
  const text = [item.name, descriptionOf(item), folder].join(" ").toLowerCase();
  const words = (search.q ?? "").toLowerCase().split(/\s+/);
  return (!search.folder || isWithin(folder, search.folder)) && words.every((word) => text.includes(word));
}

/** It reads on until the page is full. A cursor is a name, so it must be that of a pipeline that the caller may see. */
export async function searchPipelines(
  services: Services,
  caller: Caller,
  search: Search,
  { after, limit }: PageRequest,
): Promise<Page<Filed>> {
  const trees = new Map<string, Folder[]>();
  const items: Filed[] = [];
  let next = after;
  do {
    const page = await services.aws.table.list<PipelineItem>(PIPELINE_LIST, { after: next, limit: BATCH });
    for (const item of page.items) {
      const { island } = item;
      if (item.deleted || (search.island ?? island) !== island || !may(caller, "viewer", island)) continue;
      const folders = trees.get(island) ?? (await foldersOf(services, island));
      trees.set(island, folders);
      const filed = { item, folder: pathHolding(folders, item.id) };
      if (!matches(filed, search)) continue;
      if (items.length === limit) return { items, next: items.at(-1)?.item.listOrder };
      items.push(filed);
    }
    next = page.next;
  } while (next);
  return { items };
}
