import * as z from "zod";
import { isRecord } from "../../core/definition/shape.ts";
import type { PageOf } from "./paging.ts";
import type { HeaderName, PathParameter, ResponseOf, Route } from "./route.ts";

/** A request, before it has an address or a credential. */
export interface WireRequest {
  method: Route["method"];
  /** The parts of the path, which are not yet encoded. */
  segments: string[];
  query: Record<string, string>;
  headers: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
  /** Whether it may be sent again when its fate is unknown. */
  isRepeatable: boolean;
}

export interface WireReply {
  status: number;
  headers: Headers;
  text: string;
}

/** How the command line, or the console, reaches the API. */
export interface Wire {
  /** Throws unless the reply is a success. */
  send(request: WireRequest): Promise<WireReply>;
  /** The error for a reply that cannot be Stepyard's. */
  strangeReply(): Error;
}

type QueryValue = string | number | undefined;

/** The parameters of the route's path, and all else that it takes. */
export type RequestOf<R extends Route> = Record<PathParameter<R>, string | number> & {
  query?: R extends { query: z.ZodObject<infer Shape, z.core.$strict> }
    ? Partial<Record<keyof Shape, QueryValue>>
    : never;
  headers?: Partial<Record<HeaderName<R>, string>>;
  body?: R extends { body: { schema: infer Schema } } ? z.input<Schema> : never;
  /** In place of `body`: a text that is sent as it is, so that its lines and its digits stay. */
  json?: R extends { body: object } ? string : never;
  yaml?: R extends { body: { yaml: true } } ? string : never;
  signal?: AbortSignal;
  /** A GET always is. */
  isRepeatable?: boolean;
};

export interface Answered<T> {
  status: number;
  etag: string;
  value: T;
}

export type PagedRoute = Route & { response: z.ZodType<PageOf<unknown>> };
export type ItemOf<R extends PagedRoute> = z.output<R["response"]>["items"][number];

/** RequestOf any route. */
type AnyRequest = Partial<Pick<WireRequest, "signal" | "isRepeatable">> & {
  query?: Record<string, QueryValue>;
  headers?: Record<string, string>;
  body?: unknown;
  json?: string;
  yaml?: string;
} & Record<string, unknown>;

const PAGE_SIZE = 100;

export function parsedOrNothing(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Tells Stepyard's reply from some other server's. It is lenient, so that a newer Stepyard may add fields and statuses. */
function hasShape(schema: unknown, value: unknown): boolean {
  if (schema instanceof z.ZodOptional) return value === undefined || hasShape(schema.unwrap(), value);
  if (schema instanceof z.ZodUnion) return schema.options.some((option) => hasShape(option, value));
  if (schema instanceof z.ZodArray)
    return Array.isArray(value) && value.every((each) => hasShape(schema.element, each));
  if (schema instanceof z.ZodObject)
    return isRecord(value) && Object.entries(schema.shape).every(([key, field]) => hasShape(field, value[key]));
  return value !== undefined;
}

function wireRequestOf({ method, path }: Route, request: AnyRequest): WireRequest {
  const { query = {}, headers, json, yaml, signal, isRepeatable = method === "GET" } = request;
  const body = yaml ?? json ?? (request.body === undefined ? undefined : JSON.stringify(request.body));
  const type = yaml === undefined ? "application/json" : "application/yaml";
  return {
    method,
    segments: path
      .split("/")
      .slice(1)
      .map((part) => (part.startsWith("{") ? String(request[part.slice(1, -1)]) : part)),
    query: Object.fromEntries(
      Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]])),
    ),
    headers: { ...(body !== undefined && { "content-type": type }), ...headers },
    body,
    signal,
    isRepeatable,
  };
}

/** Calls the routes of the contract, which gives each call the types of its request and its reply. */
export class ApiClient {
  constructor(private readonly wire: Wire) {}

  async call<R extends Route>(route: R, request: RequestOf<R>): Promise<Answered<ResponseOf<R>>> {
    const { status, headers, text } = await this.wire.send(wireRequestOf(route, request as AnyRequest));
    const { response } = route;
    const value = typeof response === "string" ? text : parsedOrNothing(text);
    const type = response === "text" ? "text/plain" : "application/json";
    if (!(typeof response === "string" ? headers.get("content-type")?.startsWith(type) : hasShape(response, value)))
      throw this.wire.strangeReply();
    // A proxy that compresses a reply makes its ETag a weak one.
    return { status, etag: headers.get("etag")?.replace(/^W\//, "") ?? "", value: value as ResponseOf<R> };
  }

  /** One page of a list. It may be short, or empty, though more follow. */
  async page<R extends PagedRoute>(
    route: R,
    request: RequestOf<R>,
    cursor?: string,
    limit?: number,
  ): Promise<PageOf<ItemOf<R>>> {
    const { query, ...rest } = request as AnyRequest;
    const paged: AnyRequest = { ...rest, query: { ...query, cursor, limit: limit ?? query?.limit } };
    const { value } = await this.call<R>(route, paged as RequestOf<R>);
    return value as PageOf<ItemOf<R>>;
  }

  /** The items of a list, up to `most`. */
  async *each<R extends PagedRoute>(route: R, request: RequestOf<R>, most = Infinity): AsyncGenerator<ItemOf<R>> {
    let cursor: string | undefined;
    let left = most;
    do {
      const { items, nextCursor } = await this.page(route, request, cursor, Math.min(left, PAGE_SIZE));
      yield* items;
      left -= items.length;
      cursor = nextCursor;
    } while (cursor && left > 0);
  }
}
