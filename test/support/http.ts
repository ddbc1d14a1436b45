import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { Evaluator } from "../../lib/job-kit/evaluator.ts";
import { builtProgram } from "../../lib/local/programs.ts";
import { runJob } from "./records.ts";

export const evaluator = new Evaluator(builtProgram("functions/expression.mjs"));

/** A reply of JSON. Text is sent as it is, and so can hold numbers that JavaScript cannot. */
export const json = (body, headers = {}, status = 200) => ({
  status,
  headers: { "content-type": "application/json", ...headers },
  body: typeof body === "string" ? body : JSON.stringify(body),
});

/** A server on a loopback port. `answer` gives `{status, headers, body}`, or nothing if it has used the response. */
export async function serving(answer) {
  const calls = [];
  const server = createServer(async (request, response) => {
    const { pathname: path, searchParams } = new URL(request.url, "http://127.0.0.1");
    const { method, headers, url } = request;
    const call = { method, headers, url, path, query: Object.fromEntries(searchParams), body: await text(request) };
    const reply = await answer({ ...call, count: calls.push(call) }, response);
    if (reply) response.writeHead(reply.status ?? 200, reply.headers).end(reply.body);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, calls };
}

/** Gives the replies in turn, and then the last again. */
export const servingInTurn = (...replies) => serving(({ count }) => replies[count - 1] ?? replies.at(-1));

export const httpJob = (type, settings, { grants, ...more } = {}) =>
  runJob(type, settings, { grants: { evaluator, ...grants }, ...more });

/** Copies a source to JSON Lines. Gives what `runJob` does, and the file's `lines`. */
export async function copied(from, more?) {
  const result = await httpJob("sync", { from, to: "out.jsonl" }, more);
  return { ...result, lines: result.output?.rowCount ? result.read("out.jsonl").trimEnd().split("\n") : [] };
}
