import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { parseKeepingDigits } from "../../base/json-text.ts";
import { refuse } from "../../base/problems.ts";
import { inputText } from "../../core/messages/start.ts";
import { requestOf } from "../start-options.ts";
import type { StartOptions } from "../start-options.ts";
import type { RemoteOptions } from "./api/connect.ts";

// What `start`, `rerun` and `backfill` share.

export interface LaunchOptions extends RemoteOptions, StartOptions {
  pipelineVersion?: number | "latest";
  key?: string;
  wait?: boolean;
}

export interface LaunchCall {
  json?: string;
  headers: { "idempotency-key": string };
  isRepeatable: true;
}

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 3000;

export function inputOf(text: string): unknown {
  try {
    return parseKeepingDigits(text);
  } catch (error) {
    const message = `The input is not JSON: ${(error as Error).message}`;
    return refuse([{ code: "invalid-input", path: ["--input"], message, remedy: "Give JSON, or @FILE." }]);
  }
}

/** There is always a key, so that a call whose answer was lost can be sent again. */
export async function launchCall(options: LaunchOptions, more: object = {}): Promise<LaunchCall> {
  const { input, params, logicalTime } = await requestOf(options);
  const json = inputText({
    input: input === undefined ? undefined : inputOf(input),
    params,
    logicalTime: logicalTime === undefined ? undefined : new Date(logicalTime).toISOString(),
    // That is the default of all but a rerun, which says so in `more`.
    version: options.pipelineVersion === "latest" ? undefined : options.pipelineVersion,
    ...more,
  });
  return { json, headers: { "idempotency-key": options.key || randomUUID() }, isRepeatable: true };
}

/** Reads something again, less and less often, until `look` says that it has ended. */
export async function poll<T>(first: T, read: () => Promise<{ value: T }>, look: (value: T) => boolean): Promise<T> {
  let value = first;
  for (let pause = FIRST_PAUSE_MS; !look(value); pause = Math.min(pause * 1.3, LONGEST_PAUSE_MS)) {
    await sleep(pause);
    ({ value } = await read());
  }
  return value;
}
