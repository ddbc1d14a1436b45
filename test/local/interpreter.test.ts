import { describe, expect, test } from "vitest";
import { INVOKE, INVOKE_AND_WAIT } from "../../lib/local/states/language.ts";
import { FUNCTION, stepFunctions } from "../support/machines.ts";

// What the recordings of real AWS do not cover, from AWS's documentation.

const machine = (States, more = {}) => ({ QueryLanguage: "JSONata", StartAt: Object.keys(States)[0], States, ...more });
const branch = (States) => ({ StartAt: Object.keys(States)[0], States });
const pass = (more = {}) => ({ Type: "Pass", End: true, ...more });
const task = (more = {}) => ({ Type: "Task", Resource: FUNCTION, End: true, ...more });
const callback = (more) =>
  task({
    Resource: INVOKE_AND_WAIT,
    Arguments: { FunctionName: "f", Payload: "{% $states.context.Task.Token %}" },
    ...more,
  });
const failing = async () => Promise.reject(Object.assign(new Error("no"), { name: "Mine" }));

describe("creating a machine is refused for", () => {
  test.for([
    ["a dangling target", { A: { Type: "Pass", Next: "B" } }, "There is no state 'B'"],
    ["an unreachable state", { A: pass(), B: pass() }, "cannot be reached"],
    ["no terminal state", { A: { Type: "Pass", Next: "A" } }, "MISSING_END_STATE"],
    ["a name of 81 characters", { ["a".repeat(81)]: pass() }, "INVALID_STATE_NAME"],
    [
      "a name used again in a branch",
      { A: { Type: "Parallel", End: true, Branches: [branch({ A: pass() })] } },
      "DUPLICATE_STATE_NAME",
    ],
    ["a JSONPath field", { A: pass({ ResultPath: "$.a" }) }, "'ResultPath' is not supported"],
    [
      "a timeout on a Parallel",
      { A: { Type: "Parallel", End: true, TimeoutSeconds: 1, Branches: [branch({ B: pass() })] } },
      "'TimeoutSeconds' is not supported",
    ],
    ["a bare name", { A: pass({ Output: "{% $count(rows) %}" }) }, "no context value"],
    ["a later JSONata's operator", { A: pass({ Output: "{% $a ?? 1 %}" }) }, "INVALID_JSONATA_EXPRESSION"],
    ["half an expression", { A: pass({ Output: { a: "{% 1" } }) }, "delimiter is missing"],
    [
      "$states.errorOutput outside a catcher",
      { A: task({ Output: "{% $states.errorOutput %}" }) },
      "does not exist here",
    ],
    ["a variable with a dash", { A: pass({ Assign: { "a-b": 1 } }) }, "cannot name a variable"],
    [
      "a shadowed variable",
      { A: { Type: "Parallel", End: true, Assign: { x: 1 }, Branches: [branch({ B: pass({ Assign: { x: 2 } }) })] } },
      "outer scope",
    ],
    [
      "States.ALL before another retrier",
      { A: task({ Retry: [{ ErrorEquals: ["States.ALL"] }, { ErrorEquals: ["X"] }] }) },
      "alone and last",
    ],
    ["a retry interval of 0", { A: task({ Retry: [{ ErrorEquals: ["X"], IntervalSeconds: 0 }] }) }, "IntervalSeconds"],
    ["a request over 1 MB", { A: pass({ Comment: '"'.repeat(300_000) }) }, "larger than 1 MB"],
  ])("%s", ([, states, fault]) => expect(() => stepFunctions().create(machine(states))).toThrow(fault));
});

describe("an execution fails for", () => {
  const caught = (States) => ({
    P: {
      Type: "Parallel",
      End: true,
      Branches: [branch(States)],
      Catch: [{ ErrorEquals: ["States.ALL"], Next: "Caught" }],
    },
    Caught: pass(),
  });
  test.for([
    [
      "a payload over 256 KiB",
      caught({ A: pass({ Output: "{% $pad('', 262143, 'x') %}" }) }),
      "States.DataLimitExceeded",
    ],
    [
      "branches whose results pass it together",
      {
        P: {
          Type: "Parallel",
          End: true,
          Branches: ["A", "B"].map((name) => branch({ [name]: pass({ Output: "{% $pad('', 140000, 'x') %}" }) })),
        },
      },
      "States.DataLimitExceeded",
    ],
    [
      "a Choice with no match",
      caught({ A: { Type: "Choice", Choices: [{ Condition: "{% false %}", Next: "B" }] }, B: pass() }),
      "States.Runtime",
    ],
    [
      "a chain of 101 terms",
      { A: pass({ Output: `{% ${Array(101).fill(1).join("+")} %}` }) },
      "States.QueryEvaluationError",
    ],
    ["$eval", { A: pass({ Output: "{% $eval('1') %}" }) }, "States.QueryEvaluationError"],
    [
      "a branch's variable read outside it",
      {
        P: { Type: "Parallel", Next: "B", Branches: [branch({ A: pass({ Assign: { x: 1 } }) })] },
        B: pass({ Output: "{% $x %}" }),
      },
      "States.QueryEvaluationError",
    ],
  ])("%s", async ([, states, error]) =>
    expect(await stepFunctions().run(machine(states))).toMatchObject({ status: "FAILED", error }),
  );

  test("its 25,000th event, which nothing catches", async () => {
    const { error, eventTypes } = await stepFunctions().run(
      machine(caught({ A: { Type: "Choice", Choices: [{ Condition: true, Next: "A" }], Default: "B" }, B: pass() })),
    );
    expect([error, eventTypes.length]).toEqual(["States.Runtime", 25_000]);
  });
});

