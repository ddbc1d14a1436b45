import { describe, expect, test } from "vitest";
import { Timetable } from "../../lib/core/definition/timetable.ts";
import { serve, stepyard } from "../support/command.ts";
import { folderWith, job, pipelineOf, problemsOf, secondsAt, shell } from "../support/pipelines.ts";
import { simulatedService } from "../support/service.ts";
import { SLOW } from "../support/suites.ts";

const HOUR = 3600;
const nextTicks = (cron, timezone, ...range) => new Timetable({ cron, timezone }).next(...range);
const scheduled = (schedule, more = {}) => pipelineOf([job("a")], { schedule, ...more });
const taking = (seconds) => ({ "case/a": { seconds } });
const hoursOf = (runs) => runs.map(({ logicalTime }) => secondsAt(logicalTime) / HOUR);

describe("ticks", () => {
  test.for([
    [
      "a missing time moves forward by the gap",
      "30 2 * * *",
      "2026-03-28T00:00Z",
      ["03-28T01:30", "03-29T01:30", "03-30T00:30"],
    ],
    ["a repeated time counts the first time", "30 2 * * *", "2026-10-24T01:00Z", ["10-25T00:30", "10-26T01:30"]],
    ["also when asked between the two", "30 2 * * *", "2026-10-25T00:45Z", ["10-26T01:30"]],
    [
      "moved ticks stay in order, and none is doubled",
      "10,50 2,3 * * *",
      "2026-03-29T00:00Z",
      ["03-29T01:10", "03-29T01:50", "03-30T00:10"],
    ],
    [
      "an hourly schedule runs in both hours",
      "0 * * * *",
      "2026-10-24T23:30Z",
      ["10-25T00:00", "10-25T01:00", "10-25T02:00"],
    ],
    [
      "also when asked between them",
      "cron(0/30 * * * ? *)",
      "2026-10-25T00:45Z",
      ["10-25T01:00", "10-25T01:30", "10-25T02:00"],
    ],
    ...["0 0,1,2 * * *", "cron(0 1/1 * * ? *)"].map((cron) => [
      `so does ${cron}`,
      cron,
      "2026-10-24T23:30Z",
      ["10-25T00:00", "10-25T01:00"],
    ]),
    ["so does a range of hours", "0 1-3 * * *", "2026-10-24T23:30Z", ["10-25T00:00", "10-25T01:00", "10-25T02:00"]],
    [
      "and a step of minutes",
      "*/30 2 * * *",
      "2026-10-25T00:15Z",
      ["10-25T00:30", "10-25T01:00", "10-25T01:30", "10-26T01:00"],
    ],
    ["a list of times does not", "0,30 2,3 * * *", "2026-10-25T00:15Z", ["10-25T00:30", "10-25T02:00"]],
    ["nor does every second hour", "0 */2 * * *", "2026-10-24T23:30Z", ["10-25T00:00", "10-25T03:00"]],
    ["either day field may match", "0 12 13 * 5", "2026-01-10T00:00Z", ["01-13T11:00", "01-16T11:00"]],
    ["Sunday is 0 or 7", "0 12 * * 7", "2026-01-01T00:00Z", ["01-04T11:00"]],
    ["days have names", "0 12 * * THU", "2026-01-01T11:00Z", ["01-08T11:00"]],
    ["AWS counts Sunday as 1", "cron(0 12 ? * 2-6 *)", "2026-01-02T12:00Z", ["01-05T11:00"]],
    ["AWS's last Friday", "cron(0 12 ? * 6L *)", "2026-01-01T00:00Z", ["01-30T11:00"]],
    ["AWS's second Monday", "cron(0 12 ? * 2#2 *)", "2026-01-01T00:00Z", ["01-12T11:00"]],
    ["AWS's last day", "cron(0 12 L * ? *)", "2026-02-01T00:00Z", ["02-28T11:00"]],
  ])("in Rome: %s", ([, cron, from, ticks]) => {
    expect(nextTicks(cron, "Europe/Rome", Date.parse(from), ticks.length)).toEqual(
      ticks.map((tick) => Date.parse(`2026-${tick}Z`)),
    );
  });

  test.for([
    ["America/Los_Angeles", "2026-11-01T09:00Z"],
    ["America/Havana", "2026-11-01T05:00Z"],
    ["America/Santiago", "2026-04-05T03:00Z"],
    ["America/St_Johns", "2026-11-01T04:30Z"],
    ["Antarctica/Troll", "2026-10-25T01:00Z"],
    ["Australia/Lord_Howe", "2026-04-04T15:00Z"],
    ["Europe/Dublin", "2026-10-25T01:00Z"],
    ["Pacific/Chatham", "2026-04-04T14:00Z"],
  ])("in %s, as the clocks go back, are each instant that fits, or for a time of day the first", ([zone, change]) => {
    const STEP = 15 * 60_000;
    const instants = Array.from({ length: 33 }, (_, i) => Date.parse(change) + (i - 16) * STEP);
    const format = new Intl.DateTimeFormat("en-GB", { timeZone: zone, timeStyle: "short" });
    const walls = instants.map((at) => format.format(at));
    expect(new Set(walls).size).toBeLessThan(walls.length);
    const [hour, minute] = walls[16].split(":").map(Number);
    for (const [cron, fits] of [
      ["*/15 * * * *", () => true],
      ["0 * * * *", (wall) => wall.endsWith(":00")],
      ["45 0-23 * * *", (wall) => wall.endsWith(":45")],
      ["cron(15,30 0/1 ? * * *)", (wall) => /:(15|30)/.test(wall)],
      [`${minute} ${hour} * * *`, (wall, i) => wall === walls[16] && walls.indexOf(wall) === i],
    ]) {
      const wanted = instants.filter((_, i) => fits(walls[i], i));
      for (const after of [instants[0] - 1, ...instants.slice(11, 21)])
        expect(nextTicks(cron, zone, after, 99, instants.at(-1)), cron).toEqual(wanted.filter((at) => at > after));
    }
  });

  test("end with AWS's years", () => {
    expect(nextTicks("cron(0 0 1 1 ? 2027,2030)", "UTC", 0, 5)).toEqual([Date.UTC(2027, 0), Date.UTC(2030, 0)]);
  });

  test.for(["0 0 30 2 *", "H 2 * * *", "cron(0 12 * * * *)", "cron(0 12 15W * ? *)", "cron(0 12 ? * 0 *)", "daily"])(
    "%s is refused",
    (cron) => {
      expect(problemsOf(scheduled(cron))).toMatchObject([{ path: "schedule" }]);
    },
  );

  test("are listed by the command", async () => {
    const cwd = folderWith({ "p.json": scheduled("30 2 * * *", { timezone: "Europe/Rome" }) });
    const { stdout } = await stepyard(["ticks", "p.json", "--from", "2026-03-28T01:30:00Z", "--count", "2", "--json"], {
      cwd,
    });
    expect(JSON.parse(stdout)).toEqual(["2026-03-29T01:30:00.000Z", "2026-03-30T00:30:00.000Z"]);
  });
});

