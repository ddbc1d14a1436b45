import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { answerWorkerCall } from "../../lib/workers/function.ts";
import { servedProject } from "../support/code.ts";
import { isAlive } from "../support/command.ts";
import { folderWith, pipelineOf, reportOf, shell } from "../support/pipelines.ts";
import { requestOf, servicesIn } from "../support/records.ts";
import { simulatedService } from "../support/service.ts";
import { SLOW } from "../support/suites.ts";

const inFunction = (id, script, more = {}) => ({ id, type: "shell", with: { script, runner: "function" }, ...more });

test("a script in a function takes no build, starts in an empty folder, and has a function's time", async () => {
  const called = new Set();
  const aroundService = (service, respond) => (request) => (
    called.add(`${service} ${request.path.match(/-(\w+)\/invocations/)?.[1]}`),
    respond(request)
  );
  const steps = [inFunction("a", 'echo "$day" > /dev/stdout; ls -A | wc -l > "$STEPYARD_OUTPUT"', { timeout: "1h" })];
  const report = await reportOf(pipelineOf(steps, { params: { day: "monday" } }), {}, () => ({ aroundService }));

  expect(report).toMatchObject({
    steps: { a: { output: 0, logs: "monday\n" } },
    warnings: [{ code: "timeout-out-of-reach" }],
  });
  expect([...called].filter((each) => /lambda|codebuild/.test(each))).toEqual(["lambda script"]);
});

test("a cancel stops it, and its outputs are not copied", SLOW, async () => {
  const cwd = folderWith();
  const { publish, start, call, ended } = await servedProject(cwd);
  const step = {
    id: "a",
    type: "shell",
    with: { script: `touch out; echo $$ > ${cwd}/pid; sleep 100`, runner: "function", outputs: { out: "out" } },
  };
  const { id } = await start(await publish(pipelineOf([step])));
  const patience = { timeout: 20_000 };
  const pid = await vi.waitFor(() => readFileSync(join(cwd, "pid"), "utf8").match(/\d+/)[0], patience);
  await call("POST", `/v1/runs/${id}/cancel`);

  await vi.waitFor(async () => expect(await isAlive(pid)).toBe(false), patience);
  expect([(await ended(id)).status, existsSync(join(cwd, "out"))]).toEqual(["CANCELLED", false]);
});

test.runIf(process.platform === "linux")("nothing of one attempt is left for the next", async () => {
  const hash = "a".repeat(32);
  const sandbox = folderWith({ [`environments/${hash}/kept`]: "", [`environments/${hash}-partial-x/half`]: "" });
  vi.stubEnv("TMPDIR", sandbox);
  vi.stubEnv("HOME", process.env.HOME);
  const attempt = async (script) => {
    const request = { text: JSON.stringify(requestOf("shell", { script, runner: "function" })) };
    return JSON.parse((await answerWorkerCall(servicesIn(".", { sandbox }), { island: "test", request })).text);
  };

  const { output: daemon } = await attempt(`
    touch ~/.netrc "$TMPDIR/left"; mkdir -p "$TMPDIR/locked/in"; chmod 0 "$TMPDIR/locked"
    setsid bash -c 'echo $$ > "$STEPYARD_OUTPUT"; exec sleep 60' >/dev/null 2>&1 &
    until [ -s "$STEPYARD_OUTPUT" ]; do sleep 0.01; done`);
  expect(await isAlive(daemon)).toBe(true);
  expect((await attempt('cd "$TMPDIR"; find . -type f -not -path "./stepyard-*"')).log).toBe(
    `./environments/${hash}/kept\n`,
  );
  expect([await isAlive(daemon), readdirSync(sandbox).sort()]).toEqual([false, ["environments", "home"]]);
});

test("`plan` suggests the function for a script that has always been short", async () => {
  const mocks = {
    "case/short": { seconds: 40 },
    "case/chosen": {},
    "case/varies": [{ seconds: 1 }, { seconds: 400 }, { seconds: 1 }],
  };
  const { publish, start, pass, get } = await simulatedService({ mocks });
  const chosen = { id: "chosen", type: "shell", with: { script: "true", runner: "container" } };
  await publish(pipelineOf([shell("short", "true"), shell("varies", "true"), chosen]));
  const afterRun = async () => (await start(), await pass(500), (await get("/v1/pipelines/case/plan")).warnings);

  expect([await afterRun(), await afterRun()]).toEqual([[], []]);
  expect(await afterRun()).toMatchObject([
    { code: "short-script", step: "short", message: expect.stringContaining("40s") },
  ]);
});
