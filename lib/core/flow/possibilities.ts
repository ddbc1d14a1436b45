import { OUTCOMES, VERDICTS, VERDICTS_OF } from "../definition/outcomes.ts";
import type { Outcome } from "../definition/outcomes.ts";
import { stepOf } from "../definition/pipeline.ts";
import type { Edge, Pipeline, Step } from "../definition/pipeline.ts";
import type { Rule, When } from "../definition/schema.ts";
import { ALWAYS, Diagram, NEVER, not } from "./diagram.ts";
import type { Formula } from "./diagram.ts";
import { Preconditions } from "./preconditions.ts";
import { blocksOnFailure, rulesIn } from "./rules.ts";

/** That the step ran and had one of the outcomes, or with `denied` that this is not so. */
export interface Fact {
  step: Step;
  outcomes: readonly Outcome[];
  denied?: boolean;
}

const WORK = { step: 150, question: 30 };
const BLIND_TO_FAILURE: readonly Rule[] = ["all_success", "one_success", "all_done"];

/**
 * What can happen in a run, if each job may have any of its outcomes. Whether a step runs is a formula over those. One
 * that grows too large is replaced by a free variable, which only adds possibilities: "impossible" is always right.
 */
export class Possibilities {
  private readonly diagram = new Diagram();
  private readonly runs = new Map<Step, Formula>();
  private readonly blocked = new Map<Step, Formula>();
  /** Given that the step runs. Each holds only if no worse one does. */
  private readonly ends = new Map<Step, Record<Outcome, Formula>>();
  /** Many edges may ask the same of one step. */
  private readonly endings = new Map<number, Formula>();

  constructor(
    private readonly pipeline: Pipeline,
    private readonly mayFail: (job: Step) => boolean = () => true,
  ) {
    const { diagram } = this;
    const preconditions = new Preconditions(pipeline);
    const watched = watchedForBlocking(pipeline);
    for (const step of pipeline.sorted) {
      const runs = preconditions.isImpossible(preconditions.ofStep(step))
        ? NEVER
        : this.orUnknown(() => (step.needs.length === 0 ? ALWAYS : this.holds(step, step.when)));
      if (watched.has(step) && blocksOnFailure(step.when)) {
        const failed = (): Formula[] => step.needs.map((edge) => this.failed(edge, !edge.source.errorForked));
        this.blocked.set(
          step,
          this.orUnknown(() => diagram.all([not(runs), diagram.any(failed())])),
        );
      }
      for (const each of [...step.members, step]) {
        this.runs.set(each, runs);
        this.ends.set(each, this.endsOf(each));
      }
    }
  }

  canRun(step: Step): boolean {
    return this.runs.get(step) !== NEVER;
  }

  allows(facts: readonly Fact[]): boolean {
    const formulaOf = ({ step, outcomes, denied }: Fact): Formula =>
      denied ? not(this.ended(step, outcomes)) : this.ended(step, outcomes);
    return this.diagram.attempt(WORK.question, () => this.diagram.all(facts.map(formulaOf))) !== NEVER;
  }

  private orUnknown(task: () => Formula): Formula {
    return this.diagram.attempt(WORK.step, task) ?? this.diagram.variable();
  }

  private endsOf(step: Step): Record<Outcome, Formula> {
    const free = (isPossible: boolean): Formula => (isPossible && step.enabled ? this.diagram.variable() : NEVER);
    const verdicts = VERDICTS_OF[step.kind];
    const ofMembers = step.members.map((member) => this.ends.get(member)?.ERROR ?? NEVER);
    return {
      OK: ALWAYS,
      WARNING: free(verdicts.includes("WARNING")),
      KO: free(verdicts.includes("KO")),
      ERROR: step.job ? free(this.mayFail(step)) : this.orUnknown(() => this.diagram.any(ofMembers)),
    };
  }

  private ended(step: Step, outcomes: readonly Outcome[]): Formula {
    const { diagram } = this;
    const key = outcomes.reduce((bits, outcome) => bits | (1 << OUTCOMES.indexOf(outcome)), 16 * step.index);
    const known = this.endings.get(key);
    if (known !== undefined) return known;
    const ends = this.ends.get(step) as Record<Outcome, Formula>;
    const named = OUTCOMES.reduce(
      (better, outcome) =>
        outcomes.includes(outcome) ? diagram.any([better, ends[outcome]]) : diagram.all([better, not(ends[outcome])]),
      NEVER,
    );
    const ended = diagram.all([this.runs.get(step) as Formula, named]);
    this.endings.set(key, ended);
    return ended;
  }

  /** With `byError`, an ERROR that the edge does not name counts, and not only a blocked source. */
  private failed({ source, outcomes }: Edge, byError: boolean): Formula {
    const error = byError && !outcomes.includes("ERROR") ? this.ended(source, ["ERROR"]) : NEVER;
    return this.diagram.any([this.blocked.get(source) ?? NEVER, error]);
  }

  private holds(step: Step, when: When): Formula {
    const { diagram, pipeline } = this;
    if (typeof when !== "string") {
      if ("success" in when) return this.ended(stepOf(pipeline, when.success), VERDICTS);
      if ("failed" in when) return this.ended(stepOf(pipeline, when.failed), ["ERROR"]);
      const partHolds = (part: When): Formula => this.holds(step, part);
      return "all" in when ? diagram.all(when.all.map(partHolds)) : diagram.any(when.any.map(partHolds));
    }
    const taken = (): Formula[] => step.needs.map(({ source, outcomes }) => this.ended(source, outcomes));
    const failed = (): Formula[] => step.needs.map((edge) => this.failed(edge, true));
    const rules: Record<Rule, () => Formula> = {
      all_success: () => diagram.all(taken()),
      one_success: () => diagram.any(taken()),
      one_failed: () => diagram.any(failed()),
      all_failed: () => diagram.all(failed()),
      all_done: () => ALWAYS,
      none_failed: () => not(diagram.any(failed())),
      none_failed_min_one_success: () => diagram.all([not(diagram.any(failed())), diagram.any(taken())]),
    };
    return rules[when]();
  }
}

/** The steps for which a later rule tells BLOCKED from SKIPPED. */
function watchedForBlocking({ sorted }: Pipeline): Set<Step> {
  const watched = new Set<Step>();
  for (const step of sorted.toReversed()) {
    if (watched.has(step) || rulesIn(step.when).some((rule) => !BLIND_TO_FAILURE.includes(rule)))
      for (const { source } of step.needs) watched.add(source);
  }
  return watched;
}
