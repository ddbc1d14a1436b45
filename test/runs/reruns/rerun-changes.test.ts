import { describe, expect, test } from "vitest";
import { runKey } from "../../../lib/store/keys.ts";
import { job, pipelineOf, shell, statusesOf, transform } from "../../support/pipelines.ts";
import { dice } from "../../support/random-graphs.ts";
import { simulatedService } from "../../support/service.ts";
import { seedCount, SEEDED } from "../../support/suites.ts";

const [MARCH_1, MARCH_2] = ["2026-03-01T23:30:00.000Z", "2026-03-02T23:30:00.000Z"];
const failing = (needs = []) => transform("bad", '$error("no")', needs);
const sub = (more = {}) => ({ id: "a", type: "pipeline", with: { pipeline: "kid" }, ...more });
const kidOf = (steps, more = {}) => pipelineOf(steps, { name: "kid", ...more });

async function serviceWith(definitions, options?) {
  const service = await simulatedService(options);
  const ended = async (started) => {
    expect(started, JSON.stringify(started)).toHaveProperty("steps");
    await service.pass(100);
    return service.report(started);
  };
  const publishAll = async (all) => {
    for (const each of all) await (each.module ? service.post("/v1/jobs", each) : service.publish(each));
  };
  await publishAll(definitions);
  const ask = ({ id }, request, headers?) => service.call("POST", `/v1/runs/${id}/rerun`, request, headers);
  return {
    ...service,
    publishAll,
    ask,
    run: async (request?) => ended(await service.start(request)),
    rerun: async (run, request = {}) => ended((await ask(run, request)).body),
    preview: async (run, request = {}) => (await ask(run, { ...request, dryRun: true })).body,
  };
}

/** Pipelines whose every output shows all that its step read. */
function randomWorld(seed) {
  const { chance, pick, upTo } = dice(seed);
  const READS = [
    '"-"',
    '"-"',
    "$params.p",
    "$params.derived",
    "$params.day",
    "$run.logicalTime",
    '$lookup($params, "q")',
  ];
  const params = { p: "1", q: "1", derived: "of ${q}", day: "$[MM-dd]", mended: "no" };
  const leaf = (id, earlier) => {
    const own = pick([{}, {}, { p: "own" }, { p: "${day}" }, { p: "$[dd HH]" }, { p: { expr: "$params.q" } }]);
    const reads = [pick(READS), ...(earlier && chance(0.3) ? [`$steps.${earlier}.output`] : [])];
    const fails = chance(0.25) ? `$params.mended = "no" and $ != 1 ? $error("no") : ` : "";
    return { ...transform(id, `${fails}$string([$, ${reads.join(", ")}])`), params: own };
  };
  const kid = kidOf([leaf("k1"), { ...leaf("k2", "k1"), needs: ["k1"] }], { params });
  const steps = [];
  for (let i = 0; i < 4; i++) {
    const [id, needs] = [`s${i}`, steps.filter(() => chance(0.35)).map((each) => each.id)];
    const passed = { mended: "${mended}", ...(chance(0.5) && { q: "${p}" }) };
    const step = pick([
      () => leaf(id, needs[0]),
      () => leaf(id, needs[0]),
      () => ({ id, type: "parallel", steps: [leaf(`${id}a`), leaf(`${id}b`)] }),
      () => sub({ id, params: pick([passed, {}]) }),
      () => sub({ id, type: "loop", with: { pipeline: "kid", limit: 2 }, params: passed }),
    ])();
    if (step.type !== "parallel" && chance(0.3)) step.forEach = { items: pick(["[1, 2]", "[1, $params.q]"]) };
    steps.push({ ...step, needs, when: needs.length > 0 && chance(0.3) ? "all_done" : undefined });
  }
  const top = pipelineOf(steps, { params });
  let edits = 0;
  const edit = () => {
    const target = pick([
      ...kid.steps,
      ...steps.flatMap((step) => step.steps ?? step).filter((each) => each.with.expr),
    ]);
    pick([
      () => (target.with.expr += ` & "${++edits}"`),
      () => (target.with.expr += ` & "${++edits}"`),
      () => (pick([top, kid]).params = { ...params, q: `${++edits}` }),
      () => (top.timezone = top.timezone ? undefined : "Asia/Tokyo"),
    ])();
  };
  const request = () => ({
    params: { ...(chance(0.4) && { [pick(["p", "q"])]: `${upTo(3)}` }), ...(chance(0.4) && { mended: "yes" }) },
    ...(chance(0.3) && { logicalTime: pick([MARCH_1, MARCH_2]) }),
  });
  return { definitions: [kid, top], edit, request, chance };
}

