import { describe, expect, test } from "vitest";
import { stepyard } from "../../support/command.ts";
import { folderWith, job, pipelineOf, secondsAt, statusesOf, transform } from "../../support/pipelines.ts";
import { simulatedService } from "../../support/service.ts";
import { SLOW } from "../../support/suites.ts";

const [FAILS, WORKS] = [{ outcome: "ERROR" }, {}];

/** Runs the last definition to its end, and then reruns it. */
async function rerunOf(definitions, mocks, request = {}, start = {}) {
  const service = await simulatedService({ mocks });
  for (const definition of definitions) await service.publish(definition);
  const first = await service.start(start);
  await service.pass(10_000);
  const again = await service.post(`/v1/runs/${first.id}/rerun`, request);
  await service.pass(10_000);
  return {
    ...service,
    first,
    again: again.id ? await service.report(again) : again,
    counts: Object.fromEntries(service.calls),
  };
}

describe("a rerun", () => {
  const steps = [
    job("a"),
    job("b", ["a"]),
    job("c", ["b"]),
    job("tidy", ["c"], { when: "all_done" }),
    job("aside", ["a"]),
  ];
  const mocks = {
    "case/a": { output: 7 },
    "case/b": [FAILS, WORKS],
    "case/c": WORKS,
    "case/tidy": WORKS,
    "case/aside": WORKS,
  };

  test("keeps what succeeded, and repeats what failed and all downstream, clean-ups too", async () => {
    const { first, again, counts } = await rerunOf(
      [pipelineOf(steps, { params: { day: "$[dd HH]", x: "0" } })],
      mocks,
      {},
      { params: { x: "1" } },
    );
    expect(counts).toEqual({ "case/a": 1, "case/b": 2, "case/c": 1, "case/tidy": 2, "case/aside": 1 });
    expect(again).toMatchObject({
      status: "OK",
      rerunOf: first.id,
      logicalTime: first.logicalTime,
      params: { day: "02 00", x: "1" },
    });
    expect(again.steps.a).toMatchObject({ status: "OK", attempts: 0, output: 7, reason: "Kept from the run before" });
  });

  test("can start from a step that succeeded", async () => {
    expect((await rerunOf([pipelineOf(steps)], mocks, { from: "a" })).counts).toMatchObject({
      "case/a": 2,
      "case/aside": 2,
    });
  });

  test("can mark a failed step OK, which passes its input on", async () => {
    const { again, counts } = await rerunOf([pipelineOf(steps)], mocks, { markOk: ["b"] });
    expect([again.status, again.steps.b.output, counts["case/b"], counts["case/c"]]).toEqual(["OK", 7, 1, 1]);
  });

  test.for([
    [{ from: "nobody" }, "unknown-step"],
    [{ markOk: "a" }, "not-failed"],
  ])("refuses %j", async ([request, code]) => {
    expect((await rerunOf([pipelineOf(steps)], mocks, request)).again.errors).toMatchObject([{ code }]);
  });

  test("is refused if nothing failed", async () => {
    expect((await rerunOf([pipelineOf([job("a")])], mocks)).again.status).toBe(409);
  });

  test("follows a kept verdict down its branch, and does not sit through a kept wait", async () => {
    const forked = [
      { id: "pause", type: "wait", with: { for: "1h" } },
      job("check", ["pause"], { kind: "quality" }),
      job("load", ["check.OK"]),
      job("hold", ["check.KO"]),
    ];
    const { again } = await rerunOf([pipelineOf(forked)], {
      "case/check": [{ outcome: "KO" }, WORKS],
      "case/hold": [FAILS, WORKS],
    });
    expect(statusesOf(again)).toEqual({ pause: "OK", check: "KO", load: "SKIPPED", hold: "OK" });
    expect(again.endedAt).toBe(again.startedAt);
  });

  test("repeats only the failed member of a block, the failed items, and the failed step of a child", async () => {
    const kid = pipelineOf([job("first", [], { kind: "quality" }), job("second", ["first"])], { name: "kid" });
    const parent = pipelineOf([
      { id: "block", type: "parallel", steps: [job("good"), job("bad")] },
      job("each", [], { forEach: { items: "[1..3]" } }),
      { id: "sub", type: "pipeline", with: { pipeline: "kid" } },
    ]);
    const mocks = {
      "case/good": WORKS,
      "case/bad": [FAILS, WORKS],
      "case/each": [{ output: 1 }, FAILS, { output: 3 }, { output: 2 }],
      "kid/first": { outcome: "WARNING" },
      "kid/second": [FAILS, WORKS],
    };
    const { again, counts } = await rerunOf([kid, parent], mocks);
    expect(counts).toEqual({ "case/good": 1, "case/bad": 2, "case/each": 4, "kid/first": 1, "kid/second": 2 });
    expect(again).toMatchObject({ status: "OK", verdict: "WARNING", output: { each: [1, 2, 3] } });
  });

  test("takes a loop up at the turn that failed, and keeps the verdict of a child that it keeps", async () => {
    const kid = pipelineOf([transform("add", "$ + 1"), job("work", ["add"])], {
      name: "kid",
      output: "$steps.add.output",
    });
    const checker = pipelineOf([job("check", [], { kind: "quality" })], { name: "checker" });
    const parent = pipelineOf([
      { id: "loop", type: "loop", with: { pipeline: "kid", limit: 4 } },
      { id: "sub", type: "pipeline", with: { pipeline: "checker" } },
    ]);
    const { again, counts } = await rerunOf(
      [kid, checker, parent],
      { "kid/work": [WORKS, WORKS, FAILS, WORKS], "checker/check": { outcome: "KO" } },
      {},
      { input: 0 },
    );
    expect([again.output.loop, again.verdict, counts]).toEqual([4, "KO", { "kid/work": 5, "checker/check": 1 }]);
  });

  test("on a later version runs a step that is new, and what follows it", async () => {
    const service = await simulatedService({ mocks: { "case/a": WORKS, "case/b": WORKS, "case/new": WORKS } });
    await service.publish(pipelineOf([job("a"), job("b", ["a"])]));
    const first = await service.start();
    await service.pass(1);
    await service.publish(pipelineOf([job("new", ["a"]), job("a"), job("b", ["new"])]));
    await service.post(`/v1/runs/${first.id}/rerun`, { version: 2 });
    await service.pass(1);
    expect(Object.fromEntries(service.calls)).toEqual({ "case/a": 1, "case/new": 1, "case/b": 2 });
  });
});

