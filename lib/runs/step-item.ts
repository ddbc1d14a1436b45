import type { Key } from "../aws/table.ts";
import type { StoredText } from "../catalog/stored-text.ts";
import type { Outcome } from "../definition/outcomes.ts";
import type { Step } from "../definition/pipeline.ts";
import { oneLine } from "../definition/problems.ts";
import type { StepError } from "../jobs/job.ts";
import type { Services } from "../services.ts";
import { runKey } from "./run-item.ts";
import type { Run } from "./run-item.ts";

/** The attempts of one job, and its result. */
export interface StepItem extends Key {
  step: string;
  attempts?: number;
  // The latest attempt:
  /** The state's retry count when it began. This also counts retries after AWS's own faults. */
  retry?: number;
  /** The call that makes it. */
  owner?: string;
  deadline?: number;
  error?: StepError;
  /** The token that waits for it, and the retry count that came with that token. */
  token?: string;
  tokenRetry?: number;
  /** The build that runs it. */
  build?: string;
  /** Written once, before the run's log, which then copies it. */
  outcome?: Outcome | "CANCELLED";
  output?: StoredText;
  /** The attempts that have a log. */
  logs?: Set<number>;
}

const PREFIX = "STEP#";

export function stepKey(run: Run, step: Step): Key {
  return runKey(run.item.id, PREFIX + step.id);
}

export function getStepItem({ aws }: Services, run: Run, step: Step): Promise<StepItem | undefined> {
  return aws.table.get<StepItem>(stepKey(run, step));
}

export function allStepItems({ aws }: Services, run: Run): Promise<StepItem[]> {
  return aws.table.query<StepItem>(runKey(run.item.id).pk, PREFIX);
}

/** Makes an error fit an item, and the `cause` of a Step Functions call. */
export function bounded({ name, message }: StepError): StepError {
  return { name: oneLine(name, 100), message: message.length > 4000 ? oneLine(message, 4000) : message };
}

/** Gives the step its outcome unless it has one, and gives the item either way. */
export async function settle(
  services: Services,
  run: Run,
  step: Step,
  outcome: "ERROR" | "CANCELLED",
  error?: StepError,
): Promise<StepItem> {
  // The last attempt's own error says more than the one that the machine caught.
  const update = `SET #step = :step, #outcome = if_not_exists(#outcome, :outcome)${error ? ", #error = if_not_exists(#error, :error)" : ""}`;
  const values = { step: step.id, outcome, error: error && bounded(error) };
  return (await services.aws.table.update<StepItem>(stepKey(run, step), update, { values })) as StepItem;
}
