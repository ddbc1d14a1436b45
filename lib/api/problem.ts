import { STATUS_CODES } from "node:http";
import type * as z from "zod";
import { Conflict, NotFound, Stale } from "../base/errors.ts";
import { InvalidInput } from "../base/problems.ts";
import type { Problem } from "../base/problems.ts";
import type { problemSchema } from "./contract/problem.ts";

export interface HttpResponse {
  statusCode: number;
  headers: Record<string, string>;
  body: string;
  isBase64Encoded?: boolean;
}

/** A refusal that has to do with HTTP alone. */
export class HttpError extends Error {
  override readonly name = "HttpError";

  constructor(
    readonly status: number,
    message: string,
    readonly headers: Record<string, string> = {},
  ) {
    super(message);
  }
}

const STATUS_BY_CODE: Record<string, number> = { syntax: 400, encoding: 400, "too-large": 413 };

/** An RFC 9457 problem document. An unforeseen error is logged, and not shown to the caller. */
export function problemResponse(error: unknown): HttpResponse {
  if (error instanceof InvalidInput) {
    const { problems } = error;
    const [first] = problems;
    const detail = problems.length === 1 ? (first?.message ?? "") : `The request has ${problems.length} problems.`;
    return problem(STATUS_BY_CODE[first?.code ?? ""] ?? 422, detail, problems);
  }
  if (error instanceof HttpError) return problem(error.status, error.message, [], error.headers);
  if (error instanceof NotFound) return problem(404, error.message);
  if (error instanceof Conflict) return problem(409, error.message);
  if (error instanceof Stale) return problem(412, error.message);
  console.error(error);
  return problem(500, "Stepyard could not finish the request. Its log has the cause.");
}

function problem(
  status: number,
  detail: string,
  errors: Problem[] = [],
  headers: Record<string, string> = {},
): HttpResponse {
  const document: z.output<typeof problemSchema> = {
    type: "about:blank",
    title: STATUS_CODES[status] ?? "Error",
    status,
    detail,
    errors,
  };
  return {
    statusCode: status,
    headers: { "Content-Type": "application/problem+json", ...headers },
    body: JSON.stringify(document),
  };
}
