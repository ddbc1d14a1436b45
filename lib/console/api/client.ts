import { ApiClient } from "../../api/contract/client.ts";
import type { WireReply, WireRequest } from "../../api/contract/client.ts";
import type { Problem } from "../../base/problems.ts";
import { bearerToken } from "./sign-in.ts";

/** A problem document, or no answer at all, which has the status 0. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly problems: readonly Problem[] = [],
  ) {
    super(message);
  }
}

async function send({ method, segments, query, headers, body, signal }: WireRequest): Promise<WireReply> {
  // A field that is left empty filters nothing.
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== "")).toString();
  const token = await bearerToken();
  const response = await fetch(`/${segments.map(encodeURIComponent).join("/")}${search && `?${search}`}`, {
    method,
    signal,
    body,
    headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }) },
  }).catch((error: Error) => {
    throw signal?.aborted ? error : new ApiError(0, "The server does not answer.");
  });
  if (response.ok) return { status: response.status, headers: response.headers, text: await response.text() };
  const { detail, message, errors } = (await response.json().catch(() => ({}))) as {
    detail?: string;
    message?: string;
    errors?: Problem[];
  };
  throw new ApiError(response.status, detail ?? message ?? `The server answered ${response.status}.`, errors);
}

export const client = new ApiClient({
  send,
  strangeReply: () => new Error("The server does not answer as Stepyard does."),
});

export function statusOf(error: unknown): number | undefined {
  return error instanceof ApiError ? error.status : undefined;
}
