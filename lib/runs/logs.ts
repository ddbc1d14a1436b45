import { dataPrefix } from "../aws/names.ts";
import type { Step } from "../definition/pipeline.ts";
import type { Services } from "../services.ts";
import type { Run } from "./run-item.ts";
import { stepKey } from "./step-item.ts";
import type { StepItem } from "./step-item.ts";

function logKey({ item }: Run, step: Step, attempt: number): string {
  return `${dataPrefix(item.island)}runs/${item.id}/logs/${step.id}/${attempt}`;
}

export async function storeLog({ aws }: Services, run: Run, step: Step, attempt: number, text: string): Promise<void> {
  await aws.objects.put(logKey(run, step, attempt), text);
  await aws.table.update(stepKey(run, step), "ADD #logs :attempts", { values: { attempts: new Set([attempt]) } });
}

/** The log of one attempt; by default the latest. Empty if it wrote none. */
export async function readLog(
  { aws }: Services,
  run: Run,
  step: Step,
  item?: StepItem,
  attempt = item?.attempts,
): Promise<string> {
  return attempt && item?.logs?.has(attempt) ? aws.objects.get(logKey(run, step, attempt)) : "";
}
