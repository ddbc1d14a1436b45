import type { Clock } from "../../base/clock.ts";
import type { BusEvent } from "../aws/bus.ts";
import type { Invoke } from "../aws/lambda.ts";
import { jsonService, ServiceError } from "../aws/transport.ts";
import type { Responder } from "../aws/transport.ts";
import { checkDefinition } from "./check.ts";
import { Execution } from "./execution.ts";
import type { Machine } from "./execution.ts";
import { bytesOf, QUOTAS, StatesError } from "./language.ts";
import type { Definition } from "./language.ts";
import type { RunJob } from "./sync-task.ts";
import { TOKEN_FORM } from "./task.ts";
import type { Callback, Tokens } from "./task.ts";

interface Surroundings {
  clock: Clock;
  invoke: Invoke;
  runJob?: RunJob;
  emit: (event: BusEvent) => void;
  region: string;
  account: string;
}

/** AWS forgets an execution after 90 days. This keeps the latest, which bounds the memory of a server. */
const MOST_ENDED_KEPT = 2000;

/** The Step Functions API, in memory. It knows nothing of pipelines. */
export class LocalStepFunctions {
  readonly tokens: Tokens = new Map();
  readonly executions = new Map<string, Execution>();
  readonly machines = new Map<string, Machine>();
  private readonly ended: string[] = [];

  constructor(private readonly surroundings: Surroundings) {}

  readonly respond: Responder = jsonService({
    CreateStateMachine: (request: { name: string; definition: string; roleArn: string }) => ({
      stateMachineArn: this.create(request),
      creationDate: this.surroundings.clock.now() / 1000,
    }),
    DeleteStateMachine: ({ stateMachineArn }: { stateMachineArn: string }) => {
      this.machines.delete(stateMachineArn);
      for (const execution of this.executionsOf(stateMachineArn, "RUNNING")) execution.end("ABORTED", {});
      return {};
    },
    ListExecutions: (request: { stateMachineArn: string; statusFilter?: string; maxResults?: number }) => {
      const { stateMachineArn, statusFilter, maxResults = 100 } = request;
      const found = this.executionsOf(this.machine(stateMachineArn).arn, statusFilter).reverse();
      return { executions: found.slice(0, maxResults).map((execution) => describe(execution, 1000)) };
    },
    StartExecution: ({ stateMachineArn, name, input }: { stateMachineArn: string; name: string; input?: string }) => {
      const { arn, startedAt } = this.start(stateMachineArn, name, input);
      return { executionArn: arn, startDate: startedAt / 1000 };
    },
    StopExecution: ({ executionArn, error, cause }: { executionArn: string; error?: string; cause?: string }) => {
      this.find(executionArn).end("ABORTED", { error, cause });
      return { stopDate: this.surroundings.clock.now() / 1000 };
    },
    DescribeExecution: ({ executionArn }: { executionArn: string }) => describe(this.find(executionArn), 1000),
    GetExecutionHistory: ({
      executionArn,
      maxResults = 100,
      nextToken = "0",
    }: {
      executionArn: string;
      maxResults?: number;
      nextToken?: string;
    }) => {
      if (maxResults > 1000) throw new ServiceError("ValidationException", "maxResults is at most 1000.");
      const { events } = this.find(executionArn).history;
      const end = Number(nextToken) + maxResults;
      const page = events.slice(Number(nextToken), end).map(({ id, type, at }) => ({ id, type, timestamp: at / 1000 }));
      return { events: page, nextToken: end < events.length ? String(end) : undefined };
    },
    SendTaskSuccess: ({ taskToken, output }: { taskToken: string; output: string }) =>
      this.answer(taskToken, { output: parsePayload(output, "InvalidOutput") }),
    SendTaskFailure: ({ taskToken, error, cause }: { taskToken: string; error?: string; cause?: string }) => {
      if ((error?.length ?? 0) > QUOTAS.errorLength || (cause?.length ?? 0) > QUOTAS.causeLength) {
        throw new ServiceError("ValidationException", "The error or the cause is too long.");
      }
      return this.answer(taskToken, new StatesError(error, cause));
    },
  });