test.for(Array.from({ length: seedCount(2, 8) }, (_, seed) => seed))(
  "reruns with other values and versions end as a fresh run does, and as their dry runs say (seed %i)",
  SEEDED,
  async (seed) => {
    const { definitions, edit, request, chance } = randomWorld(seed);
    const { run, rerun, preview, publishAll, get } = await serviceWith(definitions);
    const resultOf = (report) => [statusesOf(report), Object.values(report.steps).map(({ output }) => output)];
    let start = { params: {}, logicalTime: MARCH_1 };
    let last = await run(start);
    for (let round = 0; round < 2; round++) {
      if (chance(0.5)) await publishAll((edit(), definitions));
      const change = { ...request(), version: (await get("/v1/pipelines/case")).latestVersion };
      start = { ...start, ...change, params: { ...start.params, ...change.params } };
      const planned = await preview(last, change);
      if (planned.status !== 409) {
        last = await rerun(last, change);
        const kept = Object.keys(last.steps).filter((id) => last.steps[id].keptFrom);
        expect(kept).toEqual(planned.keep.map(({ step }) => step));
      }
      expect(resultOf(last)).toEqual(resultOf(await run(start)));
    }
  },
);

describe("a step that succeeded", () => {
  const params = { day: "03-01", other: "x", table: "sales_${day}", hour: "$[HH]" };
  const DAY = { params: { day: "03-02" } };
  const LATER = { logicalTime: MARCH_2 };
  const quality = (check) => ({ id: "a", type: "quality", with: { from: { file: "a.csv" }, checks: [check] } });
  const inKid = (expr, more?) => [kidOf([transform("k", expr)], more)];

  test.for([
    ["a derived parameter", transform("a", "$params.table"), DAY, 'table was "sales_03-01", and is now "sales_03-02"'],
    ["a template", { id: "a", type: "http", with: { url: "https://example.com/${day}" } }, DAY, "day was"],
    ["a script", shell("a", "./load.sh"), DAY, "day was"],
    ["a function's event", job("a", [], { with: { function: "f", payloadFrom: "$params" } }), DAY, "day was"],
    ["its own macro", job("a", [], { params: { d: "$[dd]" } }), LATER, 'd was "01", and is now "02"'],
    ["the run's id", transform("a", "$run.id"), {}, "differ in every run"],
    ["a check of freshness", quality({ type: "freshness", column: "at", koAbove: "1d" }), LATER, "The logical time"],
    ["its child's macro", sub(), LATER, "In kid/k: The parameter d", inKid("$params.d", { params: { d: "$[dd]" } })],
    ["its child's output", sub(), LATER, "In the output of kid", inKid("1", { output: "$run.logicalTime" })],
  ])("is repeated for %s", async ([, step, request, reason, kids = []]) => {
    const definitions = [...kids, pipelineOf([step, transform("b", "1", ["a"]), failing()], { params })];
    const { run, preview } = await serviceWith(definitions, { mocks: { "case/a": {} } });
    const { repeat } = await preview(await run({ logicalTime: MARCH_1 }), request);
    expect(Object.fromEntries(repeat.map(({ step, reason }) => [step, reason]))).toEqual({
      a: expect.stringContaining(reason),
      b: "It follows a",
      bad: "It was ERROR",
    });
  });

  test.for([
    ["a parameter that it does not read", transform("a", "$params.other"), DAY],
    ["a parameter that its own hides", transform("a", "$params.day", [], { params: { day: "own" } }), DAY],
    ["a time that gives its macro the same value", transform("a", "$params.hour"), LATER],
    ["values that its child does not read", sub(), { ...DAY, ...LATER }, inKid("$run.id")],
  ])("is kept despite %s", async ([, step, request, kids = []]) => {
    const { run, preview } = await serviceWith([...kids, pipelineOf([step, failing()], { params })]);
    expect((await preview(await run({ logicalTime: MARCH_1 }), request)).keep).toEqual([{ step: "a" }]);
  });

  test("is repeated for a new version of its catalog job, but not for new retries or a new neighbour", async () => {
    const add = { name: "add", island: "test", module: "m", type: "transform", with: { expr: "1" } };
    const block = (...more) => ({ id: "block", type: "parallel", steps: [transform("m", "1"), ...more] });
    const { run, rerun, publishAll, preview } = await serviceWith([
      add,
      pipelineOf([{ id: "a", job: "add" }, transform("b", "1"), block()]),
    ]);
    const first = await run();
    await publishAll([
      { ...add, with: { expr: "2" } },
      pipelineOf([
        { id: "a", job: "add" },
        transform("b", "1", [], { retry: { count: 2 } }),
        block(transform("n", "1")),
      ]),
    ]);
    expect((await preview(first, { version: 2 })).repeat).toEqual([
      { step: "a", reason: 'Its job was "add@1", and is now "add@2"' },
      { step: "n", reason: "It is new" },
    ]);
    expect((await rerun(first, { version: 2, keep: "a" })).steps.a).toMatchObject({ job: "add@1", output: 1 });
  });
});

