import { appendFileSync, readdirSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { JobFailure } from "../../../lib/job-kit/failure.ts";
import { asPassing } from "../../../lib/jobs/sensor/passing-faults.ts";
import { json, servingInTurn } from "../../support/http.ts";
import {
  expectValidMachine,
  folderWith,
  pipelineOf,
  problemsOf,
  reportOf,
  secondsAt,
  transform,
} from "../../support/pipelines.ts";
import { simulatedService } from "../../support/service.ts";

const sensor = (settings, more = {}) => ({ id: "ready", type: "sensor", with: settings, ...more });

function arrive(folder, name) {
  writeFileSync(join(folder, name), "a\n1\n");
  utimesSync(join(folder, name), 1, 1);
}

test("files are found at the next look, and a rerun keeps them", async () => {
  const folder = folderWith({ "d1-old.txt": "" });
  const { publish, start, pass, post, report, get } = await simulatedService({ folder });
  const steps = [sensor({ file: "${day}-*.csv", every: "10m" }), transform("bad", '$error("no")', ["ready"])];
  await publish(pipelineOf(steps, { params: { day: "d1" } }));
  const run = await start();
  await pass(1500);
  expect((await report(run)).steps.ready.status).toBe("RUNNING");
  for (const name of ["d1-10.csv", "d1-9.csv", "d2-1.csv"]) arrive(folder, name);
  await pass(600);
  const { ready } = (await report(run)).steps;
  const output = { files: ["d1-9.csv", "d1-10.csv"] };
  expect(ready).toMatchObject({ status: "OK", attempts: 1, output });
  expect(secondsAt(ready.endedAt)).toBe(1800);
  expect(JSON.stringify(await get(`/v1/runs/${run.id}/log`)).match(/Look \d+/g)).toEqual(["Look 4"]);

  arrive(folder, "d1-11.csv");
  const again = await post(`/v1/runs/${run.id}/rerun`);
  await pass(1);
  expect((await report(again)).steps.ready).toMatchObject({ status: "OK", attempts: 0, output });
});

test("a file that never comes is an ERROR after a day, within the plan's range", async () => {
  const pipeline = pipelineOf([sensor({ file: "in/a.csv", every: "7h" }), transform("load", "1", ["ready"])]);
  expectValidMachine(pipeline);
  const { status, steps, transitions } = await reportOf(pipeline, { folder: folderWith() });
  expect([status, steps.load.attempts, secondsAt(steps.ready.endedAt)]).toEqual(["ERROR", 0, 86_400]);
  expect(steps.ready.reason).toContain("It waited 1d for the file in/a.csv");
  const { publish, get } = await simulatedService();
  await publish({ ...pipeline, timeout: "2h" });
  const plan = await get("/v1/pipelines/case/plan");
  expect(plan.warnings).toEqual([]);
  expect(transitions).toBeGreaterThanOrEqual(plan.transitionsWithFailures.min);
  expect(transitions).toBeLessThanOrEqual(plan.transitionsWithFailures.max);
  expect(transitions).toBeGreaterThan(15);
});

test("a file that is still growing is not found", async () => {
  const folder = folderWith({ "a.csv": "a\n" });
  const writer = setInterval(() => appendFileSync(join(folder, "a.csv"), "1\n"), 50);
  onTestFinished(() => clearInterval(writer));
  const { steps } = await reportOf(pipelineOf([sensor({ file: "a.csv" }, { timeout: 1 })]), { folder });
  expect(steps.ready.error.message).toContain("still being written");
  expect(readdirSync(folder)).toEqual(["a.csv"]);
}, 30_000);

test("it holds no slot, and each item has its own wait", async () => {
  const folder = folderWith();
  arrive(folder, "a.csv");
  const each = { forEach: { items: '["a", "b"]', concurrency: 2 }, params: { name: { expr: "$" } }, timeout: 120 };
  const pipeline = pipelineOf([sensor({ file: "${name}.csv" }, each), transform("other", "1")], { maxParallel: 1 });
  const { steps } = await reportOf(pipeline, { folder });
  expect(secondsAt(steps.other.endedAt)).toBe(0);
  expect(steps.ready.error.message).toMatch(/1 of 2 items failed.*the file b\.csv/);
});

test("a URL is asked through passing faults until the condition holds", async () => {
  const replies = [{ status: 503 }, { status: 404 }, json({}), json({ state: "busy" }), json({ state: "done" })];
  const { url, calls } = await servingInTurn(...replies);
  const { output } = await reportOf(pipelineOf([sensor({ url, until: 'body.state = "done"' })]));
  expect([output.body, calls.length]).toEqual([{ state: "done" }, 5]);
});

test.for([
  [{ status: 403 }, undefined, "HttpError"],
  [json({ state: "busy" }), "body.state", "InvalidValue"],
])("a lasting fault fails at once: %j", async ([reply, until, name]) => {
  const { url, calls } = await servingInTurn(reply);
  const { steps } = await reportOf(pipelineOf([sensor({ url, until })]));
  expect([steps.ready.error.name, calls.length]).toEqual([name, 1]);
});

test("a cancel ends the looks", async () => {
  const { url, calls } = await servingInTurn({ status: 404 });
  const { publish, start, pass, post, report } = await simulatedService();
  await publish(pipelineOf([sensor({ url })]));
  const run = await start();
  await pass(90);
  await post(`/v1/runs/${run.id}/cancel`);
  await pass(600);
  expect([(await report(run)).steps.ready.status, calls.length]).toEqual(["CANCELLED", 2]);
});

test("it waits for a good run of the same day in its own zone, which may be a rerun", async () => {
  const mocks = { "feed/load": [{}, {}, { outcome: "ERROR" }, {}] };
  const { publish, start, pass, post, report } = await simulatedService({ mocks });
  await publish(pipelineOf([transform("load", "1")], { name: "feed" }));
  await publish(pipelineOf([sensor({ pipeline: "feed" })], { timezone: "Europe/Rome" }));
  const feed = async (logicalTime) => {
    const run = await start({ logicalTime }, "feed");
    await pass(100);
    return run;
  };
  const run = await start({ logicalTime: "2026-02-10T12:00:00Z" });
  await feed("2026-02-09T22:59:59Z");
  await feed("2026-02-10T23:00:00Z");
  const failed = await feed("2026-02-09T23:00:00Z");
  expect((await report(run)).status).toBe("RUNNING");
  const repair = await post(`/v1/runs/${failed.id}/rerun`);
  await pass(100);
  expect(await report(run)).toMatchObject({ status: "OK", output: { run: repair.id, pipeline: "feed" } });
});

test("neither a child run nor a KO counts, and another island's pipeline is unknown", async () => {
  const { publish, start, pass, report } = await simulatedService();
  await publish(pipelineOf([transform("load", "1")], { name: "inner" }));
  await publish(pipelineOf([transform("load", "1")], { name: "foreign", island: "other" }));
  const check = transform("check", '{"outcome": "KO"}', [], { kind: "quality" });
  await publish(pipelineOf([{ id: "child", type: "pipeline", with: { pipeline: "inner" } }, check], { name: "outer" }));
  const names = ["inner", "outer", "foreign"];
  await publish(pipelineOf(names.map((id) => sensor({ pipeline: id }, { id, timeout: 120 }))));
  const [outer, run] = [await start({}, "outer"), await start()];
  await pass(200);
  expect(await report(outer)).toMatchObject({ status: "OK", verdict: "KO" });
  const { steps } = await report(run);
  expect(names.map((id) => steps[id].error.name)).toEqual(["Stepyard.Timeout", "Stepyard.Timeout", "UnknownPipeline"]);
});

test("a mock stands for the whole wait", async () => {
  const pipeline = pipelineOf([sensor({ file: "s3://lake/a.csv" })]);
  const mocked = (seconds) => reportOf(pipeline, { mocks: { ready: { seconds, output: { files: ["x"] } } } });
  expect((await mocked(3600)).output).toEqual({ files: ["x"] });
  const { status, endedAt } = await mocked(100_000);
  expect([status, secondsAt(endedAt)]).toEqual(["ERROR", 86_400]);
});

test.for([
  [{}, {}, "nothing to wait for"],
  [{ file: "a", url: "https://example.com" }, {}, "both a `file` and a `url`"],
  [{ file: "a", until: "true" }, {}, "goes with `url`"],
  [{ file: "in/" }, {}, "names a folder"],
  [{ query: "SELECT 1" }, {}, "no database"],
  [{ file: "a" }, { retry: { count: 1 } }, "cannot have `retry`"],
  [{ file: "a", every: 1 }, { timeout: "30d" }, "could look more than"],
])("%j with %j is refused", ([settings, more, words]) => {
  expect(
    problemsOf(pipelineOf([sensor(settings, more)]))
      .map(({ message }) => message)
      .join(),
  ).toContain(words);
});

test.for([
  ["ConnectionError", "connect ECONNREFUSED", {}, true],
  ["ConnectionError", "password authentication failed", {}, false],
  ["SqlError", "terminating connection", { sqlState: "57P01" }, true],
  ["SqlError", "syntax error", { sqlState: "42601" }, false],
  ["InvalidFile", "SlowDown", { cause: Object.assign(new Error(), { $metadata: { httpStatusCode: 503 } }) }, true],
  ["InvalidFile", "AccessDenied", { cause: Object.assign(new Error(), { $metadata: { httpStatusCode: 403 } }) }, false],
  ["BucketNotGranted", "no bucket", {}, false],
])("whether %s (%s) passes", ([name, message, more, passes]) => {
  expect(asPassing(Object.assign(new JobFailure(name, message), more)) !== undefined).toBe(passes);
});
