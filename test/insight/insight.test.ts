import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { XMLParser, XMLValidator } from "fast-xml-parser";
import { expect, test } from "vitest";
import { formatReplays } from "../../lib/cli/views/insight.ts";
import { branchesOf } from "../../lib/core/flow/branches.ts";
import { mermaidOf } from "../../lib/core/flow/mermaid.ts";
import { MOST_READS, ReadBudget } from "../../lib/insight/read-budget.ts";
import { replayRuns } from "../../lib/insight/replay.ts";
import { readCases } from "../../lib/testing/case-file.ts";
import { junitOf } from "../../lib/testing/junit.ts";
import { runCase } from "../../lib/testing/run-case.ts";
import { stepyard } from "../support/command.ts";
import { examined, folderWith, job, pipelineOf, shell, transform } from "../support/pipelines.ts";
import { simulatedService } from "../support/service.ts";
import { SLOW } from "../support/suites.ts";

const forked = [
  job("check", undefined, { kind: "quality", fork: ["KO"] }),
  job("load", ["check.OK|WARNING"]),
  job("quarantine", ["check.KO"]),
  job("report", ["load"]),
];
const child = pipelineOf([job("work"), job("after", ["work"])], { name: "child" });
const calling = (id, needs?, more = {}) => ({ id, type: "pipeline", with: { pipeline: "child" }, needs, ...more });

async function afterRun(definitions, mocks, request?) {
  const service = await simulatedService({ mocks });
  for (const definition of definitions) await service.publish(definition);
  const run = await service.start(request);
  await service.pass(1000);
  const chain = async (step, { id } = run) =>
    (await service.get(`/v1/runs/${id}/steps/${step}/explanation`)).chain.map((link) => `${link.step} ${link.status}`);
  const replay = async (definition) => (await service.post("/v1/pipelines/case/replay", definition)).runs[0];
  const saved = async ({ id } = run) => {
    const yaml = await service.get(`/v1/runs/${id}/test`);
    const result = await runCase((await readCases(join(folderWith({ "t.yaml": yaml }), "t.yaml")))[0]);
    expect(result.differences, yaml).toEqual([]);
    return result.actual;
  };
  return { ...service, run, chain, replay, saved };
}

test("a fork is explained, covered, and replayed with what must be assumed", async () => {
  const { chain, replay, get, call } = await afterRun([pipelineOf(forked)], {
    "case/check": { outcome: "KO", seconds: 60 },
    "case/quarantine": {},
  });
  expect(await chain("report")).toEqual(["report SKIPPED", "load SKIPPED", "check KO"]);
  expect(await chain("quarantine")).toEqual(["quarantine OK", "check KO"]);
  expect(await get("/v1/pipelines/case/coverage")).toEqual({
    pipeline: "case",
    runs: 1,
    branches: 2,
    untaken: [{ step: "check", outcomes: ["OK", "WARNING"], to: ["load"] }],
  });
  expect((await get("/v1/pipelines/case/replay")).runs).toMatchObject([{ differs: false, steps: [] }]);
  expect(await replay(pipelineOf(forked.with(1, job("load", ["check"]))))).toMatchObject({
    assumed: true,
    steps: [
      { step: "load", before: "SKIPPED", after: "OK", assumed: expect.stringContaining("SKIPPED then") },
      { step: "report", dependsOn: ["load"] },
    ],
  });
  expect((await replay(pipelineOf(forked, { timeout: 30 }))).after).toEqual({ status: "ERROR", seconds: 30 });
  expect((await call("POST", "/v1/pipelines/case/replay", pipelineOf(forked, { name: "other" }))).status).toBe(422);
  expect(await get("/v1/pipelines/case/graph?version=1")).toContain('s0 -->|"KO"| s2');
});

test("more time or more attempts than were recorded are assumptions", async () => {
  const steps = [job("slow", undefined, { timeout: 10 }), job("bad")];
  const { replay } = await afterRun([pipelineOf(steps)], {
    "case/slow": { seconds: 60 },
    "case/bad": { outcome: "ERROR" },
  });
  expect(await replay(pipelineOf([job("slow"), job("bad", undefined, { retry: { count: 2 } })]))).toMatchObject({
    after: { status: "ERROR", seconds: 20 },
    steps: [
      { step: "slow", after: "OK", assumed: expect.any(String) },
      { step: "bad", after: "ERROR", assumed: expect.stringContaining("fewer attempts") },
    ],
  });
});

