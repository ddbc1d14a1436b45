import type { Key } from "../../aws/table.ts";
import { runKey } from "../keys.ts";
import { IS_NEW, Repository } from "../repository.ts";
import type { StoredText } from "../texts.ts";
import { unitPath } from "./unit-row.ts";
import type { UnitRef } from "./unit-row.ts";

export interface AnswerRow {
  outcome: string;
  output: StoredText;
}

function keyOf(unit: UnitRef): Key {
  return runKey(unit.run, `ANSWER#${unitPath(unit)}`);
}

/** The answers to approvals and callbacks. */
export class Answers extends Repository {
  find(unit: UnitRef): Promise<AnswerRow | undefined> {
    return this.table.get<AnswerRow>(keyOf(unit));
  }

  /** The first answer stays. */
  async saveFirst(unit: UnitRef, answer: AnswerRow): Promise<void> {
    await this.table.put({ ...answer, ...keyOf(unit) }, IS_NEW);
  }
}
