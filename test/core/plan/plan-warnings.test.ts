import { describe, expect, test } from "vitest";
import { examine } from "../../../lib/catalog/examine.ts";
import { VERDICTS_OF } from "../../../lib/core/definition/outcomes.ts";
import { Flow } from "../../../lib/core/flow/flow.ts";
import { LOCAL_SITE } from "../../../lib/local/site.ts";
import { JOB_TYPES } from "../../../lib/workers/built-in.ts";
import { examined, job, pipelineOf, reportOf, shell, transform } from "../../support/pipelines.ts";
import { dice, randomCase } from "../../support/random-graphs.ts";
import { seedCount, SEEDED } from "../../support/suites.ts";

const check = job("check", [], { kind: "quality" });
const wait = (id, time, needs?) => ({ id, type: "wait", with: { for: time }, needs });
const warned = (steps, more?, children?) =>
  examined(pipelineOf(steps, more), children).warnings.map(({ code, step, remedy }) => {
    expect(remedy).toBeTruthy();
    return `${code} ${step ?? ""}`.trim();
  });
const childWith = (steps, more?) =>
  new Map([["kid", { ...examined(pipelineOf(steps, { name: "kid", ...more })), version: 1 }]]);

/** The steps that start in some run, by trying every outcome of every job that runs. */
function startedByBruteForce(pipeline) {
  const started = new Set();
  const explore = (log) => {
    const flow = new Flow(pipeline, 0, log);
    for (const step of pipeline.steps) if (flow.stateOf(step).startedAt !== undefined) started.add(step.id);
    const next = pipeline.steps.find((step) => step.job && flow.stateOf(step).status === "RUNNING");
    for (const outcome of next ? [...VERDICTS_OF[next.kind], "ERROR"] : [])
      explore([...log, { step: next.id, at: 0, outcome }]);
  };
  explore([]);
  return started;
}

describe("never-runs", () => {
  test("names exactly the steps that brute force never starts", SEEDED, () => {
    let count = 0;
    for (let seed = 0; seed < 5 * seedCount(40, 60); seed++) {
      const { pipeline, warnings } = examined(randomCase(seed, { mostSteps: 7 }).definition);
      const started = startedByBruteForce(pipeline);
      const dead = pipeline.steps.filter(({ id, block }) => !block && !started.has(id)).map(({ id }) => id);
      const named = warnings.filter(({ code }) => code === "never-runs").map(({ step }) => step);
      expect(named, `seed ${seed}`).toEqual(dead);
      count += dead.length;
    }
    expect(count).toBeGreaterThan(30);
  });

  test("sees through rules on failure, far down a pipeline of 500 steps", () => {
    const chain = Array.from({ length: 498 }, (_, i) => job(`s${i}`, i ? [`s${i - 1}`] : []));
    const alert = job("alert", ["s497"], { when: "one_failed" });
    expect(warned([...chain, alert, job("both", ["alert", "s497"])])).toEqual(["never-runs both"]);
  });

  test("raises no alarm on a graph too tangled to work out", () => {
    const { upTo, pick } = dice(1);
    const steps = Array.from({ length: 500 }, (_, i) =>
      job(`s${i}`, i < 60 ? [] : [...new Set([1, 2, 3, 4].map(() => `s${upTo(i) - 1}`))], {
        when: i < 60 ? undefined : pick(["all_success", "one_success", "none_failed"]),
      }),
    );
    expect(warned(steps)).toEqual([]);
  });
});

describe("verdict-ignored", () => {
  test.for([
    ["a plain need", [job("load", ["check"])]],
    ["work behind a wait", [wait("w", 5, ["check"]), job("load", ["w"])]],
    ["work that only a second check guards", [{ ...check, id: "b", needs: ["check"] }, job("load", ["b.OK"])]],
    ["a rule that reads no verdict", [job("load", ["check.OK"], { when: "all_done" })]],
    ["a condition that any verdict meets", [job("load", ["check"], { when: { success: "check" } })]],
    ["a branch for ERROR alone", [job("load", ["check"]), job("alert", ["check.ERROR"])]],
    ["a second check's own verdict", [job("load", ["check"]), transform("b", '{"outcome": "OK"}', ["load"])]],
  ])("is raised by %s", ([, steps]) => expect(warned([check, ...steps])).toEqual(["verdict-ignored check"]));

  test.for([
    ["is a last step", []],
    ["is followed only by what passes its output on", [job("off", ["check"], { enabled: false })]],
    ["is followed only by checks", [{ ...check, id: "b", needs: ["check"] }]],
    ["is copied to the run's output, which a parent reads", [transform("b", "$", ["check"])]],
    ["is shown to an approver", [{ id: "ask", type: "approval", needs: ["check"] }, job("load", ["ask"])]],
    ["guards a step", [job("load", ["check.OK|WARNING"])]],
    ["has a branch for KO", [job("load", ["check"]), job("tell", ["check.KO"])]],
    ["has its KO accepted in so many words", [job("load", ["check.OK|WARNING|KO"])]],
    ["is read through $steps", [job("load", ["check"]), transform("b", "$steps.check.status", ["load"])]],
    ["is read with all $steps", [transform("b", "$steps", ["check"])]],
    ["has its output read", [transform("a", "$", ["check"]), transform("b", 'outcome = "KO"', ["a"])]],
    ["has its output read by a script", [shell("b", 'jq .outcome "$STEPYARD_INPUT"', ["check"])]],
    ["is handed to a parent", [job("load", ["check"])], { output: "$steps.check.status" }],
  ])("is not raised for a check that %s", ([, steps, more]) => expect(warned([check, ...steps], more)).toEqual([]));

  test("is not raised if a child reads the verdict", () => {
    const steps = [check, { id: "sub", type: "pipeline", with: { pipeline: "kid" }, needs: ["check"] }];
    expect(warned(steps, {}, childWith([transform("a", "outcome")]))).toEqual([]);
    expect(warned(steps, {}, childWith([job("a")]))).toEqual(["verdict-ignored check"]);
  });

  test("stays out of a run's report", async () => {
    const mocks = { check: { outcome: "KO" }, load: {} };
    expect((await reportOf(pipelineOf([check, job("load", ["check"])]), { mocks })).warnings).toMatchObject([
      { code: "ko-ignored" },
    ]);
  });
});

