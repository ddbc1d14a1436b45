import { describe, expect, test } from "vitest";
import { serve, stepyard } from "../support/command.ts";
import { folderWith, pipelineOf } from "../support/pipelines.ts";
import { simulatedService } from "../support/service.ts";
import { SLOW } from "../support/suites.ts";

const jobOf = (name, expr, more = {}) => ({
  name,
  island: "test",
  module: "sales",
  type: "transform",
  with: { expr },
  ...more,
});
const using = (job, more = {}, top = {}) => pipelineOf([{ id: "a", job, ...more }], top);
const faultsOf = ({ body }) => body.errors.map(({ code, path }) => `${code} ${path}`);

async function withJobs(jobs, options?) {
  const service = await simulatedService(options);
  for (const job of jobs) expect((await service.call("POST", "/v1/jobs", job)).status).toBe(201);
  const run = async (request?) => {
    const started = await service.start(request);
    await service.pass(1);
    return service.report(started);
  };
  return { ...service, run };
}

describe("a step that names a job", () => {
  test("keeps the version that it was published with, until it is published again", async () => {
    const { publish, post, run } = await withJobs([jobOf("count", "1")]);
    const block = { id: "b", type: "parallel", steps: [{ id: "c", job: "count@1", name: "Pinned" }] };
    const definition = pipelineOf([{ id: "a", job: "count" }, block]);
    await publish(definition);
    await post("/v1/jobs", jobOf("count", "2"));
    expect((await run()).steps.a).toMatchObject({ name: "count", job: "count@1", output: 1 });
    await publish(definition);
    expect((await run()).steps).toMatchObject({
      a: { job: "count@2", output: 2 },
      c: { name: "Pinned", job: "count@1", output: 1 },
    });
  });

  test("takes each parameter from the step, the start, the job and the pipeline, in that order", async () => {
    const params = { s: "job", g: "job", j: "$[yyyy]", p: null, both: "${s} ${p}" };
    const { publish, run } = await withJobs([jobOf("show", "$params", { params })]);
    await publish(
      using("show", { params: { s: "step ${j}" } }, { params: { s: "pipe", g: "pipe", j: "pipe", p: "pipe" } }),
    );
    const { a } = (await run({ params: { s: "start", g: "start" } })).steps;
    expect(a.output).toEqual({ s: "step 2026", g: "start", j: "2026", p: "pipe", both: "step 2026 pipe" });
    expect(a.paramSources).toEqual({ s: "step", g: "start", j: "job", p: "pipeline", both: "job" });
  });

  test("forks on the job's kind", async () => {
    const { publish, run } = await withJobs([
      jobOf("check", '{"outcome": "KO"}', { kind: "quality" }),
      jobOf("one", "1"),
    ]);
    await publish(
      pipelineOf([
        { id: "a", job: "check", fork: ["KO"] },
        { id: "b", job: "one", needs: ["a.KO"] },
      ]),
    );
    expect((await run()).steps).toMatchObject({ a: { status: "KO" }, b: { status: "OK" } });
  });

  test.for([
    [using("count@2"), "unknown-job steps[0].job"],
    [using("count", { with: { expr: "2" } }), "misplaced-key steps[0].with"],
    [using("needy"), "missing-parameter steps[0].job"],
    [using("needy", { params: { table: "t", out: "${dir}/out" } }), "unknown-parameter steps[0].params.out"],
    [
      using("needy", { params: { table: "t", out: { expr: "$params.dir" } } }),
      "unknown-field steps[0].params.out.expr",
    ],
    [using("count", {}, { island: "other" }), "other-island steps[0].job"],
  ])("is refused: %#", async ([definition, fault]) => {
    const { call } = await withJobs([
      jobOf("count", "1"),
      jobOf("needy", "1", { params: { table: null, dir: "/${table}" } }),
    ]);
    expect(faultsOf(await call("POST", "/v1/pipelines", definition))).toEqual([fault]);
  });
});

