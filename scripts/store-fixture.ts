import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { apiHandler } from "../functions/api.ts";
import type { HttpResponse } from "../lib/api/problem.ts";
import { FORMAT } from "../lib/core/definition/migrations.ts";
import { SimulatedClock } from "../lib/local/clock.ts";
import { startRuntime } from "../lib/local/runtime.ts";

// Stores one of each thing through the API, and notes what the API then says of it. test/stored-data.test.ts opens that.

const folder = `test/fixtures/stored/format-${FORMAT}`;
if (existsSync(folder)) throw new Error(`${folder} is there already, and later releases must open it as it is.`);

const clock = new SimulatedClock(Date.parse("2026-03-02T00:00:00Z"));
const runtime = await startRuntime({ clock, folder: "test/fixtures/one-place", data: join(folder, "data") });
const api = apiHandler(runtime.services);
void clock.hold(() => new Promise(() => undefined));

async function call(method: string, url: string, body?: object): Promise<{ id: string }> {
  const { pathname: path, searchParams } = new URL(url, "http://127.0.0.1");
  const requestContext = { authorizer: { holdsLocalToken: true }, http: { method, path } };
  const queryStringParameters = Object.fromEntries(searchParams);
  const event = { version: "2.0", headers: {}, body: JSON.stringify(body), queryStringParameters, requestContext };
  const response = (await api(event)) as HttpResponse;
  if (response.statusCode >= 300) throw new Error(`${method} ${url}: ${response.body}`);
  if (method !== "GET") await clock.sleepUntil(clock.now() + 1000);
  return JSON.parse(response.body) as { id: string };
}

const island = "test";
const transform = (expr: string): object => ({ type: "transform", with: { expr } });
const steps = [
  { id: "large", ...transform('$pad("", 17000, "x")') },
  { id: "each", job: "add", pool: "db", forEach: { items: "[1, 2]" } },
  { id: "again", type: "loop", needs: "each", with: { pipeline: "sum", limit: 2 } },
  { id: "talk", type: "shell", with: { script: "echo hello" } },
  { id: "last", needs: "again", ...transform('$params.mode = "strict" ? $error("Refused") : $') },
];
await call("POST", "/v1/jobs", {
  name: "add",
  island,
  module: "maths",
  params: { by: "1" },
  ...transform("$ + $number($params.by)"),
});
for (const definition of [
  {
    name: "sum",
    island,
    on: [{ event: { source: ["shop"] } }],
    steps: [{ id: "sum", ...transform('$type($) = "object" ? 0 : $sum($)') }],
  },
  {
    name: "after",
    island,
    on: [{ pipeline: "nightly", verdict: "OK" }],
    // A definition this long lies in the bucket.
    steps: [{ id: "long", ...transform(`$length("${"x".repeat(17_000)}")`) }],
  },
  { name: "nightly", island, folder: "sales/daily", schedule: "0 1 * * *", params: { mode: "strict" }, steps },
]) {
  await call("POST", "/v1/pipelines", definition);
  await call("POST", `/v1/pipelines/${definition.name}/versions`);
}
const failed = await call("POST", "/v1/pipelines/nightly/runs");
const rerun = await call("POST", `/v1/runs/${failed.id}/rerun`, { params: { mode: "lax" }, keep: ["talk"] });
const range = { from: "2026-03-01T00:00:00Z", to: "2026-03-01T02:00:00Z", params: { mode: "lax" } };
const backfill = await call("POST", "/v1/pipelines/nightly/backfills", range);

const under = (start: string, ends: string[]): string[] => ends.map((end) => start + end);
const answers: Record<string, unknown> = {};
for (const url of [
  ...under("/v1/", [
    "pipelines",
    "jobs",
    "jobs/add",
    "folders?island=test",
    "audit?island=test",
    `backfills/${backfill.id}`,
    `runs/${rerun.id}`,
    "pipelines/after/runs",
    "pipelines/after/params",
  ]),
  ...under("/v1/pipelines/nightly", ["", "/versions/1", "/schedule", "/runs"]),
  ...under(`/v1/runs/${failed.id}`, ["", "/log", "/steps/each/items", "/steps/again/runs"]),
])
  answers[url] = await call("GET", url);

writeFileSync(join(folder, "answers.json"), `${JSON.stringify({ at: clock.now(), failed: failed.id, answers })}\n`);
for (const name of ["LOCK", "LOG", "LOG.old"]) rmSync(join(folder, "data/table", name));
process.exit();
