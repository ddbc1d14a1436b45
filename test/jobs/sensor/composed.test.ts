import { utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ServiceError } from "../../../lib/local/aws/transport.ts";
import { folderWith, pipelineOf, transform } from "../../support/pipelines.ts";
import { simulatedService } from "../../support/service.ts";
import { IS_FULL, SEEDED } from "../../support/suites.ts";

const sensor = (settings, more = {}) => ({ id: "ready", type: "sensor", with: settings, ...more });
const feed = pipelineOf([transform("load", "1")], { name: "feed" });

test("neither a trial nor a run of a deleted namesake counts", async () => {
  const { publish, start, pass, call, report } = await simulatedService();
  await publish(feed);
  await start({}, "feed");
  await pass(10);
  expect((await call("DELETE", "/v1/pipelines/feed")).status).toBeLessThan(300);
  await publish(feed);
  await publish(pipelineOf([sensor({ pipeline: "feed" })]));
  const [trial, run] = [await call("POST", "/v1/pipelines/feed/trials", {}), await start()];
  await pass(200);
  expect([(await report(trial.body)).status, (await report(run)).status]).toEqual(["OK", "RUNNING"]);
  const real = await start({}, "feed");
  await pass(100);
  expect((await report(run)).output.run).toBe(real.id);
});

test("in a block of a child it waits for the parent's period, and a rerun for another day waits again", async () => {
  const { publish, start, pass, post, report } = await simulatedService();
  await publish(feed);
  const block = { id: "all", type: "parallel", steps: [sensor({ pipeline: "feed" }, { timeout: 300 })] };
  await publish(pipelineOf([block], { name: "kid" }));
  await publish(pipelineOf([{ id: "sub", type: "pipeline", with: { pipeline: "kid" } }]));
  const run = await start({ logicalTime: "2026-02-10T12:00:00Z" });
  await start({}, "feed");
  await pass(100);
  expect((await report(run)).status).toBe("RUNNING");
  await start({ logicalTime: "2026-02-10T00:00:00Z" }, "feed");
  await pass(100);
  expect((await report(run)).status).toBe("OK");
  const other = await post(`/v1/runs/${run.id}/rerun`, { logicalTime: "2026-02-11T12:00:00Z" });
  await pass(400);
  expect((await report(other)).status).toBe("ERROR");
});

test("a rerun waits again only for the items that did not come", async () => {
  const folder = folderWith({ "a.csv": "" });
  utimesSync(join(folder, "a.csv"), 1, 1);
  const { publish, start, pass, post, report } = await simulatedService({ folder });
  const each = { forEach: { items: '["a", "b"]' }, params: { name: { expr: "$" } }, timeout: 120 };
  await publish(pipelineOf([sensor({ file: "${name}.csv" }, each)]));
  const run = await start();
  await pass(200);
  const again = await post(`/v1/runs/${run.id}/rerun`);
  await pass(100);
  expect((await report(again)).status).toBe("RUNNING");
  await pass(100);
  expect((await report(again)).steps.ready.error.message).toMatch(/1 of 2 items failed.*b\.csv/);
});

const SPOILS = {
  "fails before it is made": () => Promise.reject(new ServiceError("InjectedFault", "Before.")),
  "fails after it is made": (respond) =>
    respond().then(() => Promise.reject(new ServiceError("InjectedFault", "After."))),
  "is made twice": (respond) => respond().then(respond, respond),
};

const STRIDE = IS_FULL ? 1 : 27;

async function story(spoiled = -1, spoil?) {
  let [count, isTold] = [0, false];
  const aroundService = (_, respond) => (request) =>
    isTold && count++ === spoiled ? spoil(() => respond(request)) : respond(request);
  const { publish, start, pass, report, sweep } = await simulatedService({ options: { aroundService } });
  await publish(pipelineOf([{ id: "load", type: "wait", with: { for: 50 } }], { name: "feed" }));
  await publish({ ...feed, name: "idle" });
  await publish(pipelineOf(["feed", "idle"].map((id) => sensor({ pipeline: id, every: 100 }, { id, timeout: 200 }))));
  const awaited = await start({}, "feed");
  const run = await start();
  isTold = true;
  await pass(900);
  isTold = false;
  await sweep();
  await pass(900);
  const { steps } = await report(run);
  // The spoiled call may be one of the awaited run's own.
  const hasCome = (await report(awaited)).status === "OK";
  return { count, hasCome, ends: [steps.feed.status, steps.idle.error?.name] };
}

test.for(Object.entries(SPOILS))(
  "the waits end as they should if a call %s",
  { ...SEEDED, timeout: 300_000 },
  async ([, spoil]) => {
    const { count, hasCome } = await story();
    expect(hasCome).toBe(true);
    for (let at = 0; at < count; at += STRIDE) {
      const { hasCome, ends } = await story(at, spoil);
      expect(ends, `call ${at}`).toEqual([hasCome ? "OK" : "ERROR", "Stepyard.Timeout"]);
    }
  },
);
