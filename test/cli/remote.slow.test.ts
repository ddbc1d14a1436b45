import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { API } from "../../lib/api/contract/api.ts";
import { connect } from "../../lib/cli/remote/api/connect.ts";
import { serve, stepyard } from "../support/command.ts";
import { folderWith, pipelineOf, shell, transform } from "../support/pipelines.ts";

const TOKEN = "token-for-tests";
const CONTROL = /[^\P{Cc}\n\t]/u;

const named = (name, steps = [transform("a", "$")], more = {}) => pipelineOf(steps, { name, ...more });
const calling = (name, pipeline, more = {}) =>
  named(name, [{ id: "a", type: "pipeline", with: { pipeline, ...more } }]);
const actionsOf = (results) => results.map(({ name, version, action }) => `${action} ${name}@${version}`);

function commandsFor(url, cwd) {
  const cli = (...args) => stepyard(args, { cwd, env: { ...process.env, STEPYARD_URL: url, STEPYARD_TOKEN: TOKEN } });
  return { cli, json: async (...args) => JSON.parse((await cli(...args, "--json")).stdout) };
}

/** A real server, and the commands in a folder with these files. */
async function setUp(files = {}) {
  const server = await serve(folderWith(), { STEPYARD_TOKEN: TOKEN });
  const cwd = folderWith(files);
  const write = (name, value) => writeFileSync(join(cwd, name), JSON.stringify(value));
  return { ...server, ...commandsFor(server.url, cwd), write };
}

