import { setTimeout as pause } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { StepReply } from "../compiler/protocol.ts";
import type { Outcome } from "../definition/outcomes.ts";
import { itemsTakePlaces } from "../definition/pipeline.ts";
import type { Step } from "../definition/pipeline.ts";
import type { Effects, Flow } from "../flow/flow.ts";
import { withHandover } from "../flow/log.ts";
import type { Line } from "../flow/log.ts";
import { covers, withIndex } from "../flow/ranges.ts";
import type { Services } from "../services.ts";
import { announceSteps } from "./announce.ts";
import { forgetGate, openGates, reopenGates } from "./gates.ts";
import { writeLine } from "./log-lines.ts";
import { replyOf } from "./reply.ts";
import { flowOf, isOpen, linesOf, loadRun, runKey } from "./run-item.ts";
import type { Run, RunItem } from "./run-item.ts";

/** Logs that a step has ended, and frees what waited for it. */
export async function advance(services: Services, run: Run, step: Step, outcome: Outcome): Promise<StepReply> {
  return replyOf(await appendOnce(services, run, { step: step.id, at: services.clock.now(), outcome }), step);
}

/** Logs how many items of a forEach step can start by the end of this part. The step holds no place for the others. */
export async function advanceCount(services: Services, run: Run, step: Step, count: number): Promise<void> {
  if (itemsTakePlaces(run.pipeline, step))
    await appendOnce(services, run, { step: step.id, at: services.clock.now(), event: "COUNT", count });
}

/** A repeat appends nothing, but follows the line's effects again: the first call may have crashed before that. */
async function appendOnce(services: Services, before: Run, line: Line): Promise<Flow> {
  const text = writeLine(before.pipeline, line);
  const [index = ""] = text.split(" ");
  const mark = "outcome" in line ? index : `${index} COUNT ${"count" in line ? line.count : ""}`;
  const item = await services.aws.table.update<RunItem>(
    runKey(before.item.id),
    "SET #log = list_append(#log, :line) ADD #logged :marks",
    {
      when: `#status = :open AND NOT contains(#logged, :index)${mark === index ? "" : " AND NOT contains(#logged, :mark)"}`,
      values: { line: [text], marks: new Set([mark]), mark, index, open: "RUNNING" },
    },
  );
  const run = item ? { ...before, item } : await loadRun(services, before.item.id);
  const flow = flowOf(run);
  const position = linesOf(run).findIndex((other) => isDeepStrictEqual({ ...other, at: 0 }, { ...line, at: 0 }));
  if (isOpen(run) && position >= 0) await follow(services, run, flow, flow.effectsOf(position + 1), line.step);
  return flow;
}

/** Logs that an item has ended and left its place. This may rewrite a line, so the log must still be as it was read. */
export async function advanceItem(services: Services, read: Run, step: Step, index: number): Promise<void> {
  if (!itemsTakePlaces(read.pipeline, step)) return;
  await forgetGate(services, read, step, index);
  for (let tries = 0; ; tries++) {
    // Items often end together, and all write to one item.
    if (tries > 1) await pause(Math.random() * Math.min(2 ** tries, 500));
    const run = await loadRun(services, read.item.id);
    const flow = flowOf(run);
    if (!isOpen(run) || flow.stateOf(step).status !== "RUNNING") return;
    const { log, itemsEnded = {}, revision = 0 } = run.item;
    const ranges = itemsEnded[step.index] ?? [];
    if (covers(ranges, index)) return reopenGates(services, run);

    const line: Line = { step: step.id, at: services.clock.now(), event: "ITEM" };
    flow.take(line);
    const effects = flow.effectsOf();
    const isHandover = effects.steps.size === 0 && effects.items.length === 1 && effects.items[0]?.step === step;
    const lines = isHandover ? withHandover(linesOf(run), step.id, line.at) : [...linesOf(run), line];
    const fields = {
      log: lines.map((each) => writeLine(run.pipeline, each)),
      itemsEnded: { ...itemsEnded, [step.index]: withIndex(ranges, index) },
      revision: revision + 1,
    };
    const when = "#status = :open AND size(#log) = :lines AND (attribute_not_exists(#revision) OR #revision = :read)";
    const item = await services.aws.table.set<RunItem>(runKey(run.item.id), fields, {
      when,
      values: { open: "RUNNING", lines: log.length, read: revision },
    });
    if (item) return follow(services, { ...run, item }, flow, effects, step.id);
  }
}

async function follow(
  services: Services,
  run: Run,
  flow: Flow,
  { steps, items }: Effects,
  cause: string,
): Promise<void> {
  await announceSteps(services, run, flow.states, [...steps]);
  const others = [...steps].filter(({ id }) => id !== cause).map((step) => ({ step }));
  await openGates(services, run, flow, [...others, ...items]);
}
