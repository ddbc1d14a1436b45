import type { ExecutionState } from "../aws/machines.ts";
import { formatDuration } from "../definition/duration.ts";
import { LIMITS } from "../definition/limits.ts";
import type { StepState } from "../flow/flow.ts";
import { endUnfinished } from "../flow/result.ts";
import { TIMEOUT } from "../jobs/job.ts";
import type { Services } from "../services.ts";
import { advanceBackfill } from "../triggers/backfills.ts";
import { runEnded } from "../triggers/events.ts";
import { alertIfFailed, alertIfKoIgnored } from "./alerts.ts";
import { announceRun, announceSteps } from "./announce.ts";
import { tellParent } from "./children.ts";
import { strikeOff } from "./open-runs.ts";
import { startHead } from "./overlap.ts";
import { settlePools } from "./pools.ts";
import { noteEnded } from "./retention.ts";
import { isOpen, linesOf, loadRun, runKey, statesOf } from "./run-item.ts";
import type { Run, RunItem } from "./run-item.ts";
import { cancelUnits } from "./stop.ts";
import { totalsOf } from "./totals.ts";
import { allUnits, bounded } from "./unit-item.ts";

export type Ending = Pick<RunItem, "status" | "error" | "output" | "ownTransitions">;

export function failedWith(name: string, message: string): Ending {
  return { status: "ERROR", error: bounded({ name, message }) };
}

/**
 * The execution is over, or is not to be found. Step Functions has no "finally", so a run that timed out, was stopped
 * or lost its execution is still open.
 */
export async function executionEnded(services: Services, found: Run, execution?: ExecutionState): Promise<void> {
  let run = found;
  if (run.item.endedAt === undefined) {
    const ownTransitions = await services.aws.machines.countTransitions(run.item.executionArn);
    run = await close(services, run, { ...cutShort(run, execution), ownTransitions }, execution?.stoppedAt);
  }
  await cleanUp(services, run);
}

/** Ends a run from outside. A child whose time ran out earlier ends as of then. */
export function cancelRun(services: Services, run: Run): Promise<void> {
  return executionEnded(services, run, {
    status: "ABORTED",
    stoppedAt: Math.min(services.clock.now(), run.item.cancelAt ?? Infinity),
  });
}

/**
 * Reads a run on behalf of its machine. A parent's Task times out with no call to any function, and its next try may be
 * far off. So a child looks at the time itself, and begins nothing once that has run out.
 */
export async function loadLiveRun(services: Services, id: string): Promise<Run> {
  const run = await loadRun(services, id);
  if (!isOpen(run) || services.clock.now() < (run.item.cancelAt ?? Infinity)) return run;
  await cancelRun(services, run);
  return loadRun(services, id);
}

function cutShort({ pipeline }: Run, execution?: ExecutionState): Ending {
  const { status, error = "", cause = "" } = execution ?? {};
  switch (status) {
    case undefined:
      return failedWith("Interrupted", "Its execution never started, or the server that ran it was stopped.");
    case "ABORTED":
      return { status: "CANCELLED" };
    case "TIMED_OUT":
      return failedWith(
        TIMEOUT,
        `The run did not finish within ${formatDuration(pipeline.timeout ?? LIMITS.durationSeconds)}.`,
      );
    default:
      return failedWith("ExecutionFailed", `The execution ended as ${status}: ${error} ${cause}`.trim());
  }
}

/** The first to close a run wins. If a job ends meanwhile, the final states are worked out again. */
export async function close(services: Services, open: Run, ending: Ending, stoppedAt?: number): Promise<Run> {
  const endedAt = stoppedAt ?? services.clock.now();
  const why = ending.error?.name === TIMEOUT ? "timed out" : ending.error ? "was interrupted" : "was cancelled";
  const unfinished: Pick<StepState, "status" | "reason"> =
    ending.status === "SKIPPED"
      ? { status: "SKIPPED", reason: "Skipped because another run of the pipeline was under way" }
      : { status: "CANCELLED", reason: `Cancelled because the run ${why}` };
  let run = open;
  // A run that is only to be skipped may meanwhile have got its turn.
  while (run.item.endedAt === undefined && (open.item.status === run.item.status || ending.status === "CANCELLED")) {
    // A job that outlives its execution can write to the log until word of the end comes. That is too late to count.
    const late = linesOf(run).findIndex(({ at }) => at > (stoppedAt ?? Infinity));
    const states = endUnfinished(statesOf(run, late < 0 ? undefined : late), unfinished, endedAt);
    const fields = {
      ...ending,
      endedAt,
      ...(await totalsOf(services, run, states, ending.ownTransitions)),
      states: JSON.stringify(states),
    };
    const values = { open: run.item.status, lines: run.item.log.length };
    const item = await services.aws.table.set<RunItem>(runKey(run.item.id), fields, {
      when: "#status = :open AND size(#log) = :lines",
      values,
    });
    run = item ? { ...run, item } : await loadRun(services, run.item.id);
  }
  return run;
}

/** Stops what a closed run left, and passes word of its end on. The sweep repeats this until it has got through once. */
export async function cleanUp(services: Services, closed: Run): Promise<void> {
  const { machines, table } = services.aws;
  const { id, status, executionArn, ownTransitions, endedAt } = closed.item;
  const states = statesOf(closed);
  const cancelled = closed.pipeline.steps.filter(({ index }) => states[index]?.status === "CANCELLED");
  let run = closed;
  if (endedAt === undefined) return;
  if (status === "CANCELLED") await machines.stop(executionArn, "The run was cancelled.");
  if (cancelled.length > 0) {
    await cancelUnits(services, run, allUnits(services, run));
    // Only now is it known what the children that were stopped have cost.
    run = {
      ...run,
      item: (await table.set<RunItem>(runKey(id), await totalsOf(services, run, states, ownTransitions))) as RunItem,
    };
  }
  await settlePools(services, run);
  await announceSteps(services, run, states, cancelled);
  await announceRun(services, run);
  await tellParent(services, run);
  if (run.item.overlap) await startHead(services, run);
  if (run.item.backfill) await advanceBackfill(services, run.item.backfill);
  if (!run.item.parent) {
    await alertIfFailed(services, run);
    await alertIfKoIgnored(services, run);
    await runEnded(services, run);
  }
  await noteEnded(services, run.item, endedAt);
  await strikeOff(services, id);
}
