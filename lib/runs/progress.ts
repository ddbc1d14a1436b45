import { loopOf } from "../core/definition/children.ts";
import { announceProgress } from "./announce.ts";
import type { Run } from "./run.ts";
import type { Services } from "./services.ts";
import { refOf } from "./unit.ts";
import type { Unit } from "./unit.ts";

// Counters on a step's row, so that a report need not read all its items and turns. No decision rests on them.

export async function itemEnded(
  services: Services,
  run: Run,
  { step, item, turn }: Unit,
  outcome: string,
): Promise<void> {
  if (item === undefined || turn !== undefined) return;
  const after = await services.store.units.countEndedItem(refOf(run, { step }), outcome === "ERROR");
  const { done = 0, total = 0 } = after?.progress ?? {};
  const percent = (count: number): number => Math.floor((100 * count) / total);
  if (after && done <= total && percent(done) > percent(done - 1))
    await announceProgress(services, run, step, { done, total });
}

export async function turnBegan(services: Services, run: Run, unit: Unit): Promise<void> {
  const { step, item, turn } = unit;
  await services.store.units.countTurn(refOf(run, unit));
  if (item === undefined) await announceProgress(services, run, step, { turn, limit: loopOf(step)?.limit });
}
