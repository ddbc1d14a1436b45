import { describe, expect, test } from "vitest";
import { job, pipelineOf, secondsAt } from "../support/pipelines.ts";
import { simulatedService } from "../support/service.ts";
import { SLOW } from "../support/suites.ts";

const HOUR = 3600;
const BACKFILLS = "/v1/pipelines/case/backfills";
const hourly = (more = {}) => pipelineOf([job("a")], { schedule: "0 * * * *", ...more });
const hours = (from, to) => ({ from: `2026-03-01T0${from}:00:00Z`, to: `2026-03-01T0${to}:00:00Z` });
const taking = (...seconds) => ({ "case/a": seconds.map((each) => ({ seconds: each })) });

/** In the order in which they ran. */
const spansOf = (runs) =>
  runs
    .map(({ trigger, status, startedAt, endedAt }) => [trigger, status, secondsAt(startedAt), secondsAt(endedAt)])
    .sort((a, b) => a[2] - b[2]);
const overlapping = (spans) => spans.filter(([, , start], i) => i > 0 && start < spans[i - 1][3]);

describe.for(["queue", "skip", "replace"])("with overlap: %s, a backfill", (overlap) => {
  test("waits for the live run, and lets a tick go first", async () => {
    const { publish, start, post, pass, runs } = await simulatedService({ mocks: taking(1500) });
    await publish(hourly({ overlap }));
    await start();
    await post(BACKFILLS, hours(0, 2));
    await pass(7600);
    expect(spansOf(await runs()).slice(0, 5)).toEqual([
      [undefined, "OK", 0, 1500],
      ["backfill", "OK", 1500, 3000],
      ["backfill", "OK", 3000, 4500],
      ["schedule", "OK", 4500, 6000],
      ["backfill", "OK", 6000, 7500],
    ]);
  });

  test("of the pipeline that it follows loses no run, and replaces none", async () => {
    const mocks = { ...taking(10), "next/a": { seconds: 100 } };
    const { publish, start, post, pass, runs } = await simulatedService({ mocks });
    await publish(hourly());
    await publish(pipelineOf([job("a")], { name: "next", overlap, on: [{ pipeline: "case" }] }));
    await start({}, "next");
    await post(BACKFILLS, hours(0, 1));
    await pass(400);
    expect(spansOf(await runs("next"))).toEqual([
      [undefined, "OK", 0, 100],
      ["pipeline", "OK", 100, 200],
      ["pipeline", "OK", 200, 300],
    ]);
  });

  test("costs no tick its run, though several pile up behind it and then meet the next", SLOW, async () => {
    const { publish, post, pass, sweep, runs } = await simulatedService({ mocks: taking(2.9 * HOUR, 2400) });
    await publish(hourly({ overlap }));
    await post(BACKFILLS, hours(0, 1));
    for (let i = 0; i < 23; i++) await pass(HOUR / 2).then(sweep);
    const spans = spansOf((await runs()).filter(({ endedAt }) => endedAt));
    expect(spans.filter(([, status]) => status !== "OK")).toEqual([]);
    expect(spans.filter(([trigger]) => trigger === "backfill")).toHaveLength(2);
    expect(spans.length).toBeGreaterThanOrEqual(12);
    expect(overlapping(spans)).toEqual([]);
  });
});

test.for([
  ["skip", "SKIPPED"],
  ["replace", "CANCELLED"],
])("%s still applies to a live run that is too long by itself", async ([overlap, status]) => {
  const { publish, post, pass, runs } = await simulatedService({ mocks: taking(1.5 * HOUR, 9 * HOUR) });
  await publish(hourly({ overlap }));
  await post(BACKFILLS, hours(0, 0));
  await pass(4.5 * HOUR);
  const statuses = (await runs()).map((run) => run.status);
  expect(statuses[0]).toBe("OK");
  expect(statuses.filter((each) => each === status).length).toBeGreaterThanOrEqual(2);
});

