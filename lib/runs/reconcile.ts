import type { Services } from "../services.ts";
import { alertIfKoIgnored, alertIfLate } from "./alerts.ts";
import { passOnAnswer, storedAnswer } from "./answers.ts";
import { cancelRun, cleanUp, executionEnded } from "./close.ts";
import { containerEnded } from "./container-end.ts";
import { reopenGates } from "./gates.ts";
import { findOpen, strikeOff } from "./open-runs.ts";
import { admit } from "./overlap.ts";
import { partCutShort } from "./parts.ts";
import { settlePools } from "./pools.ts";
import { noteEnded } from "./retention.ts";
import { findRun, isOpen, loadRun } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import { launch } from "./start.ts";
import { allUnits, hasDoneNothing } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";
import { nameOf, unitOf } from "./unit.ts";

/** A run that has done nothing is started again for this long. After that its tick is stale, or the fault will not pass. */
const RESTART_MS = 3_600_000;

/** Does what a lost event or a crash left undone for one run, unless it started less than `leastAge` ago. */
export async function reconcileRun(services: Services, id: string, leastAge: number): Promise<void> {
  const run = await findRun(services, id);
  if (!run) {
    // A start that was cut short may have stored its input.
    const open = await findOpen(services, id);
    if (open) await noteEnded(services, open, open.since);
    return strikeOff(services, id);
  }
  if (run.item.endedAt === undefined) await alertIfLate(services, run);
  if (run.item.status === "QUEUED") return void (await admit(services, run));
  if (!isOpen(run)) return cleanUp(services, run);
  await alertIfKoIgnored(services, run);
  const age = services.clock.now() - run.item.startedAt;
  if (age < leastAge) return;
  const execution = await services.aws.machines.describe(run.item.executionArn);
  if (!execution && age < RESTART_MS && (await hasDoneNothing(services, run)) && (await launch(services, run))) return;
  if (execution?.status !== "RUNNING") return executionEnded(services, run, execution);
  if (await isOrphan(services, run)) return cancelRun(services, run);
  await reopenGates(services, run);
  await settlePools(services, run);
  for await (const item of allUnits(services, run)) await collect(services, run, item);
}

/** A child that no one waits for any more. */
async function isOrphan(services: Services, { item: { parent, cancelAt = Infinity } }: Run): Promise<boolean> {
  return parent !== undefined && (services.clock.now() >= cancelAt || !isOpen(await loadRun(services, parent.run)));
}

/** Looks at the unit's build, service job, answer or part, in case word of its end was lost. */
async function collect(services: Services, run: Run, item: UnitItem): Promise<void> {
  const { builds, machines } = services.aws;
  const { build, service, execution, outcome, attempts = 0 } = item;
  const unit = unitOf(run.pipeline, item);
  const status = service ? (await machines.describe(service.execution))?.status : build && (await builds.status(build));
  if (status && status !== "IN_PROGRESS" && status !== "RUNNING") {
    await containerEnded(
      services,
      { island: run.item.island, run: run.item.id, ...nameOf(unit), attempt: attempts },
      status,
    );
  }
  const answer = unit.step.job?.awaitsAnswer && (await storedAnswer(services, run, unit));
  if (answer) await passOnAnswer(services, run, unit, answer);
  const part = execution && !outcome ? await machines.describe(execution) : undefined;
  if (part && part.status !== "RUNNING" && part.status !== "SUCCEEDED")
    await partCutShort(services, run, unit, execution as string, part);
}
