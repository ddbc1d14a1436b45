import { describe, expect, test } from "vitest";
import { InvalidInput } from "../../../lib/base/problems.ts";
import { applyEdit, applyEdits } from "../../../lib/core/definition/edit/edit.ts";
import { JOB_TYPES } from "../../../lib/workers/built-in.ts";
import { serve } from "../../support/command.ts";
import { folderWith, job, pipelineOf, problemsOf, reportOf, transform } from "../../support/pipelines.ts";
import { SLOW } from "../../support/suites.ts";

const block = (id, steps, needs?) => ({ id, type: "parallel", steps, needs });
const frozen = (value) => JSON.parse(JSON.stringify(value), (_, each) => Object.freeze(each));
const edit = (definition, one) => applyEdit(frozen(definition), frozen(one), JOB_TYPES.specs);
const rename = (id, newId) => ({ op: "rename", id, newId });

function refusalOf(definition, one) {
  try {
    edit(definition, one);
  } catch (error) {
    if (error instanceof InvalidInput) return error.problems.map(({ code, path }) => `${code} at ${path}`).join();
    throw error;
  }
}

const STEPS = {
  extract: job("extract", undefined, { timeout: "10m" }),
  check: job("check", "extract", { kind: "quality", fork: "KO" }),
  load: block("load", [job("lake"), job("crm")], ["check.WARNING | OK"]),
  hold: job("hold", ["check.KO"], { name: "Hold", enabled: false }),
  report: job("report", ["load", "hold"], { when: { any: [{ success: "lake" }, { success: "hold" }] } }),
};
const SALES = pipelineOf(Object.values(STEPS));

