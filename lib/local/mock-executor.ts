import type { Pipeline, Step } from "../core/definition/pipeline.ts";
import type { JobResult } from "../job-kit/request.ts";
import type { ExecutorChoice, ReadyAttempt } from "../runs/executor.ts";
import { findRun } from "../runs/run.ts";
import type { Services } from "../runs/services.ts";
import { attemptPath, fanOutOf, nameOf } from "../runs/unit.ts";

export interface MockedCall {
  deadline?: number;
  /** The item of the parent's step, and that of this one; 0 where there is no forEach. */
  items: readonly [number, number];
  /** Names the attempt from the top run down, like regions/item-2/attempt-1/close/attempt-1. */
  path: () => Promise<string>;
}

/** Stands in for the body of a job for one attempt, and gives up at the deadline. */
export type Mock = (call: MockedCall) => Promise<JobResult>;

export type MockFinder = (pipeline: Pipeline, step: Step) => Mock | undefined;

/** Puts a step's mock in place of the executor that it would have. Only the step's own timeout limits a mock. */
export function withMocks(choose: ExecutorChoice, mockFor: MockFinder): ExecutorChoice {
  return (services, run, unit, call) => {
    const usual = choose(services, run, unit, call);
    const mock = fanOutOf(unit) ? undefined : mockFor(run.pipeline, unit.step);
    if (!mock) return usual;
    return {
      seconds: unit.step.timeout,
      start: (_, attempt) => mock(callOf(services, attempt)),
      // The first call is still playing it.
      resume: usual.resume && (() => Promise.resolve(undefined)),
    };
  };
}

function callOf(services: Services, { run, unit, number, claim }: ReadyAttempt): MockedCall {
  const path = async (): Promise<string> => {
    const parts = [attemptPath(nameOf(unit), number)];
    for (let above = run.row.parent; above; above = (await findRun(services, above.run))?.row.parent)
      parts.unshift(attemptPath(above, above.attempt));
    return parts.join("/");
  };
  return { deadline: claim.deadline, items: [run.row.parent?.item ?? 0, unit.item ?? 0], path };
}