/** A server on loopback that gives these answers in turn, and then repeats the last. */
async function mock(...answers) {
  const seen = [];
  const server = createServer(async (request, response) => {
    const [status, body, headers] = answers[seen.length] ?? answers.at(-1);
    seen.push({ url: request.url, headers: request.headers, body: await text(request) });
    response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, seen, ...commandsFor(url, folderWith()) };
}

describe("push", () => {
  test("puts back a schedule that was changed with no new version", async () => {
    const { json, call } = await setUp({ "a.json": named("a", undefined, { schedule: "0 5 * * *" }) });
    await json("push", ".");
    await call("PATCH", "/v1/pipelines/a", { schedule: null });
    expect(actionsOf(await json("push", "."))).toEqual(["updated a@1"]);
    expect((await call("GET", "/v1/pipelines/a/schedule")).body.schedule).toBe("0 5 * * *");
  });

  test("publishes children first, and then only what differs", async () => {
    const { cli, json, call, write } = await setUp({
      "a.json": calling("parent", "child"),
      "b.json": calling("pinned", "child@1"),
      "c.yaml":
        "name: alone\nisland: test\nparams: { v: 1.10 }\nsteps: [{ id: a, type: transform, with: { expr: $ } }]",
      "sub/child.json": named("child"),
      "a.test.yaml": "- pipeline: { steps: [] }",
      "data.json": "{ not json",
      ".github/ci.yaml": "steps: []",
    });
    const created = ["created child@1", "created parent@1", "created pinned@1", "created alone@1"];
    expect(actionsOf(await json("push", ".", "--dry-run"))).toEqual(created);
    expect((await call("GET", "/v1/pipelines")).body.items).toEqual([]);
    expect(actionsOf(await json("push", "."))).toEqual(created);

    const etag = async () => (await call("GET", "/v1/pipelines/parent")).headers.get("etag");
    const before = await etag();
    expect((await cli("push", ".")).stdout).toContain("0 created, 0 updated, 4 unchanged.");

    write("sub/child.json", named("child", [transform("a", "2")]));
    const updated = ["updated child@2", "updated parent@2", "unchanged pinned@1", "unchanged alone@1"];
    expect(actionsOf(await json("push", ".", "--dry-run"))).toEqual(updated);
    expect(actionsOf(await json("push", "."))).toEqual(updated);
    expect(await etag()).toBe(before);
    expect(await json("start", "parent", "--wait")).toMatchObject({ version: 2, output: 2 });
  });

  test("follows a child that only the server has, and replaces unpublished edits only with --force", async () => {
    const { json, call, publish } = await setUp({ "a.json": calling("parent", "child") });
    const edit = async (definition) => {
      const path = `/v1/pipelines/${definition.name}`;
      await call("PUT", path, definition, { "if-match": (await call("GET", path)).headers.get("etag") });
    };
    await publish(named("child"));
    expect(actionsOf(await json("push", "."))).toEqual(["created parent@1"]);
    await edit(named("child", [transform("a", "2")]));
    await call("POST", "/v1/pipelines/child/versions");
    expect(actionsOf(await json("push", "."))).toEqual(["updated parent@2"]);
    await edit(named("parent"));
    for (const more of [[], ["--dry-run"]])
      expect(await json("push", ".", ...more)).toMatchObject({
        errors: [{ code: "unpublished-edits", file: "a.json" }],
      });
    expect((await call("GET", "/v1/pipelines/parent")).body.definition).toEqual(named("parent"));
    expect(await json("push", ".", "--force")).toMatchObject([
      { action: "updated", version: 2, warnings: [{ code: "draft-replaced" }] },
    ]);
  });

  test("needs no --force after a rollback or a change of settings, but does for a draft never published", async () => {
    const giving = (value) => named("case", [transform("a", value)]);
    const { json, call, write } = await setUp({ "a.json": giving("1") });
    const push = async (value) => (write("a.json", giving(value)), actionsOf(await json("push", ".")));
    await push("1");
    await push("2");
    await call("POST", "/v1/pipelines/case/versions/1/rollback");
    await call("PATCH", "/v1/pipelines/case", { description: "In force" });
    expect(await push("3")).toEqual(["updated case@4"]);

    await call("POST", "/v1/pipelines", named("sketch"));
    write("b.json", named("sketch", [transform("b", "1")]));
    write("a.json", giving("4"));
    expect(await json("push", ".")).toMatchObject({ errors: [{ code: "unpublished-edits", file: "b.json" }] });
    expect((await call("GET", "/v1/pipelines/case")).body.latestVersion).toBe(4);
  });

  test("warns of a trigger on a pipeline that neither the folder nor the server has", async () => {
    const on = [{ pipeline: "later" }, { pipeline: "latre" }];
    const { json } = await setUp({ "a.json": named("first", undefined, { on }), "b.json": named("later") });
    expect(await json("push", ".")).toMatchObject([
      { warnings: [{ code: "trigger-unknown-pipeline", message: expect.stringContaining("on[1]") }] },
      { warnings: [] },
    ]);
  });

  test("reports the problems of all files, each once, and changes nothing", async () => {
    const { cli, json, call, publish } = await setUp({
      "a.json": named("good"),
      "b.json": named("GOOD"),
      "broken.yaml": "name: broken\nsteps: [\n",
      "moved.json": named("moved", undefined, { island: "other" }),
      "orphan.json": calling("orphan", "good@7"),
      "ping.json": calling("ping", "pong"),
      "pong.json": calling("pong", "ping"),
      "typo.yaml": "name: typo\nisland: test\nstpes: []\n",
      "empty/notes.txt": "",
    });
    await publish(named("moved"));
    const { status, stdout, stderr } = await cli("push", ".", "--json");
    expect(status).toBe(2);
    expect(stderr).toContain('typo.yaml:3:1  stpes  Unknown key "stpes".');
    expect(JSON.parse(stdout).errors.map(({ file, code }) => `${file} ${code}`)).toEqual(
      expect.arrayContaining([
        "b.json ambiguous-pipeline",
        "broken.yaml syntax",
        "moved.json immutable",
        "orphan.json unknown-pipeline",
        "ping.json pipeline-cycle",
      ]),
    );
    expect((await call("GET", "/v1/pipelines")).body.items).toHaveLength(1);
    expect((await json("push", "empty")).errors).toMatchObject([{ code: "no-definitions" }]);
    expect((await json("push", "gone")).errors).toMatchObject([{ code: "unreadable", file: "gone" }]);
  });

  test("places a problem that only the server can find in its file", async () => {
    const { cli, publish } = await setUp({
      "a.yaml":
        "# A comment\nname: a\nisland: test\nsteps:\n  - id: a\n    type: pipeline\n    with: { pipeline: b }\n",
    });
    await publish(named("a"));
    await publish(calling("b", "a"));
    const { status, stderr } = await cli("push", ".");
    expect(status).toBe(2);
    expect(stderr).toContain('a.yaml:7:13  steps[0].with.pipeline  Running "b" leads back to this pipeline.');
  });
});

describe("runs on a server", () => {
  test("start takes what run takes, and a key", async () => {
    const { cli, json, publish } = await setUp({ "in.json": '{"id": 12345678901234567890}' });
    await publish(named("echo", [transform("a", '{"in": $, "day": $params.day}')], { params: { day: null } }));
    const args = ["start", "echo", "--input", "@in.json", "--param", "day=a=b", "--at", "2026-03-02T02:30:00+01:00"];
    const report = await json(...args, "--key", "k", "--wait");
    expect(report).toMatchObject({
      status: "OK",
      logicalTime: "2026-03-02T01:30:00.000Z",
      output: { in: { id: "12345678901234567890" }, day: "a=b" },
    });
    expect(await cli(...args, "--key", "k")).toMatchObject({
      status: 0,
      stdout: `Run ${report.id} of echo version 1 is OK.\n`,
    });
    for (const [bad, code] of [
      [["echo"], "missing-parameter"],
      [["echo", "--input", "{"], "invalid-input"],
      [["echo", "--pipeline-version", "9"], "not-found"],
      [["a/b c?"], "not-found"],
      [[".."], "invalid-value"],
    ]) {
      const { status, stdout } = await cli("start", ...bad, "--json");
      expect([status, JSON.parse(stdout).errors[0].code]).toEqual([2, code]);
    }
  });

  test("a failed run exits with 1, shows its log without control codes, and can be rerun", async () => {
    const { cli, json, publish } = await setUp();
    const script = String.raw`printf 'one\033[2J\302\233\ntwo\n'; exit 3`;
    await publish(named("flaky", [transform("a", "1"), shell("b", script, ["a"]), transform("c", "3", ["b"])]));
    const failed = await cli("start", "flaky", "--wait");
    expect(failed.status).toBe(1);
    expect(failed.stdout).toMatch(/ERROR +b\n[^]*flaky ended ERROR/);
    const [, id] = failed.stdout.split(" ");

    const [log, asJson] = [await cli("logs", id), await cli("logs", id, "--json")];
    expect(log.stdout).toContain("b, attempt 1\n  | one[2J\n  | two\n");
    expect(failed.stdout + log.stdout + asJson.stdout).not.toMatch(CONTROL);
    expect(JSON.parse(asJson.stdout).find(({ kind }) => kind === "output").text).toContain("one\x1b[2J\x9b");

    expect((await cli("rerun", id, "--dry-run", "--keep", "a")).stdout).toMatch(
      /a +keep\nb +repeat +It was ERROR\nc +repeat +It follows b\n/,
    );
    expect(await json("rerun", id, "--mark-ok", "b", "--from", "a", "--wait")).toMatchObject({
      status: "OK",
      rerunOf: id,
      steps: { a: { attempts: 1 }, b: { status: "OK", attempts: 0 } },
    });
    expect(await cli("rerun", id, "--from", "z")).toMatchObject({ status: 2, stderr: expect.stringContaining('"z"') });
    expect(await cli("cancel", id)).toMatchObject({ status: 2, stderr: expect.stringContaining("already ended") });
  });

  test("runs filters and limits, and cancel stops one", async () => {
    const { cli, json, publish, start, ended } = await setUp();
    const label = "a b+c&d/é";
    await publish(named("child"));
    await publish(calling("parent", "child", { label: JSON.stringify(label) }));
    await publish(named("slow", [{ id: "a", type: "approval" }], { overlap: "skip" }));
    await ended((await start("parent")).id);
    const { id, startedAt } = await json("start", "slow");
    expect(await cli("start", "slow")).toMatchObject({ status: 1, stdout: expect.stringContaining("is SKIPPED") });

    const pipelinesOf = async (...args) => (await json("runs", ...args)).map(({ pipeline }) => pipeline);
    expect(await pipelinesOf()).toEqual(["slow", "slow", "child", "parent"]);
    expect(await pipelinesOf("--label", label)).toEqual(["child"]);
    expect(await pipelinesOf("parent", "--from", startedAt)).toEqual([]);
    expect(await pipelinesOf("parent", "--to", startedAt)).toEqual(["parent"]);
    expect(await json("runs", "slow", "--status", "running")).toMatchObject([{ id }]);
    const { stdout, stderr } = await cli("runs", "--limit", "3");
    expect(stdout.trimEnd().split("\n")).toHaveLength(4);
    expect(stdout).toContain(label);
    expect(stderr).toContain("more than 3");
    expect(await cli("cancel", id)).toMatchObject({ status: 0, stdout: `Run ${id} of slow is CANCELLED.\n` });
  });

  test("backfill lists, runs and cancels the ticks of a range", async () => {
    const { cli, json, publish } = await setUp();
    await publish(named("yearly", undefined, { schedule: "0 0 1 6 *" }));
    await publish(named("stuck", [{ id: "a", type: "approval" }], { schedule: "0 0 1 6 *" }));
    const range = ["--from", "2020-01-01T00:00:00Z", "--to", "2022-12-01T00:00:00Z"];
    const ticks = [2020, 2021, 2022].map((year) => `${year}-06-01T00:00:00.000Z`);
    expect(await json("backfill", "yearly", ...range, "--dry-run")).toEqual(ticks);
    expect(await json("runs")).toEqual([]);
    const done = await cli("backfill", "yearly", ...range, "--wait");
    expect(done).toMatchObject({ status: 0, stdout: expect.stringContaining("is DONE: 3 ticks, 3 OK.") });

    const { id, running } = await json("backfill", "stuck", ...range, "--concurrency", "2", "--key", "k");
    expect(running).toHaveLength(2);
    expect((await cli("cancel", "--backfill", id)).status).toBe(0);
    expect(await cli("backfill", "stuck", ...range, "--concurrency", "2", "--key", "k", "--wait")).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("is CANCELLED: 3 ticks, 2 CANCELLED."),
    });
  });

  test("a wrong token is bad input, and a server that is down is a failure", async () => {
    const { cli, url, kill } = await setUp();
    const refused = await stepyard(["runs", "--url", url], { env: { ...process.env, STEPYARD_TOKEN: "wrong" } });
    expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining("Check STEPYARD_TOKEN") });
    await kill("SIGTERM");
    const { status, stdout } = await cli("runs", "--json");
    expect(status).toBe(1);
    expect(JSON.parse(stdout)).toEqual({ status: "FAILED", message: expect.stringContaining("ECONNREFUSED") });
  });
});

