import { controlCall } from "../lib/compiler/protocol.ts";
import { stepOf } from "../lib/definition/pipeline.ts";
import { finishRun } from "../lib/runs/finish.ts";
import { failStep } from "../lib/runs/conclude.ts";
import { waitAtGate } from "../lib/runs/gates.ts";
import { replyOf } from "../lib/runs/reply.ts";
import { flowOf, loadRun } from "../lib/runs/run-item.ts";
import type { Services } from "../lib/services.ts";
import { onAws } from "./on-aws.ts";
import type { Handler } from "./on-aws.ts";

/** Answers a machine's own states: gates, joins, failures and the finish. */
export function controlHandler(services: Services): Handler {
  return async (event) => {
    const call = controlCall.parse(event);
    const id = call.context.Execution.Input.run;
    if (call.op === "finish") return finishRun(services, id);
    if (call.op === "gate")
      return waitAtGate(services, id, { step: call.step, token: call.token, retry: call.context.State.RetryCount });
    const run = await loadRun(services, id);
    if (call.op === "fail") return failStep(services, run, stepOf(run.pipeline, call.step), call.caught);
    return replyOf(flowOf(run), call.step === undefined ? undefined : stepOf(run.pipeline, call.step));
  };
}

export const handler = onAws(controlHandler);
