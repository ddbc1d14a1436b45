import { once } from "node:events";
import { readFileSync, realpathSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { LIMITS } from "../../lib/base/limits.ts";
import { Evaluator } from "../../lib/job-kit/evaluator.ts";
import { builtProgram } from "../../lib/local/programs.ts";
import { isAlive } from "../support/command.ts";
import { folderWith, job, pipelineOf, reportOf, secondsAt, shell, transform } from "../support/pipelines.ts";
import { SLOW } from "../support/suites.ts";

const runStep = async (step, more?, options?) => (await reportOf(pipelineOf([step]), more, options)).steps[step.id];

describe("shell", () => {
  test("runs in the pipeline's folder, reads its input, and keeps both streams", async () => {
    const folder = folderWith();
    const step = await runStep(
      shell("a", 'pwd -P; sleep 0.1; echo oops >&2; cp "$STEPYARD_INPUT" "$STEPYARD_OUTPUT"'),
      { folder, input: { text: "$(false)" } },
    );
    expect(step).toMatchObject({ status: "OK", output: { text: "$(false)" }, logs: `${realpathSync(folder)}\noops\n` });
  });

  test.for([
    ["writes none", "true", {}],
    ["writes a blank line", 'echo > "$STEPYARD_OUTPUT"', {}],
    ["writes a byte-order mark and CRLF", `printf '\\xef\\xbb\\xbf[1]\\r\\n' > "$STEPYARD_OUTPUT"`, [1]],
    ["reads standard input", "cat", {}],
  ])("has an output when the script %s", async ([, script, output]) =>
    expect((await runStep(shell("a", script))).output).toEqual(output),
  );

  test.for([
    ["exits with a status", "echo why >&2; exit 3", /status 3: why$/],
    ["fails inside a pipe", "false | cat", /status 1/],
    ["uses an unset variable", 'echo "$NOT_SET_ANYWHERE"', /line 1: NOT_SET_ANYWHERE: unbound variable/],
    ["writes what is not JSON", 'echo "{" > "$STEPYARD_OUTPUT"', /not JSON/],
    ["writes two documents", `echo '1, "b": 2' > "$STEPYARD_OUTPUT"`, /not JSON/],
    [
      "writes a document that is too deep",
      `printf '%.0s[' {1..300} > "$STEPYARD_OUTPUT"; printf '%.0s]' {1..300} >> "$STEPYARD_OUTPUT"`,
      /nested/,
    ],
  ])("is an ERROR when the script %s", async ([, script, cause]) => {
    expect(await runStep(shell("a", script))).toMatchObject({ status: "ERROR", reason: expect.stringMatching(cause) });
  });

  test("can open its streams by name", async () => {
    const step = await runStep(shell("a", "echo one > /dev/stdout; sleep 0.1; echo two > /dev/stderr"));
    expect(step).toMatchObject({ status: "OK", logs: "one\ntwo\n" });
  });

  test("is retried until it succeeds", async () => {
    const step = await runStep(
      shell("a", "echo x >> tries; [ $(wc -l < tries) -eq 3 ]", [], { retry: { count: 5, interval: "1h" } }),
      { folder: folderWith() },
    );
    expect([step.status, step.attempts, secondsAt(step.endedAt)]).toEqual(["OK", 3, 7200]);
  });

  test("is stopped at its timeout with all that it started, and its log is kept", SLOW, async () => {
    const folder = folderWith();
    const step = await runStep(
      shell("a", 'trap "" TERM; sleep 600 & echo $! > pid; echo begun; wait', [], { timeout: 1 }),
      { folder },
    );
    expect(step).toMatchObject({
      status: "ERROR",
      logs: "begun\n",
      error: { message: "It did not finish within 1s." },
    });
    expect(secondsAt(step.endedAt)).toBe(1);
    expect(await isAlive(readFileSync(join(folder, "pid"), "utf8").trim())).toBe(false);
  });

  test("does not wait for what it left in the background", SLOW, async () => {
    expect((await runStep(shell("a", "sleep 600 & echo done"))).logs).toMatch(/^done\n\[What it left running/);
  });

  test("keeps the end of a long log", async () => {
    const { logs } = await runStep(shell("a", "seq 1000000"));
    expect(logs).toMatch(/^\[Only the last 1 MiB.*\n1000000\n$/s);
    expect(logs.length).toBeLessThan(LIMITS.logBytes + 100);
  });
});

describe("a check's verdict", () => {
  test.for([
    ["quality", '{"outcome": "WARNING"}', "WARNING"],
    ["quality", '{"rows": 1}', "ERROR"],
    ["quality", '{"outcome": "ERROR"}', "ERROR"],
    ["matching", '{"outcome": "WARNING"}', "ERROR"],
    ["processing", '{"outcome": "KO"}', "OK"],
  ])("of a %s job that gives %s is %s", async ([kind, expr, status]) =>
    expect((await runStep(transform("a", expr, [], { kind }))).status).toBe(status),
  );
});

describe("transform", () => {
  const quick = new Evaluator(builtProgram("functions/expression.mjs"), 1);
  test.for([
    ["loops for ever", "($f := function() { $f() }; $f())"],
    ["recurses for ever", "($f := function($n) { 1 + $f($n + 1) }; $f(0))"],
    ["backtracks for ever", `$match("${"a".repeat(60)}!", /^(a+)+$/)`],
    ["fills the memory", "[1..10000000].[1..10000000]"],
    ["builds a huge text", '$pad("", 400000000, "x")'],
    ["gives a function", '{"f": $sum}'],
    ["gives no number", "1 / 0"],
  ])("fails its own step, and no other, when it %s", SLOW, async ([, expr]) => {
    const steps = [transform("wild", expr), transform("next", "1 + 1", ["wild.ERROR"])];
    const { wild, next } = (await reportOf(pipelineOf(steps), {}, () => ({ evaluator: quick }))).steps;
    expect([wild.status, next.output]).toEqual(["ERROR", 2]);
  });

  test.for([
    ["null", null],
    ["false", false],
    ["[]", []],
    ['""', ""],
  ])("may give %s", async ([expr, output]) => {
    expect(await runStep(transform("a", expr))).toMatchObject({ status: "OK", output });
  });
});

describe("wait", () => {
  const wait = (more?) => ({ id: "a", type: "wait", with: { for: "2h" }, ...more });

  test("passes its input on, and takes no place", async () => {
    const { steps } = await reportOf(pipelineOf([wait({ priority: 5 }), job("b"), job("c")], { maxParallel: 1 }), {
      input: [1],
      mocks: { b: {}, c: {} },
    });
    expect([steps.a.output, steps.a.attempts, secondsAt(steps.a.endedAt), secondsAt(steps.c.endedAt)]).toEqual([
      [1],
      1,
      7200,
      0,
    ]);
  });

  test("can time out", async () => {
    const step = await runStep(wait({ timeout: "1h", retry: { count: 1 } }));
    expect([step.status, step.attempts, secondsAt(step.endedAt)]).toEqual(["ERROR", 2, 7210]);
  });
});

describe("lambda", () => {
  const runModule = (files, more?) => runStep(job("a", [], more), { folder: folderWith(files), input: { n: 1 } });

  test.for([
    ["an ES module", { "functions/job.mjs": "export const handler = async ({ n }) => (console.log('hi'), n + 1);" }],
    ["a CommonJS module", { "functions/job.cjs": "exports.handler = ({ n }) => (console.log('hi'), n + 1);" }],
    [
      "the module that the configuration names",
      {
        "x.mjs": "export default ({ n }) => (console.log('hi'), n + 1);",
        "stepyard.config.yaml": { environments: { local: { islands: { test: { functions: { job: "./x.mjs" } } } } } },
      },
    ],
  ])("calls %s", async ([, files]) => expect(await runModule(files)).toMatchObject({ output: 2, logs: "hi\n" }));

  test.for([
    ["throws", "export const handler = () => { throw new RangeError('no'); };", "RangeError"],
    ["exits", "export const handler = () => process.exit(0);", "Runtime.ExitError"],
    ["has no handler", "export const other = 1;", "Runtime.HandlerNotFound"],
    ["hangs", "export const handler = () => { for (;;); };", "Stepyard.Timeout"],
  ])("is an ERROR when the module %s", SLOW, async ([, source, name]) => {
    expect((await runModule({ "functions/job.mjs": source }, { timeout: 2 })).error.name).toBe(name);
  });

  test("says which file to write when there is none", async () => {
    expect((await runModule({})).reason).toMatch(/no module for the function job.*functions\/job\.mjs/);
  });
});

describe("http", () => {
  async function runAgainst(answer, settings = {}, more = {}) {
    const server = createServer(answer);
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close().closeAllConnections());
    const url = `http://127.0.0.1:${server.address().port}/path?key=hidden`;
    return runStep({ id: "a", type: "http", with: { url, ...settings }, ...more }, { input: { n: 1 } });
  }
  const answering = (status, type, body) => (_, response) =>
    response.writeHead(status, { "content-type": type }).end(body);
  const mirror = async (request, response) => {
    const { method, headers } = request;
    answering(
      200,
      "application/json",
      JSON.stringify({ method, type: headers["content-type"], id: headers["x-id"], sent: await text(request) }),
    )(request, response);
  };

  test.for([
    ["a GET by default, and not the step's input", {}, { method: "GET", sent: "" }],
    [
      "JSON",
      { method: "post", body: { a: 1 }, headers: { "X-Id": 7 } },
      { method: "POST", type: "application/json", id: "7", sent: '{"a":1}' },
    ],
    [
      "text as it is",
      { method: "PUT", body: "a,b", headers: { "Content-Type": "text/csv" } },
      { method: "PUT", type: "text/csv", sent: "a,b" },
    ],
    [
      "an expression's value",
      { method: "POST", bodyFrom: '{"m": n + 1}' },
      { method: "POST", type: "application/json", sent: '{"m":2}' },
    ],
  ])("sends %s", async ([, settings, seen]) => expect((await runAgainst(mirror, settings)).output.body).toEqual(seen));

  test.for([
    ["text/plain", "[1]", "[1]"],
    ["application/problem+json", "[1]", [1]],
    ["application/json", "", ""],
    ["application/json; charset=utf8mb4", '"é"', "é"],
    ["text/plain; charset=iso-8859-1", Buffer.from("é", "latin1"), "é"],
  ])("reads an answer of %s", async ([type, sent, body]) => {
    expect((await runAgainst(answering(201, type, sent))).output).toMatchObject({
      status: 201,
      headers: { "content-type": type },
      body,
    });
  });

  test.for([
    ["is not 2xx", answering(503, "text/plain", "Busy"), /\/path answered 503\. Busy$/],
    ["is not the JSON that it claims", answering(200, "application/json", "{"), /not JSON/],
    ["is too large", answering(200, "text/plain", Buffer.alloc(LIMITS.documentBytes + 1)), /larger than the limit/],
    ["is cut off", (request) => request.destroy(), /\/path failed/],
    ["never comes", () => undefined, /did not finish within 2s/],
  ])("is an ERROR when the answer %s", SLOW, async ([, answer, cause]) => {
    const step = await runAgainst(answer, {}, { timeout: 2 });
    expect(step.reason).toMatch(cause);
    expect(JSON.stringify(step)).not.toContain("hidden");
  });

  const redirecting = (status, location) => (request, response) =>
    request.url.startsWith("/path")
      ? response.writeHead(status, { location: location(request.socket.localPort) }).end()
      : mirror(request, response);
  const post = { method: "POST", body: "data", headers: { "X-Id": "key" } };
  const [here, elsewhere] = [() => "/next", (port) => `http://localhost:${port}/next`];

  test.for([
    ["with its headers on the same site", 302, here, { headers: post.headers }, { method: "GET", id: "key", sent: "" }],
    ["without them to another", 302, elsewhere, { headers: post.headers }, { method: "GET", sent: "" }],
    ["with its body after a 307", 307, here, post, expect.objectContaining({ method: "POST", sent: "data" })],
    ["to the result of a POST", 303, here, post, { method: "GET", id: "key", sent: "" }],
    ["nowhere, if that would drop a POST", 302, here, post, undefined],
    ["nowhere, if that would send a body to another site", 307, elsewhere, post, undefined],
  ])("follows a redirect %s", async ([, status, location, settings, seen]) => {
    const step = await runAgainst(redirecting(status, location), settings);
    expect([step.status, step.output.body]).toEqual([seen ? "OK" : "ERROR", seen]);
  });

  test("takes a check's verdict from the answer's body", async () => {
    expect(
      (await runAgainst(answering(200, "application/json", '{"outcome":"KO"}'), {}, { kind: "matching" })).status,
    ).toBe("KO");
  });
});
