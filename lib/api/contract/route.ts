import type * as z from "zod";
import type { Role } from "../../core/messages/roles.ts";

/** One call of the API. Its schemas type its handler and the client, check its requests, and make the OpenAPI document. */
export interface Route {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  /** The least that it takes. By default viewer for a GET, and editor for all else. */
  role?: Role;
  summary: string;
  query?: z.ZodObject;
  headers?: Record<string, { description: string; required: boolean }>;
  body?: {
    schema: z.ZodType;
    optional?: boolean;
    /** It may be YAML. The handler checks it, and so can give each problem its line. */
    yaml?: boolean;
    /** Its `params` stay as they were typed, so that 1.10 is not read as 1.1. */
    hasParams?: boolean;
  };
  /** A schema stands for JSON. A `document` is any JSON, and travels as text so that its numbers keep their digits. */
  response: z.ZodType | "text" | "document";
  statuses: Record<number, string>;
}

/** Keeps the exact type of what it is given. */
export function route<const R extends Route>(definition: R): R {
  return definition;
}

export function roleOf({ role, method }: Route): Role {
  return role ?? (method === "GET" ? "viewer" : "editor");
}

type ParametersIn<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | ParametersIn<Rest> : never;

/** The names between braces in its path. */
export type PathParameter<R extends Route> = ParametersIn<R["path"]>;

/** In lower case. */
export type HeaderName<R extends Route> = R extends { headers: object }
  ? Lowercase<keyof R["headers"] & string>
  : never;

export type ResponseOf<R extends Route> = R["response"] extends infer Schema extends z.ZodType
  ? z.output<Schema>
  : string;

export const IDEMPOTENCY_KEY = {
  "Idempotency-Key": { description: "A repeat with the same key starts nothing new", required: false },
};
