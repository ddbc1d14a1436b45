import { randomUUID } from "node:crypto";
import { JOB_ERROR } from "../compiler/protocol.ts";
import type { Reply } from "../compiler/protocol.ts";
import { stepOf } from "../definition/pipeline.ts";
import type { Step } from "../definition/pipeline.ts";
import { JobFailure, onlyJobFailure } from "../jobs/job.ts";
import type { Services } from "../services.ts";
import { conclude, recordResult } from "./conclude.ts";
import { deadlineOf, ensureStarted, perform } from "./dispatch.ts";
import type { Attempt } from "./dispatch.ts";
import { inputOfStep } from "./job-input.ts";
import { nextMove } from "./next-move.ts";
import { flowOf, isOpen, loadRun } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import { getStepItem, stepKey } from "./step-item.ts";
import type { StepItem } from "./step-item.ts";

export interface AttemptCall {
  run: string;
  step: string;
  retry: number;
  /** With a token, the result goes to the token and the call may return before it. */
  token?: string;
}

const LONGEST_PAUSE_MS = 15_000;

/** One call of a step's Task. Throws a JobError if the job failed, and any other error if Stepyard did. */
export async function runAttempt(services: Services, call: AttemptCall): Promise<Reply | undefined> {
  const { clock } = services;
  const run = await loadRun(services, call.run);
  const step = stepOf(run.pipeline, call.step);
  if (!isOpen(run)) throw new JobFailure(JOB_ERROR, "The run has ended.");
  const { startedAt, decidedAfter = 0 } = flowOf(run).stateOf(step);
  if (startedAt === undefined) throw new Error(`The machine reached ${step.id}, which may not run.`);

  // The input is read before an attempt is claimed, so that a fault in reading it costs no attempt.
  const input = await inputOfStep(services, run, step, decidedAfter).catch(onlyJobFailure);
  let allowedAttempts = 1 + (step.retry?.count ?? 0);
  let item = call.retry > 0 ? await getStepItem(services, run, step) : undefined;

  for (let pause = 100; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    const move = nextMove(item, call.retry, allowedAttempts, clock.now());
    if (move === "report") return conclude(services, run, step, item as StepItem, call.token);
    if (move === "begin") {
      const begun = await begin(services, run, step, call, item);
      if (begun) return carryOut(services, { run, step, item: begun, input });
    } else if (call.token) {
      if (call.retry < (item?.tokenRetry ?? 0)) return undefined;
      const running = await adoptToken(services, run, step, call);
      if (running) return ensureStarted(services, { run, step, item: running, input }).then(() => undefined);
    } else {
      // Another call is running the job. This one only passes the result on: it has too little time left to begin.
      allowedAttempts = 0;
      await clock.sleepUntil(clock.now() + pause);
    }
    item = await getStepItem(services, run, step);
  }
}

async function carryOut(services: Services, attempt: Attempt): Promise<Reply | undefined> {
  const { run, step, item: begun } = attempt;
  const result = await perform(services, attempt);
  if (!result) return undefined;
  const item = await recordResult(services, run, step, begun.attempts as number, result);
  return conclude(services, run, step, item, item.attempts === begun.attempts ? item.token : begun.token);
}

/** Of racing calls, one wins. Its own write, if the SDK repeats it, wins again. */
async function begin(
  services: Services,
  run: Run,
  step: Step,
  call: AttemptCall,
  last?: StepItem,
): Promise<StepItem | undefined> {
  if (last?.build) await services.aws.builds.stop(last.build);
  const { retry, token } = call;
  const deadline = deadlineOf(services, run, step);
  const values = {
    step: step.id,
    attempts: (last?.attempts ?? 0) + 1,
    last: last?.attempts,
    owner: randomUUID(),
    retry,
    token,
    deadline,
  };
  const fields = ["step", "attempts", "owner", "retry", ...(deadline ? ["deadline"] : []), ...(token ? ["token"] : [])];
  const update = `SET ${fields.map((name) => `#${name} = :${name}`).join(", ")}, #tokenRetry = :retry REMOVE #error, #build`;
  const unclaimed = last?.attempts ? "#attempts = :last" : "attribute_not_exists(#attempts)";
  const when = `attribute_not_exists(#outcome) AND (${unclaimed} OR #owner = :owner)`;
  return services.aws.table.update<StepItem>(stepKey(run, step), update, { when, values });
}

/** Makes an attempt that is still running answer to this call's token, unless a newer one has come. */
function adoptToken(
  { aws }: Services,
  run: Run,
  step: Step,
  { token, retry }: AttemptCall,
): Promise<StepItem | undefined> {
  const when = "attribute_not_exists(#outcome) AND attribute_not_exists(#error) AND #tokenRetry <= :tokenRetry";
  return aws.table.set<StepItem>(stepKey(run, step), { token, tokenRetry: retry }, { when });
}
