import { expect, test } from "vitest";
import { digest } from "../../lib/base/digest.ts";
import { pipelineOf, transform } from "../support/pipelines.ts";
import { simulatedService } from "../support/service.ts";
import { SLOW } from "../support/suites.ts";

const PREFIX = "data/test/definitions/";
const large = (mark) => `$substring("${mark}${"x".repeat(17_000)}", 0, 1)`;
const JOB = { name: "big", island: "test", module: "m", type: "transform", with: { expr: large("j") } };
const user = (name, mark) => pipelineOf([transform("a", large(mark)), { id: "b", job: "big" }], { name });

async function setUp() {
  const service = await simulatedService();
  const { call, post, pass, sweep, report, runtime } = service;
  const { objects, table } = runtime.services.aws;
  await post("/v1/jobs", JOB);
  const keys = async () => {
    const found = [];
    for await (const key of objects.list(PREFIX)) found.push(key);
    return found;
  };
  const save = async (definition) => {
    const url = `/v1/pipelines/${definition.name}`;
    await call("PUT", url, definition, { "if-match": (await call("GET", url)).headers.ETag });
  };
  const remove = async (what) => {
    expect((await call("DELETE", `/v1/${what}`)).status).toBe(200);
  };
  const settle = () => pass(300).then(sweep);
  const outputOf = async (started) => {
    const run = await started;
    await pass(5);
    return (await report(run)).steps.a.output;
  };

  /** Lays the objects out as format 1 did, by content alone, and points the items of these partitions at them. */
  const makeOld = async (partitions) => {
    const moved = new Map();
    for (const key of await keys()) {
      const text = await objects.get(key);
      moved.set(key, PREFIX + digest(text, 32));
      await objects.put(moved.get(key), text);
      await objects.delete(key);
    }
    const older = (name, value) => (name === "format" ? 1 : (moved.get(value) ?? value));
    for (const pk of partitions)
      for (const { logged, ...item } of await table.query(pk, ""))
        await table.put({ ...JSON.parse(JSON.stringify(item), older), logged });
  };
  return { ...service, objects, keys, save, remove, settle, outputOf, makeOld };
}

test("a deleted pipeline's drafts, versions and trials go, and nothing of another or of its successor", async () => {
  const { publish, post, start, keys, save, remove, settle, outputOf } = await setUp();
  await publish(user("other", "o"));
  const before = await keys();
  await publish(user("case", "1"));
  await save(user("case", "2"));
  expect(await outputOf(post("/v1/pipelines/case/trials"))).toBe("2");
  await save(user("case", "3"));
  expect((await post("/v1/pipelines", user("case", "4"))).status).toBe(409);
  await remove("pipelines/case");
  await publish(user("case", "1"));
  await settle();
  expect((await keys()).length - before.length).toBe(2);
  expect([await outputOf(start()), await outputOf(start({}, "other"))]).toEqual(["1", "o"]);

  for (const what of ["pipelines/case", "pipelines/other", "jobs/big"]) await remove(what);
  await settle();
  expect(await keys()).toEqual([]);
});

test("what a save that raced with the deletion stored goes too", async () => {
  const { publish, objects, keys, remove, settle, sweep } = await setUp();
  const before = await keys();
  await publish(user("case", "1"));
  const own = (await keys()).find((key) => !before.includes(key));
  await remove("pipelines/case");
  await sweep();
  await objects.put(`${own}-late`, "{}");
  await settle();
  expect(await keys()).toEqual(before);
});

test(
  "an object of format 1 goes when the last draft, version, trial or job that shares it has gone",
  SLOW,
  async () => {
    const { publish, post, get, start, report, keys, save, remove, settle, outputOf, makeOld } = await setUp();
    await publish(user("case", "1"));
    await save(user("case", "2"));
    await save(user("case", "3"));
    await post("/v1/pipelines", user("tried", "t"));
    const trial = await post("/v1/pipelines/tried/trials");
    await outputOf(trial);
    await save(user("tried", "u"));
    await publish(user("other", "o"));
    await makeOld(["JOB#big", "PIPELINE#case", "PIPELINE#tried", "PIPELINE#other", `RUN#${trial.id}`]);
    // The job, one copy of it that all share, and six definitions.
    expect(await keys()).toHaveLength(8);

    await remove("pipelines/case");
    await settle();
    expect(await keys()).toHaveLength(5);
    expect(await outputOf(start({}, "other"))).toBe("o");

    await remove("pipelines/other");
    await settle();
    expect(await keys()).toHaveLength(4);
    expect((await report(trial)).steps.a.output).toBe("t");
    expect((await get("/v1/jobs/big")).definition).toEqual(JOB);

    await post("/v1/pipelines/tried/versions");
    expect(await outputOf(start({}, "tried"))).toBe("u");
    await remove("pipelines/tried");
    await remove("jobs/big");
    await settle();
    expect(await keys()).toEqual([]);
  },
);
