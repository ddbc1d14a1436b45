import type { Part } from "../compiler/protocol.ts";
import { isVerdict, worst } from "../definition/outcomes.ts";
import type { Verdict } from "../definition/outcomes.ts";
import type { Step } from "../definition/pipeline.ts";
import { JobFailure, onlyJobFailure } from "../jobs/job.ts";
import type { Services } from "../services.ts";
import { succeeded } from "./conclude.ts";
import { Gatherer } from "./gather.ts";
import { storeItems } from "./item-list.ts";
import { countPart, endSpan, startPart } from "./parts.ts";
import type { Run } from "./run-item.ts";
import { bounded, itemsOf, unitKey, unitsUnder } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";

/** Gives the number of items. */
export async function startItems(services: Services, run: Run, step: Step, items: readonly unknown[]): Promise<number> {
  const total = await storeItems(services, run, step, items);
  await services.aws.table.set<UnitItem>(unitKey(run, { step }), { total });
  return total;
}

/** A part's Map has ended. */
export async function afterItems(
  services: Services,
  run: Run,
  step: Step,
  { from, to, size }: Part,
  execution: string,
): Promise<void> {
  const { total: count = 0 } = await countPart(services, run, { step }, from, execution);
  if (to + 1 < count)
    await startPart(services, run, { step }, { from: to + 1, size, count, startedBy: run.item.executionArn });
  else await endSpan(services, run, { step }, await resultOfItems(services, run, step));
}

/** The step takes the worst outcome of its items. */
async function resultOfItems(services: Services, run: Run, step: Step): Promise<Partial<UnitItem>> {
  const outputs = new Gatherer();
  const counts: Pick<UnitItem, "iterations"> & { done: number; failed: number } = { done: 0, failed: 0 };
  let verdict: Verdict = "OK";
  let firstFailed: UnitItem | undefined;
  for await (const item of unitsUnder(services, run, itemsOf(step))) {
    counts.done++;
    if (item.iterations) counts.iterations = (counts.iterations ?? 0) + item.iterations;
    if (isVerdict(item.outcome) && item.output) {
      verdict = worst([verdict, item.outcome]);
      outputs.add(item.output);
    } else {
      counts.failed++;
      firstFailed ??= item;
    }
  }
  try {
    if (firstFailed)
      throw new JobFailure(
        "ItemFailed",
        `${counts.failed} of ${counts.done} items failed. Item ${firstFailed.item}: ${firstFailed.error?.message}`,
      );
    const texts = await outputs.texts(services, "The list of the items' outputs");
    return { ...counts, ...(await succeeded(services, run, verdict, `[${texts.join(",")}]`)) };
  } catch (error) {
    return { ...counts, error: bounded(onlyJobFailure(error)) };
  }
}
