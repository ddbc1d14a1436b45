import { setTimeout as sleep } from "node:timers/promises";
import type { Wire, WireReply, WireRequest } from "../../../api/contract/client.ts";
import type { Authorize, Outgoing } from "../../../base/http-request.ts";
import { oneLine, quote } from "../../../base/problems.ts";
import { badInput, CallFailed } from "./failures.ts";
import { errorOf, isPassing } from "./refusal.ts";

export type Transport = (url: URL, init: Omit<Outgoing, "url"> & RequestInit) => Promise<Response>;

/** API Gateway gives up after 30 seconds. */
export const TIMEOUT_MS = 60_000;
const UPLOAD_MS = 15 * 60_000;
const RETRY_PAUSES_MS = [250, 1000];

/** Leaves only the characters that Signature Version 4 leaves, so that what is sent is what is signed. */
export function encode(part: string): string {
  return encodeURIComponent(part).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** Reaches the REST API. A refusal is thrown as InvalidInput, and any other failure as CallFailed. */
export class HttpWire implements Wire {
  constructor(
    readonly base: URL,
    private readonly authorize: Authorize,
    private readonly transport: Transport = fetch,
  ) {}

  async send({ method, segments, query, headers, body, isRepeatable }: WireRequest): Promise<WireReply> {
    const answer = await this.sendWithRetries(
      { method, url: this.urlOf(segments, query), headers, body },
      isRepeatable,
    );
    if (answer.status >= 300) throw errorOf(answer, this.base.href);
    return answer;
  }

  /** A path is the API's own. Any other address carries its own signature, and is never sent the caller's credentials. */
  async upload(address: string, given: Record<string, string>, body: Buffer): Promise<void> {
    const isOwn = address.startsWith("/");
    const url = isOwn ? this.urlOf(address.split("/").slice(1), {}) : new URL(address);
    const headers = isOwn ? await this.headersFor({ method: "PUT", url, headers: given }) : given;
    for (let tries = 0; ; tries++) {
      const signal = AbortSignal.timeout(UPLOAD_MS);
      const { status, text } = await fetch(url, { method: "PUT", headers, body, redirect: "manual", signal })
        .then(async (response) => ({ status: response.status, text: await response.text() }))
        .catch((error: Error) => ({ status: undefined, text: ((error.cause ?? error) as Error).message }));
      if (status !== undefined && status < 300) return;
      const pause = (status ?? 500) >= 500 ? RETRY_PAUSES_MS[tries] : undefined;
      // S3's errors repeat the request, with its signature.
      const reason = oneLine(/<Message>(.*?)<\/Message>/s.exec(text)?.[1] ?? text, 300);
      if (pause === undefined) throw new CallFailed(`The code cannot be uploaded to ${url.host}: ${reason || status}`);
      await sleep(pause);
    }
  }

  strangeReply(): Error {
    return new CallFailed(`${this.base.href} does not answer as Stepyard does. Check --url.`);
  }

  /** The request's headers, with those that say who is calling. */
  async headersFor(request: Outgoing): Promise<Record<string, string>> {
    const headers = await this.authorize(request);
    // The error that `fetch` would throw quotes the value, which may be a secret.
    const [unfit] = Object.entries(headers).find(([, value]) => /[^ -~]/.test(value)) ?? [];
    if (unfit)
      throw badInput(
        "invalid-value",
        `The ${unfit} header cannot be sent.`,
        "Use printable ASCII in a token or a key.",
      );
    return headers;
  }

  private urlOf(segments: readonly string[], query: WireRequest["query"]): URL {
    // However these are encoded, a URL drops them, and the call would reach another route.
    const stray = segments.find((part) => /^\.{0,2}$/.test(part));
    if (stray !== undefined) throw badInput("invalid-value", `${quote(stray)} is not a name or an id.`, "Check it.");
    const url = new URL(this.base);
    url.pathname = [url.pathname.replace(/\/+$/, ""), ...segments.map(encode)].join("/");
    url.search = Object.entries(query)
      .map(([name, value]) => `${name}=${encode(value)}`)
      .join("&");
    return url;
  }

  private async sendWithRetries(request: Outgoing, isRepeatable: boolean): Promise<WireReply> {
    for (const pause of RETRY_PAUSES_MS) {
      try {
        const answer = await this.sendOnce(request);
        // A call that was throttled has done nothing.
        if (!(isRepeatable ? isPassing(answer) : answer.status === 429)) return answer;
      } catch (error) {
        if (!(isRepeatable && error instanceof CallFailed)) throw error;
      }
      await sleep(pause);
    }
    return this.sendOnce(request);
  }

  private async sendOnce(request: Outgoing): Promise<WireReply> {
    const { method, url, body } = request;
    const headers = await this.headersFor(request);
    try {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      const response = await this.transport(url, { method, headers, body, redirect: "manual", signal });
      const text = await response.text();
      return { status: response.status, headers: response.headers, text };
    } catch (error) {
      const { message, code } = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
      throw new CallFailed(`${this.base.href} cannot be reached: ${oneLine(message || String(code), 300)}`);
    }
  }
}
