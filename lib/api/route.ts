import { gzipSync } from "node:zlib";
import type { APIGatewayProxyEventV2 } from "aws-lambda";
import type * as z from "zod";
import { MOST_PAYLOAD_BYTES } from "../aws/quotas.ts";
import { parse } from "../definition/shape.ts";
import type { Services } from "../services.ts";
import { HttpError } from "./problem.ts";
import type { HttpResponse } from "./problem.ts";

export interface ApiRequest<Query> {
  path: (name: string) => string;
  query: Query;
  /** By lower-case name. */
  headers: Record<string, string | undefined>;
  body: Uint8Array;
}

/** One call of the API: what the router, the OpenAPI document and the handler each need. */
export interface Route<Query = unknown> {
  method: "GET" | "POST" | "PUT";
  path: string;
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

export async function serveRoute(
  services: Services,
  route: Route,
  event: APIGatewayProxyEventV2,
): Promise<HttpResponse> {
  const response = await route.handle(services, {
    path: (name) => event.pathParameters?.[name] ?? "",
    query: route.query && parse(route.query, { value: event.queryStringParameters ?? {} }),
    headers: event.headers,
    body: Buffer.from(event.body ?? "", event.isBase64Encoded ? "base64" : "utf8"),
  });
  return fitted(response);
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
