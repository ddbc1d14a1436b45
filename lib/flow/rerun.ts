import { VERDICTS_OF } from "../definition/outcomes.ts";
import type { StepStatus, Verdict } from "../definition/outcomes.ts";
import type { Pipeline, Step } from "../definition/pipeline.ts";

/** What a rerun does with the jobs of the run before, by step id. A step in no list runs afresh if its turn comes. */
export interface RerunPlan {
  /** Its result stands. */
  keep: string[];
  /** It failed on the same input, so what succeeded inside it stands: items, turns, and the steps of a child. */
  resume: string[];
  markOk: string[];
  /** It was skipped, and nothing before it changes. */
  skip: string[];
}

export interface Earlier {
  pipeline: Pipeline;
  states: readonly { status: StepStatus }[];
}

/** All that decides whether a step runs, and on what. A new version may have changed it. */
function wiringOf({ needs, when, enabled, block, members, job, forEach }: Step): string {
  const edges = needs.map(({ source, outcomes }) => [source.id, outcomes]);
  return JSON.stringify([edges, when, enabled, block?.id, members.map(({ id }) => id), job?.type, forEach?.items]);
}

/** Repeats what failed, what `from` names, and everything downstream of either or of a step that is marked OK. */
export function planRerun(
  pipeline: Pipeline,
  earlier: Earlier,
  from: readonly string[] = [],
  markOk: readonly string[] = [],
): RerunPlan {
  const plan: RerunPlan = { keep: [], resume: [], markOk: [...markOk], skip: [] };
  const changed = new Set<Step>();

  /** Says whether the step may end otherwise than it did. */
  const place = (step: Step, hasNewInput: boolean): boolean => {
    const before = earlier.pipeline.byId.get(step.id);
    const status = before && earlier.states[before.index]?.status;
    const isAfresh = hasNewInput || from.includes(step.id) || !before || wiringOf(before) !== wiringOf(step);
    if (markOk.includes(step.id)) return true;
    if (!step.job) return step.members.map((member) => place(member, isAfresh)).includes(true);
    if (isAfresh) return true;
    const fate = status === "SKIPPED" ? "skip" : VERDICTS_OF[step.kind].includes(status as Verdict) ? "keep" : "resume";
    plan[fate].push(step.id);
    return fate === "resume";
  };
  for (const step of pipeline.sorted)
    if (
      place(
        step,
        step.upstream.some((source) => changed.has(source)),
      )
    )
      changed.add(step);
  return plan;
}
