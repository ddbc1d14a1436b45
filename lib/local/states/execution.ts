import { History } from "./history.ts";
import { runGraph } from "./interpreter.ts";
import { QUOTAS, StatesError } from "./language.ts";
import type { Definition } from "./language.ts";
import { newController } from "./visit.ts";
import type { World } from "./visit.ts";

export interface Machine {
  arn: string;
  name: string;
  roleArn: string;
  text: string;
  definition: Definition;
}

const LAST_EVENTS = {
  SUCCEEDED: "ExecutionSucceeded",
  FAILED: "ExecutionFailed",
  TIMED_OUT: "ExecutionTimedOut",
  ABORTED: "ExecutionAborted",
};

interface Result {
  output?: string;
  error?: string;
  cause?: string;
}

export class Execution {
  readonly arn: string;
  readonly history: History;
  readonly startedAt: number;
  status: "RUNNING" | keyof typeof LAST_EVENTS = "RUNNING";
  stoppedAt?: number;
  result: Result = {};
  private readonly controller = newController();

  constructor(
    readonly machine: Machine,
    readonly name: string,
    readonly input: string,
    private readonly world: Omit<World, "history" | "context">,
    private readonly onChange: (execution: Execution) => void,
  ) {
    this.arn = `${machine.arn.replace(":stateMachine:", ":execution:")}:${name}`;
    this.history = new History(world.clock);
    this.startedAt = world.clock.now();
  }

  start(): void {
    const { machine, history, controller, startedAt } = this;
    const input: unknown = JSON.parse(this.input);
    const context = {
      Execution: {
        Id: this.arn,
        Name: this.name,
        Input: input,
        RoleArn: machine.roleArn,
        StartTime: new Date(startedAt).toISOString(),
        RedriveCount: 0,
      },
      StateMachine: { Id: machine.arn, Name: machine.name },
    };
    const seconds = Math.min(machine.definition.TimeoutSeconds ?? Infinity, QUOTAS.executionSeconds);
    controller.signal.addEventListener(
      "abort",
      this.world.clock.at(startedAt + seconds * 1000, () => this.end("TIMED_OUT")),
    );
    history.add("ExecutionStarted");
    this.onChange(this);
    runGraph({ ...this.world, history, context }, machine.definition, input, {
      variables: {},
      signal: controller.signal,
    }).then(
      (output) => this.end("SUCCEEDED", { output: JSON.stringify(output) }),
      (error) =>
        this.end(
          "FAILED",
          error instanceof StatesError
            ? { error: error.error, cause: error.cause }
            : { error: "States.Runtime", cause: String(error) },
        ),
    );
  }

  end(status: keyof typeof LAST_EVENTS, result: Result = {}): void {
    if (this.controller.signal.aborted) return;
    this.drop();
    Object.assign(this, { status, result, stoppedAt: this.world.clock.now() });
    this.history.add(LAST_EVENTS[status]);
    this.onChange(this);
  }

  /** Stops it with no word to anyone, as the end of the process would. */
  drop(): void {
    this.controller.abort();
  }
}
