import type { ExecutionState } from "../aws/machines.ts";
import { storeText } from "../catalog/stored-text.ts";
import { STATES_AFTER_FINISH } from "../compiler/protocol.ts";
import type { FinishReply } from "../compiler/protocol.ts";
import { formatDuration } from "../definition/duration.ts";
import { LIMITS } from "../definition/limits.ts";
import { hasEnded } from "../flow/flow.ts";
import type { StepState } from "../flow/flow.ts";
import { failuresOf, verdictOf } from "../flow/result.ts";
import { JobFailure, onlyJobFailure, TIMEOUT } from "../jobs/job.ts";
import { parseDocument } from "../jobs/output.ts";
import { transform } from "../jobs/transform.ts";
import { callWorker } from "../jobs/worker.ts";
import type { Services } from "../services.ts";
import { announceRun, announceSteps } from "./announce.ts";
import { inputOfOutput } from "./job-input.ts";
import { strikeOff } from "./open-runs.ts";
import { flowOf, isOpen, loadRun, runKey, statesOf } from "./run-item.ts";
import type { Run, RunItem } from "./run-item.ts";
import { bounded, getStepItem, settle } from "./step-item.ts";

type Ending = Pick<RunItem, "status" | "error" | "output">;

/** The machine's last call: every step has ended. */
export async function finishRun(services: Services, id: string): Promise<FinishReply> {
  let run = await loadRun(services, id);
  if (isOpen(run)) {
    const transitions = await services.aws.machines.countTransitions(run.item.executionArn);
    const ending = await endingOf(services, run);
    run = await close(services, run, {
      ...ending,
      endedAt: services.clock.now(),
      transitions: (transitions ?? 0) + STATES_AFTER_FINISH,
    });
  }
  await cleanUp(services, run);
  const { status, error } = run.item;
  return { status, error: error?.name ?? status, cause: error?.message ?? "" };
}

/**
 * The execution is over, or is not to be found. Step Functions has no "finally", so a run that timed out, was stopped
 * or lost its execution is still open.
 */
export async function executionEnded(services: Services, found: Run, execution?: ExecutionState): Promise<void> {
  let run = found;
  if (isOpen(run)) {
    const transitions = await services.aws.machines.countTransitions(run.item.executionArn);
    run = await close(services, run, {
      ...cutShort(run, execution),
      endedAt: execution?.stoppedAt ?? services.clock.now(),
      transitions,
    });
  }
  await cleanUp(services, run);
}

function cutShort({ pipeline }: Run, execution?: ExecutionState): Ending {
  const failed = (name: string, message: string): Ending => ({ status: "ERROR", error: bounded({ name, message }) });
  if (!execution)
    return failed("Interrupted", "Its execution is gone: it never started, or the server that ran it was stopped.");
  if (execution.status === "ABORTED") return { status: "CANCELLED" };
  if (execution.status === "TIMED_OUT")
    return failed(
      TIMEOUT,
      `The run did not finish within ${formatDuration(pipeline.timeout ?? LIMITS.durationSeconds)}.`,
    );
  return failed(
    "ExecutionFailed",
    `The execution ended as ${execution.status}: ${execution.error ?? ""} ${execution.cause ?? ""}`.trim(),
  );
}

async function endingOf(services: Services, run: Run): Promise<Ending> {
  const { pipeline, item } = run;
  const flow = flowOf(run);
  if (!flow.done) throw new Error(`The machine of the run ${item.id} ended before its steps did.`);
  const [failed] = failuresOf(pipeline, flow.states);
  if (failed) {
    const { error } = (await getStepItem(services, run, failed)) ?? {};
    return {
      status: "ERROR",
      error: { name: "StepFailed", message: `The step ${failed.id} failed: ${error?.message}` },
    };
  }
  if (!pipeline.output) return { status: "OK" };
  try {
    const seconds = 6 * LIMITS.expressionSeconds;
    const job = {
      type: transform.type,
      island: item.island,
      with: { expr: pipeline.output },
      seconds,
      deadline: services.clock.now() + seconds * 1000,
    };
    const result = await callWorker(services, { ...job, ...(await inputOfOutput(services, run, pipeline.output)) });
    if ("error" in result) throw new JobFailure(result.error.name, result.error.message);
    parseDocument(result.output, "Its value");
    return { status: "OK", output: await storeText(services, item.island, `runs/${item.id}`, result.output) };
  } catch (error) {
    return {
      status: "ERROR",
      error: bounded({
        name: "OutputFailed",
        message: `The pipeline's output failed: ${onlyJobFailure(error).message}`,
      }),
    };
  }
}

/** The first to close a run wins. If a job ends meanwhile, the final states are worked out again. */
async function close(
  services: Services,
  open: Run,
  ending: Ending & Pick<RunItem, "endedAt" | "transitions">,
): Promise<Run> {
  let run = open;
  while (isOpen(run)) {
    const states = flowOf(run).states.map((state): StepState => {
      if (hasEnded(state)) return state;
      const why =
        ending.status === "CANCELLED"
          ? "was cancelled"
          : ending.error?.name === TIMEOUT
            ? "timed out"
            : "was interrupted";
      const endedAt = state.startedAt === undefined ? undefined : ending.endedAt;
      return { ...state, status: "CANCELLED", reason: `Cancelled because the run ${why}`, endedAt };
    });
    const fields = { ...ending, verdict: verdictOf(states), states: JSON.stringify(states) };
    const condition = {
      when: "#status = :open AND size(#log) = :lines",
      values: { open: "RUNNING", lines: run.item.log.length },
    };
    const item = await services.aws.table.set<RunItem>(runKey(run.item.id), fields, condition);
    run = item ? { ...run, item } : await loadRun(services, run.item.id);
  }
  return run;
}

/** Stops the jobs that a closed run left. The sweep repeats this until it has got through once. */
async function cleanUp(services: Services, run: Run): Promise<void> {
  const states = statesOf(run);
  const cancelled = run.pipeline.steps.filter(({ index }) => states[index]?.status === "CANCELLED");
  for (const step of cancelled.filter(({ index, job }) => job && states[index]?.startedAt !== undefined)) {
    const { build } = await settle(services, run, step, "CANCELLED");
    if (build) await services.aws.builds.stop(build);
  }
  await announceSteps(services, run, states, cancelled);
  await announceRun(services, run);
  await strikeOff(services, run.item.id);
}