describe("a schedule", () => {
  test.for(["2026-03-27T12:00:00Z", "2026-10-23T12:00:00Z"])(
    "agrees with its preview and its backfill across the clock change after %s",
    async (from) => {
      const { publish, get, post, pass, runs, clock } = await simulatedService({
        mocks: taking(60),
        at: Date.parse(from),
      });
      await publish(scheduled("30 2 * * *", { timezone: "Europe/Rome" }));
      const { ticks } = await get("/v1/pipelines/case/schedule?count=4");
      await pass(4 * 24 * HOUR);
      expect((await runs()).map(({ logicalTime, startedAt, trigger }) => [logicalTime, startedAt, trigger])).toEqual(
        ticks.map((tick) => [tick, tick, "schedule"]),
      );
      expect(
        await post("/v1/pipelines/case/backfills", { from, to: new Date(clock.now()).toISOString(), dryRun: true }),
      ).toEqual({ ticks });
    },
  );

  test("that is hourly runs in both hours in autumn, live and in a backfill", async () => {
    const from = "2026-10-24T23:30:00Z";
    const { publish, post, get, pass, runs } = await simulatedService({ mocks: taking(1), at: Date.parse(from) });
    await publish(scheduled("0 * * * *", { timezone: "Europe/Rome" }));
    await pass(3 * HOUR);
    const { id } = await post("/v1/pipelines/case/backfills", { from, to: "2026-10-25T02:30:00Z" });
    await pass(60);
    expect((await runs()).map(({ logicalTime }) => logicalTime.slice(11, 13)).join()).toBe("00,00,01,01,02,02");
    expect(await get(`/v1/backfills/${id}`)).toMatchObject({ status: "DONE", total: 3 });
  });

  test("runs each tick once, though alarms come twice or not at all", SLOW, async () => {
    let count = 0;
    const aroundEvent = (deliver) => Array.from({ length: [2, 0, 1][count++ % 3] }, deliver);
    const { publish, pass, sweep, runs, calls } = await simulatedService({
      mocks: taking(1),
      options: { aroundEvent },
    });
    await publish(scheduled("* * * * *"));
    for (let i = 0; i < 4; i++) await pass(301).then(sweep);
    await pass(20);
    expect((await runs()).map(({ logicalTime }) => secondsAt(logicalTime) / 60)).toEqual(
      Array.from({ length: 20 }, (_, i) => i + 1),
    );
    expect(calls.get("case/a")).toBe(20);
  });

  test.for([
    [undefined, [1, 4, 5]],
    ["all", [1, 2, 3, 4, 5]],
    ["none", [1, 5]],
  ])("with catchUp %s runs the hours %j around a pause", async ([catchUp, hours]) => {
    const { publish, pass, post, runs } = await simulatedService({ mocks: taking(1) });
    await publish(scheduled("0 * * * *", { catchUp }));
    await pass(1.5 * HOUR);
    expect((await post("/v1/pipelines/case/schedule/pause")).paused).toBe(true);
    await publish(scheduled("0 * * * *", { catchUp, description: "Publishing does not resume it" }));
    await pass(2.6 * HOUR);
    await post("/v1/pipelines/case/schedule/resume");
    await pass(HOUR);
    expect(hoursOf(await runs())).toEqual(hours);
  });

  test("runs only the last of a year's missed ticks", async () => {
    const { publish, pass, sweep, runs } = await simulatedService({
      mocks: taking(1),
      options: { aroundEvent: () => undefined },
    });
    await publish(scheduled("0 * * * *"));
    await pass(8760.5 * HOUR).then(sweep);
    expect(hoursOf(await runs())).toEqual([8760]);
  });

  test("changes only on publishing, and ends when it is taken away", async () => {
    const { publish, pass, runs, get } = await simulatedService({ mocks: taking(1) });
    await publish(scheduled("0 * * * *"));
    await pass(1.75 * HOUR);
    await publish(scheduled("30 * * * *"));
    await pass(HOUR);
    await publish(scheduled(undefined));
    await pass(5 * HOUR);
    expect((await runs()).map(({ version }) => version)).toEqual([1, 2]);
    expect([hoursOf(await runs()), await get("/v1/pipelines/case/schedule")]).toEqual([
      [1, 2.5],
      { paused: false, ticks: [] },
    ]);
  });

  test("cannot go with a required parameter", () => {
    expect(problemsOf(scheduled("0 * * * *", { params: { day: null } }))).toMatchObject([{ path: "params.day" }]);
  });
});

