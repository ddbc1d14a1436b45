import { setTimeout as pause } from "node:timers/promises";
import { InvokeCommand, LambdaClient } from "@aws-sdk/client-lambda";
import type { ClientOptions } from "./connection.ts";
import { unless } from "./errors.ts";

export interface Invocation {
  /** If `failed`, this holds `{errorType, errorMessage}`. */
  payload: string;
  failed: boolean;
  /** The last 4 KB that the function wrote. */
  log: string;
}

/** Lambda's limit on a synchronous call, each way. */
export const MOST_PAYLOAD_BYTES = 6 * 1024 * 1024;

export class Functions {
  private readonly client: LambdaClient;

  constructor(options: ClientOptions) {
    // The SDK's own retries could run a job twice, after a call whose reply was lost.
    this.client = new LambdaClient({ ...options, maxAttempts: 1 });
  }

  /** A throttled call has not run, so it is repeated until `abortSignal` fires. */
  async invoke(FunctionName: string, Payload: string, abortSignal: AbortSignal): Promise<Invocation> {
    for (let delay = 250; ; delay = Math.min(2 * delay, 10_000)) {
      const command = new InvokeCommand({ FunctionName, Payload, LogType: "Tail" });
      const reply = await unless(["TooManyRequestsException"], this.client.send(command, { abortSignal }));
      if (reply) {
        const log = Buffer.from(reply.LogResult ?? "", "base64").toString();
        return {
          payload: reply.Payload?.transformToString() || "null",
          failed: reply.FunctionError !== undefined,
          log,
        };
      }
      await pause(delay * (0.5 + Math.random()), undefined, { signal: abortSignal });
    }
  }
}
