import { isOutcome } from "../../core/definition/outcomes.ts";
import { stepOf } from "../../core/definition/pipeline.ts";
import type { Pipeline, Step } from "../../core/definition/pipeline.ts";
import type { Line } from "../../core/flow/journal.ts";

// A line as it is stored: the step's index, an outcome or event, the time, and any count.

export function writeLine(pipeline: Pipeline, line: Line): string {
  const what = "outcome" in line ? line.outcome : line.event;
  return [stepOf(pipeline, line.step).index, what, line.at, ...("count" in line ? [line.count] : [])].join(" ");
}

export function readLine(pipeline: Pipeline, text: string): Line {
  const [index, what, at, count] = text.split(" ");
  const common = { step: (pipeline.steps[Number(index)] as Step).id, at: Number(at) };
  if (isOutcome(what)) return { ...common, outcome: what };
  return what === "ITEM"
    ? { ...common, event: what }
    : { ...common, event: what as "COUNT" | "HANDOVERS", count: Number(count) };
}
