import * as z from "zod";
import type { Key } from "../aws/table.ts";
import { loadText, storeText } from "../catalog/stored-text.ts";
import type { StoredText } from "../catalog/stored-text.ts";
import { quote, refuse } from "../definition/problems.ts";
import { Conflict } from "../errors.ts";
import { hasEnded } from "../flow/flow.ts";
import type { StepState } from "../flow/flow.ts";
import { callback } from "../jobs/answered.ts";
import type { JobResult } from "../jobs/job.ts";
import { parseDocument } from "../jobs/output.ts";
import type { Services } from "../services.ts";
import { conclude, recordResult } from "./conclude.ts";
import { isOpen, runKey, statesOf } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import { inputText } from "./start-request.ts";
import { getUnit } from "./unit-item.ts";
import { nameOf, pathOf } from "./unit.ts";
import type { Unit } from "./unit.ts";

// As at a gate, whichever comes second acts. The answer is stored and then looks for a waiting attempt; an attempt is
// claimed and then looks for an answer.

export const answerRequest = z.strictObject({
  outcome: z.enum(["OK", "KO"]),
  comment: z.string().max(2000).optional(),
  data: z.unknown().optional().describe("A document for the steps that follow"),
  item: z.int().min(0).optional().describe("For a step under forEach"),
});

interface AnswerItem extends Key {
  outcome: string;
  output: StoredText;
}

function keyOf(run: Run, unit: Unit): Key {
  return runKey(run.item.id, `ANSWER#${pathOf(nameOf(unit))}`);
}

export async function storedAnswer(services: Services, run: Run, unit: Unit): Promise<JobResult | undefined> {
  const answer = await services.aws.table.get<AnswerItem>(keyOf(run, unit));
  return answer && { verdict: answer.outcome, output: await loadText(services, answer.output) };
}

/** The first answer counts. The same one again is no error, and finishes what a failed call left. */
export async function answer(
  services: Services,
  run: Run,
  step: Unit["step"],
  request: z.output<typeof answerRequest>,
): Promise<void> {
  const { item, ...given } = request;
  const unit = { step, item };
  const output = checkedOutput(unit, given);
  const earlier = await storedAnswer(services, run, unit);
  if (!earlier) {
    await checkWaiting(services, run, unit);
    const stored: AnswerItem = {
      ...keyOf(run, unit),
      outcome: given.outcome,
      output: await storeText(services, run.item.island, `runs/${run.item.id}`, output),
    };
    await services.aws.table.put(stored, { when: "attribute_not_exists(pk)" });
  }
  const first = earlier ?? (await storedAnswer(services, run, unit));
  if (!first || !("output" in first) || first.output !== output)
    throw new Conflict(`${quote(step.id)} has already been answered.`);
  await passOnAnswer(services, run, unit, first);
}

export async function passOnAnswer(services: Services, run: Run, unit: Unit, result: JobResult): Promise<void> {
  const { attempts } = (await getUnit(services, run, unit)) ?? {};
  if (!attempts || !isOpen(run)) return;
  const item = await recordResult(services, run, unit, attempts, result);
  if (item.attempts === attempts) await conclude(services, run, unit, item, item.token);
}

function checkedOutput({ step, item }: Unit, given: object): string {
  const fault = (path: string, message: string, remedy: string): never =>
    refuse([{ code: "invalid-answer", path: [path], message, remedy }]);
  if (!step.job?.awaitsAnswer) throw new Conflict(`${quote(step.id)} is not an approval or a callback.`);
  if (step.forEach && item === undefined)
    fault("item", "The step runs for each item of a list.", "Say which item is answered.");
  if (!step.forEach && item !== undefined) fault("item", "The step has no items.", "Remove it.");
  const output = inputText(given) as string;
  try {
    parseDocument(output, "The answer");
  } catch (error) {
    fault("data", (error as Error).message, "Send less.");
  }
  return output;
}

/** A system may be quicker than the run and answer early. A person approves only what has been asked. */
async function checkWaiting(services: Services, run: Run, unit: Unit): Promise<void> {
  const { step, item } = unit;
  const state = statesOf(run)[step.index] as StepState;
  const found = await getUnit(services, run, unit);
  const total = item === undefined ? undefined : (await getUnit(services, run, { step }))?.total;
  const isOver = hasEnded(state) || found?.outcome !== undefined || (item ?? 0) >= (total ?? Infinity);
  const isAsked = item === undefined ? state.status === "RUNNING" : found !== undefined;
  if (isOver || !(isAsked || step.job === callback))
    throw new Conflict(`${quote(step.id)} is not waiting for an answer; it is ${state.status}.`);
}