test("racing backfills and starts run one at a time, though the end of a turn is not passed on", async () => {
  let isFailing = false;
  const aroundService = (service, respond) => (request) =>
    isFailing && service === "dynamodb" && String(request.body).includes("REMOVE #turn")
      ? Promise.resolve({ status: 400, body: '{"__type": "AccessDeniedException"}' })
      : respond(request);
  const { publish, start, post, get, pass, sweep, runs } = await simulatedService({
    mocks: taking(10),
    options: { aroundService },
  });
  await publish(hourly({ schedule: "0 0,1,2 1 * *" }));
  const started = await Promise.all([0, 1, 2].flatMap(() => [post(BACKFILLS, hours(0, 2)), start()]));
  isFailing = true;
  await pass(600);
  expect((await runs()).some(({ status }) => status === "QUEUED")).toBe(true);
  isFailing = false;
  await sweep();
  await pass(600);
  const spans = spansOf(await runs());
  expect([spans.map(([, status]) => status), overlapping(spans)]).toEqual([Array(12).fill("OK"), []]);
  expect(await get(`/v1/backfills/${started[0].id}`)).toMatchObject({ status: "DONE", ended: { OK: 3 } });
});

test("a backfill that waits can be cancelled, and leaves the queue free", async () => {
  const { publish, start, post, pass, report, call } = await simulatedService({ mocks: taking(100) });
  await publish(hourly({ overlap: "skip" }));
  const live = await start();
  const { id } = await post(BACKFILLS, hours(0, 2));
  expect(await post(`/v1/backfills/${id}/cancel`)).toMatchObject({ status: "CANCELLED", ended: { CANCELLED: 1 } });
  await pass(200);
  expect([(await report(live)).status, (await start()).status, (await start()).status]).toEqual([
    "OK",
    "RUNNING",
    "SKIPPED",
  ]);
  await pass(200);
  expect((await call("DELETE", "/v1/pipelines/case")).status).toBe(200);
});

test.for([
  ["a concurrency above 1", {}, { concurrency: 2 }, "RUNNING"],
  ["overlap: allow", { overlap: "allow" }, {}, "RUNNING"],
  ["an older version that allowed overlap", {}, { version: 1 }, "QUEUED"],
])("beside a live run, a backfill with %s", async ([, more, request, status]) => {
  const { publish, start, post, report } = await simulatedService({ mocks: taking(100) });
  await publish(hourly({ overlap: "allow" }));
  await publish(hourly(more));
  await start();
  const { running } = await post(BACKFILLS, { ...hours(0, 2), ...request });
  expect((await report(running[0])).status).toBe(status);
});

describe("a backfill's idempotency key", () => {
  const request = { ...hours(0, 1), params: { a: "1", b: "2" } };
  const declared = { params: { a: "0", b: "0" } };

  test.for([2, 1])("of format %i is refused for any other request, and not for the same one", async (format) => {
    const { publish, call, runtime } = await simulatedService({ mocks: taking(1) });
    const send = (more) => call("POST", BACKFILLS, { ...request, ...more }, { "idempotency-key": "k" });
    await publish(hourly(declared));
    const { id } = (await send()).body;
    const key = { pk: `BACKFILL#${id}`, sk: "BACKFILL" };
    if (format === 1) await runtime.services.aws.table.set(key, { format }, { remove: ["versionGiven"] });
    await publish(pipelineOf([job("a")], declared));

    expect((await send({ params: { b: "2", a: "1" }, concurrency: 1 })).body.id).toBe(id);
    for (const more of [
      { params: { a: "1", b: "3" } },
      { params: { a: "1" } },
      { concurrency: 2 },
      { version: 2 },
      { to: hours(0, 2).to },
    ]) {
      const { status, body } = await send(more);
      expect([status, body.detail]).toEqual([409, expect.stringContaining(`\`${Object.keys(more)[0]}\``)]);
    }
  });
});

test("a backfill ends though its range has gained a tick since it was counted", async () => {
  const { publish, post, get, pass, runtime } = await simulatedService({ mocks: taking(10) });
  await publish(hourly());
  const { id } = await post(BACKFILLS, hours(0, 2));
  await runtime.services.aws.table.set({ pk: `BACKFILL#${id}`, sk: "BACKFILL" }, { total: 2 });
  await pass(100);
  expect(await get(`/v1/backfills/${id}`)).toMatchObject({ status: "DONE", total: 3, ended: { OK: 3 } });
});