test("a state's own Assign is not seen by its Output", async () => {
  const states = {
    A: { Type: "Pass", Assign: { x: 1 }, Next: "B" },
    B: pass({ Assign: { x: 2 }, Output: "{% $x %}" }),
  };
  expect((await stepFunctions().run(machine(states))).output).toBe(1);
});

test("the first retrier that matches has the error, doubling its interval by default, and then the catcher", async () => {
  const Retry = [
    { ErrorEquals: ["Mine"], MaxAttempts: 3 },
    { ErrorEquals: ["States.ALL"], MaxAttempts: 9 },
  ];
  const result = await stepFunctions(failing).run(
    machine({ A: task({ Retry, Catch: [{ ErrorEquals: ["States.TaskFailed"], Next: "B" }] }), B: pass() }),
  );
  expect(result).toMatchObject({ seconds: 7, output: { Error: "Mine" } });
});

test("a failed branch stops its siblings", async () => {
  const Branches = [branch({ A: task() }), branch({ B: { Type: "Wait", Seconds: 60, End: true } })];
  const result = await stepFunctions(failing).run(machine({ P: { Type: "Parallel", End: true, Branches } }));
  expect(result).toMatchObject({ error: "Mine", seconds: 0 });
  expect(result.eventTypes).not.toContain("WaitStateExited");
});

test("a Map runs 40 items at a time at most", async () => {
  const map = {
    Type: "Map",
    End: true,
    Items: "{% [1..81] %}",
    MaxConcurrency: 100,
    ItemProcessor: branch({ W: { Type: "Wait", Seconds: 1, End: true } }),
  };
  expect((await stepFunctions().run(machine({ M: map }))).seconds).toBe(3);
});

test("lambda:invoke wraps the payload", async () => {
  expect(
    (
      await stepFunctions().run(
        machine({ A: task({ Resource: INVOKE, Arguments: { FunctionName: "f", Payload: [1] } }) }),
      )
    ).output,
  ).toMatchObject({ Payload: [1], StatusCode: 200 });
});

describe("a task token", () => {
  test("takes one answer", async () => {
    let second;
    const answerTwice = async (taskToken, { call }) => {
      await call("SendTaskSuccess", { taskToken, output: "1" });
      second = await call("SendTaskSuccess", { taskToken, output: "2" }).catch(({ name }) => name);
    };
    const { output, eventTypes } = await stepFunctions(answerTwice).run(machine({ A: callback() }));
    expect([output, second, eventTypes.length]).toEqual([1, "TaskTimedOut", 8]);
  });

  test("times out with no cause, which States.TaskFailed does not catch", async () => {
    const Catch = [{ ErrorEquals: ["States.TaskFailed"], Next: "B" }];
    const { error, cause, seconds } = await stepFunctions().run(
      machine({ A: callback({ TimeoutSeconds: 5, Catch }), B: pass() }),
    );
    expect([error, cause, seconds]).toEqual(["States.Timeout", undefined, 5]);
  });

  test("is left behind by the machine's own timeout", async () => {
    const service = stepFunctions();
    expect(await service.run(machine({ A: callback() }, { TimeoutSeconds: 9 }))).toMatchObject({
      status: "TIMED_OUT",
      seconds: 9,
    });
    expect(service.states.tokens.size).toBe(0);
  });
});

test("an execution's name can be used again only while it runs with the same input", async () => {
  const { states, create, clock } = stepFunctions();
  const arn = create(machine({ A: { Type: "Wait", Seconds: 1, End: true } }));
  expect(states.start(arn, "e", "1")).toBe(states.start(arn, "e", "1"));
  expect(() => states.start(arn, "e", "2")).toThrow("Already Exists");
  expect(() => states.start(arn, "2026-03-02T00:00")).toThrow("Invalid Name");
  await clock.idle();
  expect(() => states.start(arn, "e", "1")).toThrow("Already Exists");
});
