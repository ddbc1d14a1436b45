import { MIMEType } from "node:util";
import { LIMITS } from "../../base/limits.ts";
import { oneLine } from "../../base/problems.ts";
import { documentTooLarge, parseDocument } from "../../job-kit/documents.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { defineJob } from "../../job-kit/job-type.ts";
import type { JobTools } from "../../job-kit/job-type.ts";
import { encodingOf } from "../../records/schema.ts";
import { filledRequest, httpSettings } from "./request.ts";

const MOST_REDIRECTS = 10;

interface Call {
  method: string;
  url: URL;
  headers: Headers;
  body?: string;
}

export const http = defineJob({
  type: "http",
  summary: "Calls a URL",
  schema: httpSettings,
  expressions: ["bodyFrom"],
  templates: ["url", "headers", "body"],
  takesSecrets: true,
  runsIn: "worker",
  verdictField: "body",
  async run({ with: settings, input, variables, params, island }, tools) {
    const { method = "GET", bodyFrom } = settings;
    const { url, headers, body } = filledRequest(settings, params);
    const content: unknown = bodyFrom
      ? JSON.parse(await tools.services.evaluator.evaluate({ expr: bodyFrom, input, variables }, tools.signal))
      : body;
    const isJson = content !== undefined && typeof content !== "string";
    if (isJson && !headers.has("content-type")) headers.set("content-type", "application/json");

    let call: Call = { method, url, headers, body: isJson ? JSON.stringify(content) : content };
    for (let redirects = 0; ; redirects++) {
      checkHost(call.url, island, tools);
      const { response, bytes } = await exchange(call, tools);
      const next = redirects < MOST_REDIRECTS ? redirected(call, response) : undefined;
      if (!next) return outputOf(call, response, bytes, settings.responseEncoding, tools);
      call = next;
    }
  },
});

function checkHost({ hostname }: URL, island: string, { services }: JobTools): void {
  const { hosts } = services.grantsOf(island);
  if (!hosts || hosts.some((host) => (host.startsWith("*") ? hostname.endsWith(host.slice(1)) : hostname === host)))
    return;
  throw new JobFailure("HostNotGranted", `This environment does not grant the island ${island} the host ${hostname}.`);
}

/** The query is left out of logs and errors, since keys are often passed in it. */
function describe({ method, url }: Call): string {
  return `${method} ${url.origin}${url.pathname}`;
}

/** Reads a little past the limit on documents at most. */
async function exchange(call: Call, { signal, log }: JobTools): Promise<{ response: Response; bytes: Buffer }> {
  try {
    const response = await fetch(call.url, { ...call, signal, redirect: "manual" });
    log(`${describe(call)} answered ${response.status}\n`);
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
      chunks.push(chunk);
      if ((size += chunk.length) > LIMITS.documentBytes) break;
    }
    return { response, bytes: Buffer.concat(chunks) };
  } catch (error) {
    const { message, code } = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
    throw new JobFailure("ConnectionError", `${describe(call)} failed: ${message || code}`, { cause: error });
  }
}

/**
 * Browsers turn a POST into a GET after a 301 or 302, which would pass off a write that never happened as done. They
 * also hand keys in headers to the other site. Here the first is not followed, and the second gets no headers.
 */
function redirected(call: Call, { status, headers }: Response): Call | undefined {
  const location = headers.get("location") ?? "";
  const url = location && URL.canParse(location, call.url.href) ? new URL(location, call.url) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) return undefined;
  const isSameOrigin = url.origin === call.url.origin;
  const kept = isSameOrigin ? call.headers : new Headers();
  const isRead = call.method === "GET" || call.method === "HEAD";
  if (status === 303 || (isRead && [301, 302, 307, 308].includes(status)))
    return { method: isRead ? call.method : "GET", url, headers: kept };
  return isSameOrigin && [307, 308].includes(status) ? { ...call, url } : undefined;
}

/** A lenient decoder would put replacement characters in the place of data. */
function textIn(bytes: Buffer, charset: string, call: Call): string {
  if (bytes.length === 0) return "";
  const fault = (reason: string): JobFailure =>
    new JobFailure(
      "BodyNotText",
      `${describe(call)} answered with a body that ${reason}. Set \`responseEncoding\` to its charset, or to base64 to keep its bytes.`,
    );
  let text: string;
  try {
    const decoder = new TextDecoder(encodingOf(charset) ?? charset, { fatal: true });
    // Unless it streams, Node reads windows-1252 as ISO-8859-1, and makes a control character of the euro sign.
    text = decoder.decode(bytes, { stream: true }) + decoder.decode();
  } catch {
    throw fault(`cannot be read as ${charset}`);
  }
  // Any bytes are valid in a charset such as ISO-8859-1, with which some servers label all that they send.
  if (text.includes("\0")) throw fault("is binary");
  return text;
}

function outputOf(
  call: Call,
  { ok, status, headers }: Response,
  bytes: Buffer,
  encoding: string | undefined,
  { redact }: JobTools,
): string {
  if (!ok)
    throw new JobFailure(
      "HttpError",
      `${describe(call)} answered ${status}. ${oneLine(redact(bytes.toString()), 500)}`.trim(),
    );
  if (bytes.length > LIMITS.documentBytes) throw documentTooLarge("The answer");
  const type = new MIMEType(headers.get("content-type")?.match(/^\s*[\w.+-]+\/[\w.+-]+(;.*)?/)?.[0] ?? "text/plain");
  const isJson = /[/+]json$/.test(type.essence);
  // JSON is UTF-8, whatever its label says.
  const charset = encoding ?? ((!isJson && type.params.get("charset")) || "utf-8");
  const text = encoding === "base64" ? bytes.toString("base64") : textIn(bytes, charset, call);
  const isDocument = isJson && encoding !== "base64" && text.trim() !== "";
  if (isDocument) parseDocument(text, "The answer", redact);
  const answered = Object.fromEntries([...headers.keys()].map((name) => [name, headers.get(name)]));
  return `{"status":${status},"headers":${JSON.stringify(answered)},"body":${isDocument ? text : JSON.stringify(text)}}`;
}
