import { randomUUID } from "node:crypto";
import type { Key } from "../../aws/table.ts";
import { Conflict } from "../../base/errors.ts";
import { FORMAT } from "../../core/definition/migrations.ts";
import { LOST_RACE, readChangeWrite } from "../read-change-write.ts";
import { Repository } from "../repository.ts";

// An island's folders, and which pipelines they hold, are one row. So each change is one conditional write, and no race
// can make a cycle, give two folders one path, or leave a pipeline in a folder that is gone.

export interface Folder {
  /** Its island, a dot, and a random part. */
  id: string;
  path: string;
  /** The ids of those that lie directly in it. */
  pipelines: string[];
}

interface TreeRow {
  folders: Folder[];
  revision: string;
}

/** A row holds 400 KB. */
const MOST_TREE_BYTES = 350_000;

export function checkTreeSize(folders: readonly Folder[]): void {
  if (Buffer.byteLength(JSON.stringify(folders)) > MOST_TREE_BYTES)
    throw new Conflict("The island's folders are full. Delete some, or take pipelines out of them.");
}

function keyOf(island: string): Key {
  return { pk: `FOLDERS#${island}`, sk: "TREE" };
}

export class Folders extends Repository {
  /** In the order of their paths. */
  async of(island: string): Promise<Folder[]> {
    return (await this.table.get<TreeRow>(keyOf(island)))?.folders ?? [];
  }

  /** Stores what `edit` makes of the list. If another change comes first, it is called again. */
  change<T>(island: string, edit: (folders: Folder[]) => T): Promise<T> {
    return readChangeWrite(async () => {
      const before = await this.table.get<TreeRow>(keyOf(island));
      const folders = structuredClone(before?.folders ?? []);
      const result = edit(folders);
      if (JSON.stringify(folders) === JSON.stringify(before?.folders ?? [])) return result;
      checkTreeSize(folders);
      folders.sort((a, b) => (a.path < b.path ? -1 : 1));
      const row = { ...keyOf(island), format: FORMAT, folders, revision: randomUUID() };
      const when = "attribute_not_exists(pk) OR #revision IN (:read, :own)";
      const values = { read: before?.revision ?? "none", own: row.revision };
      return (await this.table.put(row, { when, values })) ? result : LOST_RACE;
    });
  }
}
