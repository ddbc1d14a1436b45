import { describe, expect, test } from "vitest";
import { LIMITS } from "../../../lib/base/limits.ts";
import { job, pipelineOf, reportOf, secondsAt, shell, statusesOf, transform } from "../../support/pipelines.ts";
import { SLOW } from "../../support/suites.ts";

const echo = (id, needs, more?) => transform(id, "$", needs, more);

describe("a step's input", () => {
  const sources = [job("fast"), job("slow"), job("bad"), job("never", ["fast.ERROR"])];
  const mocks = {
    fast: { output: 1, seconds: 1 },
    slow: { output: 2, seconds: 9 },
    bad: { outcome: "ERROR", seconds: 5 },
    never: {},
  };
  const error = { error: { name: "MockError", message: "The mock gave ERROR." } };
  test.for([
    ["is the run's with no need", [], undefined, { run: true }],
    ["is the output of its one need", ["fast"], undefined, 1],
    ["is empty if that need did not run", ["never"], "all_done", {}],
    ["is the error of a need that failed", ["bad.ERROR"], undefined, error],
    ["holds the outputs that there are, by id", ["fast", "bad", "never"], "all_done", { fast: 1, bad: error }],
    ["holds only the need that started it early", ["slow", "fast"], "one_success", { fast: 1 }],
    ["is one output for two edges from one step", ["fast.OK", "fast.ERROR"], "one_success", 1],
  ])("%s", async ([, needs, when, input]) => {
    const report = await reportOf(pipelineOf([...sources, echo("see", needs, { when })]), {
      mocks,
      input: { run: true },
    });
    expect(report.steps.see.output).toEqual(input);
  });
});

test("a block gives its input to each member, and their outputs by id", async () => {
  const block = {
    id: "block",
    type: "parallel",
    needs: ["first"],
    steps: [transform("a", "$ + 1"), job("b", undefined, { enabled: false })],
  };
  expect((await reportOf(pipelineOf([transform("first", "10"), block]))).output).toEqual({ a: 11, b: 10 });
});

test("a block in ERROR gives an error beside its members' outputs", async () => {
  const block = { id: "block", type: "parallel", steps: [transform("a", "1"), transform("b", "missing")] };
  const { output } = await reportOf(pipelineOf([block, echo("see", ["block.ERROR"])]));
  expect(output).toMatchObject({
    a: 1,
    b: { error: { name: "EmptyExpression" } },
    error: { name: "BlockError", message: "b ended in ERROR." },
  });
});

describe("the run's output", () => {
  const steps = [
    transform("a", "1"),
    transform("b", "2", ["a"]),
    transform("c", "3", ["a"]),
    transform("d", "4", ["a.ERROR"]),
  ];

  test("holds its last steps' outputs by id", async () => {
    expect((await reportOf(pipelineOf(steps))).output).toEqual({ b: 2, c: 3 });
  });

  test("is its `output` expression, which can read any step", async () => {
    const report = await reportOf(
      pipelineOf(steps, { output: "[b + c, $steps.a.output, $steps.d.status, $run.logicalTime]" }),
    );
    expect(report.output).toEqual([5, 1, "SKIPPED", "2026-03-02T00:00:00.000Z"]);
  });

  test("fails the run if that expression gives nothing", async () => {
    const report = await reportOf(pipelineOf(steps, { output: "misspelt" }));
    expect(report).toMatchObject({ status: "ERROR", error: { name: "OutputFailed" } });
    expect(report).not.toHaveProperty("output");
  });
});

test("$steps shows an ancestor as it was when the step started", async () => {
  const see = transform("see", "$steps", ["fast", "slow"], { when: "one_success" });
  const report = await reportOf(pipelineOf([job("fast"), job("slow"), see]), {
    mocks: { fast: { output: 1 }, slow: { seconds: 9 } },
  });
  expect(report.steps.see.output).toEqual({ fast: { status: "OK", output: 1 }, slow: { status: "RUNNING" } });
});

test("a document of 5 MiB passes through every kind of step, and one byte more is an ERROR", SLOW, async () => {
  const text = (bytes) => `$pad("", ${bytes - 2}, "x")`;
  const steps = [
    transform("big", text(LIMITS.documentBytes)),
    shell("copy", 'cp "$STEPYARD_INPUT" "$STEPYARD_OUTPUT"', ["big"]),
    { id: "pause", type: "wait", with: { for: 5 }, needs: ["copy"] },
    transform("both", "$length(big) + $length(pause)", ["big", "pause"]),
    transform("over", text(LIMITS.documentBytes + 1)),
  ];
  const { both, over } = (await reportOf(pipelineOf(steps))).steps;
  expect([both.output, over.error.name]).toEqual([2 * LIMITS.documentBytes - 4, "DocumentTooLarge"]);
});

test("a long number survives steps that only hand it on", async () => {
  const steps = [
    shell("a", `echo '{"id": 12345678901234567891}' > "$STEPYARD_OUTPUT"`),
    job("off", ["a"], { enabled: false }),
    shell("b", 'cat "$STEPYARD_INPUT"', ["a", "off"]),
  ];
  expect((await reportOf(pipelineOf(steps))).steps.b.logs).toBe(
    '{"a":{"id": 12345678901234567891},"off":{"id": 12345678901234567891}}',
  );
});

test("an input that doubles at each of 60 disabled joins is refused, not built", async () => {
  const layers = Array.from({ length: 60 }, (_, i) =>
    ["l", "r"].map((side) => job(`${side}${i}`, i ? [`l${i - 1}`, `r${i - 1}`] : [], { enabled: false })),
  );
  const report = await reportOf(pipelineOf([...layers.flat(), echo("see", ["l59"])]), { input: "x".repeat(100_000) });
  expect(report.steps.see.error.name).toBe("DocumentTooLarge");
});

test("a disabled step takes no place, so its successor competes at once", async () => {
  const steps = [
    job("a"),
    job("low", [], { priority: 1 }),
    job("off", ["a"], { enabled: false }),
    job("high", ["off"], { priority: 5 }),
  ];
  const report = await reportOf(pipelineOf(steps, { maxParallel: 1 }), {
    mocks: { a: { seconds: 1 }, low: { seconds: 1 }, high: { seconds: 1 } },
  });
  expect(["a", "high", "low"].map((id) => secondsAt(report.steps[id].startedAt))).toEqual([0, 1, 2]);
  expect(report.steps.off).toMatchObject({ status: "OK", attempts: 0, reason: "Disabled, so it passed its input on" });
});

test("ids that objects have anyway are ordinary", async () => {
  const report = await reportOf(
    pipelineOf([
      transform("constructor", "1"),
      transform("toString", "2"),
      echo("valueOf", ["constructor", "toString"]),
    ]),
  );
  expect(Object.values(statusesOf(report))).toEqual(["OK", "OK", "OK"]);
  expect(JSON.stringify(report.output)).toBe('{"constructor":1,"toString":2}');
});
