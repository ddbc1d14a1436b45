import type * as z from "zod";
import type { Source } from "../core/definition/source.ts";
import type { Caller } from "../environment/access.ts";
import type { Services } from "../runs/services.ts";
import type { HeaderName, PathParameter, ResponseOf, Route } from "./contract/route.ts";
import type { SubjectOf } from "./guard.ts";

export interface RouteReply<Body, Status = number> {
  status: Status;
  body: Body;
  headers?: Record<string, string>;
}

export function reply<Body, Status extends number>(
  status: Status,
  body: Body,
  headers?: Record<string, string>,
): RouteReply<Body, Status> {
  return { status, body, headers };
}

type BodyOf<R extends Route> = R extends { body: { yaml: true } }
  ? Source
  : R extends { body: { schema: infer Schema } }
    ? z.output<Schema>
    : never;

/** A call, with what the guard has read to let it in: the `pipeline`, `run` or `backfill` that its path names. */
export type RouteRequest<R extends Route> = SubjectOf<R["path"]> & {
  path: Record<PathParameter<R>, string>;
  query: R extends { query: infer Schema } ? z.output<Schema> : undefined;
  headers: Partial<Record<HeaderName<R>, string>>;
  /** Reads the body, and throws if it has problems. A handler calls it once its earlier checks have passed. */
  body: () => BodyOf<R>;
  caller: Caller;
  /**
   * Throws unless the caller has the route's role there, and notes a change in the audit trail. It has been called already
   * for a path that names a pipeline, a folder, a run or a backfill. Any other route calls it as soon as it knows the island.
   */
  authorize: (island: string, module?: string) => Promise<void>;
};

type ReplyOf<R extends Route> = RouteReply<ResponseOf<R>, keyof R["statuses"]>;

export type RouteHandler<R extends Route> = (
  services: Services,
  request: RouteRequest<R>,
) => ReplyOf<R> | Promise<ReplyOf<R>>;

/** One for each route of a group. */
export type Handlers<Routes extends Record<string, Route>> = { [Name in keyof Routes]: RouteHandler<Routes[Name]> };
