import { createHmac } from "node:crypto";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { FORMAT, migrated } from "../../lib/core/definition/migrations.ts";
import { readPipeline, readStored } from "../../lib/core/definition/read.ts";
import { readSource } from "../../lib/core/definition/source.ts";
import { JOB_TYPES } from "../../lib/workers/built-in.ts";
import { folderWith, pipelineOf, problemsOf, transform } from "../support/pipelines.ts";
import { simulatedService } from "../support/service.ts";
import { SLOW } from "../support/suites.ts";

afterEach(() => vi.unstubAllEnvs());

describe("a stored definition", () => {
  const examples = readdirSync("examples", { recursive: true })
    .filter((name) => name.endsWith(".yaml"))
    .map((name) => [name, readSource(readFileSync(join("examples", name)))])
    .filter(([, { value }]) => value.steps?.every((step) => !step.job));

  test.for(examples)("reads as it did when it was checked: %s", ([, source]) => {
    const checked = readPipeline(source, JOB_TYPES.specs);
    expect(readStored(JSON.parse(checked.json), JOB_TYPES.specs)).toEqual(checked);
  });

  test("is read though it breaks today's rules and limits", () => {
    const steps = Array.from({ length: 501 }, (_, i) => transform(`s${i}`, "$unknown", i ? [`s${i - 1}`] : []));
    const retry = { count: 1000, interval: "2m" };
    const call = { id: "call", type: "http", with: { method: "get", url: "ftp://a", body: "x" }, retry };
    const definition = pipelineOf([...steps, call], { params: { PATH: "1" }, timeout: "400d" });
    expect(problemsOf(definition).length).toBeGreaterThan(2);
    const { byId, params, timeout } = readStored(definition, JOB_TYPES.specs);
    expect([params, timeout, byId.get("s500").upstream[0].id]).toEqual([{ PATH: "1" }, 400 * 86400, "s499"]);
    expect(byId.get("call")).toMatchObject({ with: { method: "GET" }, retry: { interval: 120, backoff: 1 } });
  });

  test("of a later release is refused by name", () => {
    expect(() => migrated({}, FORMAT + 1)).toThrow("later release");
  });
});

// The data was stored in format 1. `load` has `sql` and `mask` steps with no `mode` or `keep`, one of them in a block
// and one a catalog job, and ends with the verdict KO. `after` has `on: [{pipeline: load}]`.
describe("versions that rely on defaults of format 1", () => {
  const KEY = "a key for the tests";
  async function open() {
    vi.stubEnv("STEPYARD_SECRET_KEY", KEY);
    const folder = folderWith({ "people.csv": "code,name\n1.10,Ann\n007,Bob\n" });
    cpSync("test/fixtures/old-defaults", folder, { recursive: true });
    const service = await simulatedService({ folder, options: { data: join(folder, "data") } });
    const load = async () => {
      const run = await service.start({}, "load");
      await service.pass(60);
      return service.report(run);
    };
    return { ...service, folder, load };
  }
  const hashOf = (text) => createHmac("sha256", KEY).update(text).digest("hex");
  const rows = [
    { totals: 1, name: "Ann", code: hashOf("1.1") },
    { totals: 1, name: "Bob", code: hashOf("007") },
  ];

  test("run as they did, with the same hashes, also a second time", SLOW, async () => {
    const { load, runs, folder } = await open();
    for (let i = 0; i < 2; i++) expect(await load()).toMatchObject({ status: "OK", verdict: "KO", output: { rows } });
    expect(readFileSync(join(folder, "by-job.csv"), "utf8")).toBe("code,name\n***,Ann\n***,Bob\n");
    expect(await runs("after")).toMatchObject([{ status: "OK" }, { status: "OK" }]);
  });

  test("show what they do, and can be published again and rolled back to", SLOW, async () => {
    const { get, call, publish, load } = await open();
    const { definition } = await get("/v1/pipelines/load/versions/1");
    expect(problemsOf({ ...definition, steps: [definition.steps[0]] })).toEqual([]);
    expect(await get("/v1/pipelines/load/diff")).toEqual({ diff: "" });
    expect((await call("POST", "/v1/pipelines/load/versions")).status).toBe(200);
    expect((await call("POST", "/v1/jobs", (await get("/v1/jobs/hide")).definition)).status).toBe(200);
    await publish({ ...definition, steps: [transform("a", "1")] });
    expect((await call("POST", "/v1/pipelines/load/versions/1/rollback")).body.definition).toEqual(definition);
    expect(await load()).toMatchObject({ version: 3, output: { rows } });
  });

  test("give way to the new default when the same text is published again", async () => {
    const { publish, load, get, runs } = await open();
    const { definition } = await get("/v1/pipelines/after");
    await publish({ ...definition, on: [{ pipeline: "load" }] });
    await load();
    expect([(await get("/v1/pipelines/after")).latestVersion, await runs("after")]).toEqual([2, []]);
  });
});