test.for([
  [[wait("a", "11m")], ["a"]],
  [[wait("a", "6m"), wait("b", "6m", ["a"]), wait("c", "6m", ["b"])], ["b"]],
  [[job("a", [], { timeout: "11m" })], ["a"]],
  [[wait("a", "6m"), wait("b", "6m"), job("c", ["a", "b"], { timeout: "10m", retry: { count: 3 } })], []],
  [[wait("a", "10m"), job("b", ["a"])], ["a"]],
  [[{ ...wait("a", "1m"), timeout: "1h" }], []],
  [[{ ...wait("a", "4m"), forEach: { items: "[1..5]", concurrency: 2 } }], ["a"]],
  [[{ ...wait("a", "4m"), forEach: { items: "[1..4]", concurrency: 2 } }], []],
  [[{ ...wait("a", "1h"), forEach: { items: "rows" } }], []],
  [[{ ...wait("a", "1h"), enabled: false }], []],
  [[{ ...wait("a", "1h"), timeout: "1m" }], []],
])("outlasts-timeout %#", ([steps, ids]) => {
  expect(warned(steps, { timeout: "10m" })).toEqual(ids.map((id) => `outlasts-timeout ${id}`));
});

test("a job that cannot run as long as its timeout does not outlast the pipeline's", () => {
  expect(warned([job("a", [], { timeout: "1h" })], { timeout: "30m" })).toEqual(["timeout-out-of-reach a"]);
});

describe("unused-parameter", () => {
  const params = { day: "1" };
  test("is raised for a pipeline's and for a step's", () => {
    const steps = [transform("a", "$params.used", [], { params: { own: "x" } })];
    expect(warned(steps, { params: { ...params, used: "2" } })).toEqual(["unused-parameter", "unused-parameter a"]);
  });

  test.for([
    ["is hidden by a step's own", transform("a", "$params.day", [], { params: { day: "2" } })],
    ["is only in plain text", { id: "a", type: "http", with: { url: "https://example.com/$${day}" } }],
  ])("is raised for one that %s", ([, step]) => expect(warned([step], { params })).toEqual(["unused-parameter"]));

  test.for([
    ["whoever answers", { id: "a", type: "callback" }],
    ["a step's own of that name", transform("a", "$params.day", [], { params: { day: "${day}-1" } })],
    ["a step's expression", transform("a", "$params.day", [], { params: { day: { expr: "$params.day" } } })],
    ["a script", shell("a", "./load.sh")],
    ["a template", { id: "a", type: "http", with: { url: "https://example.com/${ day }" } }],
    ["all of $params", transform("a", '$lookup($params, "d" & "ay")')],
    ["a list", job("a", [], { forEach: { items: "[$params.day]" } })],
    ["a step's parameter", transform("a", "$params.own", [], { params: { own: "${day}" } })],
    ["the output", job("a"), { output: "$params.day" }],
    ["another default", transform("a", "$params.b"), { params: { ...params, b: "${day}" } }],
    ["a child", { id: "a", type: "pipeline", with: { pipeline: "kid" }, params: { x: "${day}" } }],
  ])("is not raised for one read by %s", ([, step, more]) => {
    expect(warned([step], { params, ...more }, childWith([job("a")], { params: { x: null } }))).toEqual([]);
  });

  test("is not raised for one that a catalog job declares", () => {
    const definition = { name: "j", island: "test", type: "lambda", with: { function: "f" }, params: { day: null } };
    const value = pipelineOf([{ id: "a", job: "j" }], { params });
    const jobs = new Map([["j", { definition, version: 1 }]]);
    expect(examine({ site: LOCAL_SITE, jobTypes: JOB_TYPES }, { value }, { jobs }).warnings).toEqual([]);
  });
});
