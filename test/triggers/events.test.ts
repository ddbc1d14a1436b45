import { describe, expect, test } from "vitest";
import { compilePattern } from "../../lib/core/definition/event-pattern.ts";
import { CONFIG_FILE } from "../../lib/environment/config.ts";
import { ALERTS } from "../../lib/local/aws/outside.ts";
import { folderWith, job, pipelineOf, problemsOf, transform } from "../support/pipelines.ts";
import { simulatedService } from "../support/service.ts";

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

describe("after a run whose verdict was KO", () => {
  const followers = {
    plain: {},
    asking: { verdict: "KO" },
    lenient: { verdict: ["OK", "WARNING"] },
    mending: { status: "ERROR" },
    either: { status: ["OK", "ERROR"] },
    choosy: { status: "ERROR", verdict: "OK" },
  };
  const checked = pipelineOf([job("check", [], { kind: "quality" }), job("a")]);

  test.for([
    ["KO", "OK", ["asking"]],
    ["WARNING", "OK", ["plain", "lenient", "either"]],
    ["KO", "ERROR", ["mending", "either"]],
    ["OK", "ERROR", ["mending", "either", "choosy"]],
  ])("or not: %s with the status %s starts %j", async ([verdict, outcome, wanted]) => {
    const mocks = { "case/check": { outcome: verdict }, "case/a": { outcome } };
    const { publish, start, pass, runs } = await simulatedService({ mocks });
    await publish(checked);
    for (const [name, more] of Object.entries(followers)) await publish(echo(name, [{ pipeline: "case", ...more }]));
    await start();
    await pass(5);
    const started = [];
    for (const name of Object.keys(followers)) if ((await runs(name)).length > 0) started.push(name);
    expect(started).toEqual(wanted);
  });

  test("a listener of format 1 starts, as it did", async () => {
    const mocks = { "case/check": { outcome: "KO" }, "case/a": {} };
    const { publish, start, pass, runs, runtime } = await simulatedService({ mocks });
    await publish(checked);
    await publish(echo("old", [{ pipeline: "case" }]));
    await runtime.services.aws.table.set({ pk: "LISTENERS", sk: "PIPELINE#old" }, { format: 1 });
    await start();
    await pass(5);
    expect(await runs("old")).toHaveLength(1);
  });
});

describe("with a list of sources", () => {
  const islands = { test: { eventSources: ["shop"] }, all: { eventSources: ["*"] }, deaf: {} };
  const configured = () =>
    simulatedService({
      folder: folderWith({ [CONFIG_FILE]: JSON.stringify({ environments: { local: { islands } } }) }),
    });

  test("an island hears on the bus only what it lists, whatever the marks, and from the API anything", async () => {
    const { publish, post, pass, runs, runtime } = await configured();
    const on = [{ event: { "detail-type": ["New"] } }];
    for (const island of Object.keys(islands)) await publish(echo(island, on, { island }));
    const counts = () => Promise.all(Object.keys(islands).map(async (name) => (await runs(name)).length));
    const heardOf = async (send) => {
      const before = await counts();
      await send();
      await pass(5);
      const after = await counts();
      return Object.keys(islands).flatMap((name, i) => Array(after[i] - before[i]).fill(name));
    };
    const put = (Source, Resources?) =>
      heardOf(() => runtime.services.aws.bus.publish("New", [{}], { Source, Resources }));

    expect(await put("shop")).toEqual(["test", "all"]);
    expect(await put("crm")).toEqual(["all"]);
    expect(await put("shop", ["stepyard:island:test"])).toEqual(["test"]);
    expect(await put("shop", ["stepyard:island:deaf"])).toEqual([]);
    expect(await put("stepyard")).toEqual([]);

    const copies = [];
    runtime.bus.listen((event) => event["detail-type"] === "New" && copies.push(event));
    const posting = { island: "deaf", source: "crm", "detail-type": "New" };
    expect(await heardOf(() => post("/v1/events", posting))).toEqual(["deaf"]);
    expect(copies).toHaveLength(1);
    expect(await put(copies[0].source, copies[0].resources)).toEqual([]);
  });

  test("publishing tells of the triggers that miss what they wait for", async () => {
    const { publish, post } = await configured();
    const cases = [
      [{ event: { source: ["shop"] } }],
      [{ event: { source: [{ prefix: "sh" }] } }],
      [{ event: { detail: { kind: ["order"] } } }],
      [{ event: { source: ["shop", "crm"] } }, "source-not-listed"],
      [{ event: { $or: [{ source: ["crm"] }, { source: ["erp"] }] } }, "source-not-listed"],
      [{ event: { source: ["aws.s3"] } }, "trigger-never-fires"],
      [{ event: { source: [{ prefix: "aws." }] } }, "trigger-never-fires"],
      [{ event: { source: ["stepyard"] } }, "trigger-never-fires"],
      [{ pipeline: "case" }, "trigger-never-fires"],
      [{ pipeline: "near", verdict: [] }, "trigger-never-fires"],
      [{ pipeline: "near" }],
      [{ pipeline: "far" }, "trigger-unknown-pipeline"],
    ];
    await publish(echo("near"));
    await publish(echo("far", undefined, { island: "all" }));
    await publish(
      echo(
        "case",
        cases.map(([trigger]) => trigger),
      ),
    );
    const { warnings } = await post("/v1/pipelines/case/versions");
    expect(warnings.map(({ code, message }) => `${message.split(" ")[0]} ${code}`)).toEqual(
      cases.flatMap(([, code], i) => (code ? [`on[${i}] ${code}`] : [])),
    );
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