describe("three starts, ten seconds apart, of a pipeline that takes 25", () => {
  test.for([
    [
      {},
      [
        ["OK", 25],
        ["OK", 35],
        ["OK", 45],
      ],
    ],
    [
      { schedule: "0 0 1 1 *" },
      [
        ["OK", 25],
        ["OK", 50],
        ["OK", 75],
      ],
    ],
    [
      { overlap: "skip" },
      [
        ["OK", 25],
        ["SKIPPED", 10],
        ["SKIPPED", 20],
      ],
    ],
    [
      { overlap: "replace" },
      [
        ["CANCELLED", 10],
        ["CANCELLED", 20],
        ["OK", 45],
      ],
    ],
  ])("with %j", async ([more, ends]) => {
    const { publish, start, pass, runs } = await simulatedService({ mocks: taking(25) });
    await publish(pipelineOf([job("a")], more));
    for (let i = 0; i < 3; i++) await start().then(() => pass(10));
    await pass(100);
    expect((await runs()).map(({ status, endedAt }) => [status, secondsAt(endedAt)])).toEqual(ends);
  });
});

describe("a queue", () => {
  test("runs racing starts one at a time", async () => {
    const { publish, start, pass, runs } = await simulatedService({ mocks: taking(10) });
    await publish(pipelineOf([job("a")], { overlap: "queue" }));
    await Promise.all(Array.from({ length: 20 }, () => start()));
    await pass(1000);
    expect((await runs()).map(({ endedAt }) => secondsAt(endedAt)).sort((a, b) => a - b)).toEqual(
      Array.from({ length: 20 }, (_, i) => 10 * (i + 1)),
    );
  });

  test("goes on when a run is cancelled, waiting or not", async () => {
    const { publish, start, pass, post, report } = await simulatedService({ mocks: taking(100) });
    await publish(pipelineOf([job("a")], { overlap: "queue" }));
    const [first, second, third] = [await start(), await start(), await start()];
    expect(third).toMatchObject({ status: "QUEUED", steps: { a: { status: "WAITING" } } });
    await pass(5);
    for (const { id } of [second, first]) await post(`/v1/runs/${id}/cancel`);
    await pass(200);
    expect([(await report(second)).steps.a.attempts, secondsAt((await report(third)).endedAt)]).toEqual([0, 105]);
  });

  test("does not hold children", async () => {
    const { publish, start, pass, report } = await simulatedService({ mocks: taking(10) });
    await publish(pipelineOf([job("a")], { overlap: "queue" }));
    await publish(
      pipelineOf([{ id: "sub", type: "pipeline", with: { pipeline: "case" }, forEach: { items: "[1..3]" } }], {
        name: "parent",
      }),
    );
    const run = await start({}, "parent");
    await pass(100);
    expect(secondsAt((await report(run)).endedAt)).toBe(10);
  });

  test("survives kill -9 of the local server", SLOW, async () => {
    const folder = folderWith();
    const first = await serve(folder);
    await first.publish(pipelineOf([shell("a", 'sleep "$(cat "$STEPYARD_INPUT")"')], { overlap: "queue" }));
    const [running, queued] = [await first.start("case", { input: 600 }), await first.start("case", { input: 0 })];
    await first.waitFor(running.id, ({ steps }) => steps.a.attempts === 1);
    await first.kill("SIGKILL");
    const second = await serve(folder);
    expect([(await second.ended(running.id)).status, (await second.ended(queued.id)).status]).toEqual(["ERROR", "OK"]);
  });
});

