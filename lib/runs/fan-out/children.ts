import { LIMITS } from "../../base/limits.ts";
import { InvalidInput } from "../../base/problems.ts";
import { loadVersion } from "../../catalog/versions.ts";
import { childOf } from "../../core/definition/children.ts";
import type { ChildSettings } from "../../core/definition/children.ts";
import { Origins } from "../../core/flow/documents.ts";
import { documentTooLarge } from "../../job-kit/documents.ts";
import { JobFailure, timeoutError } from "../../job-kit/failure.ts";
import type { JobResult } from "../../job-kit/request.ts";
import type { ChildNote } from "../../store/runs/unit-row.ts";
import { Documents, runOutputOf } from "../documents/documents.ts";
import type { ReadyAttempt } from "../executor.ts";
import { ignoredKoOf, noteIgnoredKo } from "../ignored-ko.ts";
import { createRun, outlineOf } from "../lifecycle/create.ts";
import type { Started } from "../lifecycle/create.ts";
import { launch } from "../lifecycle/launch.ts";
import { isForced, resumedChild } from "../reruns/kept.ts";
import { selectionOfChild } from "../reruns/selection.ts";
import { deliverResult } from "../results/notify.ts";
import { findRun, isOpen, latestEnd, statesOf } from "../run.ts";
import type { Run } from "../run.ts";
import type { Services } from "../services.ts";
import { childId, nameOf, refOf, unitOf } from "../unit.ts";
import type { Unit } from "../unit.ts";

function noteOf({ row: { id, label, status, verdict, transitions } }: Run): ChildNote {
  return { id, label, status, verdict, transitions };
}

/** Starts the child run that is this attempt. Gives what the unit's row is to say of it. */
export async function startChild(
  services: Services,
  { run, unit, call, number: attempt, claim, prepared }: ReadyAttempt,
): Promise<ChildNote> {
  const { input, own, label } = prepared;
  const { name } = (childOf(unit.step) as ChildSettings).pipeline;
  const version = await loadVersion(services, name, run.version.children[unit.step.index] as number);

  const cancelAt = Math.min(claim.deadline ?? Infinity, latestEnd(run) ?? Infinity);
  const id = childId(run, unit, attempt);
  const request = { input, params: own, logicalTime: run.row.logicalTime };
  const { timezone, environment, previousTick = null } = run.row;
  const create = async (): Promise<Started> => {
    const earlier = attempt === 1 ? await resumedChild(services, run, unit, input) : undefined;
    const now = outlineOf(services, version, id, request, run.row);
    const isSame = earlier?.row.pipeline === version.pipeline.name;
    return createRun(services, version, id, request, {
      rerun: isSame ? await selectionOfChild(services, earlier, now, isForced(run, unit.step)) : undefined,
      label,
      timezone,
      previousTick,
      environment,
      sensitiveIn: run.row.sensitiveIn,
      parent: { run: run.row.id, ...nameOf(unit), attempt },
      cancelAt: cancelAt < Infinity ? cancelAt : undefined,
    });
  };
  const started = await create().catch((error) => {
    throw error instanceof InvalidInput
      ? new JobFailure("ChildRefused", `${name} cannot start: ${error.problems[0]?.message}`)
      : error;
  });
  await launch(services, started.run, call.execution);
  return noteOf(started.run);
}

/** A run has been closed. If it is a child, its result is that of its parent's attempt. */
export async function tellParent(services: Services, child: Run): Promise<void> {
  const { parent } = child.row;
  const run = parent && (await findRun(services, parent.run));
  if (!run) return;
  const unit = unitOf(run.pipeline, parent);
  await services.store.units.noteChildEnd(refOf(run, unit), parent.attempt, noteOf(child));
  await noteIgnoredKo(services, run, unit, await ignoredKoOf(services, child, unit.step));
  if (isOpen(run)) await deliverResult(services, run, unit, parent.attempt, await resultOf(services, child, unit));
}

async function resultOf(services: Services, child: Run, { step }: Unit): Promise<JobResult> {
  const { pipeline, status, error, endedAt, cancelAt } = child.row;
  const states = statesOf(child);
  const origin = status === "OK" && runOutputOf(child, states, new Origins(child.pipeline, states));
  if (origin) {
    const documents = await Documents.of(services, child, [origin]);
    if (documents.size(origin) > LIMITS.documentBytes) return { error: documentTooLarge(`The output of ${pipeline}`) };
    return { output: await documents.text(origin, "The output") };
  }
  if (error) return { error: { name: "ChildFailed", message: `In ${pipeline}: ${error.message}` } };
  const timedOut = step.timeout !== undefined && endedAt === cancelAt;
  return {
    error: timedOut
      ? timeoutError(step.timeout as number)
      : { name: "ChildCancelled", message: `The run of ${pipeline} was cancelled.` },
  };
}