describe("the client", () => {
  test("keeps a path prefix, and follows pages past an empty one", async () => {
    const entry = (line) => ({ time: "t", kind: "event", text: line });
    const { url, seen, json } = await mock(
      [200, { items: [entry("one")], nextCursor: "A" }],
      [200, { items: [], nextCursor: "B" }],
      [200, { items: [entry("two")] }],
    );
    expect(await json("logs", "r", "--url", `${url}/prod/`)).toEqual([entry("one"), entry("two")]);
    expect(seen.at(-1)).toMatchObject({
      url: "/prod/v1/runs/r/log?cursor=B&limit=100",
      headers: { authorization: `Bearer ${TOKEN}` },
    });
  });

  test("does not follow a redirect", async () => {
    const other = await mock([200, { items: [] }]);
    const { cli } = await mock([307, "", { location: other.url }]);
    expect(await cli("runs")).toMatchObject({ status: 1, stderr: expect.stringContaining("not followed") });
    expect(other.seen).toEqual([]);
  });

  test("repeats a start with the same key, and then gives up", async () => {
    const { cli, seen } = await mock([503, { message: "Busy\x1b[2J" }]);
    const { status, stderr } = await cli("start", "a");
    expect([status, seen.length]).toEqual([1, 3]);
    expect(stderr).toContain("answered 503 Service Unavailable: Busy [2J");
    expect(seen.map(({ headers }) => headers["idempotency-key"])).toEqual(
      Array(3).fill(expect.stringContaining(seen[0].headers["idempotency-key"])),
    );
  });

  test("tells when the server is not Stepyard", async () => {
    const { cli } = await mock([200, "<html>"]);
    expect(await cli("runs")).toMatchObject({ status: 1, stderr: expect.stringContaining("Check --url") });
  });
});

