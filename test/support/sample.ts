import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { RULES } from "../../lib/core/definition/schema.ts";
import { pipelineOf, shell, transform } from "./pipelines.ts";

// One pipeline for each construct, with real jobs. `http://web` stands for a server that answers {"n":1}.

const ok = (id, needs?, more?) => transform(id, '{"n": 1}', needs, more);
const bad = (id, needs?, more?) => transform(id, '$error("no")', needs, more);
const check = (id, outcome, needs?, more?) =>
  transform(id, `{"outcome": "${outcome}"}`, needs, { kind: "quality", ...more });
const sample = (name, steps, status, statuses, more?) => ({
  name,
  pipeline: pipelineOf(steps, more),
  status,
  steps: statuses,
});
const orders = parse(readFileSync("test/fixtures/orders/pipeline.yaml", "utf8"));

const child = (id, type, settings, needs?, more?) => ({ id, type, with: settings, needs, ...more });

export const CHILDREN = [
  pipelineOf([transform("add", '{"n": n + $number($params.by)}')], { name: "add", params: { by: 1 } }),
  pipelineOf([bad("work")], { name: "broken" }),
  pipelineOf([shell("work", "sleep 60")], { name: "slow" }),
];

export const SAMPLE = [
  sample(
    "parameters and macros",
    [shell("a", 'echo "\\"$day $n\\"" > "$STEPYARD_OUTPUT"', [], { params: { n: { expr: "1 + 1" } } })],
    "OK",
    { a: "OK" },
    { params: { day: "$[yyyy-MM-dd-1]" } },
  ),
  sample(
    "a child, and a child that fails",
    [
      ok("a"),
      child("good", "pipeline", { pipeline: "add", label: '"one"' }, ["a"], { params: { by: 5 } }),
      child("fails", "pipeline", { pipeline: "broken" }, [], { fork: ["ERROR"] }),
    ],
    "OK",
    { a: "OK", good: "OK", fails: "ERROR" },
  ),
  sample("a child that times out", [child("a", "pipeline", { pipeline: "slow" }, [], { timeout: 3 })], "ERROR", {
    a: "ERROR",
  }),
  sample(
    "loops that end by condition, by limit and in ERROR",
    [
      ok("a"),
      child("until", "loop", { pipeline: "add", until: "n >= 4", limit: 9, debug: true }, ["a"]),
      child("limit", "loop", { pipeline: "add", limit: 2 }, ["a"]),
      child("fails", "loop", { pipeline: "broken", limit: 2 }),
    ],
    "ERROR",
    { a: "OK", until: "OK", limit: "OK", fails: "ERROR" },
  ),
  sample(
    "forEach of jobs, with a failure and with no items",
    [
      transform("a", "$ * 2", [], { forEach: { items: "[1..5]", concurrency: 2 } }),
      shell("b", '[ "$(cat "$STEPYARD_INPUT")" != 2 ]', [], { forEach: { items: "[1..3]" } }),
      ok("c", [], { forEach: { items: "[]" } }),
      { id: "d", type: "wait", with: { for: 1 }, forEach: { items: "7" } },
    ],
    "ERROR",
    { a: "OK", b: "ERROR", c: "OK", d: "OK" },
  ),
  sample(
    "forEach under maxParallel",
    [transform("a", "$", [], { forEach: { items: "[1..4]" } }), ok("b", [], { priority: 1 })],
    "OK",
    { a: "OK", b: "OK" },
    { maxParallel: 2 },
  ),
  sample(
    "forEach of a child and of a loop",
    ["pipeline", "loop"].map((type) =>
      child(type, type, { pipeline: "add", label: "n", ...(type === "loop" && { limit: 2 }) }, [], {
        forEach: { items: '[{"n": 1}, {"n": 5}]' },
      }),
    ),
    "OK",
    { pipeline: "OK", loop: "OK" },
  ),
  sample(
    "forEach in two parts",
    [transform("a", "$", [], { forEach: { items: "[1..80]", concurrency: 5 }, retry: { count: 100 } })],
    "OK",
    { a: "OK" },
  ),
  {
    name: "the example: a module, a fork and a rejoin",
    pipeline: orders,
    status: "OK",
    steps: { read: "OK", check: "WARNING", load: "OK", quarantine: "SKIPPED", report: "OK" },
  },
  {
    name: "the example's other branch, with a script",
    pipeline: orders,
    input: { file: "bad-orders.csv" },
    status: "OK",
    steps: { read: "OK", check: "KO", load: "SKIPPED", quarantine: "OK", report: "OK" },
  },
  sample(
    "http, wait, a disabled step and an output expression",
    [
      { id: "get", type: "http", with: { url: "http://web/n" } },
      { id: "pause", type: "wait", with: { for: 1 }, needs: ["get"] },
      bad("off", ["pause"], { enabled: false }),
      transform("last", "body.n + 1", ["off"]),
    ],
    "OK",
    { get: "OK", pause: "OK", off: "OK", last: "OK" },
    { output: '{"last": $}' },
  ),
  sample(
    "an edge across branches",
    [ok("a"), shell("b", "sleep 0.5"), ok("c", ["a"]), transform("d", "a.n", ["a", "b"]), ok("e", ["b"])],
    "OK",
    { a: "OK", b: "OK", c: "OK", d: "OK", e: "OK" },
  ),
  sample(
    "every rule, after a failure",
    [ok("a"), bad("b"), ...RULES.map((when) => ok(when, ["a", "b"], { when }))],
    "ERROR",
    {
      a: "OK",
      b: "ERROR",
      all_success: "BLOCKED",
      one_success: "OK",
      one_failed: "OK",
      all_failed: "SKIPPED",
      all_done: "OK",
      none_failed: "BLOCKED",
      none_failed_min_one_success: "BLOCKED",
    },
  ),
  sample(
    "conditions on ancestors, and a forked error",
    [
      bad("a"),
      ok("b", ["a.ERROR"]),
      ok("c", ["b"], { when: { all: [{ failed: "a" }, "all_success"] } }),
      ok("d", ["c"], { when: { any: [{ success: "a" }, "one_failed"] } }),
    ],
    "OK",
    { a: "ERROR", b: "OK", c: "OK", d: "SKIPPED" },
  ),
  sample(
    "a four-way fork",
    [check("q", "KO"), ...["OK", "WARNING", "KO", "ERROR"].map((outcome) => ok(`on${outcome}`, [`q.${outcome}`]))],
    "OK",
    { q: "KO", onOK: "SKIPPED", onWARNING: "SKIPPED", onKO: "OK", onERROR: "SKIPPED" },
  ),
  sample(
    "a block with a failure and a fork",
    [
      { id: "block", type: "parallel", steps: [shell("a", "exit 3"), ok("b")] },
      ok("good", ["block.OK"]),
      ok("rescue", ["block.ERROR"]),
    ],
    "OK",
    { block: "ERROR", a: "ERROR", b: "OK", good: "SKIPPED", rescue: "OK" },
  ),
  sample(
    "places and priorities",
    [ok("a"), shell("b", "true", [], { priority: 5 }), ok("c", [], { priority: 1 }), ok("d", ["a"])],
    "OK",
    { a: "OK", b: "OK", c: "OK", d: "OK" },
    { maxParallel: 1 },
  ),
  // moto gives a retry the token that has already failed, so a script is retried only after a timeout, below.
  sample(
    "retries, and a script that fails",
    [bad("a", [], { retry: { count: 2, interval: 1 } }), shell("b", "false")],
    "ERROR",
    { a: "ERROR", b: "ERROR" },
  ),
  sample(
    "a step's timeout",
    [
      shell("slow", "sleep 60", [], { timeout: 2, retry: { count: 1, interval: 1 } }),
      ok("then", ["slow.ERROR"]),
      ok("beside"),
    ],
    "OK",
    { slow: "ERROR", then: "OK", beside: "OK" },
  ),
  sample(
    "a run's timeout",
    [shell("slow", "sleep 60"), ok("then", ["slow"])],
    "ERROR",
    { slow: "CANCELLED", then: "CANCELLED" },
    { timeout: 3 },
  ),
  sample("a large document", [transform("a", '$pad("", 2000000, "x")'), transform("b", "$length($)", ["a"])], "OK", {
    a: "OK",
    b: "OK",
  }),
];
