import { storeText } from "../catalog/stored-text.ts";
import { STATES_AFTER_FINISH } from "../compiler/protocol.ts";
import type { FinishReply } from "../compiler/protocol.ts";
import { failuresOf } from "../flow/result.ts";
import { onlyJobFailure } from "../jobs/job.ts";
import type { Services } from "../services.ts";
import { cleanUp, close, failedWith } from "./close.ts";
import type { Ending } from "./close.ts";
import { evaluateFor } from "./evaluate.ts";
import { inputOfOutput } from "./job-input.ts";
import { flowOf, isOpen, loadRun } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import { getStepItem } from "./step-item.ts";

/** The machine's last call: every step has ended. */
export async function finishRun(services: Services, id: string): Promise<FinishReply> {
  let run = await loadRun(services, id);
  if (isOpen(run)) {
    const transitions =
      ((await services.aws.machines.countTransitions(run.item.executionArn)) ?? 0) + STATES_AFTER_FINISH;
    run = await close(services, run, { ...(await endingOf(services, run)), transitions });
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
    const { error } = (await getStepItem(services, run, failed)) ?? {};
    return failedWith("StepFailed", `The step ${failed.id} failed: ${error?.message}`);
  }
  if (!pipeline.output) return { status: "OK" };
  try {
    const output = await evaluateFor(
      services,
      run,
      pipeline.output,
      await inputOfOutput(services, run, pipeline.output),
    );
    return { status: "OK", output: await storeText(services, item.island, `runs/${item.id}`, output) };
  } catch (error) {
    return failedWith("OutputFailed", `The pipeline's output failed: ${onlyJobFailure(error).message}`);
  }
}
