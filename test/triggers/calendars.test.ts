import { describe, expect, test } from "vitest";
import { pipelineOf } from "../support/pipelines.ts";
import { simulatedService } from "../support/service.ts";

const DAY = 86_400;
const BACKFILLS = "/v1/pipelines/case/backfills";
const STEP = { id: "a", type: "transform", with: { expr: '{"since": $run.previousTick}' } };
const daily = (more = {}) =>
  pipelineOf([STEP], { schedule: "@daily", timezone: "Europe/Rome", calendar: { country: "IT" }, ...more });
/** Midnight in Rome, in April 2026. */
const april = (day) => new Date(Date.UTC(2026, 3, day, -2)).toISOString();

async function service() {
  const served = await simulatedService({ at: Date.parse("2026-04-02T12:00Z") });
  const periods = async () =>
    Promise.all((await served.runs()).map(async (run) => [(await served.report(run)).output.since, run.logicalTime]));
  return { ...served, periods };
}

describe("a calendar", () => {
  test("gives the same ticks to the preview, the live schedule and a backfill of dates", async () => {
    const { publish, get, post, pass, periods } = await service();
    await publish(daily({ endsAt: "2026-04-08" }));
    const ticks = [3, 7, 8].map(april);
    expect(await get("/v1/pipelines/case/schedule")).toMatchObject({ ticks, calendar: { country: "IT" } });
    await pass(9 * DAY);
    expect(await post(BACKFILLS, { from: "2026-04-03", to: "2026-04-10", dryRun: true })).toEqual({ ticks });
    expect(await post(BACKFILLS, { from: "2026-04-02", to: "2026-04-02" })).toMatchObject({
      from: april(2),
      to: "2026-04-02T21:59:59.999Z",
    });
    await pass(60);
    expect(await periods()).toEqual(
      [
        [1, 2],
        [2, 3],
        [3, 7],
        [7, 8],
      ].map((days) => days.map(april)),
    );
  });

  test("that changes neither loses nor repeats a tick, and the periods still meet", async () => {
    const { publish, pass, periods } = await service();
    await publish(daily());
    await pass(3 * DAY);
    await publish(daily({ calendar: { weekend: [] } }));
    await pass(2 * DAY);
    expect(await periods()).toEqual(
      [
        [2, 3],
        [3, 6],
        [6, 7],
      ].map((days) => days.map(april)),
    );
  });

  test("that changes in a pause keeps the ticks to catch up", async () => {
    const { publish, post, pass, runs } = await service();
    await publish(daily({ catchUp: "all" }));
    await post("/v1/pipelines/case/schedule/pause");
    await pass(6 * DAY);
    await publish(daily({ catchUp: "all", calendar: { country: "IT", except: ["2026-04-07"] } }));
    await post("/v1/pipelines/case/schedule/resume");
    await pass(60);
    expect((await runs()).map(({ logicalTime }) => logicalTime)).toEqual([3, 8].map(april));
  });

  test("stays through a rollback, and refuses a schedule that it leaves no tick", async () => {
    const { publish, get, post, call } = await service();
    await publish(daily({ calendar: undefined, timeout: "1h" }));
    await publish(daily());
    await post("/v1/pipelines/case/versions/1/rollback");
    expect(await get("/v1/pipelines/case/versions/3")).toMatchObject({ definition: { calendar: { country: "IT" } } });
    expect((await call("PATCH", "/v1/pipelines/case", { schedule: "0 9 25 12 *" })).status).toBe(422);
    await expect(publish(daily({ calendar: { country: "Italy" } }))).rejects.toThrow("Write IT.");
  });
});

test("the periods meet across a time with no schedule", async () => {
  const { publish, pass, periods } = await service();
  await publish(daily());
  await pass(DAY);
  await publish(pipelineOf([STEP]));
  await pass(5 * DAY);
  await publish(daily());
  await pass(DAY);
  expect((await periods()).at(-1)).toEqual([3, 9].map(april));
});

test("a child has its parent's previous tick, whatever its own schedule", async () => {
  const { publish, pass, periods } = await service();
  await publish(pipelineOf([STEP], { name: "child", schedule: "@yearly" }));
  await publish(daily({ steps: [{ id: "a", type: "pipeline", with: { pipeline: "child" } }] }));
  await pass(5 * DAY);
  expect((await periods()).at(-1)).toEqual([3, 7].map(april));
});

test("a rerun repeats a step that reads the previous tick only if that differs", async () => {
  const { publish, start, post, pass, report } = await service();
  await publish(daily());
  const run = await start({ logicalTime: "2026-04-01T08:00:00Z" });
  await pass(60);
  expect((await report(run)).output).toEqual({ since: april(1) });
  const rerun = (body) => post(`/v1/runs/${run.id}/rerun`, body);
  expect(await rerun({ logicalTime: "2026-04-01T09:00:00Z", dryRun: true })).toMatchObject({ repeat: [] });
  const later = await rerun({ logicalTime: "2026-04-02T09:00:00Z" });
  await pass(60);
  expect((await report(later)).output).toEqual({ since: april(2) });
});
