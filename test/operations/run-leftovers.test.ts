import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith, job, pipelineOf, transform } from "../support/pipelines.ts";
import { simulatedService } from "../support/service.ts";

const DAY = 86_400;
const LARGE = "x".repeat(20_000);

async function onDisk(definition, options = {}) {
  const data = folderWith();
  const service = await simulatedService({
    mocks: { "case/slow": { seconds: 600, output: LARGE } },
    options: { data, ...options },
  });
  await service.publish(definition);
  const files = () => readdirSync(join(data, "objects", "kept"));
  const itemsOf = ({ id }) => service.runtime.services.aws.table.query(`RUN#${id}`, "");
  return { ...service, files, itemsOf };
}

test("an output that comes after the cancel goes with its run, and another run's stays", async () => {
  const { start, post, pass, sweep, files, itemsOf, report } = await onDisk(pipelineOf([job("slow")]));
  const cancelled = await start();
  await pass(10);
  await post(`/v1/runs/${cancelled.id}/cancel`);
  await pass(80 * DAY);
  expect(files()).not.toEqual([]);
  const later = await start();
  await pass(11 * DAY).then(sweep);
  expect([await itemsOf(cancelled), (await report(later)).output]).toEqual([[], LARGE]);
  await pass(80 * DAY).then(sweep);
  expect(files()).toEqual([]);
});

test("the runs of a deleted pipeline go at the next sweep, and so does an output that comes later still", async () => {
  const { start, post, call, pass, sweep, files, itemsOf } = await onDisk(pipelineOf([job("slow")]));
  const run = await start({ input: `${LARGE} in` });
  await pass(10);
  await post(`/v1/runs/${run.id}/cancel`);
  expect((await call("DELETE", "/v1/pipelines/case")).status).toBe(200);
  await sweep();
  expect([await itemsOf(run), files()]).toEqual([[], []]);
  await pass(600);
  expect(files()).not.toEqual([]);
  await pass(900).then(sweep);
  expect([await itemsOf(run), files()]).toEqual([[], []]);
});

test("the input of a start that was cut short is removed", async () => {
  const aroundService = (service, respond) => (request) =>
    service === "dynamodb" && request.body.includes("INPUT#") && request.headers["x-amz-target"].endsWith("PutItem")
      ? Promise.resolve({ status: 400, body: '{"__type": "ValidationException"}' })
      : respond(request);
  const { start, pass, sweep, files } = await onDisk(pipelineOf([transform("a", "1")]), { aroundService });
  expect((await start({ input: LARGE })).status).toBe(500);
  expect(files()).not.toEqual([]);
  await pass(300).then(sweep);
  await pass(90 * DAY).then(sweep);
  expect(files()).toEqual([]);
});
