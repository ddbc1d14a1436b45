import { digest } from "../aws/names.ts";
import { loadVersion } from "../catalog/versions.ts";
import { childOf } from "../definition/children.ts";
import type { ChildSettings } from "../definition/children.ts";
import { LIMITS } from "../definition/limits.ts";
import { InvalidInput } from "../definition/problems.ts";
import { Origins } from "../flow/documents.ts";
import { JobFailure, timeoutError } from "../jobs/job.ts";
import type { JobResult } from "../jobs/job.ts";
import { documentTooLarge } from "../jobs/output.ts";
import type { Services } from "../services.ts";
import { conclude, recordResult } from "./conclude.ts";
import type { Attempt } from "./dispatch.ts";
import { Documents, runOutputOf } from "./documents.ts";
import { ignoredKoOf, noteIgnoredKo } from "./ignored-ko.ts";
import { isForced, resumedChild } from "./kept.ts";
import type { Prepared } from "./prepare.ts";
import { planOfChild } from "./rerun-plan.ts";
import { findRun, isOpen, latestEnd, statesOf } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import { createRun, launch, outlineOf } from "./start.ts";
import type { Started } from "./start.ts";
import { unitKey } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";
import { nameOf, pathOf, unitOf } from "./unit.ts";
import type { Unit } from "./unit.ts";

/** Each attempt is a new run. Its id can be worked out, so a repeat finds it, and so does whoever must stop it. */
export function childId(run: Run, unit: Unit, attempt: number): string {
  return digest(`${run.item.id} ${pathOf(nameOf(unit))} ${attempt}`, 32);
}

function noted({ item: { id, label, status, verdict, transitions } }: Run, attempt: number): Partial<UnitItem> {
  const fields: Partial<UnitItem> = {};
  fields[`child${attempt}`] = { id, label, status, verdict, transitions };
  return fields;
}

/** Gives the note of the child for its unit's item. */
export async function startChild(
  services: Services,
  claimed: Attempt,
  { input, own, label }: Prepared,
): Promise<Partial<UnitItem>> {
  const { run, unit, call, item } = claimed;
  const { name } = (childOf(unit.step) as ChildSettings).pipeline;
  const version = await loadVersion(services, name, run.version.children[unit.step.index] as number);
  const attempt = item.attempts as number;
  const cancelAt = Math.min(item.deadline ?? Infinity, latestEnd(run) ?? Infinity);
  const id = childId(run, unit, attempt);
  const request = { input, params: own, logicalTime: run.item.logicalTime };
  const { timezone } = run.item;
  const create = async (): Promise<Started> => {
    const earlier = await resumedChild(services, claimed, input);
    const now = outlineOf(version, id, request, timezone);
    const isSame = earlier?.item.pipeline === version.pipeline.name;
    return createRun(services, version, id, request, {
      rerun: isSame ? await planOfChild(services, earlier, now, isForced(run, unit.step)) : undefined,
      label,
      timezone,
      parent: { run: run.item.id, ...nameOf(unit), attempt },
      cancelAt: cancelAt < Infinity ? cancelAt : undefined,
    });
  };
  const started = await create().catch((error) => {
    throw error instanceof InvalidInput
      ? new JobFailure("ChildRefused", `${name} cannot start: ${error.problems[0]?.message}`)
      : error;
  });
  await launch(services, started.run, call.execution);
  return noted(started.run, attempt);
}

/** A run has been closed. If it is a child, its result is that of its parent's attempt. */
export async function tellParent(services: Services, child: Run): Promise<void> {
  const { parent } = child.item;
  const run = parent && (await findRun(services, parent.run));
  if (!run) return;
  const unit = unitOf(run.pipeline, parent);
  await services.aws.table.set<UnitItem>(unitKey(run, unit), noted(child, parent.attempt));
  await noteIgnoredKo(services, run, unit, await ignoredKoOf(services, child, unit.step));
  if (!isOpen(run)) return;
  const item = await recordResult(services, run, unit, parent.attempt, await resultOf(services, child, unit));
  if (item.attempts === parent.attempt) await conclude(services, run, unit, item, item.token);
}

async function resultOf(services: Services, child: Run, { step }: Unit): Promise<JobResult> {
  const { pipeline, status, error, endedAt, cancelAt } = child.item;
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
