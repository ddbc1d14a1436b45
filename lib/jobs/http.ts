import { MIMEType } from "node:util";
import * as z from "zod";
import { LIMITS } from "../definition/limits.ts";
import { oneLine } from "../definition/problems.ts";
import { expressionSchema } from "../definition/schema.ts";
import { defineJob, JobFailure } from "./job.ts";
import { documentTooLarge, parseDocument } from "./output.ts";

const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] as const;

const url = z
  .string()
  .refine((text) => /^https?:\/\//i.test(text) && URL.canParse(text), {
    error: "This is not an http or https URL.\nWrite it like https://example.com/path.",
    abort: true,
  })
  .refine((text) => !new URL(text).username && !new URL(text).password, {
    error: "A URL cannot hold a user name or password.\nRemove it.",
  });

const headers = z.record(
  z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, { error: "This is not a header name.\nUse letters, digits and dashes." }),
  z.union([
    z.string().regex(/^[\t -~\xa0-\xff]*$/, { error: "A header is one line of Latin-1 text.\nEncode the value." }),
    z.number(),
    z.boolean(),
  ]),
);

const schema = z
  .strictObject({
    method: z
      .preprocess((value) => (typeof value === "string" ? value.toUpperCase() : value), z.enum(METHODS))
      .optional(),
    url,
    headers: headers.optional(),
    body: z.unknown().optional().describe("Text is sent as it is; anything else as JSON"),
    bodyFrom: expressionSchema.optional().describe("An expression on the step's input that gives the body"),
  })
  .refine(({ body, bodyFrom }) => body === undefined || bodyFrom === undefined, {
    error: "There is both a `body` and a `bodyFrom`.\nKeep one.",
  })
  .refine(
    ({ method = "GET", body, bodyFrom }) => !["GET", "HEAD"].includes(method) || (body ?? bodyFrom) === undefined,
    {
      error: "A GET or HEAD request has no body.\nSet `method` to POST, PUT or PATCH.",
    },
  );

export const http = defineJob({
  type: "http",
  schema,
  expressions: ["bodyFrom"],
  runsIn: "worker",
  verdictField: "body",
  async run({ with: settings, input, variables }, { services, signal, log }) {
    const { method = "GET", url, bodyFrom } = settings;
    const headers = new Headers(
      Object.entries(settings.headers ?? {}).map(([name, value]) => [name, String(value)] as [string, string]),
    );
    const content: unknown = bodyFrom
      ? JSON.parse(await services.evaluator.evaluate({ expr: bodyFrom, input, variables }, signal))
      : (settings.body ?? undefined);
    const isJson = content !== undefined && typeof content !== "string";
    if (isJson && !headers.has("content-type")) headers.set("content-type", "application/json");
    const body = isJson ? JSON.stringify(content) : content;

    // The query is left out of logs and errors, since keys are often passed in it.
    const { origin, pathname } = new URL(url);
    const call = `${method} ${origin}${pathname}`;
    const [response, text] = await fetch(url, { method, headers, body, signal })
      .then(async (answer) => [answer, await readBody(answer)] as const)
      .catch((error: Error) => {
        if (error instanceof JobFailure) throw error;
        const { message, code } = (error.cause ?? error) as NodeJS.ErrnoException;
        throw new JobFailure("ConnectionError", `${call} failed: ${message || code}`, { cause: error });
      });
    log(`${call} answered ${response.status}\n`);
    if (!response.ok)
      throw new JobFailure("HttpError", `${call} answered ${response.status}. ${oneLine(text, 500)}`.trim());

    const answersJson = text.trim() !== "" && /[/+]json$/.test(mediaType(response).essence);
    if (answersJson) parseDocument(text, "The answer");
    const answered = Object.fromEntries([...response.headers.keys()].map((name) => [name, response.headers.get(name)]));
    return `{"status":${response.status},"headers":${JSON.stringify(answered)},"body":${answersJson ? text : JSON.stringify(text)}}`;
  },
});

function mediaType({ headers }: Response): MIMEType {
  return new MIMEType(headers.get("content-type")?.match(/^\s*[\w.+-]+\/[\w.+-]+(;.*)?/)?.[0] ?? "text/plain");
}

async function readBody(response: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    if ((size += chunk.length) > LIMITS.documentBytes) throw documentTooLarge("The answer");
    chunks.push(chunk);
  }
  return new TextDecoder(mediaType(response).params.get("charset") ?? "utf-8").decode(Buffer.concat(chunks));
}
