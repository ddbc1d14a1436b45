import { parsedOrNothing } from "../../../api/contract/client.ts";
import { problemSchema } from "../../../api/contract/problem.ts";
import { HttpError } from "../../../api/problem.ts";
import type { HttpResponse } from "../../../api/problem.ts";
import { InvalidInput, oneLine } from "../../../base/problems.ts";
import { PAGE_HEADERS } from "../../../local/console-files.ts";
import type { ApiCall } from "../../../local/loopback.ts";
import { encode, TIMEOUT_MS } from "./http-wire.ts";
import type { HttpWire } from "./http-wire.ts";
import { gatewayError } from "./refusal.ts";

// Passes the console's calls on to a deployed API, in the user's name.

/** Nothing else crosses: not the page's token or cookies, nor the encoding of a reply, which `fetch` has undone. */
const SENT = ["accept", "content-type", "if-match", "idempotency-key"];
const RETURNED = ["content-type", "etag", "location", "allow", "retry-after"];

const RENEW_AWS =
  "Sign in to AWS again. If the keys come from variables or a credentials file, restart `stepyard console` too.";

/** Leaves only the characters that Signature Version 4 leaves, so that what is sent is what is signed. */
function strictly(encoded: string): string {
  return encoded.replace(/[^\w.~%/-]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

function targetOf(base: URL, { pathname, searchParams }: URL): URL {
  const url = new URL(base);
  url.pathname = base.pathname.replace(/\/+$/, "") + strictly(pathname);
  // The gateway would join the values of a repeated name just so.
  url.search = [...new Set(searchParams.keys())]
    .map((name) => [name, searchParams.getAll(name).join(",")].map(encode).join("="))
    .join("&");
  return url;
}

function only(names: readonly string[], valueOf: (name: string) => unknown): Record<string, string> {
  return Object.fromEntries(
    names.flatMap((name) => {
      const value = valueOf(name);
      return typeof value === "string" ? [[name, value]] : [];
    }),
  );
}

/** Words for a refusal that did not come from Stepyard, but from the gateway before it. */
function gatewayRefusal(base: URL, status: number, value: unknown, isSigned: boolean): string {
  // On its later lines a gateway may quote the signed request, with the session's token.
  const [said = ""] = (gatewayError.safeParse(value).data?.message ?? "").split("\n");
  const told = `${base.href} answered ${status}${said && ` (${oneLine(said, 300)})`}.`;
  if (status !== 401 && status !== 403) return told;
  return isSigned
    ? `${told} Your AWS credentials have expired, or may not call this API. ${RENEW_AWS}`
    : `${told} STEPYARD_TOKEN has expired, or is not for this API. Restart \`stepyard console\` with a new one.`;
}

export async function relay(wire: HttpWire, call: ApiCall): Promise<HttpResponse> {
  const base = wire.base;
  const { method } = call;
  const url = targetOf(base, call.url);
  const body = call.body.length > 0 && method !== "GET" && method !== "HEAD" ? call.body : undefined;
  const request = { method, url, body, headers: only(SENT, (name) => call.headers[name]) };
  const headers = await wire.headersFor(request).catch((error: unknown) => {
    const [problem] = error instanceof InvalidInput ? error.problems : [];
    if (!problem) throw error;
    throw problem.code === "credentials"
      ? new HttpError(403, `${problem.message} ${RENEW_AWS}`)
      : new HttpError(400, `${problem.message} ${problem.remedy}`);
  });

  const [response, content] = await exchange(url, { method, headers, body });
  const { status } = response;
  if (status >= 300 && status < 400)
    throw new HttpError(502, `${base.href} redirects, which is not followed. Give the API's own address as --url.`);
  const returned = only(RETURNED, (name) => response.headers.get(name));
  if (status >= 400 && !problemSchema.safeParse(parsedOrNothing(content.toString())).success) {
    const detail = gatewayRefusal(base, status, parsedOrNothing(content.toString()), "x-amz-date" in headers);
    throw new HttpError(
      status,
      detail,
      only(["retry-after"], (name) => returned[name]),
    );
  }
  return {
    statusCode: status,
    headers: { ...PAGE_HEADERS, "cache-control": "no-store", ...returned },
    body: content.toString("base64"),
    isBase64Encoded: true,
  };
}

async function exchange(url: URL, init: RequestInit): Promise<[Response, Buffer]> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  try {
    const response = await fetch(url, { ...init, redirect: "manual", signal });
    return [response, Buffer.from(await response.arrayBuffer())];
  } catch (error) {
    const { message, code } = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
    const cause = oneLine(message || String(code), 300);
    throw new HttpError(signal.aborted ? 504 : 502, `${url.origin} cannot be reached: ${cause}`);
  }
}
