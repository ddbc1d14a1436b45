import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { Library } from "../../lib/catalog/library.ts";
import { RealClock } from "../../lib/local/clock.ts";
import { fullReport, publisher } from "../../lib/local/launch.ts";
import { startRuntime } from "../../lib/local/runtime.ts";
import { sweep } from "../../lib/operations/sweep.ts";
import { startRun } from "../../lib/runs/admission/start.ts";
import { loadRun } from "../../lib/runs/run.ts";
import { CHILDREN, SAMPLE } from "../support/sample.ts";
import { listen, startMoto } from "./moto.ts";

// The same machines and the same real functions and jobs, on moto's Step Functions and on Stepyard's interpreter.

const folder = resolve("test/fixtures/orders");
let moto, bridge, onMoto, onOwn, web;

beforeAll(async () => {
  bridge = await listen(async (request, response) => {
    const { payload, failed } = await onMoto.invoke(decodeURIComponent(request.url.split("/")[3]), await text(request));
    response.writeHead(200, failed ? { "X-Amz-Function-Error": "Unhandled" } : {}).end(payload);
  });
  web = await listen((_, response) => response.writeHead(200, { "content-type": "application/json" }).end('{"n":1}'));
  moto = await startMoto(bridge.address().port);
  const statesEndpoint = moto.endpoint;
  onMoto = await startRuntime({ clock: new RealClock(), folder, statesEndpoint });
  onOwn = await startRuntime({ clock: new RealClock(), folder });
}, 1_200_000);

afterAll(async () => {
  moto?.stop();
  for (const server of [bridge, web]) server?.close();
  await Promise.all([onMoto?.halt(), onOwn?.halt()]);
});

async function run({ services }, name, { pipeline, input }) {
  const value = JSON.parse(
    JSON.stringify({ ...pipeline, name }).replaceAll("http://web", `http://127.0.0.1:${web.address().port}`),
  );
  await new Library(
    services.jobTypes.specs,
    publisher(services),
    CHILDREN.map((child) => ({ file: child.name, value: child })),
  ).add({ file: name, value });
  const { id, executionArn } = (
    await startRun(services, name, { input: JSON.stringify(input), logicalTime: Date.UTC(2026, 2, 2) })
  ).run.row;
  const execution = await vi.waitFor(
    async () => {
      const { status } = await services.aws.machines.describe(executionArn);
      expect(status).not.toBe("RUNNING");
      // moto sends no status events, so the sweep must close a run that timed out.
      if ((await loadRun(services, id)).row.status === "RUNNING") await sweep(services, { afterRestart: true });
      return status;
    },
    { timeout: 100_000, interval: 200 },
  );
  const { status, verdict, output, steps, transitions } = await fullReport(services, id);
  const outcomes = Object.entries(steps).map(([step, { status, attempts, iterations, params, items, runs }]) => [
    step,
    {
      status,
      attempts,
      iterations,
      params,
      items: items?.map((item) => item.status),
      runs: runs?.map((child) => [child.label, child.status]),
    },
  ]);
  return { execution, status, verdict, output, transitions, steps: Object.fromEntries(outcomes) };
}

test.for(SAMPLE.map((each, i) => ({ ...each, i })))("$name", async (each) => {
  const [theirs, ours] = await Promise.all([onMoto, onOwn].map((runtime) => run(runtime, `sample-${each.i}`, each)));
  expect(theirs).toEqual(ours);
  expect(theirs.status).toBe(each.status);
  expect(Object.fromEntries(Object.entries(theirs.steps).map(([id, { status }]) => [id, status]))).toEqual(each.steps);
});
