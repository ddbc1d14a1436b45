import { loadText } from "../catalog/stored-text.ts";
import type { StoredText } from "../catalog/stored-text.ts";
import type { Part, Reply } from "../compiler/protocol.ts";
import { loopOf } from "../definition/children.ts";
import type { LoopSettings } from "../definition/children.ts";
import { EMPTY_EXPRESSION } from "../jobs/evaluator.ts";
import { JobFailure, onlyJobFailure } from "../jobs/job.ts";
import type { Services } from "../services.ts";
import { succeeded } from "./conclude.ts";
import { Gatherer } from "./gather.ts";
import { countPart, endSpan, startPart } from "./parts.ts";
import type { Run } from "./run-item.ts";
import { StepView } from "./step-view.ts";
import { bounded, getUnit, turnsOf, unitKey, unitsUnder } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";
import type { Unit } from "./unit.ts";

type Turn = Unit & { turn: number };

function endsLoop({ outcome, stop, untilError }: UnitItem): boolean {
  return outcome !== "OK" || stop === true || untilError !== undefined;
}

/** A turn has ended. Says whether this part goes round again. */
export async function judgeTurn(services: Services, run: Run, unit: Turn, { to }: Part): Promise<Reply> {
  const { step, item, turn } = unit;
  const found = await services.aws.table.getMany<UnitItem>([unitKey(run, unit), unitKey(run, { step, item })]);
  const [loop, read] = [undefined, turn].map((wanted) => found.find((each) => each.turn === wanted)) as [
    UnitItem,
    UnitItem,
  ];
  const ended = endsLoop(read) || endsLoop({ ...read, ...(await applyUntil(services, run, unit, read, loop)) });
  return !ended && turn < to ? { turn: turn + 1, again: true } : { turn, again: false };
}

/** Stores what the condition found, if that ends the loop. */
async function applyUntil(
  services: Services,
  run: Run,
  unit: Turn,
  { output }: UnitItem,
  loop: UnitItem,
): Promise<Partial<UnitItem>> {
  const { table } = services.aws;
  const { until } = loopOf(unit.step) as LoopSettings;
  if (!until) return {};
  const [view, params] = [new StepView(services, run, unit.step), { ...run.item.params, ...loop.params }];
  const value = await view
    .evaluate("until", until, await loadText(services, output as StoredText), params)
    .catch(onlyJobFailure);
  const hasFailed = value instanceof JobFailure && value.name !== EMPTY_EXPRESSION;
  if (value === "true" || hasFailed) {
    const fields = hasFailed ? { untilError: bounded(value) } : { stop: true };
    await table.set<UnitItem>(unitKey(run, unit), fields);
    return fields;
  }
  if (value !== "false" && !loop.untilWasNoBoolean)
    await table.set<UnitItem>(unitKey(run, { step: unit.step }), { untilWasNoBoolean: true });
  return {};
}

/** A part has done its last turn. */
export async function afterTurns(
  services: Services,
  run: Run,
  unit: Turn,
  { from, size }: Part,
  execution: string,
): Promise<void> {
  const loop = { step: unit.step, item: unit.item };
  await countPart(services, run, loop, from, execution);
  const last = (await getUnit(services, run, unit)) as UnitItem;
  if (!endsLoop(last) && unit.turn < (loopOf(unit.step) as LoopSettings).limit) {
    return startPart(services, run, loop, { from: unit.turn + 1, size, startedBy: run.item.executionArn });
  }
  const result = await resultOfLoop(services, run, unit, last).catch((error) => ({
    error: bounded(onlyJobFailure(error)),
  }));
  await endSpan(services, run, loop, { iterations: unit.turn, ...result });
}

async function resultOfLoop(
  services: Services,
  run: Run,
  { step, item, turn }: Turn,
  last: UnitItem,
): Promise<Partial<UnitItem>> {
  const error = last.outcome === "OK" ? last.untilError : last.error;
  if (error || !last.output)
    throw new JobFailure(error?.name ?? "Interrupted", `Turn ${turn}: ${error?.message ?? "It was stopped."}`);
  const stoppedBy = last.stop ? "until" : "limit";
  if (!loopOf(step)?.debug) return { outcome: "OK", output: last.output, stoppedBy };

  const outputs = new Gatherer();
  for await (const { output } of unitsUnder(services, run, turnsOf(step, item))) outputs.add(output as StoredText);
  const texts = await outputs.texts(services, "The list of turns that `debug` keeps");
  const iterations = texts.map((text, i) => `{"output":${text},"stop":${i === turn - 1 && last.stop === true}}`);
  return { ...(await succeeded(services, run, "OK", withIterations(texts.at(-1) as string, iterations))), stoppedBy };
}

/** An output that is no object goes under `value`. */
function withIterations(output: string, iterations: readonly string[]): string {
  const text = output.trim();
  const members = text.startsWith("{") ? text.slice(1, -1).trim() : `"value":${text}`;
  return `{${members}${members ? "," : ""}"_iterations":[${iterations.join(",")}]}`;
}
