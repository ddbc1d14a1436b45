import { expect, test } from "vitest";
import { folderWith, job, pipelineOf, secondsAt, transform } from "./support/pipelines.ts";
import { simulatedService } from "./support/service.ts";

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
