import { gzipSync } from "node:zlib";
import type { APIGatewayProxyEventV2 } from "aws-lambda";
import { MOST_PAYLOAD_BYTES } from "../base/quotas.ts";
import { withTypedParams } from "../core/definition/params/params.ts";
import { parse } from "../core/definition/shape.ts";
import { readJson, readSource } from "../core/definition/source.ts";
import { may } from "../environment/access.ts";
import type { Services } from "../runs/services.ts";
import type { AuditEnd } from "../store/audit.ts";
import { callerOf } from "./caller.ts";
import { roleOf } from "./contract/route.ts";
import type { Route } from "./contract/route.ts";
import { demand, subjectOf } from "./guard.ts";
import type { RouteReply } from "./handler.ts";
import { HttpError, problemResponse } from "./problem.ts";
import type { HttpResponse } from "./problem.ts";

export interface Endpoint {
  route: Route;
  handle: (services: Services, request: object) => RouteReply<unknown> | Promise<RouteReply<unknown>>;
}

export async function serveRoute(
  services: Services,
  { route, handle }: Endpoint,
  event: APIGatewayProxyEventV2,
): Promise<HttpResponse> {
  const { authorizer } = event.requestContext as { authorizer?: unknown };
  const caller = callerOf(authorizer, event.headers.authorization ?? "", services.access);
  let noteEnd: AuditEnd | undefined;
  const authorize = async (island: string, module?: string): Promise<void> => {
    // A refusal is noted too, but only for those who belong to the island: no one else may fill its trail.
    if (route.method !== "GET" && roleOf(route) !== "viewer" && may(caller, "viewer", island))
      noteEnd ??= await services.store.audit.begin(
        island,
        caller.id,
        `${route.method} ${event.requestContext.http.path}`,
      );
    demand(caller, roleOf(route), island, module);
  };

  const answer = async (): Promise<HttpResponse> => {
    demand(caller, "viewer");
    const { pathParameters: path = {}, headers } = event;
    const subject = await subjectOf(services, caller, route.path, path);
    if (subject) await authorize(subject.island);
    else demand(caller, roleOf(route));
    const query = route.query && parse(route.query, { value: event.queryStringParameters ?? {} });
    const body = (): unknown => bodyOf(route, Buffer.from(event.body ?? "", event.isBase64Encoded ? "base64" : "utf8"));
    return fitted(
      responseOf(route, await handle(services, { ...subject, path, query, headers, body, caller, authorize })),
    );
  };
  const response = await answer().catch(problemResponse);
  await noteEnd?.(response.statusCode, response.headers.Location);
  return response;
}

function bodyOf({ body }: Route, bytes: Buffer): unknown {
  if (!body) return undefined;
  if (body.yaml) return readSource(bytes);
  const source = readJson(bytes);
  return parse(body.schema, body.hasParams ? { value: withTypedParams(source) } : source);
}

function responseOf({ response }: Route, { status, body, headers }: RouteReply<unknown>): HttpResponse {
  return {
    statusCode: status,
    headers: { "Content-Type": response === "text" ? "text/plain; charset=utf-8" : "application/json", ...headers },
    body: typeof response === "string" ? String(body) : JSON.stringify(body),
  };
}

/** Lambda's limit counts the body as an escaped string, which a document of 5 MiB can pass. Compressed, it fits. */
function fitted(response: HttpResponse): HttpResponse {
  const fits = (each: HttpResponse): boolean => Buffer.byteLength(JSON.stringify(each)) < MOST_PAYLOAD_BYTES - 4096;
  if (fits(response)) return response;
  const headers = { ...response.headers, "Content-Encoding": "gzip" };
  const compressed = { ...response, headers, body: gzipSync(response.body).toString("base64"), isBase64Encoded: true };
  if (fits(compressed)) return compressed;
  throw new HttpError(
    422,
    "This joins several outputs, and is too large for one reply. Read that of each step or item.",
  );
}
