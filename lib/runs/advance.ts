import type { Reply } from "../compiler/protocol.ts";
import type { Outcome } from "../definition/outcomes.ts";
import type { Step } from "../definition/pipeline.ts";
import type { Services } from "../services.ts";
import { announceSteps } from "./announce.ts";
import { openGates } from "./gates.ts";
import { replyOf } from "./reply.ts";
import { appendFinish, flowOf, isOpen } from "./run-item.ts";
import type { Run } from "./run-item.ts";

/** Logs that a job has ended, and frees what waited for it. A repeat frees them again: the first may have crashed. */
export async function advance(services: Services, before: Run, step: Step, outcome: Outcome): Promise<Reply> {
  const run = await appendFinish(services, before, step, outcome);
  const flow = flowOf(run);
  if (isOpen(run)) {
    const changed = flow.changedBy(flow.stateOf(step).endedAfter as number);
    await announceSteps(services, run, flow.states, changed);
    await openGates(
      services,
      run,
      flow,
      changed.filter((other) => other !== step),
    );
  }
  return replyOf(flow, step);
}
