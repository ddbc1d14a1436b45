import { timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { IncomingHttpHeaders, IncomingMessage, Server } from "node:http";
import { HttpError, problemResponse } from "../api/problem.ts";
import type { HttpResponse } from "../api/problem.ts";
import { digest } from "../base/digest.ts";
import { MOST_PAYLOAD_BYTES } from "../base/quotas.ts";
import { tooLarge } from "../core/definition/source.ts";
import { consoleFile } from "./console-files.ts";

export const HOST = "127.0.0.1";
const LOOPBACK_NAME = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;

/** A call under /v1/ that came with a token. Its path has no dot segments left. */
export interface ApiCall {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface LoopbackOptions {
  port: number;
  /** Any one of these lets a caller in. */
  tokens: readonly string[];
  /** Told to a caller who has none of them. */
  tokenRemedy: string;
  /** @default Lambda's limit */
  mostBytes?: (url: URL) => number | undefined;
  api: (call: ApiCall) => Promise<HttpResponse>;
}

/** Serves the console's files to this machine, and the API to those on it who hold a token. */
export async function listenOnLoopback({
  port,
  tokens,
  tokenRemedy,
  mostBytes,
  api,
}: LoopbackOptions): Promise<Server> {
  const answer = async (request: IncomingMessage): Promise<HttpResponse> => {
    const { method = "GET", headers } = request;
    checkOrigin(headers);
    const url = new URL(`http://${HOST}${request.url?.startsWith("/") ? request.url : "/"}`);
    if (!url.pathname.startsWith("/v1/")) return consoleFile(method, url.pathname);
    if (!holdsOneOf(tokens, headers)) throw new HttpError(401, tokenRemedy, { "WWW-Authenticate": "Bearer" });
    return api({ method, url, headers, body: await bodyOf(request, mostBytes?.(url)) });
  };
  const server = createServer((request, response) => {
    void answer(request)
      .catch(problemResponse)
      .then(({ statusCode, headers, body, isBase64Encoded }) =>
        response.writeHead(statusCode, headers).end(Buffer.from(body, isBase64Encoded ? "base64" : "utf8")),
      );
  });
  await once(server.listen(port, HOST), "listening");
  return server;
}

/** A caller can run scripts. So a web page must not get in, not even by pointing its own name at this machine. */
function checkOrigin({ host = "", origin }: IncomingHttpHeaders): void {
  if (!LOOPBACK_NAME.test(host)) throw new HttpError(403, `Call this server as ${HOST} or localhost.`);
  if (origin !== undefined && origin !== `http://${host}`)
    throw new HttpError(403, "Pages of other origins may not call this server.");
}

function holdsOneOf(tokens: readonly string[], { authorization = "" }: IncomingHttpHeaders): boolean {
  const hashOf = (token: string): Buffer => Buffer.from(digest(token, 64));
  const given = hashOf(/^Bearer +(.+)$/i.exec(authorization)?.[1] ?? "");
  return tokens.some((token) => timingSafeEqual(given, hashOf(token)));
}

async function bodyOf(request: IncomingMessage, most: number = MOST_PAYLOAD_BYTES): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > most) break;
    chunks.push(chunk);
  }
  if (size > most) {
    request.resume();
    throw tooLarge(most, "The request");
  }
  return Buffer.concat(chunks);
}