describe("the catalog", () => {
  test.for([
    [{ module: undefined }, "missing module"],
    [{ type: "loop" }, "unknown-type type"],
    [{ type: "parallel" }, "unknown-type type"],
    [{ needs: ["a"] }, "unknown-key needs"],
    [{ with: { expr: "$steps.a" } }, expect.stringMatching(/ with\.expr$/)],
    [{ type: "http", with: { url: "https://example.com/${day}" } }, "unknown-parameter with.url"],
  ])("refuses a job with %j", async ([more, fault]) => {
    const { call } = await withJobs([]);
    expect(faultsOf(await call("POST", "/v1/jobs", jobOf("bad", "1", more)))).toEqual([fault]);
  });

  test("numbers racing versions, and keeps a job in its island and module", async () => {
    const { call, get } = await withJobs([jobOf("count", "1")]);
    await Promise.all(["2", "3", "4"].map((expr) => call("POST", "/v1/jobs", jobOf("count", expr))));
    const { definition } = await get("/v1/jobs/count");
    const again = [{}, { island: "other" }, { module: "hr" }].map((more) =>
      call("POST", "/v1/jobs", { ...definition, ...more }),
    );
    expect((await Promise.all(again)).map(({ status }) => status)).toEqual([200, 409, 409]);
    expect((await get("/v1/jobs/count/versions")).items.map(({ version }) => version)).toEqual([4, 3, 2, 1]);
    expect((await get("/v1/jobs")).items).toMatchObject([{ name: "count", version: 4 }]);
  });

  test("lists, finds and lends only the jobs of the caller's modules", async () => {
    const access = [{ group: "sales", role: "editor", islands: ["test"], modules: ["sales"] }];
    const folder = folderWith({
      "stepyard.config.yaml": { environments: { local: { access, islands: { test: {} } } } },
    });
    const pause = jobOf("pause", "", { type: "wait", with: { for: 1 } });
    const { call } = await withJobs(
      [jobOf("LoadA", "1"), jobOf("load-b", "1", { module: "hr" }), jobOf("reload", "1"), pause],
      { folder },
    );
    const ask = (method, url, body?) => call(method, url, body, {}, { jwt: { claims: { "cognito:groups": "sales" } } });
    const names = async (query) => {
      const { items, nextCursor } = (await ask("GET", `/v1/jobs?limit=1&${query}`)).body;
      return [...items.map(({ name }) => name), ...(nextCursor ? await names(`${query}&cursor=${nextCursor}`) : [])];
    };
    expect([await names("q=LOAD"), await names("type=wait")]).toEqual([["LoadA", "reload"], ["pause"]]);
    expect((await ask("GET", "/v1/jobs/load-b")).status).toBe(404);
    expect((await ask("POST", "/v1/jobs", jobOf("load-b", "2", { module: "hr" }))).status).toBe(403);
    expect(faultsOf(await ask("POST", "/v1/pipelines", using("load-b")))).toEqual(["unknown-job steps[0].job"]);
  });

  test("does not keep a schedule from being changed when a job's new version no longer fits", async () => {
    const { call, publish, post } = await withJobs([jobOf("count", "1")]);
    await publish(using("count", {}, { schedule: "0 1 * * *" }));
    await post("/v1/jobs", jobOf("count", "1", { params: { table: null } }));
    expect((await call("PATCH", "/v1/pipelines/case", { schedule: null })).status).toBe(200);
  });

  test("deletes a job only when no version of a pipeline refers to it", async () => {
    const { call, publish, get } = await withJobs([jobOf("count", "1"), jobOf("other", "1")]);
    await publish(using("count"));
    await publish(using("other"));
    expect(await call("DELETE", "/v1/jobs/count")).toMatchObject({
      status: 409,
      body: { detail: expect.stringContaining("case") },
    });
    await call("DELETE", "/v1/pipelines/case");
    expect((await call("DELETE", "/v1/jobs/count")).status).toBe(200);
    expect((await get("/v1/jobs")).items).toMatchObject([{ name: "other" }]);
  });
});

describe("a job's file", () => {
  const files = { "p.json": using("count"), "count.json": jobOf("count", "41 + 1") };

  test("is found beside the pipeline that is run", SLOW, async () => {
    const { stdout } = await stepyard(["run", "p.json", "--json"], { cwd: folderWith(files) });
    expect(JSON.parse(stdout).output).toBe(42);
  });

  test("is checked by validate", async () => {
    const cwd = folderWith({ ...files, "bad.json": jobOf("bad", "1 +") });
    const { stdout } = await stepyard(["validate", "count.json", "bad.json", "--json"], { cwd });
    expect(JSON.parse(stdout)).toMatchObject([{ valid: true }, { errors: [{ path: "with.expr" }] }]);
  });

  test("is pushed first, and a change to it publishes its pipelines again", SLOW, async () => {
    const { url } = await serve(folderWith(), { STEPYARD_TOKEN: "t" });
    const push = async (pushed) => {
      const { stdout } = await stepyard(["push", folderWith(pushed), "--url", url, "--json"], {
        env: { ...process.env, STEPYARD_TOKEN: "t" },
      });
      return JSON.parse(stdout).map(({ action, name, version }) => `${action} ${name}@${version}`);
    };
    expect(await push(files)).toEqual(["created count@1", "created case@1"]);
    expect(await push(files)).toEqual(["unchanged count@1", "unchanged case@1"]);
    expect(await push({ ...files, "count.json": jobOf("count", "0") })).toEqual(["updated count@2", "updated case@2"]);
    const parent = pipelineOf([{ id: "a", type: "pipeline", with: { pipeline: "case" } }], { name: "parent" });
    expect(await push({ "q.json": parent })).toEqual(["created parent@1"]);
  });
});
