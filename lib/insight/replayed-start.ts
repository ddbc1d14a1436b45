import { InvalidInput } from "../base/problems.ts";
import { timeIn } from "../core/definition/params/macro.ts";
import { checkGiven, paramsOfRun } from "../core/definition/params/params.ts";
import type { Params } from "../core/definition/params/params.ts";
import type { Pipeline, Step } from "../core/definition/pipeline.ts";
import { runParamsReadBy } from "../core/plan/reads.ts";
import type { Run } from "../runs/run.ts";

export interface ReplayedStart {
  /** Why the draft would not start at all. */
  refused?: string;
  /** By step, how the parameters that it reads would differ. */
  changes: Map<string, string>;
}

function hasMacro({ params, fromCatalog }: Step): boolean {
  return JSON.stringify([params, fromCatalog?.definition.params]).includes("$[");
}

/** Starts the draft with the values and the logical time with which a run was started. */
export function replayStart(draft: Pipeline, { row, pipeline }: Run, variables?: Params): ReplayedStart {
  const { params, given, logicalTime, timezone } = row;
  const changes = new Map<string, string>();
  const [finding] = checkGiven(draft, given, variables);
  if (finding) return { refused: finding.message, changes };
  // A child with no zone of its own has its parent's.
  const zone = draft.timezone ?? (pipeline.timezone === undefined ? timezone : "UTC");
  const values = Object.fromEntries(Object.entries(params).filter(([name]) => given.includes(name)));
  let now: Record<string, string>;
  try {
    now = paramsOfRun(draft, values, timeIn(zone, logicalTime), variables).params;
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    return { refused: error.problems[0]?.message, changes };
  }
  const changed = Object.keys({ ...params, ...now }).filter((name) => params[name] !== now[name]);
  for (const step of draft.steps.filter(({ job }) => job)) {
    const name = changed.length > 0 ? changed.find(runParamsReadBy(step)) : undefined;
    if (name) changes.set(step.id, `its parameter ${name} has changed`);
    else if (zone !== timezone && hasMacro(step)) changes.set(step.id, "its time macros read another time zone");
  }
  return { changes };
}
