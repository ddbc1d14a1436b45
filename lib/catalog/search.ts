import type { Page, PageRequest } from "../base/page.ts";
import { may } from "../environment/access.ts";
import type { Caller } from "../environment/access.ts";
import type { Folder } from "../store/catalog/folders.ts";
import type { PipelineRow } from "../store/catalog/pipelines.ts";
import { isWithin, pathHolding } from "./folders.ts";
import { descriptionOf } from "./pipelines.ts";
import type { CatalogServices } from "./services.ts";

export interface Search {
  /** Words, each of which must be in the name, the description or the folder's path. */
  q?: string;
  island?: string;
  /** That folder, and those below it. */
  folder?: string;
}

export interface Filed {
  row: PipelineRow;
  folder?: string;
}

function matches({ row, folder = "" }: Filed, search: Search): boolean {
  const text = [row.name, descriptionOf(row), folder].join(" ").toLowerCase();
  const words = (search.q ?? "").toLowerCase().split(/\s+/);
  return (!search.folder || isWithin(folder, search.folder)) && words.every((word) => text.includes(word));
}

/** It reads on until the page is full. A cursor is a name, so it must be that of a pipeline that the caller may see. */
export async function searchPipelines(
  services: CatalogServices,
  caller: Caller,
  search: Search,
  { after, limit }: PageRequest,
): Promise<Page<Filed>> {
  const trees = new Map<string, Folder[]>();
  const items: Filed[] = [];
  for await (const row of services.store.pipelines.each(after)) {
    const { island } = row;
    if ((search.island ?? island) !== island || !may(caller, "viewer", island)) continue;
    const folders = trees.get(island) ?? (await services.store.folders.of(island));
    trees.set(island, folders);
    const filed = { row, folder: pathHolding(folders, row.id) };
    if (!matches(filed, search)) continue;
    if (items.length === limit) return { items, next: items.at(-1)?.row.name.toLowerCase() };
    items.push(filed);
  }

  return { items };
}
