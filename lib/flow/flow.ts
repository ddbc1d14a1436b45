import type { Outcome, StepStatus } from "../definition/outcomes.ts";
import { startsEarly, stepOf, takesPlace } from "../definition/pipeline.ts";
import type { Pipeline, Step } from "../definition/pipeline.ts";
import { decide, decideEarly } from "./decide.ts";
import type { Decision } from "./decide.ts";

/** One line of a run's log: a job has ended. All else about the run follows from these, in their order. */
export interface Finish {
  step: string;
  outcome: Outcome;
  at: number;
}

export interface StepState {
  status: StepStatus;
  reason: string;
  startedAt?: number;
  endedAt?: number;
  /** How many finishes the log held when the step was told to run or not, and when it ended. */
  decidedAfter?: number;
  endedAfter?: number;
  /** The need that started a step early. */
  startedBy?: string;
}

export function hasEnded({ status }: Pick<StepState, "status">): boolean {
  return status !== "WAITING" && status !== "RUNNING";
}

/** What runs, and when. Takes finishes one at a time, and executes nothing. */
export class Flow {
  /** By step index. */
  readonly states: readonly StepState[];
  /** For each step, how many of its upstream steps have not ended; for a block that has started, of its members. */
  private readonly pending: number[];
  /** Steps that may run but have no place yet, the best first, each with the reason that it may run. */
  private readonly ready: { step: Step; reason: string }[] = [];
  /** Steps that have ended, and whose downstream steps have not been told. */
  private ended: Step[] = [];
  private places: number;
  private finishes = 0;
  /** The steps that the start changed, and then each finish. */
  private readonly changes: Set<Step>[] = [new Set()];

  constructor(
    readonly pipeline: Pipeline,
    private now: number,
    log: readonly Finish[] = [],
  ) {
    this.states = pipeline.steps.map(({ block }) => ({
      status: "WAITING",
      reason: block ? `Waiting for its block ${block.id}` : "Waiting for its needs",
    }));
    this.pending = pipeline.steps.map((step) => step.upstream.length);
    this.places = pipeline.maxParallel ?? Infinity;
    for (const step of pipeline.steps) {
      if (!step.block && step.upstream.length === 0) this.apply(step, decide(step, this.statusOf));
    }
    this.settle();
    for (const finish of log) this.finish(finish);
  }

  stateOf(step: Step): StepState {
    return this.states[step.index] as StepState;
  }

  readonly statusOf = (id: string): StepStatus => this.stateOf(stepOf(this.pipeline, id)).status;

  get done(): boolean {
    return this.states.every(hasEnded);
  }

  /** The steps that started or ended because of the log's nth finish, counting from 1. Zero is the run's start. */
  changedBy(finishes: number): Step[] {
    return [...(this.changes[finishes] ?? [])];
  }

  finish({ step: id, outcome, at }: Finish): void {
    const step = stepOf(this.pipeline, id);
    if (!step.job || this.stateOf(step).status !== "RUNNING") throw new Error(`The step ${id} is not a running job.`);
    this.finishes++;
    this.changes.push(new Set());
    // Functions stamp the log with their own clocks, which differ a little.
    this.now = Math.max(this.now, at);
    if (takesPlace(step)) this.places++;
    this.end(step, outcome);
    this.settle();
  }

  private update(step: Step, change: Partial<StepState>): void {
    Object.assign(this.stateOf(step), change);
    this.changes[this.finishes]?.add(step);
  }

  private apply(step: Step, decision: Decision): void {
    if (decision.action === "end") {
      this.update(step, { reason: decision.reason, decidedAfter: this.finishes });
      this.end(step, decision.status);
    } else if (takesPlace(step)) {
      this.enqueue(step, decision.reason);
    } else {
      this.start(step, step.enabled ? decision.reason : "Disabled, so it passed its input on");
      if (!step.enabled) this.end(step, "OK");
    }
    this.pending[step.index] = step.members.length;
    for (const member of step.members) {
      const reason = `${decision.action === "run" ? "Ran" : "Did not run"} with its block ${step.id}`;
      this.apply(member, { ...decision, reason });
    }
  }

  private enqueue(step: Step, reason: string): void {
    const rank = ({ priority, index }: Step): number => priority * this.states.length - index;
    const position = this.ready.findLastIndex((other) => rank(other.step) > rank(step)) + 1;
    this.ready.splice(position, 0, { step, reason });
    this.stateOf(step).reason = `Waiting for one of the ${this.pipeline.maxParallel} places that maxParallel gives`;
  }

  private start(step: Step, reason: string): void {
    this.update(step, { status: "RUNNING", reason, startedAt: this.now, decidedAfter: this.finishes });
  }

  private end(step: Step, status: StepStatus): void {
    const ran = this.stateOf(step).startedAt !== undefined;
    this.update(step, { status, endedAfter: this.finishes, ...(ran && { endedAt: this.now }) });
    this.ended.push(step);
  }

  /** Follows all that the ended steps cause, and only then gives out places, so that priorities see every rival. */
  private settle(): void {
    for (const step of this.ended) {
      if (step.block) this.memberEnded(step.block);
      for (const next of step.downstream) this.upstreamEnded(next, step);
    }
    this.ended = [];
    for (let next; this.places > 0 && (next = this.ready.shift()); this.places--) this.start(next.step, next.reason);
  }

  private countDown(step: Step): boolean {
    return --(this.pending[step.index] as number) === 0;
  }

  private memberEnded(block: Step): void {
    if (this.stateOf(block).status !== "RUNNING" || !this.countDown(block)) return;
    this.end(block, block.members.some((member) => this.stateOf(member).status === "ERROR") ? "ERROR" : "OK");
  }

  private upstreamEnded(step: Step, source: Step): void {
    const state = this.stateOf(step);
    if (state.startedBy !== undefined) return;
    if (startsEarly(step)) {
      for (const edge of step.needs.filter((each) => each.source === source)) {
        const decision = decideEarly(step, edge, this.stateOf(source).status);
        if (!decision) continue;
        state.startedBy = source.id;
        return this.apply(step, decision);
      }
    }
    if (this.countDown(step)) this.apply(step, decide(step, this.statusOf));
  }
}
