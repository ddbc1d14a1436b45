import { createWriteStream } from "node:fs";
import { request as plainRequest } from "node:http";
import type { IncomingMessage } from "node:http";
import { request as secureRequest } from "node:https";
import { pipeline as chain } from "node:stream";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { formatBytes } from "../../base/limits.ts";
import { JobFailure } from "../failure.ts";
import type { JobTools } from "../job-type.ts";

// Sends a request and follows its redirects. It does not use `fetch`, which takes a compressed body that stops halfway
// for a whole one.

const MOST_REDIRECTS = 10;
const CONNECT_MS = 10_000;
const SILENCE_MS = 300_000;
const DEFAULT_HEADERS = { accept: "*/*", "accept-encoding": "gzip", "user-agent": "stepyard" };

export interface Call {
  method: string;
  url: URL;
  headers: Headers;
  body?: string;
}

export interface Answer {
  /** The last one, after any redirects. */
  call: Call;
  status: number;
  headers: Headers;
  /** Without its content encoding. It must be read or left, or its connection stays open. */
  body: AsyncIterable<Buffer>;
}

/** No answer came, or only part of one. */
export class ConnectionError extends JobFailure {
  readonly code?: string;

  constructor(what: string, cause: NodeJS.ErrnoException) {
    super("ConnectionError", `${what}: ${cause.message || cause.code}`, { cause });
    this.code = cause.code;
  }
}

/** Text is sent as it is, and anything else as JSON. */
export function callOf(method: string, url: URL, headers: Headers, content: unknown): Call {
  if (content === undefined || typeof content === "string") return { method, url, headers, body: content };
  if (!headers.has("content-type")) headers.set("content-type", "application/json");
  return { method, url, headers, body: JSON.stringify(content) };
}

/** The query is left out of logs and errors, since keys are often passed in it. */
export function describe({ method, url }: Call): string {
  return `${method} ${url.origin}${url.pathname}`;
}

export const isSuccess = ({ status }: Pick<Answer, "status">): boolean => status >= 200 && status < 300;

export const headersOf = ({ headers }: Pick<Answer, "headers">): Record<string, string | null> =>
  Object.fromEntries([...headers.keys()].map((name) => [name, headers.get(name)]));

export const isCallable = ({ protocol, username, password }: URL): boolean =>
  /^https?:$/.test(protocol) && !username && !password;

/** Every request on the way must be to a host that the island is granted. */
export async function exchange(first: Call, island: string, tools: JobTools): Promise<Answer> {
  for (let [call, redirects] = [first, 0]; ; redirects++) {
    checkHost(call.url, island, tools);
    const message = await send(call, tools.signal);
    const headers = new Headers();
    for (const [name, values = []] of Object.entries(message.headersDistinct))
      for (const value of values) headers.append(name, value);
    const answer = { call, status: message.statusCode as number, headers, body: bodyOf(call, message) };
    tools.log(`${describe(call)} answered ${answer.status}\n`);
    const next = redirects < MOST_REDIRECTS ? redirected(call, answer) : undefined;
    if (!next) return answer;
    message.destroy();
    call = next;
  }
}

/** Reads a little past `most` bytes at most. */
export async function startOfBody({ body }: Answer, most: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    if ((size += chunk.length) > most) break;
  }
  return Buffer.concat(chunks);
}

/** Gives the number of bytes. */
export async function saveBody({ call, body }: Answer, path: string, most: number): Promise<number> {
  let size = 0;
  async function* counted(): AsyncGenerator<Buffer> {
    for await (const chunk of body) {
      if ((size += chunk.length) > most)
        throw new JobFailure(
          "AnswerTooLarge",
          `${describe(call)} answered with more than the limit of ${formatBytes(most)}. Ask for less at a time.`,
        );
      yield chunk;
    }
  }
  await pipeline(counted, createWriteStream(path));
  return size;
}

function checkHost({ hostname }: URL, island: string, { services }: JobTools): void {
  const { hosts } = services.grantsOf(island);
  if (!hosts || hosts.some((host) => (host.startsWith("*") ? hostname.endsWith(host.slice(1)) : hostname === host)))
    return;
  throw new JobFailure("HostNotGranted", `This environment does not grant the island ${island} the host ${hostname}.`);
}

function send(call: Call, signal: AbortSignal): Promise<IncomingMessage> {
  const { method, url, body } = call;
  const headers: Record<string, string> = { ...DEFAULT_HEADERS, ...Object.fromEntries(call.headers) };
  // Another `host` would reach a site that is not granted through one that is.
  for (const name of ["host", "content-length", "transfer-encoding"]) delete headers[name];
  if (body !== undefined) headers["content-length"] = String(Buffer.byteLength(body));
  if (body !== undefined) headers["content-type"] ??= "text/plain;charset=UTF-8";
  return new Promise((resolve, reject) => {
    const options = { method, headers, signal, timeout: CONNECT_MS };
    const request = (url.protocol === "https:" ? secureRequest : plainRequest)(url, options, resolve);
    // This takes the place of the first timeout once there is a connection.
    request.setTimeout(SILENCE_MS);
    request.on("timeout", () => request.destroy(Object.assign(new Error("It timed out"), { code: "ETIMEDOUT" })));
    request.on("error", (cause) => reject(new ConnectionError(`${describe(call)} failed`, cause)));
    // As text, the body would take the headers into its own encoding.
    request.end(body === undefined ? undefined : Buffer.from(body));
  });
}

async function* bodyOf(call: Call, message: IncomingMessage): AsyncGenerator<Buffer> {
  const encodings = message.headers["content-encoding"]?.toLowerCase().match(/\b(gzip|deflate|br)\b/g) ?? [];
  const isEmpty = call.method === "HEAD" || message.statusCode === 204 || message.headers["content-length"] === "0";
  let stream: Readable = message;
  for (const encoding of isEmpty ? [] : encodings.reverse())
    stream = chain(stream, encoding === "br" ? createBrotliDecompress() : createUnzip(), () => undefined);
  try {
    yield* stream as AsyncIterable<Buffer>;
  } catch (cause) {
    throw new ConnectionError(`${describe(call)} answered with a body that is cut short or damaged`, cause as Error);
  }
}

/**
 * Browsers turn a POST into a GET after a 301 or 302, which would pass off a write that never happened as done. They
 * also hand keys in headers to the other site. Here the first is not followed, and the second gets no headers.
 */
function redirected(call: Call, { status, headers }: Answer): Call | undefined {
  const location = headers.get("location") ?? "";
  const url = location && URL.canParse(location, call.url.href) ? new URL(location, call.url) : undefined;
  if (!url || !isCallable(url)) return undefined;
  const isSameOrigin = url.origin === call.url.origin;
  const kept = isSameOrigin ? call.headers : new Headers();
  const isRead = call.method === "GET" || call.method === "HEAD";
  if (status === 303 || (isRead && [301, 302, 307, 308].includes(status)))
    return { method: isRead ? call.method : "GET", url, headers: kept };
  return isSameOrigin && [307, 308].includes(status) ? { ...call, url } : undefined;
}
