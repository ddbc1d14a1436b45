import { expect, test } from "vitest";
import { pipelineOf, transform } from "../support/pipelines.ts";
import { simulatedService } from "../support/service.ts";

const named = (name, more = {}) => pipelineOf([transform("a", "$")], { name, ...more });

test("a pause holds back ticks, events and followers, through a new version, until the resume", async () => {
  const { publish, call, post, get, start, pass, runs } = await simulatedService();
  const on = [{ pipeline: "lead" }, { event: { source: ["shop"] } }];
  const provoke = async () => {
    await start(undefined, "lead");
    await post("/v1/events", { island: "test", source: "shop", "detail-type": "New" });
    await pass(3600);
    return (await runs()).map(({ trigger }) => trigger).sort();
  };
  await publish(named("lead"));
  await publish(named("case", { on }));
  expect((await post("/v1/pipelines/case/pause")).paused).toBe(true);
  await publish(named("case", { on, schedule: "17 * * * *", catchUp: "none" }));
  expect(await provoke()).toEqual([]);
  expect((await call("POST", "/v1/pipelines/case/schedule/resume")).status).toBe(409);
  expect((await call("DELETE", "/v1/pipelines/lead")).status).toBe(409);

  await post("/v1/pipelines/case/resume");
  expect((await get("/v1/pipelines/case")).paused).toBeUndefined();
  expect(await provoke()).toEqual(["event", "pipeline", "schedule"]);
});

test("a schedule that was taken away during a pause does not come back paused", async () => {
  const { publish, post, get } = await simulatedService();
  await publish(named("case", { schedule: "17 * * * *" }));
  await post("/v1/pipelines/case/pause");
  await publish(named("case"));
  await post("/v1/pipelines/case/resume");
  await publish(named("case", { schedule: "17 * * * *" }));
  expect(await get("/v1/pipelines/case/schedule")).toMatchObject({ schedule: "17 * * * *", paused: false });
});
