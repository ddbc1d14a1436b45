import type { Services } from "../services.ts";
import { executionEnded } from "./close.ts";
import { containerEnded } from "./container-end.ts";
import { reopenGates } from "./gates.ts";
import { openRuns, strikeOff } from "./open-runs.ts";
import { findRun, isOpen } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import { allStepItems } from "./step-item.ts";

/** A run younger than this may still be starting, and DescribeExecution may not know it yet. */
export const SETTLING_MS = 2 * 60_000;

/** Does what a lost event or a crash left undone, for the runs that are at least `leastAge` old. */
export async function sweep(services: Services, leastAge: number = SETTLING_MS): Promise<void> {
  const failures: unknown[] = [];
  for (const { id, since } of await openRuns(services)) {
    if (services.clock.now() - since >= leastAge) await reconcile(services, id).catch((error) => failures.push(error));
  }
  if (failures.length > 0)
    throw new AggregateError(failures, `The sweep failed for ${failures.length} runs: ${String(failures[0])}`);
}

async function reconcile(services: Services, id: string): Promise<void> {
  const run = await findRun(services, id);
  if (!run) return strikeOff(services, id);
  const execution = isOpen(run) ? await services.aws.machines.describe(run.item.executionArn) : undefined;
  if (execution?.status !== "RUNNING") return executionEnded(services, run, execution);
  await reopenGates(services, run);
  await collectContainers(services, run);
}

async function collectContainers(services: Services, run: Run): Promise<void> {
  const { id, island } = run.item;
  for (const { pk, sk, step, build, attempts = 0 } of await allStepItems(services, run)) {
    const status = build && (await services.aws.builds.status(build));
    if (!status || status === "IN_PROGRESS") continue;
    await containerEnded(services, { island, run: id, step, attempt: attempts }, status);
    await services.aws.table.update({ pk, sk }, "REMOVE #build", { when: "#build = :build", values: { build } });
  }
}
