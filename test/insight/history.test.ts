import { expect, test } from "vitest";
import { folderWith, pipelineOf, shell, transform } from "../support/pipelines.ts";
import { simulatedService } from "../support/service.ts";

const DAY = 86_400;

test("runs are found by status and time, a page at a time", async () => {
  const { publish, start, pass, get } = await simulatedService();
  await publish(pipelineOf([transform("a", 'fails ? $error("no") : 1')]));
  const ids = [];
  for (let i = 0; i < 6; i++) {
    ids.push((await start({ input: { fails: i % 2 === 1 } })).id);
    await pass(60);
  }
  const found = async (query, cursor?) => {
    const { items, nextCursor } = await get(
      `/v1/pipelines/case/runs?limit=2&${query}${cursor ? `&cursor=${cursor}` : ""}`,
    );
    return [...items.map(({ id }) => ids.indexOf(id)), ...(nextCursor ? await found(query, nextCursor) : [])];
  };
  expect(await found("status=ERROR")).toEqual([5, 3, 1]);
  expect(await found("from=2026-03-02T00:01:00Z&to=2026-03-02T00:04:00Z")).toEqual([4, 3, 2, 1]);
  expect(await found("status=OK&to=2026-03-02T00:03:59Z")).toEqual([2, 0]);
  expect(await found("label=other")).toEqual([]);
});

test("a run's log merges its steps' events and output, and does not ask Step Functions", async () => {
  const asked = [];
  const aroundService = (service, respond) => (request) => (asked.push(service), respond(request));
  const { publish, start, pass, get } = await simulatedService({ options: { aroundService } });
  await publish(pipelineOf([shell("b", "echo two; exit 1", ["a"]), shell("a", "echo one"), shell("c", "true", ["b"])]));
  const { id } = await start();
  await pass(60);
  asked.length = 0;
  const { items } = await get(`/v1/runs/${id}/log`);
  expect(items.map(({ step = "", text }) => `${step} ${text.split(/[:\n]/)[0]}`.trim())).toEqual([
    "Run of case version 1 created",
    ...["a RUNNING", "a one", "a OK", "b RUNNING", "b two", "b ERROR"],
    expect.stringMatching(/^c /),
    "ERROR",
  ]);
  expect(asked).not.toContain("states");
});

test("a run is removed whole once its retention is over", async () => {
  const objects = new Set();
  const aroundService = (service, respond) => (request) => {
    if (service === "s3" && request.path.includes("/data/") && request.method !== "GET")
      objects[request.method === "PUT" ? "add" : "delete"](request.path);
    return respond(request);
  };
  const config = { environments: { local: { retentionDays: 2, islands: { test: {} } } } };
  const { publish, start, pass, sweep, call, runs, runtime } = await simulatedService({
    folder: folderWith({ "stepyard.config.yaml": config }),
    options: { aroundService },
  });
  await publish(
    pipelineOf([transform("big", "$"), shell("talk", "seq 9000", [], { forEach: { items: "[pad, pad]" } })]),
  );
  const old = await start({ input: { pad: "x".repeat(20_000) } });
  await pass(2 * DAY - 60).then(sweep);
  expect([(await runs()).length, objects.size > 3]).toEqual([1, true]);
  await pass(120).then(sweep);
  expect([await runs(), [...objects]]).toEqual([[], []]);
  expect((await call("GET", `/v1/runs/${old.id}`)).status).toBe(404);
  expect(await runtime.services.aws.table.query(`RUN#${old.id}`, "")).toEqual([]);
});

test("a child run stays as long as its parent", async () => {
  const { publish, start, pass, sweep, runs } = await simulatedService();
  await publish(pipelineOf([transform("a", "1")], { name: "kid" }));
  await publish(
    pipelineOf([
      { id: "sub", type: "pipeline", with: { pipeline: "kid" } },
      { id: "w", type: "wait", with: { for: "10d" } },
    ]),
  );
  await start();
  const counts = [];
  for (const days of [91, 10]) {
    await pass(days * DAY).then(sweep);
    counts.push([(await runs()).length, (await runs("kid")).length]);
  }
  expect(counts).toEqual([
    [1, 1],
    [0, 0],
  ]);
});
