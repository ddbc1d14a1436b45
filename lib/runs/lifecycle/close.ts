import type { ExecutionState } from "../../aws/machines.ts";
import { formatDuration } from "../../base/duration.ts";
import { LIMITS } from "../../base/limits.ts";
import type { StepState } from "../../core/flow/flow.ts";
import { endUnfinished } from "../../core/flow/result.ts";
import { bounded } from "../../core/messages/step-error.ts";
import { TIMEOUT } from "../../job-kit/failure.ts";
import { LOST_RACE, readChangeWrite } from "../../store/read-change-write.ts";
import type { RunRow } from "../../store/runs/run-row.ts";
import { cancelledSteps, isOpen, linesOf, loadRun, statesOf } from "../run.ts";
import type { Run } from "../run.ts";
import type { Services } from "../services.ts";
import { totalsOf } from "../totals.ts";
import { allUnits } from "../unit.ts";
import { cancelUnits } from "./stop.ts";

export type Ending = Pick<RunRow, "status" | "error" | "output" | "ownTransitions">;

export function failedWith(name: string, message: string): Ending {
  return { status: "ERROR", error: bounded({ name, message }) };
}

/**
 * The execution is over, or is not to be found. Step Functions has no "finally", so a run that timed out, was stopped
 * or lost its execution is still open.
 */
export async function executionEnded(services: Services, found: Run, execution?: ExecutionState): Promise<void> {
  let run = found;
  if (run.row.endedAt === undefined) {
    const ownTransitions = await services.aws.machines.countTransitions(run.row.executionArn);
    run = await close(services, run, { ...cutShort(run, execution), ownTransitions }, execution?.stoppedAt);
  }
  await cleanUp(services, run);
}

/** Ends a run from outside. A child whose time ran out earlier ends as of then. */
export function cancelRun(services: Services, run: Run): Promise<void> {
  return executionEnded(services, run, {
    status: "ABORTED",
    stoppedAt: Math.min(services.clock.now(), run.row.cancelAt ?? Infinity),
  });
}

/**
 * Reads a run on behalf of its machine. A parent's Task times out with no call to any function, and its next try may be
 * far off. So a child looks at the time itself, and begins nothing once that has run out.
 */
export async function loadLiveRun(services: Services, id: string): Promise<Run> {
  const run = await loadRun(services, id);
  if (!isOpen(run) || services.clock.now() < (run.row.cancelAt ?? Infinity)) return run;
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
  return readChangeWrite(async (isFirst) => {
    const run = isFirst ? open : await loadRun(services, open.row.id);
    // A run that is only to be skipped may meanwhile have got its turn.
    if (run.row.endedAt !== undefined || (open.row.status !== run.row.status && ending.status !== "CANCELLED"))
      return run;
    // A job that outlives its execution can write to the journal until the event of the end arrives. That is too late to count.
    const late = linesOf(run).findIndex(({ at }) => at > (stoppedAt ?? Infinity));
    const states = endUnfinished(statesOf(run, late < 0 ? undefined : late), unfinished, endedAt);
    const fields = {
      ...ending,
      endedAt,
      ...(await totalsOf(services, run, states, ending.ownTransitions)),
      states: JSON.stringify(states),
    };
    const row = await services.store.runs.close(run.row, fields);
    return row ? { ...run, row } : LOST_RACE;
  });
}

/** Stops what a closed run has left, and calls the listeners. The sweep repeats this until it has got through once. */
export async function cleanUp(services: Services, closed: Run): Promise<void> {
  const { aws, store } = services;
  const { id, status, executionArn, ownTransitions, endedAt } = closed.row;
  let run = closed;
  if (endedAt === undefined) return;
  if (status === "CANCELLED") await aws.machines.stop(executionArn, "The run was cancelled.");
  if (cancelledSteps(run).length > 0) {
    await cancelUnits(services, run, allUnits(services, run));
    // Only now is it known what the children that were stopped have cost.
    run = {
      ...run,
      row: await store.runs.saveTotals(id, await totalsOf(services, run, statesOf(run), ownTransitions)),
    };
  }
  for (const listener of services.onRunEnd) await listener(services, run);
  await store.ended.add(run.row, endedAt);
  await store.open.remove("RUN", id);
}
