import { timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { IncomingMessage, Server } from "node:http";
import { apiHandler } from "../../functions/api.ts";
import { HttpError, problemResponse } from "../api/problem.ts";
import type { HttpResponse } from "../api/problem.ts";
import { MOST_PAYLOAD_BYTES } from "../aws/quotas.ts";
import { digest } from "../aws/names.ts";
import { tooLarge } from "../definition/source.ts";
import { fromHandler } from "./lambda.ts";
import type { Runtime } from "./runtime.ts";

const HOST = "127.0.0.1";
const LOOPBACK_NAME = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;

/** Does for the API function what API Gateway does on AWS, with a token in place of IAM. */
export async function startServer({ services, clock }: Runtime, port: number, token: string): Promise<Server> {
  const api = fromHandler(apiHandler(services));
  const answer = async (request: IncomingMessage): Promise<HttpResponse> => {
    authorize(request, token);
    const event = JSON.stringify(await eventOf(request));
    const { failed, payload } = await clock.hold(() => api(event));
    if (failed) throw new Error(payload);
    return JSON.parse(payload) as HttpResponse;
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
function authorize({ headers: { host = "", origin, authorization = "" } }: IncomingMessage, token: string): void {
  if (!LOOPBACK_NAME.test(host)) throw new HttpError(403, `Call this server as ${HOST} or localhost.`);
  if (origin !== undefined && origin !== `http://${host}`)
    throw new HttpError(403, "Pages of other origins may not call this server.");
  const [given, expected] = [/^Bearer +(.+)$/i.exec(authorization)?.[1] ?? "", token].map((each) =>
    Buffer.from(digest(each, 64)),
  ) as [Buffer, Buffer];
  if (!timingSafeEqual(given, expected)) {
    throw new HttpError(401, "Send the token that `stepyard serve` printed, as Authorization: Bearer TOKEN.", {
      "WWW-Authenticate": "Bearer",
    });
  }
}

/** The request as an HTTP API hands it to a function, in payload format 2.0. */
async function eventOf(request: IncomingMessage): Promise<object> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > MOST_PAYLOAD_BYTES) break;
    chunks.push(chunk);
  }
  if (size > MOST_PAYLOAD_BYTES) {
    request.resume();
    throw tooLarge(MOST_PAYLOAD_BYTES, "The request");
  }
  const { pathname, searchParams } = new URL(`http://${HOST}${request.url?.startsWith("/") ? request.url : "/"}`);
  return {
    version: "2.0",
    headers: request.headers,
    queryStringParameters: Object.fromEntries(
      [...searchParams.keys()].map((name) => [name, searchParams.getAll(name).join(",")]),
    ),
    requestContext: { authorizer: { holdsLocalToken: true }, http: { method: request.method, path: pathname } },
    body: Buffer.concat(chunks).toString("base64"),
    isBase64Encoded: true,
  };
}
