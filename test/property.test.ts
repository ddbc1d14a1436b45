import { describe, expect, test } from "vitest";
import { takesPlace } from "../lib/definition/pipeline.ts";
import { failuresOf } from "../lib/flow/result.ts";
import { ServiceError } from "../lib/local/transport.ts";
import { expectValidMachine, trial } from "./support/pipelines.ts";
import { courseOf, dice, flowAlone, randomCase } from "./support/random-graphs.ts";

/** STEPYARD_SEEDS=2000 runs many more. */
const COUNT = Number(process.env.STEPYARD_SEEDS ?? 80);
const seeds = (first) => Array.from({ length: COUNT }, (_, i) => first + i);

const iso = (time) => time && new Date(time).toISOString();

/** Delays calls, lets them overtake each other, delivers them twice, and loses their replies. */
function disturbances(seed, clock) {
  const { chance, upTo } = dice(seed);
  const later = (most) => new Promise((resolve) => clock.at(clock.now() + upTo(most), resolve));
  const yieldTurns = async () => {
    for (let turns = upTo(12); turns > 1; turns--) await new Promise(setImmediate);
  };
  return {
    aroundInvoke: (invoke) => async (name, payload) => {
      if (chance(0.3)) void (chance(0.5) ? later(400_000) : Promise.resolve()).then(() => invoke(name, payload));
      if (chance(0.4)) await later(200_000);
      const reply = invoke(name, payload);
      if (!chance(0.12)) return reply;
      if (chance(0.5)) await reply;
      throw new ServiceError("ServiceException", "The reply was lost.");
    },
    aroundService: (service, respond) => async (request) => {
      await yieldTurns();
      // As when the SDK repeats a call whose reply it did not get.
      if (service !== "lambda" && chance(0.15)) await respond(request).catch(() => undefined);
      return respond(request).finally(yieldTurns);
    },
    aroundEvent: (deliver) => [1, 2].forEach(() => void later(100_000).then(deliver)),
  };
}

function expectAgreement({ report, runtime, mocks: mocked }, { pipeline, flow }, mocks) {
  const [execution, other] = runtime.states.executions.values();
  const failed = failuresOf(pipeline, flow.states).length > 0;
  expect([report.status, execution.status, other]).toEqual(
    failed ? ["ERROR", "FAILED", undefined] : ["OK", "SUCCEEDED", undefined],
  );
  expect(runtime.states.tokens.size, "gates left waiting").toBe(0);
  const entered = new Set(
    execution.history.events.filter(({ type }) => /^(Task|Wait)StateEntered$/.test(type)).map(({ state }) => state),
  );

  for (const step of pipeline.steps) {
    const { status, startedAt } = flow.stateOf(step);
    expect(report.steps[step.id].status, step.id).toBe(status);
    if (!step.job) continue;
    const attempts = startedAt && step.enabled ? courseOf(step, mocks).attempts : 0;
    expect(report.steps[step.id].attempts, step.id).toBe(attempts);
    expect(entered.has(step.id), `the console shows ${step.id} as run`).toBe(attempts > 0);
    if (mocks[step.id]) expect(mocked.calls.get(step.id) ?? 0, `calls of ${step.id}`).toBe(attempts);
  }
}

describe("on a random graph, the machine agrees with flow/ alone", () => {
  test.for(seeds(1))("to the millisecond: seed %i", async (seed) => {
    const random = randomCase(seed);
    const model = flowAlone(random);
    const run = await trial(random.definition, { mocks: random.mocks });
    expectAgreement(run, model, random.mocks);
    for (const step of model.pipeline.steps) {
      const { startedAt, endedAt, reason } = model.flow.stateOf(step);
      expect(run.report.steps[step.id], step.id).toMatchObject({
        startedAt: iso(startedAt),
        endedAt: iso(endedAt),
        reason: expect.stringContaining(reason),
      });
    }
  });

  test.for(seeds(100_001))("when calls are delayed, reordered and doubled: seed %i", async (seed) => {
    const random = randomCase(seed, { timeouts: false });
    const model = flowAlone(random);
    const run = await trial(random.definition, { mocks: random.mocks }, (clock) => disturbances(seed, clock));
    expectAgreement(run, model, random.mocks);

    const spans = model.pipeline.steps
      .filter(takesPlace)
      .map(({ id }) => run.report.steps[id])
      .filter(({ startedAt }) => startedAt);
    const widest = Math.max(
      0,
      ...spans.map(
        ({ startedAt: at }) => spans.filter(({ startedAt, endedAt }) => startedAt <= at && at < endedAt).length,
      ),
    );
    expect(widest).toBeLessThanOrEqual(model.pipeline.maxParallel ?? Infinity);
  });
});

test("the machine of a random graph passes asl-validator", () => {
  for (const seed of seeds(1)) expectValidMachine(randomCase(seed).definition);
});

test("a step that is said never to run never does", () => {
  let warned = 0;
  for (let seed = 0; seed < 10 * COUNT; seed++) {
    const { flow, warnings } = flowAlone(randomCase(seed));
    for (const { step } of warnings) expect(["SKIPPED", "BLOCKED"], `seed ${seed}`).toContain(flow.statusOf(step));
    warned += warnings.length;
  }
  expect(warned).toBeGreaterThan(0);
});