describe("a backfill", () => {
  const range = { from: "2026-02-01T00:00:00Z", to: "2026-02-07T00:00:00Z" };

  test("runs each tick of its range under its own cap, and shows its progress", async () => {
    const { publish, post, get, pass, runs } = await simulatedService({
      mocks: { "case/a": [{ outcome: "ERROR", seconds: 10 }, { seconds: 10 }] },
    });
    await publish(scheduled("0 0 * * *", { params: { day: "$[dd]" } }));
    const start = () =>
      post("/v1/pipelines/case/backfills", { ...range, concurrency: 3 }, { "idempotency-key": "february" });
    const { id } = await start();
    await pass(15);
    expect(await start()).toMatchObject({
      id,
      status: "RUNNING",
      total: 7,
      ended: { OK: 2, ERROR: 1 },
      running: { length: 3 },
    });
    await pass(100);
    expect(await get(`/v1/backfills/${id}`)).toMatchObject({ status: "DONE", ended: { OK: 6, ERROR: 1 } });
    expect((await runs()).map(({ logicalTime, endedAt }) => [logicalTime.slice(8, 10), secondsAt(endedAt)])).toEqual(
      [10, 10, 10, 20, 20, 20, 30].map((end, i) => [`0${i + 1}`, end]),
    );
  });

  test("can be cancelled", async () => {
    const { publish, post, pass, runs } = await simulatedService({ mocks: taking(10) });
    await publish(scheduled("0 0 * * *"));
    const { id } = await post("/v1/pipelines/case/backfills", { ...range, concurrency: 2 });
    await pass(15);
    expect(await post(`/v1/backfills/${id}/cancel`)).toMatchObject({
      status: "CANCELLED",
      ended: { OK: 2, CANCELLED: 2 },
    });
    await pass(100);
    expect(await runs()).toHaveLength(4);
  });

  test.for([
    [{ from: range.to, to: range.from }, "no tick"],
    [{ ...range, to: "2026-04-01T00:00:00Z" }, "still to come"],
    [{ ...range, from: "1990-01-01T00:00:00Z" }, "more than 10000"],
  ])("of %j is refused", async ([request, cause]) => {
    const { publish, post } = await simulatedService();
    await publish(scheduled("0 0 * * *"));
    expect((await post("/v1/pipelines/case/backfills", request)).detail).toContain(cause);
  });
});

test("a backfill follows a schedule that was changed with no new version", async () => {
  const { publish, call, post, pass, runs } = await simulatedService({ mocks: taking(1) });
  await publish(scheduled("0 1 * * *"));
  await call("PATCH", "/v1/pipelines/case", { schedule: "0 3,4 * * *" });
  await post("/v1/pipelines/case/backfills", { from: "2026-03-01T00:00:00Z", to: "2026-03-02T00:00:00Z" });
  await pass(60);
  expect(hoursOf(await runs())).toEqual([-21, -20]);
});

test("the default overlap follows a schedule that was taken away", async () => {
  const { publish, call, start } = await simulatedService({ mocks: taking(60) });
  await publish(scheduled("0 1 * * *"));
  await call("PATCH", "/v1/pipelines/case", { schedule: null });
  expect([(await start()).status, (await start()).status]).toEqual(["RUNNING", "RUNNING"]);
});

test("cancelling a backfill cancels each of its runs once", async () => {
  const { publish, post, pass, runtime } = await simulatedService({ mocks: taking(60) });
  await publish(scheduled("0 * * * *"));
  const { id } = await post("/v1/pipelines/case/backfills", {
    from: "2026-03-01T00:00:00Z",
    to: "2026-03-01T09:00:00Z",
    concurrency: 5,
  });
  await pass(1);
  const cancelled = [];
  runtime.bus.listen(({ detail }) => detail.status === "CANCELLED" && !detail.step && cancelled.push(detail.run));
  expect(await post(`/v1/backfills/${id}/cancel`)).toMatchObject({ status: "CANCELLED", ended: { CANCELLED: 5 } });
  expect(cancelled).toHaveLength(5);
});
