import type { StepReply } from "../core/compiler/protocol.ts";
import { reachable } from "../core/definition/pipeline.ts";
import type { Step } from "../core/definition/pipeline.ts";
import type { Flow } from "../core/flow/flow.ts";

/** Tells the machine which way to go. Whatever follows a step in its branch is among its descendants. */
export function replyOf(flow: Flow, step?: Step): StepReply {
  const onward = step ? [step, ...reachable(step, ({ downstream }) => downstream)] : flow.pipeline.steps;
  const run = onward.filter((each) => flow.stateOf(each).status === "RUNNING").map(({ id }) => id);
  return { step: step?.id ?? "", status: step ? flow.stateOf(step).status : "", run };
}
