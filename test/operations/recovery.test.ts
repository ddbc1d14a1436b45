import { expect, test } from "vitest";
import { failure } from "../../lib/local/aws/lambda.ts";
import { ServiceError } from "../../lib/local/aws/transport.ts";
import { fullReport } from "../../lib/local/launch.ts";
import { sweep } from "../../lib/operations/sweep.ts";
import {
  folderWith,
  job,
  pipelineOf,
  shell,
  simulate,
  startSimulated,
  statusesOf,
  transform,
} from "../support/pipelines.ts";

/** Lets the run get stuck, sweeps, and gives the report when all has come to rest. */
async function sweptTrial(pipeline, more, options, meddle?) {
  const { runtime, id } = await startSimulated(pipeline, more, () => options);
  const { clock, services } = runtime;
  meddle?.(runtime);
  let stuck;
  clock.at(clock.now() + 600_000, () =>
    clock.hold(async () => {
      stuck = await fullReport(services, id);
      await sweep(services);
    }),
  );
  await clock.idle();
  expect([stuck.status, await services.store.open.due("RUN", 0)]).toEqual(["RUNNING", []]);
  return fullReport(services, id);
}

const losingEvents = { aroundEvent: () => undefined };

test("the sweep closes a run whose timeout event was lost, at the time that it ended", async () => {
  const report = await sweptTrial(
    pipelineOf([job("a")], { timeout: 60 }),
    { mocks: { a: { seconds: 100 } } },
    losingEvents,
  );
  expect(report).toMatchObject({
    status: "ERROR",
    endedAt: "2026-03-02T00:01:00.000Z",
    steps: { a: { status: "CANCELLED" } },
  });
});

test("the sweep collects a script whose event was lost", async () => {
  const report = await sweptTrial(pipelineOf([shell("a", 'echo 7 > "$STEPYARD_OUTPUT"')]), {}, losingEvents);
  expect(report).toMatchObject({ status: "OK", output: 7, steps: { a: { attempts: 1 } } });
});

test("the sweep opens a gate whose early answer AWS dropped", async () => {
  let dropped = false;
  const aroundService = (_, respond) => async (request) => {
    if (dropped || !request.headers["x-amz-target"]?.endsWith("SendTaskSuccess")) return respond(request);
    dropped = true;
    throw new ServiceError("TaskDoesNotExist", "Not yet.");
  };
  const report = await sweptTrial(
    pipelineOf([job("a"), job("b")], { maxParallel: 1 }),
    { mocks: { a: {}, b: {} } },
    { aroundService },
  );
  expect([dropped, statusesOf(report)]).toEqual([true, { a: "OK", b: "OK" }]);
});

test("a throttled call uses up none of the step's retries", async () => {
  let throttles = 4;
  const aroundInvoke = (invoke) => (name, payload) =>
    throttles-- > 0
      ? Promise.reject(new ServiceError("TooManyRequestsException", "Slow down."))
      : invoke(name, payload);
  const { report } = await simulate(pipelineOf([job("a")]), { mocks: { a: {} } }, () => ({ aroundInvoke }));
  expect(report.steps.a).toMatchObject({ status: "OK", attempts: 1 });
});

test.for([
  ["a throttled function", job("a"), new ServiceError("TooManyRequestsException", "Slow down.", 429)],
  ["a fault in calling an expression", transform("a", "1"), new ServiceError("ServiceException", "Oops.", 500)],
])("%s costs no attempt", async ([, step, fault]) => {
  let faults = 3;
  const aroundService = (service, respond) => (request) =>
    service === "lambda" && faults-- > 0 ? Promise.reject(fault) : respond(request);
  const folder = folderWith({ "functions/job.mjs": "export const handler = () => 1;" });
  const { report } = await simulate(pipelineOf([step]), { folder }, () => ({ aroundService }));
  expect(report.steps.a).toMatchObject({ status: "OK", output: 1, attempts: 1 });
});

test("the sweep fails a step whose part was stopped by hand, and stops its children", async () => {
  const loop = { id: "a", type: "loop", with: { pipeline: "kid", limit: 3 } };
  const more = { pipelines: [pipelineOf([job("work")], { name: "kid" })], mocks: { "kid/work": { seconds: 9000 } } };
  const stopPart = ({ clock, states }) =>
    clock.at(clock.now() + 1000, () => [...states.executions.values()][1].end("ABORTED"));
  const { steps } = await sweptTrial(pipelineOf([loop]), more, losingEvents, stopPart);
  expect(steps.a).toMatchObject({
    status: "ERROR",
    error: { name: "ExecutionFailed" },
    runs: [{ status: "CANCELLED" }],
  });
});

test("a call to a user's function is not repeated when its reply is lost", async () => {
  let calls = 0;
  const aroundService = (service, respond) => async (request) => {
    if (service !== "lambda") return respond(request);
    calls++;
    throw new ServiceError("ServiceException", "The reply was lost.", 500);
  };
  const { report } = await simulate(
    pipelineOf([job("a")]),
    { folder: folderWith({ "functions/job.mjs": "" }) },
    () => ({
      aroundService,
    }),
  );
  expect([report.steps.a.status, calls]).toEqual(["ERROR", 1]);
});

test("a run whose control function is broken ends in ERROR, with the cause", async () => {
  const aroundInvoke = (invoke) => async (name, payload) =>
    name.endsWith("control") ? failure("AccessDenied", "No.") : invoke(name, payload);
  const { report } = await simulate(
    pipelineOf([job("a"), job("b")], { maxParallel: 1 }),
    { mocks: { a: {}, b: {} } },
    () => ({ aroundInvoke }),
  );
  expect(report).toMatchObject({
    status: "ERROR",
    error: { name: "ExecutionFailed", message: expect.stringContaining("AccessDenied") },
  });
});
