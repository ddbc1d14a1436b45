import { describe, expect, test } from "vitest";
import { job, pipelineOf, transform } from "../../support/pipelines.ts";
import { simulatedService } from "../../support/service.ts";

const DAY = 86_400;
const failing = (needs = []) => transform("bad", '$params.mended = "no" ? $error("no") : $', needs);
const FAILS = { outcome: "ERROR" };
const MENDED = { params: { mended: "yes" } };

async function serviceWith(steps, { mocks = {}, kid = undefined, ...more } = {}) {
  const service = await simulatedService({ mocks });
  const params = { mended: "no" };
  if (kid) await service.publish(pipelineOf(kid, { name: "kid", params }));
  await service.publish(pipelineOf(steps, { params, ...more }));
  const after = (seconds, started) => service.pass(seconds).then(() => service.report(started));
  const ask = ({ id }, request = {}) => service.post(`/v1/runs/${id}/rerun`, request);
  const cancel = ({ id }) => service.post(`/v1/runs/${id}/cancel`);
  return { ...service, after, ask, cancel };
}

test.for([
  ["a payload of its own", job("a", [], { with: { function: "f", payloadFrom: '{"other": 1}' } })],
  ["a parameter that fails", job("a", [], { params: { p: { expr: "missing" } } })],
  ["a list that fails", job("a", [], { forEach: { items: "missing" } })],
  ["a pool that is missing", job("a", [], { pool: "gone" })],
])("a step with %s passes its input on when it is marked OK", async ([, step]) => {
  const { start, after, ask } = await serviceWith([step], { mocks: { "case/a": FAILS } });
  const first = await after(1, await start({ input: { rows: 3 } }));
  expect((await after(1, await ask(first, { markOk: "a" }))).output).toEqual({ rows: 3 });
});

describe("what a cancelled rerun never got to is still kept by the next", () => {
  const each = { forEach: { items: "[1, 2, 3]", concurrency: 1 } };
  const SLOW = { seconds: 1000 };

  test.for([{}, { maxParallel: 1 }])("items (%j)", async (more) => {
    const mocks = { "case/a": [FAILS, { output: "two" }, { output: "three" }, SLOW, { output: "again" }] };
    const { start, after, ask, cancel } = await serviceWith([job("a", [], each)], { mocks, ...more });
    const first = await after(1, await start());
    const second = await cancel(await after(1, await ask(first)));
    const third = await after(1, await ask(second));
    expect(third.output).toEqual(["again", "two", "three"]);
    expect(third.steps.a.items.map(({ keptFrom }) => keptFrom?.run)).toEqual([undefined, first.id, first.id]);
  });

  test("the steps of an item's child", SLOW, async () => {
    const step = { id: "a", type: "pipeline", with: { pipeline: "kid" }, params: { mended: "${mended}" }, ...each };
    const mocks = { "kid/load": [FAILS, { output: 2 }, { output: 3 }, SLOW, { output: "again" }] };
    const { start, after, ask, cancel } = await serviceWith([step], { mocks, kid: [job("load"), failing(["load"])] });
    const first = await after(1, await start());
    const second = await cancel(await after(1, await ask(first)));
    expect((await after(1, await ask(second, MENDED))).output).toEqual(["again", 2, 3]);
  });

  test("but not an item whose work differs from that of the run that did it", async () => {
    const mocks = { "case/a": [FAILS, { output: "two" }, { output: "three" }, SLOW, { output: "again" }] };
    const step = job("a", [], { ...each, params: { p: "${mended}" } });
    const { start, after, ask, cancel } = await serviceWith([step], { mocks });
    const second = await cancel(await after(1, await ask(await after(1, await start()), MENDED)));
    expect((await after(1, await ask(second))).output).toEqual(["again", "again", "again"]);
  });
});

describe("a run that is due to expire", () => {
  const steps = [{ id: "ask", type: "approval" }, job("load", ["ask"]), failing(["load"])];
  const mocks = { "case/load": [{ output: "x".repeat(20_000) }, { output: "twice" }] };
  const KEEP = { ...MENDED, keep: "load" };

  async function nearlyExpired() {
    const service = await serviceWith(steps, { mocks });
    const approve = async ({ id }) => {
      await service.pass(1);
      return service.after(1, await service.post(`/v1/runs/${id}/steps/ask/answer`, { outcome: "OK" }));
    };
    const first = await approve(await service.start());
    await service.pass(89 * DAY);
    return { ...service, approve, first };
  }

  test("stays while a rerun builds on it, and no longer", async () => {
    const { first, ask, after, cancel, pass, sweep, approve, report } = await nearlyExpired();
    const third = await ask(await cancel(await after(1, await ask(first, KEEP))), KEEP);
    await pass(2 * DAY).then(sweep);
    expect((await approve(third)).output).toBe(first.steps.load.output);
    await pass(DAY).then(sweep);
    expect([(await report(first)).status, (await report(third)).output]).toEqual([404, first.steps.load.output]);
  });

  test("has nothing to keep once it is gone", async () => {
    const { first, ask, after, cancel, pass, sweep } = await nearlyExpired();
    const second = await cancel(await after(1, await ask(first, KEEP)));
    await pass(2 * DAY).then(sweep);
    expect((await ask(second, KEEP)).errors).toMatchObject([{ code: "nothing-to-keep" }]);
  });
});

test("the dry run of a run that was skipped lists every step", async () => {
  const { start, after, ask } = await serviceWith([job("a"), job("b", ["a"])], {
    mocks: { "case/a": { seconds: 10 }, "case/b": {} },
    overlap: "skip",
  });
  await start();
  const skipped = await after(60, await start());
  expect((await ask(skipped, { dryRun: true })).repeat).toEqual([
    { step: "a", reason: "It did not run" },
    { step: "b", reason: "It follows a" },
  ]);
});

test("a value that equals the pipeline's default still replaces that of a catalog job", async () => {
  const { post, publish, start, after, ask } = await serviceWith([failing()]);
  const read = { name: "read", island: "test", module: "m", type: "transform", with: { expr: "$params.p" } };
  await post("/v1/jobs", { ...read, params: { p: "the job's" } });
  await publish(pipelineOf([{ id: "a", job: "read" }], { params: { p: "the pipeline's" } }));
  const first = await after(1, await start());
  const second = await ask(first, { params: { p: "the pipeline's" } });
  expect([first.output, (await after(1, second)).output]).toEqual(["the job's", "the pipeline's"]);
});
