import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, test, vi } from "vitest";
import { differences } from "../../lib/testing/match.ts";
import { isAlive, serve, spawnStepyard, stepyard } from "../support/command.ts";
import { folderWith, job, pipelineOf, shell, transform } from "../support/pipelines.ts";
import { SLOW } from "../support/suites.ts";

const inFolder = (files, ...args) => stepyard(args, { cwd: folderWith(files) });
const GOOD = pipelineOf([transform("a", "$")]);

test("the README's example shows each step's outcome", SLOW, async () => {
  const { status, stdout, stderr } = await stepyard(["run", "examples/orders/pipeline.yaml"]);
  expect([status, stderr]).toEqual([0, ""]);
  expect(stdout).toMatch(
    /^check +WARNING .*\naccept +SKIPPED .*\nwarn +OK .*\nquarantine +SKIPPED +Skipped because check was WARNING \(not KO\)/m,
  );
});

describe("validate and compile", () => {
  test("place each problem in its file", async () => {
    const { status, stderr } = await inFolder(
      { "good.json": GOOD, "bad.yaml": "name: a\nisland: b\nstpes: []\n" },
      "validate",
      "good.json",
      "bad.yaml",
      "gone.yaml",
    );
    expect(status).toBe(2);
    expect(stderr).toContain('bad.yaml:3:1  stpes  Unknown key "stpes".\n  Did you mean "steps"?');
    expect(stderr).toContain("gone.yaml  The file cannot be read: no such file or directory.");
  });

  test("print JSON", async () => {
    expect(JSON.parse((await inFolder({ "a.json": GOOD }, "validate", "--json", "a.json")).stdout)).toMatchObject([
      { valid: true },
    ]);
    expect(JSON.parse((await inFolder({ "a.json": GOOD }, "compile", "a.json")).stdout)).toMatchObject({
      StartAt: "a",
    });
  });
});

describe("run", () => {
  test("with --json prints the report and nothing else", async () => {
    const files = {
      "p.json": pipelineOf([shell("a", 'echo noise; cp "$STEPYARD_INPUT" "$STEPYARD_OUTPUT"')]),
      "in.json": "\uFEFF[1]\r\n",
    };
    const { status, stdout } = await inFolder(
      files,
      "run",
      "p.json",
      "--json",
      "--input",
      "@in.json",
      "--at",
      "2026-03-02T01:30:00Z",
    );
    expect([status, JSON.parse(stdout)]).toMatchObject([
      0,
      { output: [1], logicalTime: "2026-03-02T01:30:00.000Z", steps: { a: { logs: "noise\n" } } },
    ]);
  });

  test.for([
    [["--input", "{"]],
    [["--at", "tomorrow"]],
    [["--param", "x"]],
    [["--param", "x=1"]],
    [["--nonsense"]],
    [["--data", "p.json"]],
  ])("exits with 2 for %j", async ([args]) => {
    const { status, stdout } = await inFolder({ "p.json": GOOD }, "run", "p.json", "--json", ...args);
    expect([status, JSON.parse(stdout).status]).toEqual([2, "INVALID"]);
  });

  test("exits with 1 for a failed run, whose text cannot steer the terminal", async () => {
    const { status, stdout } = await inFolder(
      { "p.json": pipelineOf([shell("a", "printf '\\033[2Jboom' >&2; exit 1")]) },
      "run",
      "p.json",
    );
    expect([status, stdout.includes("boom"), stdout.includes("\u001b")]).toEqual([1, true, false]);
  });

  test.for([
    ["its timeout", { timeout: 2 }, "ERROR"],
    ["Ctrl-C", {}, "CANCELLED"],
  ])("stops its scripts on %s", SLOW, async ([, more, status]) => {
    const cwd = folderWith({ "p.json": pipelineOf([shell("a", "echo begun; echo $$ > pid; sleep 600")], more) });
    const child = spawnStepyard(["run", "p.json", "--json"], { cwd });
    const [stdout, exit] = [text(child.stdout), once(child, "exit")];
    const pid = await vi.waitFor(() => /^\d+/.exec(readFileSync(join(cwd, "pid"), "utf8"))[0], 30_000);
    if (!more.timeout) child.kill("SIGINT");
    expect(JSON.parse(await stdout)).toMatchObject({ status, steps: { a: { status: "CANCELLED", logs: "begun\n" } } });
    expect([(await exit)[0], await isAlive(pid)]).toEqual([1, false]);
  });

  test("with --data keeps its runs for the server", SLOW, async () => {
    const cwd = folderWith({ "p.json": GOOD });
    for (const input of ["1", "2"]) await stepyard(["run", "p.json", "--data", ".stepyard", "--input", input], { cwd });
    expect((await (await serve(cwd)).call("GET", "/v1/pipelines/case/runs")).body.items).toMatchObject([
      { version: 1 },
      { version: 1 },
    ]);
  });
});

describe("test", () => {
  const cases = [
    { name: "passes", pipeline: "../p.json", mocks: { a: null }, expect: { steps: { a: "OK" } } },
    { name: "fails", pipeline: "../p.json", mocks: { a: { outcome: "ERROR" } }, expect: { steps: { a: "OK" } } },
  ];
  const files = { "p.json": pipelineOf([job("a")]), "tests/t.json": cases };

  test("says what differs, and why", SLOW, async () => {
    const { status, stdout } = await inFolder(files, "test", "tests/t.json");
    expect(status).toBe(1);
    expect(stdout).toMatch(
      /PASS {2}passes\nFAIL {2}fails\n +steps.a.status: expected "OK", but found "ERROR"\n +a: .*The mock gave ERROR.\n\n1 passed, 1 failed/,
    );
  });

  test("with --json gives each case's report", SLOW, async () => {
    const results = JSON.parse((await inFolder(files, "test", "--json", "tests/t.json")).stdout);
    expect(results).toMatchObject([
      { name: "passes", passed: true, actual: { status: "OK" } },
      { name: "fails", passed: false },
    ]);
  });

  test("does not run a job whose mock is misspelt", async () => {
    const cwd = folderWith({
      "t.json": [
        { name: "typo", pipeline: pipelineOf([shell("drop", "touch dropped")]), mocks: { dorp: {} }, expect: "OK" },
      ],
    });
    const { status, stdout } = await stepyard(["test", "t.json"], { cwd });
    expect([status, stdout.includes('Did you mean "drop"?'), existsSync(join(cwd, "dropped"))]).toEqual([
      1,
      true,
      false,
    ]);
  });

  test("refuses a case with a misspelt key", async () => {
    expect(await inFolder({ "t.json": [{ name: "a", pipeline: GOOD, expects: {} }] }, "test", "t.json")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('Did you mean "expect"?'),
    });
  });

  test.for([
    [{ output: { a: 1 } }, { output: { a: 1, b: 2 } }, true],
    [{ output: [1] }, { output: [1, 2] }, false],
    [{ output: null }, {}, false],
    [{ output: "OK" }, { output: { status: "OK" } }, false],
    [{ steps: { output: "OK" } }, { steps: { output: { status: "OK" } } }, true],
    [{ endedAt: "2026-03-02T01:00:00+01:00" }, { endedAt: "2026-03-02T00:00:00.000Z" }, true],
  ])("expecting %j of %j is %s", ([expected, actual, passes]) =>
    expect(differences(expected, actual).length === 0).toBe(passes),
  );
});
