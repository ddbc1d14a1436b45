import { setMaxListeners } from "node:events";
import type { Clock } from "../../base/clock.ts";
import type { Invoke } from "../aws/lambda.ts";
import { evaluate, EvaluationError } from "./expressions.ts";
import type { Bindings } from "./expressions.ts";
import type { History } from "./history.ts";
import { StatesError } from "./language.ts";
import type { State } from "./language.ts";
import type { RunJob } from "./sync-task.ts";
import type { Tokens } from "./task.ts";

/** What all the states of one execution share. */
export interface World {
  clock: Clock;
  invoke: Invoke;
  runJob?: RunJob;
  tokens: Tokens;
  history: History;
  /** The context object's `Execution` and `StateMachine`. */
  context: object;
}

/** The top level, a branch or an iteration. */
export interface Scope {
  variables: Bindings;
  /** Fires when the execution ends or a sibling fails. */
  signal: AbortSignal;
}

export function newController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/** One stay in a state, with its retries. */
export class Visit {
  retryCount = 0;
  private readonly enteredAt: number;
  private readonly eventId: number;

  constructor(
    readonly world: World,
    readonly scope: Scope,
    readonly name: string,
    readonly state: State,
    readonly input: unknown,
  ) {
    this.enteredAt = world.clock.now();
    this.eventId = this.record(`${state.Type}StateEntered`, name);
  }

  record(type: string, state?: string): number {
    this.scope.signal.throwIfAborted();
    return this.world.history.add(type, state);
  }

  /** `extra` adds to $states, and `extra.context` to its context. */
  async evaluate(
    template: unknown,
    field: string,
    extra: { context?: object; [field: string]: unknown } = {},
    expected?: string,
  ): Promise<unknown> {
    const State = { Name: this.name, EnteredTime: new Date(this.enteredAt).toISOString(), RetryCount: this.retryCount };
    const states = { input: this.input, ...extra, context: { ...this.world.context, State, ...extra.context } };
    try {
      return await evaluate(template, field, { ...this.scope.variables, states }, expected);
    } catch (error) {
      throw error instanceof EvaluationError ? this.evaluationFailed(error.message) : error;
    }
  }

  async integer(field: "Seconds" | "TimeoutSeconds" | "MaxConcurrency", least: number): Promise<number | undefined> {
    const value = (await this.evaluate(this.state[field], field, {}, "number")) as number | undefined;
    if (value === undefined || (Number.isInteger(value) && value >= least)) return value;
    throw this.evaluationFailed(`The ${field} field must be an integer of at least ${least}, but was: ${value}`);
  }

  evaluationFailed(what: string): StatesError {
    this.record("EvaluationFailed");
    return this.error("States.QueryEvaluationError", what);
  }

  error(name: string, what: string): StatesError {
    return new StatesError(
      name,
      `An error occurred while executing the state '${this.name}' (entered at the event id #${this.eventId}). ${what}`,
    );
  }

  /** Waits for `start` to call back, unless the scope is stopped first. `start` gives a function that undoes it. */
  until<T>(start: (resolve: (value: T) => void, reject: (error: unknown) => void) => () => void): Promise<T> {
    const { signal } = this.scope;
    let tidy = (): void => undefined;
    return new Promise<T>((resolve, reject) => {
      signal.throwIfAborted();
      const stopped = (): void => reject(signal.reason as Error);
      signal.addEventListener("abort", stopped);
      const undo = start(resolve, reject);
      tidy = () => {
        signal.removeEventListener("abort", stopped);
        undo();
      };
    }).finally(() => tidy());
  }

  sleepUntil(time: number): Promise<void> {
    return this.until((resolve) => this.world.clock.at(time, resolve));
  }
}
