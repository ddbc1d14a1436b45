import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROUTES } from "../../../lib/api/contract/api.ts";
import { digest } from "../../../lib/base/digest.ts";
import { folderWith, pipelineOf, problemsOf, shell, transform } from "../../support/pipelines.ts";
import { simulatedService } from "../../support/service.ts";
import { SLOW } from "../../support/suites.ts";

// No definition holds the token, so any reply that does has leaked it. It is longer than the start that some errors quote.
const TOKEN = digest("token", 64) + digest("more", 20);
const PIN = 48151623;
const login = shell("login", 'cat token.json | tee "$STEPYARD_OUTPUT"', [], { sensitive: true });
const given = { params: { token: { expr: "token" } } };
const child = (id, pipeline, needs, more = {}, settings = {}) => ({
  id,
  type: "pipeline",
  with: { pipeline, ...settings },
  needs,
  ...more,
});

async function setUp() {
  const folder = folderWith({ "token.json": { token: TOKEN, pin: PIN, code: "x7q" } });
  const service = await simulatedService({ folder });
  const events = [];
  service.runtime.bus.listen((event) => events.push(event));
  const run = async (started) => (await service.pass(60), service.report(started));

  /** The replies of every route that reads a run, for each step and item, and for the runs below it. */
  async function allReplies(id) {
    const { steps, pipeline } = await service.report({ id });
    const paths = ROUTES.filter(({ method, path }) => method === "GET" && path.startsWith("/v1/runs/")).map(
      ({ path }) => path.replace("{id}", id),
    );
    const urls = paths.flatMap((path) =>
      Object.keys(steps).flatMap((step) => ["", "?item=0"].map((query) => path.replace("{step}", step) + query)),
    );
    const replies = { [`events ${id}`]: events, [`runs ${id}`]: await service.runs(pipeline) };
    for (const url of new Set(urls)) replies[url] = await service.get(url);
    for (const below of Object.values(steps).flatMap(({ runs = [] }) => runs))
      Object.assign(replies, await allReplies(below.id));
    return replies;
  }
  const leaks = async ({ id }) =>
    Object.entries(await allReplies(id))
      .filter(([, reply]) => new RegExp(`${TOKEN.slice(0, 16)}|\\b${PIN}\\b|x7q`).test(JSON.stringify(reply)))
      .map(([url]) => url);
  return { ...service, folder, run, leaks };
}

test("the output reaches other steps, children and reruns, and no reply or event", SLOW, async () => {
  const { publish, start, post, run, leaks, folder } = await setUp();
  await publish(
    pipelineOf([shell("print", 'echo "$token"; cp "$STEPYARD_INPUT" "$STEPYARD_OUTPUT"')], {
      name: "kid",
      params: { token: null },
    }),
  );
  const failing = { fork: ["ERROR"] };
  const steps = [
    login,
    shell(
      "use",
      'printf %s "$token" | tee used; echo; echo "$token" | base64; echo 1 > "$STEPYARD_OUTPUT"',
      ["login"],
      given,
    ),
    transform("derive", '{"header": "Bearer " & token, token: pin, "code": code, "plain": 12}', ["login"]),
    transform("each", "$", ["login"], { forEach: { items: "[token]" }, params: { own: { expr: "$" } } }),
    transform("throw", "$error(token)", ["login"], failing),
    transform("misuse", "1", ["login"], { params: { bad: { expr: "[token]" } }, ...failing }),
    { id: "pause", type: "wait", with: { for: 1 }, needs: "login" },
    { id: "off", type: "wait", with: { for: 1 }, needs: "login", enabled: false },
    {
      id: "ask",
      type: "approval",
      with: { message: "Use ${token}?" },
      needs: "login",
      timeout: 1,
      ...given,
      ...failing,
    },
    child("kid", "kid", ["login"], given, { label: "token" }),
  ];
  await publish(pipelineOf(steps));
  const first = await run(await start());

  expect(readFileSync(join(folder, "used"), "utf8")).toBe(TOKEN);
  expect(first).toMatchObject({
    status: "OK",
    steps: { login: { output: "***" }, use: { output: 1, params: { token: "***" } } },
  });
  expect(first.steps.derive.output).toEqual({ header: "Bearer ***", "***": "***", code: "***", plain: 12 });
  expect(await leaks(first)).toEqual([]);

  const again = await run(await post(`/v1/runs/${first.id}/rerun`, { from: ["use", "kid"] }));
  expect(again.steps).toMatchObject({ login: { attempts: 0 }, use: { status: "OK", attempts: 1 } });
  expect(await leaks(again)).toEqual([]);
});

