import { randomBytes } from "node:crypto";
import type { Invocation } from "../../aws/functions.ts";
import { isRecord } from "../../core/definition/shape.ts";
import { checkPayload, INVOKE, INVOKE_AND_WAIT, StatesError } from "./language.ts";
import type { Visit } from "./visit.ts";

export type Callback = { output: unknown } | StatesError;

/** The task tokens that can still be answered. Each takes one answer. */
export type Tokens = Map<string, (answer: Callback) => void>;

export const TOKEN_FORM = /^[\w-]{64}$/;

/** One try of a Task: a Lambda call, and the wait for its token if it has one. */
export async function runTask(visit: Visit): Promise<unknown> {
  const { state, name, world } = visit;
  const waits = state.Resource === INVOKE_AND_WAIT;
  const direct = !waits && state.Resource !== INVOKE;
  const token = waits ? randomBytes(48).toString("base64url") : undefined;
  const context = token ? { Task: { Token: token } } : {};
  const given = checkPayload(
    state.Arguments === undefined ? visit.input : await visit.evaluate(state.Arguments, "Arguments", { context }),
    name,
  );
  const seconds = await visit.integer("TimeoutSeconds", 1);
  const { FunctionName, Payload = {} } = direct
    ? { FunctionName: state.Resource, Payload: given }
    : isRecord(given)
      ? given
      : {};
  if (typeof FunctionName !== "string") throw visit.error("States.Runtime", "The field 'FunctionName' is required.");

  const prefix = direct ? "LambdaFunction" : "Task";
  visit.record(`${prefix}Scheduled`);
  visit.record(`${prefix}Started`);
  try {
    const result = await visit.until<unknown>((resolve, reject) => {
      let open = true;
      const cancelTimeout =
        seconds && world.clock.at(world.clock.now() + seconds * 1000, () => reject(new StatesError("States.Timeout")));
      // An answer may come before the call that handed out the token has returned. It counts once that call has.
      const answered = token && new Promise<Callback>((answer) => world.tokens.set(token, answer));
      world
        .invoke(FunctionName, JSON.stringify(Payload))
        .then(payloadOf, ({ name, message }: Error) => Promise.reject(new StatesError(`Lambda.${name}`, message)))
        .then(async (payload) => {
          if (!answered) return direct ? payload : { ExecutedVersion: "$LATEST", Payload: payload, StatusCode: 200 };
          if (open) visit.record("TaskSubmitted");
          const answer = await answered;
          if (answer instanceof StatesError) throw answer;
          return answer.output;
        })
        .then(resolve, reject);
      return () => {
        open = false;
        if (cancelTimeout) cancelTimeout();
        if (token) world.tokens.delete(token);
      };
    });
    checkPayload(result, name);
    visit.record(`${prefix}Succeeded`);
    return result;
  } catch (error) {
    if (error instanceof StatesError)
      visit.record(`${prefix}${error.error === "States.Timeout" ? "TimedOut" : "Failed"}`);
    throw error;
  }
}

function payloadOf({ payload, failed }: Invocation): unknown {
  const value: unknown = JSON.parse(payload);
  if (!failed) return value;
  throw new StatesError(
    isRecord(value) && typeof value.errorType === "string" ? value.errorType : "Lambda.Unknown",
    payload,
  );
}
