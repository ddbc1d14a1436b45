import { randomUUID } from "node:crypto";
import { digest } from "../aws/names.ts";
import type { Key, Page, PageRequest } from "../aws/table.ts";
import { FORMAT } from "../definition/migrations.ts";
import { NAME } from "../definition/name-schema.ts";
import { quote } from "../definition/problems.ts";
import { pipelineFields } from "../definition/schema.ts";
import { Conflict, NotFound } from "../errors.ts";
import type { Services } from "../services.ts";

// An island's folders, and which pipelines they hold, are one item. So each change is one conditional write, and no race
// can make a cycle, give two folders one path, or leave a pipeline in a folder that is gone.

export interface Folder {
  /** Its island, a dot, and a random part. */
  id: string;
  path: string;
  /** The ids of those that lie directly in it. */
  pipelines: string[];
}

interface TreeItem extends Key {
  format: number;
  folders: Folder[];
  revision: string;
}

/** An item holds 400 KB. */
const MOST_TREE_BYTES = 350_000;

export const folderPath = pipelineFields.folder.unwrap();

function keyOf(island: string): Key {
  return { pk: `FOLDERS#${island}`, sk: "TREE" };
}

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

function checkSize(folders: readonly Folder[]): void {
  if (Buffer.byteLength(JSON.stringify(folders)) > MOST_TREE_BYTES)
    throw new Conflict("The island's folders are full. Delete some, or take pipelines out of them.");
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

/** Stores what `change` makes of the list, unless another change came first, in which case it is asked again. */
async function update<T>({ aws }: Services, island: string, change: (folders: Folder[]) => T): Promise<T> {
  for (;;) {
    const before = await aws.table.get<TreeItem>(keyOf(island));
    const folders = structuredClone(before?.folders ?? []);
    const result = change(folders);
    if (JSON.stringify(folders) === JSON.stringify(before?.folders ?? [])) return result;
    checkSize(folders);
    folders.sort((a, b) => (a.path < b.path ? -1 : 1));
    const item: TreeItem = { ...keyOf(island), format: FORMAT, folders, revision: randomUUID() };
    const when = "attribute_not_exists(pk) OR #revision IN (:read, :own)";
    if (await aws.table.put(item, { when, values: { read: before?.revision ?? "none", own: item.revision } }))
      return result;
  }
}

/** In the order of their paths. */
export async function foldersOf({ aws }: Services, island: string): Promise<Folder[]> {
  return (await aws.table.get<TreeItem>(keyOf(island)))?.folders ?? [];
}

/** A path can be too long for a cursor, so that is the id of the last folder given. If that is gone, the list starts over. */
export async function listFolders(
  services: Services,
  island: string,
  { after, limit }: PageRequest,
): Promise<Page<Folder>> {
  const folders = await foldersOf(services, island);
  const start = folders.findIndex(({ id }) => id === after) + 1;
  const items = folders.slice(start, start + limit);
  return { items, next: start + limit < folders.length ? items.at(-1)?.id : undefined };
}

export async function getFolder(services: Services, id: string): Promise<Folder> {
  return pick(await foldersOf(services, islandOfFolder(id)), "id", id);
}

export function pathHolding(folders: readonly Folder[], pipelineId: string): string | undefined {
  return folders.find(({ pipelines }) => pipelines.includes(pipelineId))?.path;
}

export async function createFolder(services: Services, island: string, path: string): Promise<Folder> {
  if (services.islands?.includes(island) === false) throw new NotFound(`There is no island ${quote(island)}.`);
  return update(services, island, (folders) => {
    checkFree(folders, path);
    return ensure(folders, island, path);
  });
}

/** Renames it, moves it, or both, with all that it holds. A `parent` of null is the top. */
export function moveFolder(
  services: Services,
  id: string,
  { name, parent }: { name?: string; parent?: string | null },
): Promise<Folder> {
  return update(services, islandOfFolder(id), (folders) => {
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

export function deleteFolder(services: Services, id: string): Promise<void> {
  return update(services, islandOfFolder(id), (folders) => {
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
  services: Services,
  island: string,
  pipelineId: string,
  path: string | undefined,
  { create = false } = {},
): Promise<void> {
  return update(services, island, (folders) => {
    for (const folder of folders) folder.pipelines = folder.pipelines.filter((id) => id !== pipelineId);
    if (path) (create ? ensure(folders, island, path) : pick(folders, "path", path)).pipelines.push(pipelineId);
  });
}

/** Lets a save be refused before it has stored anything. */
export async function checkRoom(services: Services, island: string, path: string | undefined): Promise<void> {
  if (!path) return;
  const folders = await foldersOf(services, island);
  ensure(folders, island, path).pipelines.push(randomUUID());
  checkSize(folders);
}
