import { expect, test } from "vitest";
import { LIMITS } from "../../../lib/base/limits.ts";
import { folderWith, job, pipelineOf, secondsAt, statusesOf, transform } from "../../support/pipelines.ts";
import { simulatedService } from "../../support/service.ts";

async function withPool(size, pipelines, mock = { seconds: 10 }) {
  const config = { environments: { local: { islands: { test: { pools: { db: size } } } } } };
  const mocks = Object.fromEntries(Object.keys(pipelines).map((name) => [`${name}/a`, mock]));
  const service = await simulatedService({ folder: folderWith({ "stepyard.config.yaml": config }), mocks });
  for (const [name, more] of Object.entries(pipelines))
    await service.publish(pipelineOf([job("a", [], { pool: "db", ...more })], { name }));
  const startAll = async (names) => {
    const runs = [];
    for (const name of names) {
      runs.push(await service.start({}, name));
      await service.pass(1);
    }
    return runs;
  };
  const ends = (runs) =>
    Promise.all(runs.map((run) => service.report(run).then(({ status, endedAt }) => [status, secondsAt(endedAt)])));
  return { ...service, startAll, ends };
}

test("a pool limits steps across pipelines, by priority and then by arrival", async () => {
  const { startAll, pass, ends } = await withPool(1, { low: {}, high: { priority: 5 } });
  const runs = await startAll(["low", "low", "high", "low"]);
  await pass(60);
  expect(await ends(runs)).toEqual([10, 30, 20, 40].map((end) => ["OK", end]));
});

test("each item of a forEach takes a place", async () => {
  const { startAll, pass, ends } = await withPool(2, { each: { forEach: { items: "[1..6]" } } });
  const runs = await startAll(["each"]);
  await pass(60);
  expect(await ends(runs)).toEqual([["OK", 30]]);
});

test("a cancelled run gives back the place that it holds or waits for", async () => {
  const { startAll, pass, ends, post } = await withPool(1, { one: {} });
  const runs = await startAll(["one", "one", "one"]);
  for (const { id } of [runs[1], runs[0]]) await post(`/v1/runs/${id}/cancel`);
  await pass(60);
  expect(await ends(runs)).toEqual([
    ["CANCELLED", 3],
    ["CANCELLED", 3],
    ["OK", 13],
  ]);
});

test("the wait is no part of a step's timeout, and a step that times out gives its place back", async () => {
  const { startAll, pass, ends } = await withPool(1, { short: { timeout: 5 }, long: { timeout: 11 } });
  const runs = await startAll(["short", "long", "long"]);
  await pass(60);
  expect(await ends(runs)).toEqual([
    ["ERROR", 5],
    ["OK", 15],
    ["OK", 25],
  ]);
});

test("a pool that the island lacks fails the step", async () => {
  const { startAll, report } = await withPool(1, { one: { pool: "other" } });
  const [run] = await startAll(["one"]);
  expect((await report(run)).steps.a.error.name).toBe("UnknownPool");
});

test("a step that a rerun keeps needs no place", async () => {
  const { publish, startAll, pass, post, report } = await withPool(1, { one: {}, hog: {} });
  await publish(pipelineOf([job("a", [], { pool: "db" }), transform("b", '$error("no")', ["a"])], { name: "one" }));
  const [first] = await startAll(["one"]);
  await pass(20);
  await startAll(["hog"]);
  const again = await post(`/v1/runs/${first.id}/rerun`);
  await pass(1);
  expect((await report(again)).steps).toMatchObject({ a: { status: "OK" }, b: { status: "ERROR" } });
});

test("a full pool fails only the step, the member or the item that comes to it", async () => {
  const { publish, start, pass, report, runtime, calls } = await withPool(1, { one: {} });
  const others = Array.from({ length: LIMITS.poolWaiters + 1 }, (_, i) => ({ run: `${i}`, unit: "a", priority: 3 }));
  const pool = { size: 1, revision: 1, holders: others.slice(0, 1), waiting: others.slice(1) };
  await runtime.services.aws.table.put({ pk: "POOL#test#db", sk: "POOL", ...pool });
  const steps = [
    job("a", [], { pool: "db", retry: { count: 1 } }),
    transform("handler", "error.name", ["a.ERROR"]),
    { id: "block", type: "parallel", steps: [job("member", undefined, { pool: "db" }), transform("other", "1")] },
    job("each", [], { pool: "db", forEach: { items: "[1, 2]" } }),
    transform("next", "1", ["each"]),
    transform("tidy", "1", ["block", "each"], { when: "all_done" }),
  ];
  await publish(pipelineOf(steps, { name: "one", maxParallel: 1 }));
  const run = await start({}, "one");
  await pass(1);
  const ended = await report(run);
  expect(statusesOf(ended)).toEqual({
    ...{ a: "ERROR", block: "ERROR", member: "ERROR", each: "ERROR", next: "BLOCKED" },
    ...{ handler: "OK", other: "OK", tidy: "OK" },
  });
  expect(ended).toMatchObject({
    error: { name: "StepFailed" },
    steps: { handler: { output: "PoolFull" }, each: { progress: { done: 2, failed: 2 } } },
  });
  expect(calls.size).toBe(0);
});

const HUGE = '$pad("", 3000000, "x")';
const kidStep = (more) => ({ id: "a", type: "pipeline", with: { pipeline: "kid" }, ...more });

test.for([
  ["an output", [transform("a", `[${HUGE}, ${HUGE}]`)]],
  ["the items of a forEach", [transform("a", "1", [], { forEach: { items: "[0..10000]" } })]],
  ["a step's parameters", [transform("a", "1", [], { params: { p: { expr: '$pad("", 40000, "x")' } } })]],
  ["a child's parameters", [kidStep({ params: { p: { expr: '$pad("", 20000, "x")' } } })]],
  ["a child's input", [transform("x", HUGE), transform("y", HUGE), kidStep({ needs: ["x", "y"] })]],
])("passing the limit on %s fails only the step", async ([, steps]) => {
  const { publish, start, pass, report } = await simulatedService();
  await publish(pipelineOf([transform("a", "1")], { name: "kid", params: { p: "", twice: "${p}" } }));
  await publish(pipelineOf([...steps, transform("handler", "1", ["a.ERROR"])]));
  const run = await start();
  await pass(1);
  expect(await report(run)).toMatchObject({
    status: "OK",
    steps: { a: { status: "ERROR" }, handler: { status: "OK" } },
  });
});
