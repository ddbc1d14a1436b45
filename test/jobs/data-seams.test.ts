import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { folderWith, pipelineOf, reportOf, statusesOf, transform } from "../support/pipelines.ts";
import { runJob } from "../support/records.ts";
import { simulatedService } from "../support/service.ts";
import { SLOW } from "../support/suites.ts";

// Each type of data job, with what a pipeline can put around a step.

const files = { "a.csv": "id,v\n1,007\n2,x\n" };
const from = "${name}.csv";
const SETTINGS = {
  sql: { query: "FROM '${name}.csv'", to: "sql.csv" },
  sync: { from, to: "sync.csv", mode: "replace" },
  quality: { from, checks: [{ type: "unique", column: "id" }] },
  matching: { left: from, right: from, key: "id" },
  mask: { from, to: "mask.csv", rules: [{ type: "redact", column: "v" }], keep: "*" },
  dataflow: {
    nodes: [
      { id: "read", type: "FLAT_FILE_READER", fileURL: from },
      { id: "write", type: "FLAT_FILE_WRITER", fileURL: "dataflow.csv" },
    ],
    edges: [{ from: "read", to: "write" }],
  },
};
const TYPES = Object.keys(SETTINGS);
const stepsOf = (more = {}, settings = {}) =>
  TYPES.map((type) => ({ id: type, type, with: { ...SETTINGS[type], ...settings }, ...more }));
const isCheck = ({ type }) => type === "quality" || type === "matching";
const params = { name: "a" };
const ALL_OK = Object.fromEntries(TYPES.map((type) => [type, "OK"]));

test.for([
  ["on the container runner", stepsOf({}, { runner: "container" })],
  [
    "in a block, or as a check beside it",
    [{ id: "all", type: "parallel", steps: stepsOf().filter((step) => !isCheck(step)) }, ...stepsOf().filter(isCheck)],
  ],
  [
    "for each item",
    [
      transform("list", "['a', 'a']"),
      ...stepsOf({ needs: ["list"], forEach: { items: "$" }, params: { name: { expr: "$" } } }),
    ],
  ],
])("each runs %s", SLOW, async ([, steps]) => {
  const folder = folderWith(files);
  const report = await reportOf(pipelineOf(steps, { params }), { folder });
  expect(Object.values(report.steps).flatMap(({ error }) => error ?? [])).toEqual([]);
  expect(statusesOf(report)).toMatchObject(ALL_OK);
  for (const name of ["sql", "sync", "dataflow"])
    expect(readFileSync(join(folder, `${name}.csv`), "utf8")).toBe(files["a.csv"]);
});

test.for(["function", "container"])("sql on a connection runs on the %s", async (runner) => {
  vi.stubEnv("STEPYARD_SECRET_DB", "not a login");
  onTestFinished(() => void vi.unstubAllEnvs());
  const step = { id: "a", type: "sql", with: { connection: "db", query: "SELECT 1", runner } };
  const { steps } = await reportOf(pipelineOf([step]), { folder: folderWith() });
  expect(steps.a.error.name).toBe("InvalidConnection");
});

test.for(["function", "container"])("each can be mocked on the %s, and then touches no file", async (runner) => {
  const folder = folderWith();
  const mocks = Object.fromEntries(TYPES.map((type) => [type, {}]));
  const report = await reportOf(pipelineOf(stepsOf({}, { runner }), { params }), { folder, mocks });
  expect([statusesOf(report), readdirSync(folder)]).toEqual([ALL_OK, []]);
});

test("a data job can be kept in the catalog", async () => {
  const service = await simulatedService();
  const job = {
    name: "count",
    island: "test",
    module: "sales",
    type: "sql",
    with: { query: "SELECT ${n} AS n" },
    params: { n: "1" },
  };
  expect((await service.call("POST", "/v1/jobs", job)).status).toBe(201);
  await service.publish(pipelineOf([{ id: "a", job: "count", params: { n: "2" } }]));
  const started = await service.start();
  await service.pass(1);
  expect((await service.report(started)).steps.a.output.rows).toEqual([{ n: 2 }]);
});

test("a job that runs out of time writes nothing", SLOW, async () => {
  const query = "SELECT max(hash(range)) FROM range(1000000000000000)";
  const { error, folder } = await runJob("sql", { query, to: "out.csv" }, { seconds: 1, deadline: Date.now() + 1000 });
  expect([error.name, readdirSync(folder)]).toEqual([expect.stringMatching(/Time/), []]);
});
