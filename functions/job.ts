import { jobCall } from "../lib/compiler/protocol.ts";
import { runAttempt } from "../lib/runs/attempt.ts";
import type { Services } from "../lib/services.ts";
import { onAws } from "./on-aws.ts";
import type { Handler } from "./on-aws.ts";

/** Answers a step's own Task. */
export function jobHandler(services: Services): Handler {
  return async (event) => {
    const { step, token, context } = jobCall.parse(event);
    return runAttempt(services, { run: context.Execution.Input.run, step, token, retry: context.State.RetryCount });
  };
}

export const handler = onAws(jobHandler);