describe("keep", () => {
  const daily = pipelineOf(
    [transform("extract", "$params.day"), transform("clean", "$", ["extract"]), transform("load", "$", ["clean"])],
    { params: { day: "03-01" } },
  );
  const DAY = { params: { day: "03-02" } };

  test("holds a result for one rerun, which reports what it ran with", async () => {
    const { run, rerun, runs, preview } = await serviceWith([daily]);
    const first = await run();
    expect((await preview(first, { ...DAY, keep: "extract" })).keep[0].despite).toContain("03-02");
    expect(await runs()).toHaveLength(1);
    const second = await rerun(await rerun(first, { ...DAY, keep: "extract" }), { keep: "extract" });
    expect(second).toMatchObject({ output: "03-01", warnings: [{ code: "kept-on-request", step: "extract" }] });
    expect(second.steps.extract).toMatchObject({
      params: { day: "03-01" },
      paramSources: { day: "pipeline" },
      keptFrom: { run: first.id, version: 1 },
    });
    expect(await rerun(second)).toMatchObject({ output: "03-02", warnings: [] });
  });

  test("does not shield the steps after it from one that is repeated before it", async () => {
    const { run, preview } = await serviceWith([daily]);
    const { repeat } = await preview(await run(), { ...DAY, keep: "clean" });
    expect(repeat.map(({ step }) => step)).toEqual(["extract", "load"]);
  });

  test("saves the finished items of a step that has been mended", async () => {
    const each = (expr) => pipelineOf([transform("each", expr, [], { forEach: { items: "[1, 2]" } })]);
    const { run, rerun, publish } = await serviceWith([each('$ = 2 ? $error("no") : "old"')]);
    const first = await run();
    await publish(each('"new"'));
    expect((await rerun(first, { version: 2 })).output).toEqual(["new", "new"]);
    expect((await rerun(first, { version: 2, keep: "each" })).output).toEqual(["old", "new"]);
  });

  test("reaches the finished steps of a failed child", async () => {
    const steps = [
      transform("extract", "$params.day"),
      transform("load", '$params.day = "03-01" ? $error("no") : $', ["extract"]),
    ];
    const kid = kidOf(steps, { params: { day: null } });
    const { run, rerun } = await serviceWith([kid, { ...daily, steps: [sub({ params: { day: "${day}" } })] }]);
    const first = await run();
    const [repeated, kept] = [await rerun(first, DAY), await rerun(first, { ...DAY, keep: "a" })];
    expect([repeated.output, kept.output, (await rerun(kept)).output]).toEqual(["03-02", "03-01", "03-02"]);
  });

  test.for([
    [{ keep: "bad" }, "nothing-to-keep"],
    [{ keep: "a", from: "a" }, "named-twice"],
    [{ from: "bad", markOk: "bad" }, "named-twice"],
    [{ keep: "nobody", dryRun: true }, "unknown-step"],
  ])("refuses %j", async ([request, code]) => {
    const { run, ask } = await serviceWith([pipelineOf([transform("a", "1"), failing()])]);
    expect((await ask(await run(), request)).body.errors).toMatchObject([{ code }]);
  });

  test("is not assumed of what a rerun of format 1 took over from other values", async () => {
    const steps = [transform("rates", "1"), ...daily.steps];
    const { run, rerun, report, runtime } = await serviceWith([{ ...daily, steps }]);
    const second = await rerun(await run(), { ...DAY, keep: "extract" });
    await runtime.services.aws.table.update(runKey(second.id), "REMOVE #rerun.#forced", {});
    await runtime.services.aws.table.update(runKey(second.id, "STEP#extract"), "REMOVE #ranWith", {});
    expect((await report(second)).steps.extract.params).toEqual({ day: "03-01" });
    expect((await rerun(second)).steps).toMatchObject({ load: { output: "03-02" }, rates: { attempts: 0 } });
  });
});

describe("an idempotency key", () => {
  const KEY = { "idempotency-key": "k" };
  const definition = pipelineOf([transform("a", "1"), transform("b", "1"), failing()], { params: { p: "1" } });
  const OTHER_STARTS = [{ params: { p: "2" } }, { logicalTime: MARCH_1 }];

  test("of a rerun is refused with any other request", async () => {
    const { run, ask, publish, runtime } = await serviceWith([definition]);
    const first = await run();
    await publish({ ...definition, description: "second" });
    const { id } = (await ask(first, { from: ["a", "b"] }, KEY)).body;
    expect(await ask(first, { from: ["b", "a"] }, KEY)).toMatchObject({ status: 200, body: { id } });
    for (const other of [...OTHER_STARTS, { version: 2 }, { from: "a" }, { markOk: "bad" }, { from: "a", keep: "b" }])
      expect((await ask(first, { from: ["a", "b"], ...other }, KEY)).status, JSON.stringify(other)).toBe(409);

    // As format 1 stored it.
    await runtime.services.aws.table.update(runKey(id), "REMOVE #rest", {});
    expect(await ask(first, { from: ["a", "b"] }, KEY)).toMatchObject({ status: 200, body: { id } });
  });

  test.for(["runs", "trials"])("of %s is refused with any other request", async (kind) => {
    const { call } = await serviceWith([definition]);
    const { ETag } = (await call("GET", "/v1/pipelines/case")).headers;
    const send = async (body, more?) =>
      (await call("POST", `/v1/pipelines/case/${kind}`, body, { ...KEY, ...more })).status;
    expect([await send({}), await send({})]).toEqual([201, 200]);
    for (const other of [...OTHER_STARTS, { input: 1 }]) expect(await send(other)).toBe(409);
    expect(await (kind === "runs" ? send({ version: 1 }) : send({}, { "if-match": ETag }))).toBe(409);
  });
});
