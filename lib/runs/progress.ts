import { loopOf } from "../definition/children.ts";
import type { Services } from "../services.ts";
import { announceProgress } from "./announce.ts";
import type { Run } from "./run-item.ts";
import { unitKey } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";
import type { Unit } from "./unit.ts";

// Counters on a step's item, so that a report need not read all its items and turns. No decision rests on them.

const UNFINISHED = "attribute_not_exists(#outcome)";

export async function itemEnded(
  services: Services,
  run: Run,
  { step, item, turn }: Unit,
  outcome: string,
): Promise<void> {
  if (item === undefined || turn !== undefined) return;
  const values = { one: 1, failed: outcome === "ERROR" ? 1 : 0 };
  const after = await services.aws.table.update<UnitItem>(unitKey(run, { step }), "ADD #done :one, #failed :failed", {
    when: UNFINISHED,
    values,
  });
  const { done = 0, total = 0 } = after ?? {};
  const percent = (count: number): number => Math.floor((100 * count) / total);
  if (after && done <= total && percent(done) > percent(done - 1))
    await announceProgress(services, run, step, { done, total });
}

export async function turnBegan(services: Services, run: Run, { step, item, turn }: Unit): Promise<void> {
  const { table } = services.aws;
  await table.set<UnitItem>(unitKey(run, { step, item }), { iterations: turn }, { when: UNFINISHED });
  if (item === undefined) await announceProgress(services, run, step, { turn, limit: loopOf(step)?.limit });
  else await table.update(unitKey(run, { step }), "ADD #iterations :one", { when: UNFINISHED, values: { one: 1 } });
}
