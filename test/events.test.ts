import { describe, expect, test } from "vitest";
import { compilePattern } from "../lib/definition/event-pattern.ts";
import { ALERTS } from "../lib/local/outside.ts";
import { job, pipelineOf, problemsOf, transform } from "./support/pipelines.ts";
import { simulatedService } from "./support/service.ts";

const echo = (name, on, more = {}) => pipelineOf([transform("a", "$")], { name, on, ...more });
const failing = { "case/a": { outcome: "ERROR" } };

describe("a pattern", () => {
  const detail = { key: "in/orders.csv", size: 5, tags: ["a", "b"], none: null };
  test.for([
    [{ key: ["x", "in/orders.csv"], size: [5] }, true],
    [{ size: ["5"] }, false],
    [{ tags: ["b"] }, true],
    [{ none: [null] }, true],
    [{ absent: [null] }, false],
    [{ key: [{ prefix: "in/" }] }, true],
    [{ key: [{ suffix: ".json" }] }, false],
    [{ key: [{ wildcard: "in/*.csv" }] }, true],
    [{ key: [{ wildcard: "in/orders*orders.csv" }] }, false],
    [{ size: [{ numeric: [">", 0, "<", 5] }] }, false],
    [{ size: [{ "anything-but": [1, 2] }] }, true],
    [{ absent: [{ "anything-but": 1 }] }, false],
    [{ constructor: [{ exists: false }] }, true],
    [{ $or: [{ size: [1] }, { tags: ["a"] }] }, true],
  ])("%j gives %s", ([pattern, matches]) => {
    expect(compilePattern({ detail: pattern })({ detail })).toBe(matches);
  });

  test.for([{}, { source: "shop" }, { source: [] }, { source: [{ regex: "a" }] }])("%j is refused", (event) => {
    expect(problemsOf(echo("case", [{ event }]))).toMatchObject([{ path: expect.stringMatching(/^on\[0\]/) }]);
  });
});

describe("a run starts", () => {
  const on = [{ event: { source: ["shop"], detail: { kind: ["order"] } } }];
  const order = { island: "test", source: "shop", "detail-type": "New", detail: { kind: "order" } };

  test("once for an event that matches, in its island, though the event comes twice", async () => {
    const aroundEvent = (deliver) => (deliver(), deliver());
    const { publish, post, pass, runs, report } = await simulatedService({ options: { aroundEvent } });
    await publish(echo("case", on));
    await publish(echo("far", on, { island: "other" }));
    await post("/v1/events", order);
    await post("/v1/events", { ...order, detail: { kind: "refund" } });
    await pass(5);
    expect(await Promise.all((await runs()).map(report))).toMatchObject([
      { trigger: "event", output: { source: "shop", detail: { kind: "order" } } },
    ]);
    expect(await runs("far")).toEqual([]);
  });

  test("no more once a version without the trigger is published", async () => {
    const { publish, post, pass, runs } = await simulatedService();
    await publish(echo("case", on));
    await publish(echo("case"));
    await post("/v1/events", order);
    await pass(5);
    expect(await runs()).toEqual([]);
  });

  test("when another pipeline of its island ends with the given status, and keeps its logical time", async () => {
    const { publish, start, pass, runs, report } = await simulatedService({ mocks: failing });
    await publish(pipelineOf([job("a")]));
    await publish(echo("mend", [{ pipeline: "case", status: "ERROR" }]));
    await publish(echo("next", [{ pipeline: "case" }]));
    await publish(echo("far", [{ pipeline: "case", status: "ERROR" }], { island: "other" }));
    const { id, logicalTime } = await start({ logicalTime: "2026-01-01T00:00:00Z" });
    await pass(5);
    expect(await Promise.all((await runs("mend")).map(report))).toMatchObject([
      { logicalTime, output: { run: id, pipeline: "case", status: "ERROR" } },
    ]);
    expect([await runs("next"), await runs("far")]).toEqual([[], []]);
  });

  test("not for an old end, when its cancel is repeated", async () => {
    const { publish, start, post, pass, runs } = await simulatedService({ mocks: { "case/a": { seconds: 60 } } });
    await publish(pipelineOf([job("a")]));
    const { id } = await start();
    await post(`/v1/runs/${id}/cancel`);
    await pass(600);
    await publish(echo("next", [{ pipeline: "case", status: "CANCELLED" }]));
    expect([(await post(`/v1/runs/${id}/cancel`)).status, await runs("next")]).toEqual(["CANCELLED", []]);
  });

  test("only once round a ring of pipelines", async () => {
    const { publish, start, pass, runs } = await simulatedService();
    await publish(echo("case", [{ pipeline: "back" }]));
    await publish(echo("back", [{ pipeline: "case" }]));
    await start();
    await pass(5);
    expect([(await runs()).length, (await runs("back")).length]).toEqual([1, 1]);
  });
});

describe("an alert is sent once", () => {
  async function alertsOf(mocks, more, seconds, starts = 1) {
    const { publish, start, pass, sweep, runtime } = await simulatedService({ mocks });
    const alerts = [];
    runtime.bus.listen(({ source, detail }) => source === ALERTS && alerts.push(detail));
    await publish(pipelineOf([job("a")], more));
    for (let i = 0; i < starts; i++) await start();
    for (let left = seconds; left > 0; left -= 300) await pass(300).then(sweep);
    return alerts;
  }

  test("for a run that fails", async () => {
    expect(await alertsOf(failing, {}, 600)).toMatchObject([{ kind: "failed", pipeline: "case", island: "test" }]);
  });

  test("as a failure, for a run that was lost in its first step", async () => {
    const { publish, start, pass, sweep, runtime } = await simulatedService();
    const kinds = [];
    runtime.bus.listen(({ source, detail }) => source === ALERTS && kinds.push(detail.kind));
    await publish(pipelineOf([{ id: "a", type: "approval" }]));
    await start();
    await pass(300);
    runtime.states.dropAll();
    runtime.states.executions.clear();
    await sweep();
    expect(kinds).toEqual(["failed"]);
  });

  test("for a run that is late, and not for one in time", async () => {
    const taking = (seconds) => alertsOf({ "case/a": { seconds } }, { lateAfter: "4m" }, 900);
    expect([await taking(800), await taking(200)]).toMatchObject([[{ kind: "late" }], []]);
  });

  test("for a tick that is skipped", async () => {
    const alerts = await alertsOf({ "case/a": { seconds: 500 } }, { schedule: "5 0 * * *", overlap: "skip" }, 900);
    expect(alerts).toMatchObject([{ kind: "never-started" }]);
  });
});