describe("an edit changes what it must, and nothing else", () => {
  const { extract, check, load, hold, report } = STEPS;
  const pair = block("new", [job("x"), job("y")]);
  test.each([
    ["add a first step", { op: "add", step: job("new") }, { new: job("new") }, { added: ["new"] }],
    [
      "add on a branch",
      { op: "add", step: job("new"), after: "check.KO" },
      { new: job("new", ["check.KO"]) },
      { added: ["new"] },
    ],
    [
      "add a block",
      { op: "add", step: pair, after: "report" },
      { new: { ...pair, needs: ["report"] } },
      { added: ["new", "x", "y"] },
    ],
    [
      "insert in a chain",
      { op: "add", step: job("new"), after: "extract", insert: true },
      { check: { ...check, needs: "new" }, new: job("new", ["extract"]) },
      { added: ["new"], updated: ["check"] },
    ],
    [
      "insert on one branch",
      { op: "add", step: job("new"), after: "check.OK|WARNING", insert: true },
      { load: { ...load, needs: ["new"] }, new: job("new", ["check.OK|WARNING"]) },
      { added: ["new"], updated: ["load"] },
    ],
    [
      "add a member",
      { op: "addToBlock", id: "load", step: job("new") },
      { load: { ...load, steps: [...load.steps, job("new")] } },
      { added: ["new"], updated: ["load"] },
    ],
    [
      "remove a member",
      { op: "removeFromBlock", id: "crm" },
      { load: { ...load, steps: [job("lake")] } },
      { removed: ["crm"], updated: ["load"] },
    ],
    [
      "set an alias",
      { op: "rename", id: "check", name: "Qualità" },
      { check: { ...check, name: "Qualità" } },
      { updated: ["check"] },
    ],
    [
      "clear an alias",
      { op: "rename", id: "hold", name: null },
      { hold: { ...hold, name: undefined } },
      { updated: ["hold"] },
    ],
    [
      "change an id in edges",
      rename("check", "qa"),
      {
        check: { ...check, id: "qa" },
        load: { ...load, needs: ["qa.WARNING | OK"] },
        hold: { ...hold, needs: ["qa.KO"] },
      },
      { updated: ["qa", "load", "hold"], renamed: { from: "check", to: "qa" } },
    ],
    [
      "change an id in conditions",
      rename("lake", "s3"),
      {
        load: { ...load, steps: [job("s3"), job("crm")] },
        report: { ...report, when: { any: [{ success: "s3" }, { success: "hold" }] } },
      },
      { updated: ["load", "s3", "report"], warnings: [{ code: "key-renamed", step: "report" }] },
    ],
    [
      "disable",
      { op: "disable", id: "extract" },
      { extract: { ...extract, enabled: false } },
      { updated: ["extract"] },
    ],
    ["enable", { op: "enable", id: "hold" }, { hold: { ...hold, enabled: undefined } }, { updated: ["hold"] }],
    [
      "delete with descendants",
      { op: "delete", id: "load" },
      { load: null, report: null },
      { removed: ["load", "lake", "crm", "report"] },
    ],
    [
      "fork a step with plain followers",
      { op: "setFork", id: "extract", fork: ["ERROR"] },
      { extract: { ...extract, fork: ["ERROR"] } },
      { updated: ["extract"] },
    ],
    ["set the same fork", { op: "setFork", id: "check", fork: ["KO"] }, {}, {}],
  ])("%s", (_, one, steps, change) => {
    const result = edit(SALES, one);
    expect(result.definition).toEqual(pipelineOf(Object.values({ ...STEPS, ...steps }).filter(Boolean)));
    expect(result.change).toMatchObject({ added: [], removed: [], updated: [], warnings: [], ...change });
    expect(problemsOf(result.definition)).toEqual([]);
  });

  test("what a YAML anchor shares is changed in one place only", () => {
    const shared = { expr: "a" };
    const steps = [
      job("a"),
      job("b"),
      transform("c", "", ["a", "b"], { with: shared }),
      transform("d", "", ["b"], { with: shared }),
    ];
    const { definition } = applyEdit(pipelineOf(steps), rename("a", "z"), JOB_TYPES.specs);
    expect(definition.steps.slice(2).map((step) => step.with.expr)).toEqual(["z", "a"]);
  });

  test("an unfinished draft can be built up, and a fork removed once its branches are empty", () => {
    const edits = [
      { op: "add", step: { id: "a", job: "checks", fork: ["KO"] } },
      { op: "add", step: { id: "b", type: "shell" }, after: "a.KO" },
      { op: "delete", id: "b" },
      { op: "setFork", id: "a", fork: [] },
    ];
    expect(applyEdits({}, edits, JOB_TYPES.specs).definition).toEqual({ steps: [{ id: "a", job: "checks" }] });
  });
});

test.each([
  [{ op: "remove", id: "load" }, "invalid-value at op"],
  [{ op: "delete", id: "laod" }, "unknown-step at id"],
  [{ op: "add", step: job("crm") }, "duplicate-id at step.id"],
  [{ op: "add", step: block("new", [job("hold")]) }, "duplicate-id at step.steps[0].id"],
  [{ op: "add", step: job("1st") }, "invalid-value at step.id"],
  [{ op: "add", step: job("new", ["load"]) }, "misplaced-key at step.needs"],
  [{ op: "add", step: job("new"), after: "check.OK" }, "split-branch at after"],
  [{ op: "add", step: job("new"), after: ["load", "extract.KO"] }, "lacked-outcome at after[1]"],
  [{ op: "add", step: job("new"), after: "crm" }, "need-on-member at after"],
  [{ op: "add", step: job("new"), after: "new" }, "cycle at step.needs"],
  [{ op: "add", step: job("new"), insert: true }, "invalid-value at insert"],
  [{ op: "addToBlock", id: "check", step: job("new") }, "not-a-block at id"],
  [{ op: "addToBlock", id: "load", step: job("new", undefined, { kind: "quality" }) }, "check-in-block at step.kind"],
  [{ op: "removeFromBlock", id: "hold" }, "not-a-member at id"],
  [{ op: "removeFromBlock", id: "lake" }, "still-read at id"],
  [{ op: "rename", id: "load" }, "missing at "],
  [rename("load", "crm"), "duplicate-id at newId"],
  [rename("crm", "error"), "invalid-value at newId"],
  [{ op: "setFork", id: "check", fork: ["OK"] }, "branches-in-use at fork"],
  [{ op: "setFork", id: "report", fork: ["KO"] }, "lacked-outcome at fork"],
  [{ op: "setFork", id: "crm", fork: ["ERROR"] }, "misplaced-key at id"],
])("%j is refused: %s", (one, expected) => expect(refusalOf(SALES, one)).toBe(expected));

