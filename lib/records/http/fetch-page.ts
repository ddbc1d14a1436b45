import { setTimeout as sleep } from "node:timers/promises";
import { formatDuration } from "../../base/duration.ts";
import { LIMITS } from "../../base/limits.ts";
import { oneLine } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { ConnectionError, exchange, isSuccess, saveBody, startOfBody } from "../../job-kit/http/exchange.ts";
import type { Answer, Call } from "../../job-kit/http/exchange.ts";
import type { JobTools } from "../../job-kit/job-type.ts";
import type { Session } from "../session.ts";

/** An answer whose body has come in full. */
export interface Page extends Omit<Answer, "body"> {
  /** The subject of a sentence. @example "Page 2 of https://example.com/orders" */
  name: string;
  path: string;
  bytes: number;
}

const PASSING_STATUSES = [408, 429, 500, 502, 503, 504];
const PASSING_CODES = ["ECONNRESET", "ECONNREFUSED", "EPIPE", "ETIMEDOUT", "EAI_AGAIN", "Z_BUF_ERROR"];
const FIRST_PAUSE_MS = 250;
/** A server that is busy gets a minute in all, and one that is broken four seconds. */
const MOST_TRIES = { busy: 9, broken: 5 };
const EXCERPT_BYTES = 64 * 1024;

/** The start of a body, for a message. It stands in double quotes, after which a mask job shows nothing. */
export function excerptOf(text: string, { redact }: JobTools): string {
  return JSON.stringify(oneLine(redact(text.slice(0, EXCERPT_BYTES)), 300));
}

/** Saves the body at `path`. A source only reads, so even a POST is sent again after a fault that may pass. */
export async function fetchPage(session: Session, call: Call, name: string, path: string): Promise<Page> {
  const { request, tools } = session;
  for (let tries = 1; ; tries++) {
    let fault: JobFailure, what: string, askedMs: number | undefined, isBusy: boolean;
    try {
      const answer = await exchange(call, request.island, { ...tools, log: () => undefined });
      const { status, headers } = answer;
      if (isSuccess(answer))
        return { ...answer, name, path, bytes: await saveBody(answer, path, LIMITS.downloadBytes) };
      const text = await startOfBody(answer, EXCERPT_BYTES).then(String, () => "");
      what = `${name} answered ${status}`;
      fault = new JobFailure("HttpError", `${what}. ${text.trim() && excerptOf(text, tools)}`.trim());
      askedMs = retryAfter(headers);
      isBusy = status === 429 || (askedMs !== undefined && [403, 503].includes(status));
      if (!isBusy && !PASSING_STATUSES.includes(status)) throw fault;
    } catch (error) {
      tools.signal.throwIfAborted();
      if (!(error instanceof ConnectionError)) throw error;
      error.message = `${name} could not be read. ${error.message}`;
      if (!PASSING_CODES.includes(error.code ?? "")) throw error;
      [fault, what, askedMs, isBusy] = [error, error.message, undefined, false];
    }
    if (tries >= MOST_TRIES[isBusy ? "busy" : "broken"]) throw fault;
    const pauseMs = askedMs === undefined ? FIRST_PAUSE_MS * 2 ** (tries - 1) : Math.max(askedMs, FIRST_PAUSE_MS);
    const pause = formatDuration(Math.min(Math.ceil(pauseMs / 1000), LIMITS.durationSeconds));
    if (pauseMs >= request.deadline - tools.services.clock.now()) {
      if (askedMs === undefined) throw fault;
      const remedy = "Give the step a `retry` with such a delay, or a longer `timeout`.";
      throw new JobFailure(
        "RateLimited",
        `${what}, and asks for a wait of ${pause}, which the job does not have. ${remedy}`,
      );
    }
    tools.log(`${what}. Trying again within ${pause}.\n`);
    await sleep(pauseMs, undefined, { signal: tools.signal });
  }
}

/** In milliseconds. A date is by the server's clock, which may differ from ours. */
function retryAfter(headers: Headers): number | undefined {
  const value = headers.get("retry-after") ?? "";
  if (/^\d+(\.\d+)?$/.test(value)) return Number(value) * 1000;
  // The oldest of HTTP's forms has no zone, and is in GMT too.
  const timeOf = (date: string): number =>
    /\d:\d\d:/.test(date) ? Date.parse(date.replace(/ \d{4}$/, "$& GMT")) : NaN;
  const wait = timeOf(value) - (timeOf(headers.get("date") ?? "") || Date.now());
  return Number.isNaN(wait) ? undefined : Math.max(wait, 0);
}
