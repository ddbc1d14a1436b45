import { MIMEType } from "node:util";
import { LIMITS } from "../../base/limits.ts";
import { oneLine } from "../../base/problems.ts";
import { documentTooLarge, parseDocument } from "../../job-kit/documents.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { callOf, describe, exchange, headersOf, isSuccess, startOfBody } from "../../job-kit/http/exchange.ts";
import type { Answer, Call } from "../../job-kit/http/exchange.ts";
import { filledRequest } from "../../job-kit/http/request.ts";
import { defineJob } from "../../job-kit/job-type.ts";
import type { JobTools } from "../../job-kit/job-type.ts";
import { encodingOf } from "../../records/schema.ts";
import { httpSettings } from "./schema.ts";

export const http = defineJob({
  type: "http",
  summary: "Calls a URL",
  schema: httpSettings,
  expressions: ["bodyFrom"],
  templates: ["url", "headers", "body", "to"],
  takesSecrets: true,
  runsIn: "worker",
  verdictField: "body",
  async run(request, tools) {
    const { with: settings, input, variables, params, island } = request;
    const { method = "GET", bodyFrom, to } = settings;
    const { url, headers, body } = filledRequest(settings, params);
    const content: unknown = bodyFrom
      ? JSON.parse(await tools.services.evaluator.evaluate({ expr: bodyFrom, input, variables }, tools.signal))
      : body;
    const ask = async (): Promise<Answer> => {
      const answer = await exchange(callOf(method, url, headers, content), island, tools);
      if (isSuccess(answer)) return answer;
      const text = tools.redact((await startOfBody(answer, LIMITS.documentBytes)).toString());
      const message = `${describe(answer.call)} answered ${answer.status}. ${oneLine(text, 500)}`;
      throw new JobFailure("HttpError", message.trim());
    };
    if (to !== undefined) return (await import("./save.ts")).saveAnswer(ask, to, request, tools);
    const answer = await ask();
    return outputOf(answer, await startOfBody(answer, LIMITS.documentBytes), settings.responseEncoding, tools);
  },
});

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

function outputOf(answer: Answer, bytes: Buffer, encoding: string | undefined, { redact }: JobTools): string {
  const { call, status, headers } = answer;
  if (bytes.length > LIMITS.documentBytes) throw documentTooLarge("The answer");
  const type = new MIMEType(headers.get("content-type")?.match(/^\s*[\w.+-]+\/[\w.+-]+(;.*)?/)?.[0] ?? "text/plain");
  const isJson = /[/+]json$/.test(type.essence);
  // JSON is UTF-8, whatever its label says.
  const charset = encoding ?? ((!isJson && type.params.get("charset")) || "utf-8");
  const text = encoding === "base64" ? bytes.toString("base64") : textIn(bytes, charset, call);
  const isDocument = isJson && encoding !== "base64" && text.trim() !== "";
  if (isDocument) parseDocument(text, "The answer", redact);
  return `{"status":${status},"headers":${JSON.stringify(headersOf(answer))},"body":${isDocument ? text : JSON.stringify(text)}}`;
}
