import { formatDuration } from "../base/duration.ts";
import type { StepError } from "../core/messages/step-error.ts";

/** A job's own failure. Its name and message become the step's `error`. */
export class JobFailure extends Error {
  constructor(name: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = name;
  }
}

/** For `catch`: gives a job's own failure as a value, and throws any other on. */
export function onlyJobFailure(error: unknown): JobFailure {
  if (error instanceof JobFailure) return error;
  throw error;
}

/** Named so that no function's own error is taken for it. */
export const TIMEOUT = "Stepyard.Timeout";

/** The failure of a sensor's look that does not end its wait. */
export const NOT_YET = "Stepyard.NotYet";

export function timeoutError(seconds: number): StepError {
  return { name: TIMEOUT, message: `It did not finish within ${formatDuration(seconds)}.` };
}
