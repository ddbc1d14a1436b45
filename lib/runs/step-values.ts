import { sourceOfParam } from "../core/definition/params/params.ts";
import type { Params } from "../core/definition/params/params.ts";
import { fill } from "../core/definition/params/template.ts";
import { jobOf } from "../core/definition/pipeline.ts";
import type { Step } from "../core/definition/pipeline.ts";
import { keptOf } from "../store/runs/unit-row.ts";
import type { RanWith, UnitRow } from "../store/runs/unit-row.ts";
import type { Run } from "./run.ts";

/** A page of items, each with one, must fit a reply. */
const MOST_MESSAGE_LENGTH = 4000;

/** What an approval asks, with the parameters put in. */
function messageOf(step: Step, params: Params): string | undefined {
  const message = step.job?.question?.(step.with);
  return message && fill(message, params).slice(0, MOST_MESSAGE_LENGTH);
}

/** What the step or item was given. For one that a rerun kept, that is what it ran with in the earlier run. */
export function valuesOf({ row: run }: Run, step: Step, unit?: UnitRow): RanWith {
  const earlier = keptOf(unit)?.ranWith;
  if (earlier) return earlier;
  const job = jobOf(step);
  if (!unit?.params) return { job };
  const params = { ...run.params, ...unit.params };
  const sources = Object.keys(params).map((name) => [name, sourceOfParam(step, name, run)] as const);
  const message = step.forEach && unit.item === undefined ? undefined : messageOf(step, params);
  return { job, params, paramSources: Object.fromEntries(sources), message };
}
