import type { Key } from "../../aws/table.ts";
import { runKey } from "../keys.ts";
import { IS_NEW, Repository } from "../repository.ts";
import type { StoredText } from "../texts.ts";

function keyOf(run: string, step: string): Key {
  return runKey(run, `LIST#${step}`);
}

/** The list of each forEach step, as JSON. */
export class ItemLists extends Repository {
  /** False if the step has a list already, which stays. */
  saveFirst(run: string, step: string, list: StoredText): Promise<boolean> {
    return this.table.put({ ...keyOf(run, step), list }, IS_NEW);
  }

  async of(run: string, step: string): Promise<StoredText> {
    const row = await this.table.get<{ list: StoredText }>(keyOf(run, step));
    if (!row) throw new Error(`The step ${step} of the run ${run} has no list.`);
    return row.list;
  }
}
