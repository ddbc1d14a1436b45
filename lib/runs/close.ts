import type { ExecutionState } from "../aws/machines.ts";
import { formatDuration } from "../definition/duration.ts";
import { LIMITS } from "../definition/limits.ts";
import { cancelUnfinished, verdictOf } from "../flow/result.ts";
import { TIMEOUT } from "../jobs/job.ts";
import type { Services } from "../services.ts";
import { announceRun, announceSteps } from "./announce.ts";
import { strikeOff } from "./open-runs.ts";
import { finishesOf, flowOf, isOpen, loadRun, runKey, statesOf } from "./run-item.ts";
import type { Run, RunItem } from "./run-item.ts";
import { bounded, settle } from "./step-item.ts";

export type Ending = Pick<RunItem, "status" | "error" | "output" | "transitions">;

export function failedWith(name: string, message: string): Ending {
  return { status: "ERROR", error: bounded({ name, message }) };
}

/**
 * The execution is over, or is not to be found. Step Functions has no "finally", so a run that timed out, was stopped
 * or lost its execution is still open.
 */
export async function executionEnded(services: Services, found: Run, execution?: ExecutionState): Promise<void> {
  let run = found;
  if (isOpen(run)) {
    const transitions = await services.aws.machines.countTransitions(run.item.executionArn);
    run = await close(services, run, { ...cutShort(run, execution), transitions }, execution?.stoppedAt);
  }
  await cleanUp(services, run);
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
  let run = open;
  while (isOpen(run)) {
    // A job that outlives its execution can write to the log until word of the end comes. That is too late to count.
    const late = finishesOf(run).findIndex(({ at }) => at > (stoppedAt ?? Infinity));
    const states = cancelUnfinished(
      flowOf(run, late < 0 ? undefined : late).states,
      `Cancelled because the run ${why}`,
      endedAt,
    );
    const fields = { ...ending, endedAt, verdict: verdictOf(states), states: JSON.stringify(states) };
    const values = { open: "RUNNING", lines: run.item.log.length };
    const item = await services.aws.table.set<RunItem>(runKey(run.item.id), fields, {
      when: "#status = :open AND size(#log) = :lines",
      values,
    });
    run = item ? { ...run, item } : await loadRun(services, run.item.id);
  }
  return run;
}

/** Stops the jobs that a closed run left. The sweep repeats this until it has got through once. */
export async function cleanUp(services: Services, run: Run): Promise<void> {
  const states = statesOf(run);
  const cancelled = run.pipeline.steps.filter(({ index }) => states[index]?.status === "CANCELLED");
  const begun = flowOf(run).states;
  for (const step of cancelled.filter(({ index, job }) => job && begun[index]?.startedAt !== undefined)) {
    const { build } = await settle(services, run, step, "CANCELLED");
    if (build) await services.aws.builds.stop(build);
  }
  await announceSteps(services, run, states, cancelled);
  await announceRun(services, run);
  await strikeOff(services, run.item.id);
}