test("a replay sees what other parameters and another time zone would change", async () => {
  const steps = [
    transform("file", "$params.file"),
    transform("region", "$params.region"),
    transform("day", "$params.day", [], { params: { day: "$[yyyy-MM-dd]" } }),
  ];
  const params = { file: "a.csv", region: "eu" };
  const { replay } = await afterRun([pipelineOf(steps, { params })], {}, { params: { region: "us" } });
  const assumedWith = async (more) =>
    (await replay(pipelineOf(steps, { params, ...more }))).steps.map(({ step, assumed }) => `${step}: ${assumed}`);

  expect(await assumedWith({})).toEqual([]);
  expect(await assumedWith({ params: { file: "b.csv", region: "asia" } })).toEqual([
    "file: its parameter file has changed; taken to go as it did",
  ]);
  expect(await assumedWith({ timezone: "America/Lima" })).toEqual([expect.stringMatching(/^day: .*time zone/)]);

  const required = await replay(pipelineOf(steps, { params: { ...params, file: null } }));
  expect(required).toMatchObject({ differs: true, refused: '"case" requires the parameter "file".' });
  const removed = await replay(pipelineOf(steps.toSpliced(1, 1), { params: { file: "a.csv" } }));
  expect(formatReplays({ runs: [removed] })).toMatch(/not started\n {2}"case" declares no parameter "region"/);
  const unsure = await replay(pipelineOf(steps, { params: { ...params, file: "b.csv" } }));
  expect(formatReplays({ runs: [unsure] })).toContain('For 1 other, "no difference" rests on assumptions.');
});

test("a child's runs replay in the time zone that they had from their parent", async () => {
  const kid = pipelineOf([transform("a", "$params.hour")], { name: "child", params: { hour: "$[HH]" } });
  const { get } = await afterRun([kid, pipelineOf([calling("call")], { timezone: "Asia/Tokyo" })], {});
  expect((await get("/v1/pipelines/child/replay")).runs).toMatchObject([{ differs: false, assumed: false }]);
});

test("a replay takes the runs that there are, and leaves out the older ones when its time is up", async () => {
  const definition = pipelineOf([job("a")]);
  const { publish, start, pass, get, runtime } = await simulatedService({ mocks: { "case/a": {} } });
  await publish(definition);
  expect(await get("/v1/pipelines/case/replay")).toEqual({ pipeline: "case", runs: [], truncated: false });
  const ids = [];
  for (let i = 0; i < 3; i++) {
    ids.unshift((await start()).id);
    await pass(10);
  }
  const summary = ({ runs, truncated }) => [runs.map(({ run }) => run), truncated];
  expect(summary(await get("/v1/pipelines/case/replay"))).toEqual([ids, false]);
  expect(summary(await get("/v1/pipelines/case/replay?last=2"))).toEqual([ids.slice(0, 2), false]);

  const withReadsOf = (seconds) => {
    let now = runtime.services.clock.now();
    const clock = { now: () => (now += 1000 * seconds) };
    return replayRuns({ ...runtime.services, clock }, examined(definition).pipeline, 10, {});
  };
  expect(summary(await withReadsOf(15))).toEqual([ids.slice(0, 1), true]);
  await expect(withReadsOf(21)).rejects.toMatchObject({ problems: [{ code: "run-too-large" }] });
});

test("one request reads up to its limit, and no more", () => {
  const budget = new ReadBudget({ clock: { now: () => 0 } });
  for (let i = 0; i < MOST_READS; i++) budget.spend();
  expect(() => budget.spend()).toThrow(
    expect.objectContaining({ problems: [expect.objectContaining({ code: "run-too-large" })] }),
  );
});

test("a failed item's child is explained and saved, and so is the rerun that keeps the rest", SLOW, async () => {
  const steps = [
    job("list", undefined, { forEach: { items: "[1,2]" } }),
    calling("each", ["list"], { forEach: { items: "$", concurrency: 1 } }),
    job("last", ["each"]),
  ];
  const mocks = {
    "case/list": { seconds: 5 },
    "child/work": [{}, { outcome: "ERROR" }, {}],
    "child/after": {},
    "case/last": {},
  };
  const { chain, saved, post, run, pass, replay } = await afterRun([child, pipelineOf(steps)], mocks);
  expect(await chain("last")).toEqual(["last BLOCKED", "each ERROR", "each ERROR", "work ERROR"]);
  expect((await saved()).steps.each.items.map(({ status }) => status)).toEqual(["OK", "ERROR"]);

  const again = await post(`/v1/runs/${run.id}/rerun`);
  await pass(100);
  expect(await chain("list", again)).toEqual(["list OK", "list OK"]);
  expect((await saved(again)).status).toBe("OK");
  expect(await replay(pipelineOf(steps))).toMatchObject({ run: again.id, differs: false, assumed: false });
});

