import { describe, expect, test } from "vitest";
import { LIMITS } from "../../../lib/base/limits.ts";
import { readTime } from "../../../lib/base/time.ts";
import { readSource } from "../../../lib/core/definition/source.ts";
import { examined, examinedText, job, pipelineOf, problemsOf, transform } from "../../support/pipelines.ts";

const CLEAN = `name: sales
island: finance
steps:
  - id: a
    type: shell
    with:
      script: |
        echo one
        echo two
    retry: { count: 2, interval: 30s }
  - id: b
    type: wait
    with: { for: 90 }
    needs: [a]
    retry: { count: 2, interval: 30s }
`;

const meaningOf = (text) =>
  examinedText(text).pipeline.steps.map(({ id, retry, needs, ...step }) => [
    id,
    step.with,
    retry,
    needs.map(({ source }) => source.id),
  ]);
const codesOf = (definition) => problemsOf(definition).map(({ code }) => code);

describe("a file as people save it means the same as a clean one", () => {
  test.for([
    ["a byte-order mark", `\uFEFF${CLEAN}`],
    ["CR alone", CLEAN.replaceAll("\n", "\r")],
    ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
    ["comments and document markers", `# Sales\n---\n${CLEAN.replace("[a]", "[a] # first")}---\n`],
    ["an alias", CLEAN.replace("retry: {", "retry: &usual {").replace(/retry: \{.*/, "retry: *usual")],
    ["a merge key", CLEAN.replace("- id: a", "- &first\n    id: a").replace(/ {4}retry: .*\n$/, "    <<: *first\n")],
    ["one need with no brackets", CLEAN.replace("[a]", "a")],
    ["keys left empty", `${CLEAN}    when:\ndescription:\n`],
    ["a duration in two units", CLEAN.replace("90", "1m30s")],
    ["JSON indented with tabs", JSON.stringify(readSource(Buffer.from(CLEAN)).value, null, "\t")],
  ])("%s", ([, text]) => expect(meaningOf(text)).toEqual(meaningOf(CLEAN)));
});

test("every problem is reported at once, with its line, path and remedy", () => {
  const problems = problemsOf(`name: 9lives
island: finance
maxParalel: 2
steps:
  - id: check
    type: lambda
    kind: matching
    with: { function: f, fucntion: g }
    timeout: soon
  - id: load
    type: tranform
    needs: [check.WARNING, chek]
    when: one_sucess
  - id: shape
    type: transform
    with: { expr: "$step.check" }
    needs: [shape]
    priority: 9
`);
  expect(problems.map(({ line, path, remedy }) => [line, path, remedy])).toEqual([
    [1, "name", expect.stringContaining("Start with a letter")],
    [3, "maxParalel", 'Did you mean "maxParallel"?'],
    [8, "steps[0].with.fucntion", 'Did you mean "function"?'],
    [9, "steps[0].timeout", expect.stringContaining("45s")],
    [11, "steps[1].type", 'Did you mean "transform"?'],
    [12, "steps[1].needs[0]", 'Use check.OK or check.KO, or set `kind: quality` on "check".'],
    [12, "steps[1].needs[1]", 'Did you mean "check"?'],
    [13, "steps[1].when", 'Did you mean "one_success"?'],
    [16, "steps[2].with.expr", expect.stringContaining('Did you mean "$steps"?')],
    [17, "steps[2].needs", "Remove one of these needs."],
    [18, "steps[2].priority", "Give at most 5."],
  ]);
});

describe("a definition is refused for", () => {
  const block = (more = {}, members = [job("m")]) => ({ id: "block", type: "parallel", steps: members, ...more });
  const http = (settings) => [{ id: "a", type: "http", with: settings }];
  test.for([
    ["a need on a member", [block(), job("b", ["m"])], "need-on-member"],
    ["a retry on a block", [block({ retry: { count: 1 } })], "misplaced-key"],
    ["needs on a member", [job("a"), block({}, [job("m", ["a"])])], "misplaced-key"],
    ["a block in a block", [block({}, [{ ...block(), id: "inner" }])], "nested-block"],
    [
      "41 members",
      [
        block(
          {},
          Array.from({ length: 41 }, (_, i) => job(`m${i}`)),
        ),
      ],
      "invalid-value",
    ],
    ["501 steps", Array.from({ length: 501 }, (_, i) => job(`s${i}`)), "too-many-steps"],
    ["a fork that the kind lacks", [job("a", [], { fork: ["KO"] })], "lacked-outcome"],
    ["an outcome in lower case", [job("a"), job("b", ["a.ok"])], "unknown-outcome"],
    [
      "a misspelt condition",
      [job("a"), job("b", ["a"], { when: { all: ["all_done", { sucess: "a" }] } })],
      "unknown-key",
    ],
    ["half a second", [job("a", [], { timeout: 0.5 })], "invalid-value"],
    ["a job that is not in the catalog", [{ id: "a", job: "extract@3" }], "unknown-job"],
    ["an expression that does not parse", [transform("a", "1 +")], "bad-expression"],
    ["an operator from a later JSONata", [transform("a", "x ?? 1")], "bad-expression"],
    ["an unknown function", [transform("a", "$lenght(x)")], "unknown-variable"],
    ["an unknown field of $run", [transform("a", "$run.day")], "unknown-field"],
    ["an unknown field of a step", [job("a"), transform("b", "$steps.a.result", ["a"])], "unknown-field"],
    ["a step that is no ancestor", [job("a"), transform("b", "$steps.a.status")], "not-an-ancestor"],
    ["a URL that is not HTTP", http({ url: "file:///etc/hosts" }), "invalid-value"],
    ["a header of two lines", http({ url: "http://127.0.0.1/", headers: { a: "1\r\nb: 2" } }), "invalid-value"],
    [
      "a number in a body that would be rounded",
      http({ method: "POST", url: "http://127.0.0.1/", body: { id: 2 ** 60 } }),
      "invalid-value",
    ],
    ["a GET with a body", http({ url: "http://127.0.0.1/", body: {} }), "invalid-value"],
  ])("%s", ([, steps, code]) => expect(codesOf(pipelineOf(steps))).toContain(code));

  test.for([
    ["timezone", "Europe/Roma"],
    ["schedule", "61 2 * * *"],
    ["schedule", "0 30 2 * * *"],
  ])("the %s %s", ([key, value]) =>
    expect(problemsOf(pipelineOf([job("a")], { [key]: value }))).toMatchObject([{ path: key }]),
  );
});

test("an id with a dash needs backticks in an expression, and the error says so", () => {
  const withExpression = (expr) => pipelineOf([job("read-file"), transform("b", expr, ["read-file"])]);
  expect(problemsOf(withExpression("$steps.read-file.output"))[0].remedy).toBe(
    "Put the id in backticks: $steps.`read-file`.",
  );
  expect(problemsOf(withExpression("$steps.`read-file`.output"))).toEqual([]);
});

test("variables that an expression binds itself are known", () => {
  const expr = "($n := 1; $map(rows#$i@$row.($row.x + $i), function($v) { $v + $n }) ~> $sum())";
  expect(problemsOf(pipelineOf([transform("a", expr)]))).toEqual([]);
});

test("a timeout that a job cannot reach is a warning", () => {
  expect(examined(pipelineOf([job("a", [], { timeout: "2h" })])).warnings).toMatchObject([
    { code: "timeout-out-of-reach" },
  ]);
});

test("a step that can never run is a warning", () => {
  const steps = [job("c", [], { kind: "matching" }), job("yes", ["c.OK"]), job("no", ["c.KO"])];
  expect(examined(pipelineOf([...steps, job("join", ["yes", "no"])])).warnings).toMatchObject([
    { code: "never-runs", step: "join" },
  ]);
  expect(examined(pipelineOf([...steps, job("join", ["yes", "no"], { when: "one_success" })])).warnings).toEqual([]);
});

describe("text is refused before it is built if it is", () => {
  const bomb = Array.from({ length: 30 }, (_, i) => `a${i}: &a${i} [${i ? `*a${i - 1},`.repeat(9) : "x"}]`).join("\n");
  const deepByAliases = Array.from({ length: 100 }, (_, i) => `a${i}: &a${i} [${i ? `*a${i - 1}` : "x"}]`).join("\n");
  test.for([
    ["too large", `# ${"x".repeat(LIMITS.definitionBytes)}`, "too-large"],
    ["an alias bomb", bomb, "too-large"],
    ["nested too deeply", "[".repeat(500_000), "too-deep"],
    ["nested too deeply in block style", "- ".repeat(100_000), "too-deep"],
    ["nested too deeply through aliases", deepByAliases, "too-deep"],
    ["its own alias", "a: &a [*a]", "syntax"],
    ["a merge of something that is no mapping", "a: &a 1\nb: { <<: *a }", "syntax"],
    ["ambiguous, with a key given twice", `${CLEAN}name: other\n`, "syntax"],
    ["two documents", `${CLEAN}---\n${CLEAN}`, "syntax"],
    ["UTF-16", Buffer.from(`\uFEFF${CLEAN}`, "utf16le"), "encoding"],
    ["empty", "", "invalid-value"],
  ])("%s", ([, text, code]) => expect(codesOf(text)).toEqual([code]));
});

test("one anchor can serve 500 steps", () => {
  const steps = Array.from({ length: 499 }, (_, i) => `  - { <<: *job, id: s${i} }`);
  const text = [
    "name: a",
    "island: b",
    "steps:",
    "  - &job { id: first, type: wait, with: { for: 1 } }",
    ...steps,
  ].join("\n");
  expect(examinedText(text).pipeline.steps).toHaveLength(500);
});

test("a no-break space is named as the cause", () => {
  expect(problemsOf(CLEAN.replace("island: ", "island:\u00a0"))[0].remedy).toContain("Line 2 holds a no-break space");
});

test.for([
  ["2026-03-02T01:30:00.000Z", true],
  ["2026-03-02 01:30:00Z", true],
  ["2026-03-02T02:30+0100", true],
  ["2026-03-02T01:30:00", false],
  ["2026-03-02", false],
  ["2026-02-30T01:30:00Z", false],
])("the time %s is read: %s", ([text, isRead]) => {
  expect(readTime(text)).toBe(isRead ? Date.UTC(2026, 2, 2, 1, 30) : undefined);
});
