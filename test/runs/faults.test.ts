import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { ServiceError } from "../../lib/local/aws/transport.ts";
import { job, pipelineOf, secondsAt } from "../support/pipelines.ts";
import { dice } from "../support/random-graphs.ts";
import { simulatedService } from "../support/service.ts";
import { IS_FULL, SEEDED } from "../support/suites.ts";

// One story: publish, two ticks, a manual run that is cancelled, and a backfill. Each case spoils one AWS call of it.

const kid = pipelineOf([job("work", [], { pool: "db", timeout: 60, retry: { count: 1 } })], { name: "kid" });
const parent = pipelineOf(
  [
    job("each", [], { forEach: { items: "[1, 2]" }, pool: "db", timeout: 60, retry: { count: 1 } }),
    { id: "sub", type: "pipeline", with: { pipeline: "kid" } },
  ],
  { schedule: "0 1,2 * * *", maxParallel: 1 },
);

const SPOILS = {
  "fails before it is made": () => Promise.reject(new ServiceError("InjectedFault", "Before.")),
  "fails after it is made": (respond) =>
    respond().then(() => Promise.reject(new ServiceError("InjectedFault", "After."))),
  "is made twice": (respond) => respond().then(respond, respond),
};

async function story(spoiled = -1, spoil?) {
  const calls = [];
  let isTold = false;
  const aroundService = (service, respond) => (request) => {
    if (!isTold || calls.push(`${service} ${request.headers["x-amz-target"] ?? request.method}`) - 1 !== spoiled)
      return respond(request);
    return spoil(() => respond(request));
  };
  const service = await simulatedService({
    folder: "test/fixtures/one-place",
    mocks: { "case/each": { seconds: 20 }, "kid/work": { seconds: 30 } },
    options: { aroundService },
  });
  const { call, pass, sweep } = service;
  /** A client that is told of a fault asks again. */
  const ask = async (...request) => {
    const first = await call(...request);
    return (first.status < 500 ? first : await call(...request)).body;
  };
  const sweepFor = async (seconds) => {
    for (let left = seconds; left > 0; left -= 300)
      await pass(300)
        .then(sweep)
        .catch(() => undefined);
  };

  isTold = true;
  for (const definition of [kid, parent]) {
    await ask("POST", "/v1/pipelines", definition);
    await ask("POST", `/v1/pipelines/${definition.name}/versions`);
  }
  const { id } = await ask("POST", "/v1/pipelines/case/runs", {}, { "idempotency-key": "manual" });
  await pass(25);
  await ask("POST", `/v1/runs/${id}/cancel`);
  const backfill = await ask(
    "POST",
    "/v1/pipelines/case/backfills",
    { from: "2026-03-01T00:00:00Z", to: "2026-03-01T01:00:00Z" },
    { "idempotency-key": "past" },
  );
  await sweepFor(2.5 * 3600);
  isTold = false;
  await sweepFor(600);
  return { ...service, backfill, made: calls };
}

beforeAll(() => void vi.spyOn(console, "error").mockImplementation(() => undefined));
afterAll(() => vi.restoreAllMocks());

const { made } = await story();
const all = made.flatMap((call, index) => Object.keys(SPOILS).map((how) => ({ call, index, how })));
const PER_SEED = 30;
const seed = Number(process.env.STEPYARD_FAULT_SEED ?? 0);
const shuffled = dice(1).shuffled(all);

/** Each seed takes the next 30 faults of one fixed order, so successive seeds come round to all of them. */
const sample = Array.from({ length: IS_FULL ? PER_SEED : 3 }, (_, i) => shuffled[(PER_SEED * seed + i) % all.length]);
const faults = process.env.STEPYARD_FAULTS === "all" ? all : sample;
if (IS_FULL)
  process.stdout.write(`Trying ${faults.length} of ${all.length} faults, with STEPYARD_FAULT_SEED=${seed}\n`);

test.for(faults)("nothing is stuck, lost or doubled when call $index, $call, $how", SEEDED, async ({ index, how }) => {
  const { runs, get, runtime, backfill } = await story(index, SPOILS[how]);
  const found = (await runs()).map(({ logicalTime, status }) => [secondsAt(logicalTime) / 3600, status]);
  expect(found).toEqual([
    [-23, "OK"],
    [0, "CANCELLED"],
    [1, "OK"],
    [2, "OK"],
  ]);
  expect((await get(`/v1/backfills/${backfill.id}`)).status).toBe("DONE");
  expect((await runs("kid")).filter(({ endedAt }) => !endedAt)).toEqual([]);
  expect([...runtime.states.executions.values()].filter(({ status }) => status === "RUNNING")).toEqual([]);
  expect([
    await runtime.services.store.open.due("RUN", 0),
    await runtime.services.store.open.due("BACKFILL", 0),
  ]).toEqual([[], []]);
  expect((await runtime.services.aws.table.get({ pk: "PIPELINE#case", sk: "QUEUE" })).runs).toEqual([]);
  expect(await runtime.services.aws.table.get({ pk: "POOL#test#db", sk: "POOL" })).toMatchObject({
    holders: [],
    waiting: [],
  });
});