describe("a cancel", () => {
  test("reaches children, can be repeated, and leaves a run that can be rerun", async () => {
    const { publish, start, pass, call, report, calls, runtime } = await simulatedService({
      mocks: { "case/a": WORKS, "kid/work": { seconds: 100 } },
    });
    await publish(pipelineOf([job("work")], { name: "kid" }));
    await publish(pipelineOf([job("a"), { id: "sub", type: "pipeline", with: { pipeline: "kid" }, needs: ["a"] }]));
    const { id } = await start();
    await pass(30);
    expect((await call("POST", `/v1/runs/${id}/rerun`)).status).toBe(409);
    const cancelled = await call("POST", `/v1/runs/${id}/cancel`);
    expect(cancelled.body).toMatchObject({
      status: "CANCELLED",
      steps: { a: { status: "OK" }, sub: { status: "CANCELLED", runs: [{ status: "CANCELLED" }] } },
    });
    expect([...runtime.states.executions.values()].map(({ status }) => status)).toEqual(["ABORTED", "ABORTED"]);
    expect((await call("POST", `/v1/runs/${id}/cancel`)).body).toEqual(cancelled.body);

    const again = (await call("POST", `/v1/runs/${id}/rerun`)).body;
    await pass(200);
    expect([
      (await report(again)).status,
      calls.get("case/a"),
      (await call("POST", `/v1/runs/${again.id}/cancel`)).status,
    ]).toEqual(["OK", 1, 409]);
  });
});

describe("an approval or a callback", () => {
  const gated = (type, more = {}) =>
    pipelineOf([job("before"), { id: "ask", type, needs: ["before"], ...more }, transform("go", "$", ["ask"])], {
      params: { day: "$[dd]" },
      maxParallel: 1,
    });
  async function started(definition) {
    const service = await simulatedService({ mocks: { "case/before": { seconds: 10 } } });
    await service.publish(definition);
    const run = await service.start();
    const answer = async (body) => (await service.call("POST", `/v1/runs/${run.id}/steps/ask/answer`, body)).status;
    const after = async (seconds) => (await service.pass(seconds), service.report(run));
    return { answer, after };
  }

  test("waits for days, and passes its answer on", async () => {
    const { answer, after } = await started(gated("approval", { with: { message: "Load day ${day}?" } }));
    expect(await answer({ outcome: "OK" })).toBe(409);
    expect((await after(3 * 86400)).steps.ask).toMatchObject({
      status: "RUNNING",
      message: "Load day 02?",
      reason: expect.stringContaining("waiting for an answer"),
    });
    const yes = { outcome: "OK", comment: "Fine", data: [1] };
    expect([await answer(yes), await answer(yes), await answer({ outcome: "KO" })]).toEqual([200, 200, 409]);
    expect(await after(1)).toMatchObject({ status: "OK", output: yes });
  });

  test("that is refused stops what plainly needs it", async () => {
    const { answer, after } = await started(gated("approval"));
    await after(20);
    await answer({ outcome: "KO" });
    expect(await after(1)).toMatchObject({ status: "OK", verdict: "KO", steps: { go: { status: "SKIPPED" } } });
  });

  test("takes a system's answer that comes early", async () => {
    const { answer, after } = await started(gated("callback"));
    expect(await answer({ outcome: "OK" })).toBe(200);
    expect(secondsAt((await after(20)).endedAt)).toBe(10);
  });

  test("can time out", async () => {
    const { answer, after } = await started(gated("callback", { timeout: "1h" }));
    expect([(await after(4000)).steps.ask.status, await answer({ outcome: "OK" })]).toEqual(["ERROR", 409]);
  });

  test("is answered for each item", async () => {
    const { answer, after } = await started(gated("approval", { forEach: { items: "[1, 2]" } }));
    await after(20);
    expect([
      await answer({ outcome: "OK" }),
      await answer({ outcome: "OK", item: 2 }),
      await answer({ outcome: "OK", item: 1 }),
      await answer({ outcome: "KO", item: 0 }),
    ]).toEqual([422, 409, 200, 200]);
    expect((await after(1)).steps.ask).toMatchObject({ status: "KO", output: [{ outcome: "KO" }, { outcome: "OK" }] });
  });

  test.for([
    [["--answer", "ask=KO"], "KO"],
    [[], "ERROR"],
  ])("under `stepyard run` with %j is %s", SLOW, async ([args, status]) => {
    const { stdout } = await stepyard(["run", "p.json", "--json", ...args], {
      cwd: folderWith({ "p.json": pipelineOf([{ id: "ask", type: "approval" }]) }),
    });
    expect(JSON.parse(stdout).steps.ask.status).toBe(status);
  });
});
