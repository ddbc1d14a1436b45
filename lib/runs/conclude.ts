import { storeText } from "../catalog/stored-text.ts";
import { JOB_ERROR } from "../compiler/protocol.ts";
import type { Caught, Reply } from "../compiler/protocol.ts";
import { isOutcome, VERDICTS_OF } from "../definition/outcomes.ts";
import type { Verdict } from "../definition/outcomes.ts";
import type { Step } from "../definition/pipeline.ts";
import { oneLine } from "../definition/problems.ts";
import { isRecord } from "../definition/shape.ts";
import { JobFailure, onlyJobFailure, timeoutError } from "../jobs/job.ts";
import type { JobResult, StepError } from "../jobs/job.ts";
import { parseDocument } from "../jobs/output.ts";
import { jobTypeNamed } from "../jobs/registry.ts";
import type { Services } from "../services.ts";
import { advance } from "./advance.ts";
import { storeLog } from "./logs.ts";
import { replyOf } from "./reply.ts";
import { flowOf } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import { bounded, getStepItem, settle, stepKey } from "./step-item.ts";
import type { StepItem } from "./step-item.ts";

/** Throws a JobFailure if the output is not a document, or gives no verdict that the step's kind has. */
function verdictOf({ kind, job }: Step, output: string, given?: string): Verdict {
  const document = parseDocument(output, "The output");
  const { verdictField } = jobTypeNamed(job?.type);
  const holder = verdictField && isRecord(document) ? document[verdictField] : document;
  const verdict = given ?? (kind === "processing" ? "OK" : isRecord(holder) ? holder.outcome : undefined);
  const allowed = VERDICTS_OF[kind];
  if (allowed.includes(verdict as Verdict)) return verdict as Verdict;
  const found =
    verdict === undefined ? "its output has no `outcome`" : `it gave ${oneLine(JSON.stringify(verdict), 60)}`;
  throw new JobFailure("InvalidVerdict", `A ${kind} job must give the outcome ${allowed.join(" or ")}, but ${found}.`);
}

/** Stores the result of an attempt, unless a later attempt or an outcome has come first. The log is kept regardless. */
export async function recordResult(
  services: Services,
  run: Run,
  step: Step,
  attempt: number,
  result: JobResult,
): Promise<StepItem> {
  if (result.log) await storeLog(services, run, step, attempt, result.log);
  let fields: Partial<StepItem>;
  try {
    if ("error" in result) throw new JobFailure(result.error.name, result.error.message);
    const outcome = verdictOf(step, result.output, result.verdict);
    fields = { outcome, output: await storeText(services, run.item.island, `runs/${run.item.id}`, result.output) };
  } catch (error) {
    fields = { error: bounded(onlyJobFailure(error)) };
  }
  const when = "#attempts = :attempt AND attribute_not_exists(#outcome) AND attribute_not_exists(#error)";
  const item = await services.aws.table.set<StepItem>(stepKey(run, step), fields, { when, values: { attempt } });
  return item ?? ((await getStepItem(services, run, step)) as StepItem);
}

/** Tells the machine how the step's latest attempt ended: through the token if there is one, else as the call's own end. */
export async function conclude(
  services: Services,
  run: Run,
  step: Step,
  item: StepItem,
  token?: string,
): Promise<Reply | undefined> {
  const { machines } = services.aws;
  if (isOutcome(item.outcome)) {
    const reply = await advance(services, run, step, item.outcome);
    if (!token) return reply;
    await machines.succeed(token, reply);
    return undefined;
  }
  const { name, message } = item.error ?? unfinished(step);
  if (!token) throw new JobFailure(JOB_ERROR, `${name}: ${message}`);
  await machines.fail(token, JOB_ERROR, `${name}: ${message}`);
  return undefined;
}

function unfinished({ timeout }: Step): StepError {
  return timeout
    ? timeoutError(timeout)
    : { name: "Interrupted", message: "The job gave no result. It may have run in part." };
}

/** The step's Task has used up its retries. */
export async function failStep(services: Services, run: Run, step: Step, caught: Caught): Promise<Reply> {
  const isOwn = caught.Error === JOB_ERROR || caught.Error === "States.Timeout";
  const error = isOwn
    ? unfinished(step)
    : { name: caught.Error ?? "ServiceError", message: caught.Cause ?? "AWS gave no cause." };
  const { outcome, build } = await settle(services, run, step, "ERROR", error);
  if (build) await services.aws.builds.stop(build);
  return isOutcome(outcome) ? advance(services, run, step, outcome) : replyOf(flowOf(run), step);
}