test("a parent's timeout is followed into its child, and back", async () => {
  const steps = [calling("call", undefined, { timeout: 10 })];
  const { chain, saved, report, run } = await afterRun([child, pipelineOf(steps)], { "child/work": { seconds: 60 } });
  expect(await chain("call")).toEqual(["call ERROR", "work CANCELLED"]);
  const [inner] = (await report(run)).steps.call.runs;
  expect(await chain("after", inner)).toEqual(["after CANCELLED", "work CANCELLED", "call ERROR"]);
  expect((await saved()).steps.call.error.name).toBe("Stepyard.Timeout");
});

test("a saved test keeps odd documents, and one too large is refused", async () => {
  const output = { "<<": { a: 1 }, text: "a\r\n \u009b\u0000 #", no: "no", list: [null, "1e3"] };
  const { saved } = await afterRun([pipelineOf([job("a")])], { "case/a": { output } });
  expect((await saved()).output).toEqual(output);

  const { call, run } = await afterRun([pipelineOf([job("a")])], { "case/a": { output: "x".repeat(4.5 * 2 ** 20) } });
  expect(await call("GET", `/v1/runs/${run.id}/test`)).toMatchObject({
    status: 422,
    body: { errors: [{ code: "run-too-large" }] },
  });
});

test("branches that cannot be taken are not counted", () => {
  const steps = [...forked.with(0, { ...forked[0], enabled: false }), job("alarm", ["check"], { when: "one_failed" })];
  expect(branchesOf(examined(pipelineOf(steps)).pipeline)).toEqual([
    { step: "check", outcomes: ["OK", "WARNING"], to: ["load", "alarm"] },
  ]);
});

test("names stay text in Mermaid and in JUnit", () => {
  const name = 'a"] <b> %% # & \u0000 ]]>';
  expect(mermaidOf(examined(pipelineOf([job("end", undefined, { name })])).pipeline)).toBe(
    'flowchart TD\n  s0["end<br>a#34;#93; #60;b#62; #37;#37; #35; #38; #93;#93;#62;"]\n',
  );
  const xml = junitOf([{ file: "true", name, seconds: 1, failure: [name] }]);
  expect(XMLValidator.validate(xml)).toBe(true);
  const { testcase } = new XMLParser({ ignoreAttributes: false }).parse(xml).testsuites.testsuite;
  expect([testcase["@_name"], testcase.failure["#text"]]).toEqual([0, 1].map(() => name.replace("\u0000", "\ufffd")));
});

test("the commands read a data folder, and the saved test runs nothing real", SLOW, async () => {
  const steps = [
    { id: "fetch", job: "fetch" },
    { id: "ask", type: "approval", needs: ["fetch"] },
    transform("go", "$", ["ask"]),
    shell("always", "touch ran"),
  ];
  const fetch = { name: "fetch", island: "test", module: "m", type: "transform", with: { expr: "$" } };
  const cwd = folderWith({ "p.yaml": pipelineOf(steps), "fetch.yaml": fetch });
  const call = (...args) => stepyard(args, { cwd, env: { ...process.env, STEPYARD_URL: "" } });
  const input = '{"id":12345678901234567891}';
  const { id } = JSON.parse(
    (await call("run", "p.yaml", "--data", ".stepyard", "--answer", "ask=KO", "--input", input, "--json")).stdout,
  );

  expect((await call("explain", id, "go")).stdout).toContain("The first cause is ask.");
  expect((await call("replay", "p.yaml")).stdout).toContain("0 of 1 run would have gone differently.");
  const elsewhere = folderWith({ "t.yaml": (await call("save-test", id)).stdout });
  const { status, stdout } = await stepyard(["test", "t.yaml", "--coverage", "--json", "--junit", "out/r.xml"], {
    cwd: elsewhere,
  });
  const { cases, coverage } = JSON.parse(stdout);
  expect([status, existsSync(join(elsewhere, "ran"))]).toEqual([0, false]);
  expect(cases[0].actual.steps.fetch.output).toEqual({ id: "12345678901234567891" });
  expect(coverage[0].untaken).toEqual([{ step: "ask", outcomes: ["OK"], to: ["go"] }]);
  expect(readFileSync(join(elsewhere, "out/r.xml"), "utf8")).toContain('tests="1" failures="0"');
});