describe("credentials", () => {
  const GATEWAY = "https://abc.execute-api.eu-west-1.amazonaws.com";
  afterEach(() => void vi.unstubAllEnvs().unstubAllGlobals());

  /** With `fetch` replaced, nothing is sent anywhere. */
  function intercept(env = {}) {
    const dummy = { AWS_ACCESS_KEY_ID: "AKIDEXAMPLE", AWS_SECRET_ACCESS_KEY: "dummy", AWS_SESSION_TOKEN: "session" };
    for (const name of Object.keys(process.env).filter((each) => /^(AWS|STEPYARD)_/.test(each)))
      vi.stubEnv(name, undefined);
    const none = join(folderWith(), "none");
    const sealed = { AWS_EC2_METADATA_DISABLED: "true", AWS_CONFIG_FILE: none, AWS_SHARED_CREDENTIALS_FILE: none };
    for (const [name, value] of Object.entries({ ...dummy, ...sealed, ...env })) vi.stubEnv(name, value);
    const fetch = vi.fn(async () => Response.json({ items: [] }));
    vi.stubGlobal("fetch", fetch);
    return fetch.mock.calls;
  }
  const get = async (url) => (await connect({ url })).call(API.listPipelines, {});

  test("the signature is that of the canonical request, worked out here without the library", async () => {
    const calls = intercept({ AWS_REGION: "us-east-2" });
    const client = await connect({ url: `${GATEWAY}/prod` });
    const body = '{"é":1}';
    await client.call(
      { method: "POST", path: "/v1/runs/{id}", response: API.listPipelines.response },
      { id: "a b/é*", json: body, query: { to: "1+2 3", label: "é&(", no: undefined } },
    );

    const [[url, { headers }]] = calls;
    expect(url.href).toBe(`${GATEWAY}/prod/v1/runs/a%20b%2F%C3%A9%2A?to=1%2B2%203&label=%C3%A9%26%28`);
    const sha = (data) => createHash("sha256").update(data).digest("hex");
    const names = ["content-type", "host", "x-amz-content-sha256", "x-amz-date", "x-amz-security-token"];
    const canonical = [
      "POST",
      "/prod/v1/runs/a%2520b%252F%25C3%25A9%252A",
      "label=%C3%A9%26%28&to=1%2B2%203",
      ...names.map((name) => `${name}:${name === "host" ? url.host : headers[name]}`),
      "",
      names.join(";"),
      sha(body),
    ].join("\n");
    const scope = [headers["x-amz-date"].slice(0, 8), "eu-west-1", "execute-api", "aws4_request"];
    const toSign = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope.join("/"), sha(canonical)].join("\n");
    const signature = [...scope, toSign].reduce(
      (key, part) => createHmac("sha256", key).update(part).digest(),
      "AWS4dummy",
    );
    expect(headers.authorization).toBe(
      `AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/${scope.join("/")}, SignedHeaders=${names.join(";")}, Signature=${signature.toString("hex")}`,
    );
  });

  test("a custom domain is signed for AWS_REGION, and a token comes before a signature", async () => {
    const calls = intercept({ AWS_REGION: "us-east-2" });
    await get("https://api.example.test");
    vi.stubEnv("STEPYARD_TOKEN", "jwt");
    await get(GATEWAY);
    expect(calls[0][1].headers.authorization).toContain("/us-east-2/execute-api/");
    expect(calls[1][1].headers).toEqual({ authorization: "Bearer jwt" });
  });

  test("the built command signs with a profile's credentials", async () => {
    const cwd = folderWith({
      credentials: "[work]\naws_access_key_id = AKIDPROFILE\naws_secret_access_key = dummy\n",
      "fetch.mjs": `globalThis.fetch = async (url, { headers }) =>
        Response.json({ items: [{ time: "t", kind: "event", text: headers.authorization }] });`,
    });
    const env = {
      NODE_OPTIONS: "--import ./fetch.mjs",
      AWS_PROFILE: "work",
      AWS_SHARED_CREDENTIALS_FILE: "credentials",
      AWS_CONFIG_FILE: "none",
      AWS_EC2_METADATA_DISABLED: "true",
    };
    const { stdout, stderr } = await stepyard(["logs", "r", "--json", "--url", GATEWAY], { cwd, env });
    expect(stdout, stderr).toMatch(/Credential=AKIDPROFILE\/\d{8}\/eu-west-1\/execute-api\//);
  });

  test.each([
    [undefined, {}, "is missing"],
    ["localhost:4780", {}, "not an http or https URL"],
    ["http://api.example.test", {}, "plain http"],
    ["http://127.0.0.1.example.test", { STEPYARD_TOKEN: "secret" }, "plain http"],
    ["https://me:secret@api.example.test", {}, "may not hold"],
    ["http://127.0.0.1:4780", {}, "needs its token"],
    ["https://api.example.test", {}, "Set AWS_REGION"],
    [GATEWAY, { STEPYARD_TOKEN: "secret\nsecret" }, "printable ASCII"],
    [GATEWAY, { AWS_ACCESS_KEY_ID: undefined }, "cannot be signed"],
  ])("nothing is sent to %s with %o", async (url, env, words) => {
    const calls = intercept(env);
    const { name, message } = await get(url).catch((error) => error);
    expect([name, calls]).toEqual(["InvalidInput", []]);
    expect(message).toContain(words);
    expect(message).not.toContain("secret");
  });
});
