import { gzipSync } from "node:zlib";
import type { APIGatewayProxyEventV2 } from "aws-lambda";
import type * as z from "zod";
import { may } from "../access.ts";
import type { Caller, Role } from "../access.ts";
import { MOST_PAYLOAD_BYTES } from "../aws/quotas.ts";
import { parse } from "../definition/shape.ts";
import type { Services } from "../services.ts";
import { audit } from "./audit.ts";
import { callerOf } from "./caller.ts";
import { demand, islandOfPath } from "./guard.ts";
import { HttpError, problemResponse } from "./problem.ts";
import type { HttpResponse } from "./problem.ts";

export interface ApiRequest<Query> {
  path: (name: string) => string;
  query: Query;
  /** By lower-case name. */
  headers: Record<string, string | undefined>;
  body: Uint8Array;
  caller: Caller;
  /**
   * Throws unless the caller has the route's role there, and notes a change in the audit trail. It has been called already
   * for a path that names a pipeline, a run or a backfill. Any other route calls it as soon as it knows the island.
   */
  authorize: (island: string, module?: string) => Promise<void>;
}

/** One call of the API: what the router, the OpenAPI document and the handler each need. */
export interface Route<Query = unknown> {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  /** The least that it takes. By default viewer for a GET, and editor for all else. */
  role?: Role;
  summary: string;
  query?: z.ZodType<Query> & { shape: z.ZodRawShape };
  headers?: Record<string, { description: string; required: boolean }>;
  body?: { schema: z.ZodType; yaml?: boolean; optional?: boolean };
  /** A schema stands for JSON; `text` for plain text. */
  response: z.ZodType | "text";
  statuses: Record<number, string>;
  handle(services: Services, request: ApiRequest<Query>): Promise<HttpResponse>;
}

export function defineRoute<Query>(route: Route<Query>): Route {
  return route;
}

export function roleOf({ role, method }: Route): Role {
  return role ?? (method === "GET" ? "viewer" : "editor");
}

export async function serveRoute(
  services: Services,
  route: Route,
  event: APIGatewayProxyEventV2,
): Promise<HttpResponse> {
  const { authorizer } = event.requestContext as { authorizer?: unknown };
  const caller = callerOf(authorizer, event.headers.authorization ?? "", services.access);
  const path = (name: string): string => event.pathParameters?.[name] ?? "";
  let noteEnd: Awaited<ReturnType<typeof audit>> | undefined;
  const authorize = async (island: string, module?: string): Promise<void> => {
    // A refusal is noted too, but only for those who belong to the island: no one else may fill its trail.
    if (route.method !== "GET" && roleOf(route) !== "viewer" && may(caller, "viewer", island))
      noteEnd ??= await audit(services, island, caller.id, `${route.method} ${event.requestContext.http.path}`);
    demand(caller, roleOf(route), island, module);
  };
  const answer = async (): Promise<HttpResponse> => {
    demand(caller, "viewer");
    const island = await islandOfPath(services, caller, route.path, path);
    if (island === undefined) demand(caller, roleOf(route));
    else await authorize(island);
    const query = route.query && parse(route.query, { value: event.queryStringParameters ?? {} });
    const body = Buffer.from(event.body ?? "", event.isBase64Encoded ? "base64" : "utf8");
    return fitted(await route.handle(services, { path, query, headers: event.headers, body, caller, authorize }));
  };
  const response = await answer().catch(problemResponse);
  await noteEnd?.(response.statusCode, response.headers.Location);
  return response;
}

export function json(statusCode: number, value: unknown, headers?: Record<string, string>): HttpResponse {
  return { statusCode, headers: { "Content-Type": "application/json", ...headers }, body: JSON.stringify(value) };
}

export function text(type: string, body: string): HttpResponse {
  return { statusCode: 200, headers: { "Content-Type": type }, body };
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