  create(request: { name: string; definition: string; roleArn: string }): string {
    const { name, definition: text, roleArn } = request;
    checkName(name);
    if (bytesOf(request) > QUOTAS.requestBytes)
      throw new ServiceError("ValidationException", "The request is larger than 1 MB.");
    const arn = `arn:aws:states:${this.surroundings.region}:${this.surroundings.account}:stateMachine:${name}`;
    const known = this.machines.get(arn);
    if (known && known.text !== text)
      throw new ServiceError("StateMachineAlreadyExists", `State Machine Already Exists: '${arn}'`);
    if (known) return arn;
    const definition = JSON.parse(text) as Definition;
    const faults = checkDefinition(definition);
    if (faults.length > 0)
      throw new ServiceError("InvalidDefinition", `Invalid State Machine Definition: '${faults.join(", ")}'`);
    this.machines.set(arn, { arn, name, roleArn, text, definition });
    return arn;
  }

  start(machineArn: string, name: string, input = "{}"): Execution {
    checkName(name);
    parsePayload(input, "InvalidExecutionInput");
    const machine = this.machine(machineArn);
    const { clock, invoke, runJob } = this.surroundings;
    const execution = new Execution(machine, name, input, { clock, invoke, runJob, tokens: this.tokens }, (changed) =>
      this.changed(changed),
    );
    const known = this.executions.get(execution.arn);
    if (known?.status === "RUNNING" && known.input === input) return known;
    if (known) throw new ServiceError("ExecutionAlreadyExists", `Execution Already Exists: '${known.arn}'`);
    this.executions.set(execution.arn, execution);
    execution.start();
    return execution;
  }

  dropAll(): void {
    for (const execution of this.executions.values()) execution.drop();
  }

  private changed(execution: Execution): void {
    if (execution.status !== "RUNNING" && this.ended.push(execution.arn) > MOST_ENDED_KEPT)
      this.executions.delete(this.ended.shift() as string);
    this.surroundings.emit({
      source: "aws.states",
      "detail-type": "Step Functions Execution Status Change",
      detail: describe(execution, 1),
    });
  }

  private machine(arn: string): Machine {
    const machine = this.machines.get(arn);
    if (!machine) throw new ServiceError("StateMachineDoesNotExist", `State Machine Does Not Exist: '${arn}'`);
    return machine;
  }

  private executionsOf(machineArn: string, status?: string): Execution[] {
    const all = [...this.executions.values()];
    return all.filter((each) => each.machine.arn === machineArn && (status ?? each.status) === each.status);
  }

  private find(arn: string): Execution {
    const execution = this.executions.get(arn);
    if (!execution) throw new ServiceError("ExecutionDoesNotExist", `Execution Does Not Exist: '${arn}'`);
    return execution;
  }

  private answer(token: string, answer: Callback): object {
    if (!TOKEN_FORM.test(token)) throw new ServiceError("InvalidToken", "Invalid Token");
    const take = this.tokens.get(token);
    if (!take) throw new ServiceError("TaskTimedOut", "Task Timed Out: 'Provided task does not exist anymore'");
    this.tokens.delete(token);
    take(answer);
    return {};
  }
}

/** The API gives dates in seconds, and events give them in milliseconds. */
function describe(
  { arn, machine, name, status, input, result, startedAt, stoppedAt }: Execution,
  dateUnit: number,
): Record<string, unknown> {
  const dates = {
    startDate: startedAt / dateUnit,
    stopDate: stoppedAt === undefined ? undefined : stoppedAt / dateUnit,
  };
  return { executionArn: arn, stateMachineArn: machine.arn, name, status, input, ...dates, ...result };
}

function checkName(name: string): void {
  if (name.length > QUOTAS.nameLength || !/^[^\s\p{Cc}<>{}[\]?*"#%\\^|~`$&,;:/]+$/u.test(name))
    throw new ServiceError("InvalidName", `Invalid Name: '${name}'`);
}

function parsePayload(text: string, errorName: string): unknown {
  if (Buffer.byteLength(text) > QUOTAS.payloadBytes)
    throw new ServiceError("ValidationException", "The payload is larger than 256 KiB.");
  try {
    return JSON.parse(text);
  } catch {
    throw new ServiceError(errorName, "The payload is not JSON.");
  }
}
