import { expect, test } from "vitest";
import { pipelineOf, secondsAt, transform } from "../../support/pipelines.ts";
import { simulatedService } from "../../support/service.ts";

test("more looks than one history could hold go on in further parts", async () => {
  const { publish, start, pass, report, get } = await simulatedService();
  await publish(pipelineOf([transform("load", "1")], { name: "feed" }));
  await publish(pipelineOf([{ id: "ready", type: "sensor", with: { pipeline: "feed", every: 1 }, timeout: 3000 }]));
  const run = await start();
  await pass(3001);
  const { steps, transitions } = await report(run);
  expect([steps.ready.error.name, secondsAt(steps.ready.endedAt)]).toEqual(["Stepyard.Timeout", 3000]);
  expect(transitions).toBeGreaterThan(9000);
  expect(transitions).toBeLessThanOrEqual((await get("/v1/pipelines/case/plan")).transitionsWithFailures.max);
}, 300_000);
