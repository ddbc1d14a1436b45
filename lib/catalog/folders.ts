import { randomUUID } from "node:crypto";
import { digest } from "../base/digest.ts";
import { Conflict, NotFound } from "../base/errors.ts";
import type { Page, PageRequest } from "../base/page.ts";
import { quote } from "../base/problems.ts";
import { NAME } from "../core/definition/name-schema.ts";
import { folderPath } from "../core/messages/folder-path.ts";
import { checkTreeSize } from "../store/catalog/folders.ts";
import type { Folder } from "../store/catalog/folders.ts";
import type { CatalogServices } from "./services.ts";

export function isWithin(path: string, folder: string): boolean {
  return `${path}/`.startsWith(`${folder}/`);
}

export function islandOfFolder(id: string): string {
  const [island = ""] = id.split(".");
  if (!NAME.test(island)) throw noSuchFolder(id);
  return island;
}

function noSuchFolder(idOrPath: string): NotFound {
  return new NotFound(`There is no folder ${quote(idOrPath)}.`);
}

function pick(folders: readonly Folder[], key: "id" | "path", value: string): Folder {
  const folder = folders.find((each) => each[key] === value);
  if (!folder) throw noSuchFolder(value);
  return folder;
}

function checkFree(folders: readonly Folder[], path: string): void {
  if (folders.some((each) => each.path === path)) throw new Conflict(`There is already a folder ${quote(path)}.`);
}

/** Adds the folder, and those above it, where they are missing. */
function ensure(folders: Folder[], island: string, path: string): Folder {
  const names = path.split("/");
  for (const each of names.map((_, i) => names.slice(0, i + 1).join("/"))) {
    if (!folders.some((folder) => folder.path === each))
      folders.push({ id: `${island}.${digest(randomUUID(), 12)}`, path: each, pipelines: [] });
  }
  return pick(folders, "path", path);
}

/** A path can be too long for a cursor, so that is the id of the last folder given. If that is gone, the list starts over. */
export async function listFolders(
  services: CatalogServices,
  island: string,
  { after, limit }: PageRequest,
): Promise<Page<Folder>> {
  const folders = await services.store.folders.of(island);
  const start = folders.findIndex(({ id }) => id === after) + 1;
  const items = folders.slice(start, start + limit);
  return { items, next: start + limit < folders.length ? items.at(-1)?.id : undefined };
}

export async function getFolder(services: CatalogServices, id: string): Promise<Folder> {
  return pick(await services.store.folders.of(islandOfFolder(id)), "id", id);
}

export function pathHolding(folders: readonly Folder[], pipelineId: string): string | undefined {
  return folders.find(({ pipelines }) => pipelines.includes(pipelineId))?.path;
}

export async function createFolder(services: CatalogServices, island: string, path: string): Promise<Folder> {
  if (services.islands?.includes(island) === false) throw new NotFound(`There is no island ${quote(island)}.`);
  return services.store.folders.change(island, (folders) => {
    checkFree(folders, path);
    return ensure(folders, island, path);
  });
}

/** Renames it, moves it, or both, with all that it holds. A `parent` of null is the top. */
export function moveFolder(
  services: CatalogServices,
  id: string,
  { name, parent }: { name?: string; parent?: string | null },
): Promise<Folder> {
  return services.store.folders.change(islandOfFolder(id), (folders) => {
    const folder = pick(folders, "id", id);
    const from = folder.path;
    const names = from.split("/");
    if (parent && isWithin(pick(folders, "path", parent).path, from))
      throw new Conflict("A folder cannot move into itself, or into a folder that it holds.");
    const above = parent === undefined ? names.slice(0, -1) : parent === null ? [] : [parent];
    const to = [...above, name ?? names.at(-1)].join("/");
    if (to !== from) checkFree(folders, to);
    for (const each of folders.filter(({ path }) => isWithin(path, from))) {
      each.path = to + each.path.slice(from.length);
      if (!folderPath.safeParse(each.path).success)
        throw new Conflict(`The path ${quote(each.path)} would be longer than ${folderPath.maxLength} characters.`);
    }
    return folder;
  });
}

export function deleteFolder(services: CatalogServices, id: string): Promise<void> {
  return services.store.folders.change(islandOfFolder(id), (folders) => {
    const folder = pick(folders, "id", id);
    const below = folders.find((each) => each !== folder && isWithin(each.path, folder.path));
    if (below || folder.pipelines.length > 0) {
      const content = below ? `the folder ${quote(below.path)}` : "pipelines";
      throw new Conflict(`The folder ${quote(folder.path)} holds ${content}. Empty it first.`);
    }
    folders.splice(folders.indexOf(folder), 1);
  });
}

/** With no path, it only takes the pipeline out of the folder that it is in. */
export function putInFolder(
  services: CatalogServices,
  island: string,
  pipelineId: string,
  path: string | undefined,
  { create = false } = {},
): Promise<void> {
  return services.store.folders.change(island, (folders) => {
    for (const folder of folders) folder.pipelines = folder.pipelines.filter((id) => id !== pipelineId);
    if (path) (create ? ensure(folders, island, path) : pick(folders, "path", path)).pipelines.push(pipelineId);
  });
}

/** Lets a save be refused before it has stored anything. */
export async function checkRoom(services: CatalogServices, island: string, path: string | undefined): Promise<void> {
  if (!path) return;
  const folders = await services.store.folders.of(island);
  ensure(folders, island, path).pipelines.push(randomUUID());
  checkTreeSize(folders);
}