test.each([
  [1, { op: "delete", id: "m0" }, "last-member at id"],
  [40, { op: "addToBlock", id: "all", step: job("new") }, "block-full at id"],
])("a block of %i keeps within its limits", (length, one, expected) => {
  const members = Array.from({ length }, (_, i) => job(`m${i}`));
  expect(refusalOf(pipelineOf([block("all", members)]), one)).toBe(expected);
});

describe("expressions", () => {
  const sources = [transform("a", '{"n": 1, "a": 2}'), transform("b", '{"n": 3, "a": 4}')];
  const joining = (expr) => pipelineOf([...sources, transform("join", expr, ["a", "b"])]);

  test.each([
    ["$steps.a.output.a", "z", "$steps.z.output.a"],
    ["$steps.`a`.status & $steps.'a'.status", "z-1", "$steps.`z-1`.status & $steps.`z-1`.status"],
    ['/* a */ "é😀 $steps.a" & a.n', "null", '/* a */ "é😀 $steps.a" & `null`.n'],
    ["a.a + b.a + $.a.n + b.($$.a.n + a)", "z", "z.a + b.a + $.z.n + b.($$.z.n + a)"],
    ['{"a": a[a = 2].n, "b": $[a.n = 1].b.a}', "z", '{"a": z[a = 2].n, "b": $[z.n = 1].b.a}'],
    ["$steps.(a.output.n) + (a).n", "z", "$steps.(z.output.n) + (z).n"],
    ["$map([1], function($v) { $sum([$v, a.n]) })", "z", "$map([1], function($v) { $sum([$v, z.n]) })"],
    ['${"k": a.n}', "z", '${"k": z.n}'],
    ["b@$x.a.n", "z", "b@$x.z.n"],
    ['($steps := {"a": 5}; $steps.a)', "z", '($steps := {"a": 5}; $steps.a)'],
  ])("%s gives the same value once a is %s", async (expr, newId, expected) => {
    const { definition, change } = edit(joining(expr), rename("a", newId));
    expect([definition.steps[2].with.expr, change.warnings]).toEqual([expected, []]);
    const [before, after] = [await reportOf(joining(expr)), await reportOf(definition)];
    expect([after.status, after.output]).toEqual(["OK", before.output]);
  });

  test.each(['$lookup($steps, "a")', '$lookup("a")', "($all := $; $all.a)", '$eval("a.n")', "b.%.a", "a +"])(
    "%s cannot be rewritten",
    (expr) => expect(refusalOf(joining(expr), rename("a", "z"))).toBe("cannot-rewrite at newId"),
  );

  test.each(["$", "$keys()", "$sum(*.n)"])("%s is kept, with a warning", (expr) => {
    const { definition, change } = edit(joining(expr), rename("a", "z"));
    expect([definition.steps[2].with.expr, change.warnings]).toMatchObject([
      expr,
      [{ code: "key-renamed", step: "join" }],
    ]);
  });

  test("an id is followed through blocks and waits, into params, items and the output", () => {
    const reading = (id) =>
      pipelineOf(
        [
          block("all", [job(id), job("b")]),
          { id: "pause", type: "wait", with: { for: 1 }, needs: ["all"] },
          transform("one", `$steps.all.output.${id}`, ["pause"], { params: { n: { expr: `${id}.n` } } }),
          transform("each", "a", ["pause"], { forEach: { items: `${id}.files` } }),
          job("off", ["all"], { enabled: false, with: { function: "job", payloadFrom: "1" } }),
        ],
        { output: `off.${id}.n + one.a` },
      );
    expect(edit(reading("a"), rename("a", "z")).definition).toEqual(reading("z"));
  });

  const ending = (output) => pipelineOf(sources, { output });
  const afterBlock = pipelineOf([block("all", sources), transform("next", "a.n", ["all"])]);
  test.each([
    [ending("$steps.b.status"), { op: "delete", id: "b" }, "still-read at id"],
    [ending('$lookup($, "b")'), { op: "delete", id: "b" }, "still-read at id"],
    [ending("a.n"), { op: "delete", id: "b" }, "input-changed at id"],
    [ending("$steps.a.output"), { op: "delete", id: "b" }, undefined],
    [ending("a.n"), { op: "add", step: job("c"), after: "a" }, "input-changed at step"],
    [joining("a.n"), { op: "add", step: job("c"), after: "a", insert: true }, "input-changed at step"],
    [afterBlock, { op: "removeFromBlock", id: "a" }, "still-read at id"],
  ])("no reader is left dangling: %#", (definition, one, expected) =>
    expect(refusalOf(definition, one)).toBe(expected),
  );

  test("disabling a block warns of what reads its members", () => {
    expect(edit(afterBlock, { op: "disable", id: "all" }).change.warnings).toMatchObject([
      { code: "input-changed", step: "next" },
    ]);
  });
});