test("what a child fetches is hidden in its parent, and shown without the key", SLOW, async () => {
  const { publish, start, run, leaks } = await setUp();
  for (const sensitive of [true, false]) {
    await publish(pipelineOf([{ ...login, sensitive }], { name: "kid" }));
    await publish(
      pipelineOf([
        child("kid", "kid"),
        shell("use", 'echo "$token" >&2; false', ["kid"], { params: { token: { expr: "login.token & token" } } }),
      ]),
    );
    const report = await run(await start());
    expect(report.steps.use.error.message).toBe(`The script ended with status 1: ${sensitive ? "***" : TOKEN}`);
    expect((await leaks(report)).length > 0).toBe(!sensitive);
  }
});

test.for([
  ["ScriptError", "cat token.json >&2; false"],
  ["InvalidJson", 'cut -c11- token.json > "$STEPYARD_OUTPUT"'],
  ["DocumentTooLarge", `printf '"%s%020000d"' "$(cut -c11-40 token.json)" 0 > "$STEPYARD_OUTPUT"`],
])("a sensitive step that fails with %s shows no more than that", async ([name, script]) => {
  const { publish, start, run, leaks } = await setUp();
  await publish(pipelineOf([shell("login", script, [], { sensitive: true })]));
  const report = await run(await start());
  expect(report.steps.login.error.name).toBe(name);
  expect(await leaks(report)).toEqual([]);
});

test("a step that has become sensitive is repeated by a rerun, and cannot be kept", async () => {
  const { publish, start, run, post } = await setUp();
  await publish(pipelineOf([transform("a", "1")]));
  const { id } = await run(await start());
  await publish(pipelineOf([transform("a", "1", [], { sensitive: true })]));
  expect((await post(`/v1/runs/${id}/rerun`, { version: 2, dryRun: true })).repeat).toMatchObject([{ step: "a" }]);
  expect((await post(`/v1/runs/${id}/rerun`, { version: 2, keep: "a" })).errors).toMatchObject([
    { code: "nothing-to-keep" },
  ]);
});

test("only a step that runs a job can be sensitive", () => {
  expect(problemsOf(pipelineOf([{ id: "a", type: "approval", sensitive: true }]))).toMatchObject([
    { code: "misplaced-key" },
  ]);
});

test.for([
  [{ keys: { key49284abcdef: true } }, "key49284abcdef"],
  [{ password: "hun121x" }, "hun121x"],
  [{ code: 493021 }, "493021"],
  [{ cookie: "sid=sid12321abcdef; Path=/; HttpOnly" }, "sid12321abcdef"],
])("of %j, a later step's log and error do not show %s", async ([output, part]) => {
  const { publish, start, pass, report, call } = await simulatedService({
    folder: folderWith({ "token.json": output, part }),
  });
  await publish(pipelineOf([login, shell("use", 'echo "got x:$(cat part)@db" >&2; false', ["login"])]));
  const started = await start();
  await pass(60);
  const { error, logsUrl } = (await report(started)).steps.use;
  expect([error.message, (await call("GET", logsUrl)).body]).toEqual([
    "The script ended with status 1: got x:***@db",
    "got x:***@db\n",
  ]);
});
