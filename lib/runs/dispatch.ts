import { MOST_BUILD_MINUTES } from "../aws/builds.ts";
import type { Step } from "../definition/pipeline.ts";
import { executeJob, passTimeout } from "../jobs/execute.ts";
import { JobFailure } from "../jobs/job.ts";
import type { JobRequest, JobResult, JobType } from "../jobs/job.ts";
import { jobTypeNamed } from "../jobs/registry.ts";
import { startContainer } from "../jobs/runner.ts";
import { callWorker } from "../jobs/worker.ts";
import type { Services } from "../services.ts";
import type { JobInput } from "./job-input.ts";
import type { Run } from "./run-item.ts";
import { stepKey } from "./step-item.ts";
import type { StepItem } from "./step-item.ts";

/** An attempt that has been claimed. */
export interface Attempt {
  run: Run;
  step: Step;
  item: StepItem;
  input: JobInput | JobFailure;
}

/** The longest attempt in each place. A function has 15 minutes, and needs some of them to store the result. */
const MOST_SECONDS: Record<JobType["runsIn"], number> = { job: 870, worker: 870, container: MOST_BUILD_MINUTES * 60 };

/** A job outlives its run's timeout by this much, so that the machine ends first and the step is CANCELLED, not ERROR. */
const RUN_TIMEOUT_SLACK_MS = 10_000;

function secondsOf(step: Step): number {
  return Math.min(step.timeout ?? Infinity, MOST_SECONDS[jobTypeNamed(step.job?.type).runsIn]);
}

/** When an attempt that begins now is over. Only its step's own timeout limits a mock. */
export function deadlineOf({ clock, mockFor }: Services, run: Run, step: Step): number | undefined {
  const seconds = mockFor?.(run.pipeline, step) || step.job?.delay ? step.timeout : secondsOf(step);
  return seconds && clock.now() + seconds * 1000;
}

function requestOf(services: Services, { run, step, item }: Attempt, input: JobInput): JobRequest {
  const runEnd = run.item.startedAt + (run.pipeline.timeout ?? Infinity) * 1000 + RUN_TIMEOUT_SLACK_MS;
  const seconds = secondsOf(step);
  return {
    type: jobTypeNamed(step.job?.type).type,
    island: run.item.island,
    with: step.with,
    ...input,
    seconds,
    deadline: Math.min(item.deadline ?? services.clock.now() + seconds * 1000, runEnd),
  };
}

/** Runs the job where its type belongs. Gives nothing if the result will come later, or never. */
export async function perform(services: Services, attempt: Attempt): Promise<JobResult | undefined> {
  const { run, step, item, input } = attempt;
  if (input instanceof JobFailure) return { error: input };
  const mock = services.mockFor?.(run.pipeline, step);
  if (mock) return mock(item.deadline);
  // A wait that outlasts its timeout has a token too, which the machine lets expire.
  if (item.token) return ensureStarted(services, attempt).then(() => undefined);

  const request = requestOf(services, attempt, input);
  const result = await (jobTypeNamed(request.type).runsIn === "worker" ? callWorker : executeJob)(services, request);
  await passTimeout(services, request, result);
  return result;
}

/** Starts the attempt's container if it needs one and has none: an earlier call may have failed before that. */
export async function ensureStarted(services: Services, attempt: Attempt): Promise<void> {
  const { run, step, item, input } = attempt;
  const needsOne = jobTypeNamed(step.job?.type).runsIn === "container" && !services.mockFor?.(run.pipeline, step);
  if (!needsOne || item.build || input instanceof JobFailure) return;
  const ticket = { island: run.item.island, run: run.item.id, step: step.id, attempt: item.attempts as number };
  const build = await startContainer(services, ticket, requestOf(services, attempt, input));
  // Whoever ends a step settles it and then stops its build; this names the build and then looks for an outcome.
  const condition = { when: "#attempts = :attempt", values: { attempt: item.attempts } };
  const after = await services.aws.table.set<StepItem>(stepKey(run, step), { build }, condition);
  if (!after || after.outcome === "ERROR" || after.outcome === "CANCELLED") await services.aws.builds.stop(build);
}