test("the API saves edits all or none, and a dry run saves nothing", SLOW, async () => {
  const { call } = await serve(folderWith());
  const etag = (await call("POST", "/v1/pipelines", SALES)).headers.get("etag");
  const send = (body, headers = { "if-match": etag }) => call("POST", "/v1/pipelines/case/edits", body, headers);
  const read = () => call("GET", "/v1/pipelines/case");
  const drop = { op: "delete", id: "hold" };

  const dry = await send({ edits: [drop], dryRun: true }, {});
  expect(dry.body).toMatchObject({ saved: false, changes: [{ removed: ["hold", "report"] }], errors: [] });
  expect(dry.headers.get("etag")).toBe(etag);
  expect((await send({ edits: [{ op: "delete", id: "extract" }], dryRun: true })).body).toMatchObject({
    changes: [{ removed: ["extract", "check", "load", "lake", "crm", "hold", "report"] }],
    errors: [{ path: "steps" }],
  });
  expect((await send({ edits: [drop] }, {})).status).toBe(428);
  expect((await send({ edits: [drop, drop] })).body).toMatchObject({ status: 422, errors: [{ path: "edits[1].id" }] });
  expect((await send({ edits: [drop, { op: "add", step: { id: "new", type: "shell" } }] })).body).toMatchObject({
    status: 422,
    errors: [{ path: "steps[3].with.script" }],
  });
  expect((await read()).body.definition).toEqual(SALES);

  const step = '{"id": "new", "type": "shell", "with": {"script": "true"}, "params": {"v": 1.10}}';
  const saved = await send(`{"edits": [${JSON.stringify(drop)}, {"op": "add", "after": "check.KO", "step": ${step}}]}`);
  expect(saved.body).toMatchObject({ saved: true, changes: [{ removed: ["hold", "report"] }, { added: ["new"] }] });
  const now = await read();
  expect([now.body.definition, now.headers.get("etag")]).toEqual([saved.body.definition, saved.headers.get("etag")]);
  expect(now.body.definition.steps[3]).toMatchObject({ needs: ["check.KO"], params: { v: "1.10" } });
  expect([(await send({ edits: [drop] })).status, (await send({ edits: [drop], dryRun: true })).status]).toEqual([
    412, 412,
  ]);
  expect((await call("GET", "/v1/openapi.json")).body.components.schemas.Edit.oneOf).toHaveLength(9);
});

test("a step inserted after an approval takes over what waited for its OK", () => {
  const steps = [
    { id: "ask", type: "approval" },
    { id: "go", type: "callback", needs: ["ask"] },
  ];
  const insert = { op: "add", after: "ask", insert: true, step: { id: "new", type: "callback" } };
  expect(applyEdits({ steps }, [insert], JOB_TYPES.specs).definition.steps[1].needs).toEqual(["new"]);
});
