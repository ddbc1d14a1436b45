import { storeText } from "../catalog/stored-text.ts";
import { STATES_AFTER_FINISH } from "../compiler/protocol.ts";
import type { FinishReply } from "../compiler/protocol.ts";
import { failuresOf } from "../flow/result.ts";
import { onlyJobFailure } from "../jobs/job.ts";
import type { Services } from "../services.ts";
import { cleanUp, close, failedWith } from "./close.ts";
import type { Ending } from "./close.ts";
import { flowOf, isOpen } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import { StepView } from "./step-view.ts";
import { getUnit } from "./unit-item.ts";

/** The machine's last call: every step has ended. */
export async function finishRun(services: Services, read: Run): Promise<FinishReply> {
  let run = read;
  if (isOpen(run)) {
    const soFar = await services.aws.machines.countTransitions(run.item.executionArn);
    run = await close(services, run, {
      ...(await endingOf(services, run)),
      ownTransitions: soFar && soFar + STATES_AFTER_FINISH,
    });
  }
  await cleanUp(services, run);
  const { status, error } = run.item;
  return { status, error: error?.name ?? status, cause: error?.message ?? "" };
}

async function endingOf(services: Services, run: Run): Promise<Ending> {
  const { pipeline, item } = run;
  const flow = flowOf(run);
  if (!flow.done) throw new Error(`The machine of the run ${item.id} ended before its steps did.`);
  const [failed] = failuresOf(pipeline, flow.states);
  if (failed) {
    const { error } = (await getUnit(services, run, { step: failed })) ?? {};
    return failedWith("StepFailed", `The step ${failed.id} failed: ${error?.message}`);
  }
  if (!pipeline.output) return { status: "OK" };
  try {
    const view = new StepView(services, run);
    const output = await view.evaluate("the pipeline's output", pipeline.output, await view.input(), item.params);
    return { status: "OK", output: await storeText(services, item.island, `runs/${item.id}`, output) };
  } catch (error) {
    return failedWith("OutputFailed", onlyJobFailure(error).message);
  }
}
