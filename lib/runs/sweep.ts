import type { Services } from "../services.ts";
import { cancelRun, executionEnded } from "./close.ts";
import { containerEnded } from "./container-end.ts";
import { reopenGates } from "./gates.ts";
import { openRuns, strikeOff } from "./open-runs.ts";
import { partCutShort } from "./parts.ts";
import { findRun, isOpen, loadRun } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import { allUnits } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";
import { nameOf, unitOf } from "./unit.ts";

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
  if (await isOrphan(services, run)) return cancelRun(services, run);
  await reopenGates(services, run);
  for await (const item of allUnits(services, run)) await collect(services, run, item);
}

/** A child that no one waits for any more. */
async function isOrphan(services: Services, { item: { parent, cancelAt = Infinity } }: Run): Promise<boolean> {
  return parent !== undefined && (services.clock.now() >= cancelAt || !isOpen(await loadRun(services, parent.run)));
}

/** Looks at the unit's build or part, in case word of its end was lost. */
async function collect(services: Services, run: Run, item: UnitItem): Promise<void> {
  const { builds, machines } = services.aws;
  const { build, execution, outcome, attempts = 0 } = item;
  const unit = unitOf(run.pipeline, item);
  const status = build && (await builds.status(build));
  if (status && status !== "IN_PROGRESS") {
    await containerEnded(
      services,
      { island: run.item.island, run: run.item.id, ...nameOf(unit), attempt: attempts },
      status,
    );
  }
  const part = execution && !outcome ? await machines.describe(execution) : undefined;
  if (part && part.status !== "RUNNING" && part.status !== "SUCCEEDED")
    await partCutShort(services, run, unit, execution as string, part);
}
