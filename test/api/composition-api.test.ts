import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, expect, onTestFinished, test } from "vitest";
import { serve, stepyard } from "../support/command.ts";
import { folderWith, pipelineOf, shell, transform } from "../support/pipelines.ts";
import { SLOW } from "../support/suites.ts";

const kid = (value, more = {}) => pipelineOf([transform("a", `${value}`)], { name: "kid", ...more });
const parent = (pipeline = "kid", more = {}) =>
  pipelineOf([{ id: "sub", type: "pipeline", with: { pipeline }, ...more }]);

describe("through the API", () => {
  test("a parent keeps its child's version until it is published again", SLOW, async () => {
    const { call, publish, start, ended } = await serve(folderWith());
    const save = async (definition) =>
      call("PUT", "/v1/pipelines/kid", definition, {
        "if-match": (await call("GET", "/v1/pipelines/kid")).headers.get("etag"),
      });
    const output = async () => (await ended((await start("case")).id)).output;
    expect((await call("POST", "/v1/pipelines", parent())).body.errors).toMatchObject([{ code: "unknown-pipeline" }]);
    await publish(kid(1));
    await publish(parent());
    expect((await save({ ...parent("case"), name: "kid" })).body.errors).toMatchObject([{ code: "pipeline-cycle" }]);

    await save(kid(2));
    await call("POST", "/v1/pipelines/kid/versions");
    expect(await output()).toBe(1);
    expect((await call("POST", "/v1/pipelines/case/versions")).body.version).toBe(2);
    expect(await output()).toBe(2);
  });

  test("a pipeline lists its parameters, and takes their values as they were typed", SLOW, async () => {
    const { call, publish, start } = await serve(folderWith());
    await publish(kid(1, { params: { day: "$[yyyy]", rate: null } }));
    expect((await call("GET", "/v1/pipelines/kid/params")).body).toEqual({
      version: 1,
      params: [
        { name: "day", required: false, default: "$[yyyy]" },
        { name: "rate", required: true },
      ],
    });
    expect((await start("kid", '{"input": "a\\"1", "params": {"rate": 1.50, "day": true}}')).params).toEqual({
      day: "true",
      rate: "1.50",
    });
    expect((await start("kid", { params: { dya: "1" } })).errors.map(({ code }) => code)).toEqual([
      "unknown-parameter",
      "missing-parameter",
    ]);
  });

  test("long lists of items and children are paged", SLOW, async () => {
    const { call, publish, start, ended } = await serve(folderWith());
    await publish(kid("$"));
    await publish(parent("kid", { forEach: { items: "[0..119]" } }));
    const { sub } = (await ended((await start("case")).id)).steps;
    expect([sub.items.length, sub.runs.length]).toEqual([100, 100]);
    for (const [url, key] of [
      [sub.itemsUrl, "index"],
      [sub.runsUrl, "item"],
    ]) {
      const first = (await call("GET", `${url}?limit=60`)).body;
      const second = (await call("GET", `${url}?limit=60&cursor=${first.nextCursor}`)).body;
      expect([...first.items, ...second.items].map((each) => each[key])).toEqual(sub.output);
      expect(second.nextCursor).toBeUndefined();
    }
  });

  test("an item's output and log can be read though its step failed", SLOW, async () => {
    const { call, publish, start, ended } = await serve(folderWith());
    await publish(
      pipelineOf([
        shell("a", 'tee "$STEPYARD_OUTPUT" < "$STEPYARD_INPUT" | grep 1', [], { forEach: { items: "[1, 2]" } }),
      ]),
    );
    const { id, steps } = await ended((await start("case")).id);
    const outputs = await Promise.all(
      [0, 1].map(async (item) => (await call("GET", `/v1/runs/${id}/steps/a/output?item=${item}`)).body),
    );
    expect(outputs).toMatchObject([1, { error: { name: "ScriptError" } }]);
    expect((await call("GET", steps.a.items[0].logsUrl)).body).toBe("1\n");
  });
});

describe("on the command line", () => {
  test("a child is found by name among the files beside its parent, whatever version is asked for", SLOW, async () => {
    const cwd = folderWith({ "p.json": parent("kid@3"), "anything.yml": kid(7), "data.json": "{" });
    expect(JSON.parse((await stepyard(["run", "p.json", "--json"], { cwd })).stdout).output).toBe(7);
  });

  test.for([
    ["two files of one name", { "a.json": kid(1), "b.json": kid(2) }, "Both a.json and b.json define"],
    ["a child's own problem", { "a.json": kid("1 +") }, "a.json:1:"],
    ["a child's file that cannot be read", { "kid.yaml": "name: kid\nsteps: [" }, "kid.yaml:2:"],
  ])("validate reports %s", async ([, files, text]) => {
    expect(await stepyard(["validate", "p.json"], { cwd: folderWith({ "p.json": parent(), ...files }) })).toMatchObject(
      { status: 2, stderr: expect.stringContaining(text) },
    );
  });

  test("the paging example reads a real API, and shows each turn", SLOW, async () => {
    const api = spawn(process.execPath, ["examples/paging/api.mjs", "0"]);
    onTestFinished(() => void api.kill());
    const [port] = /\d+/.exec(await once(api.stdout, "data"));
    const { stdout } = await stepyard(["run", "examples/paging/all-customers.yaml", "--param", `port=${port}`]);
    expect(stdout).toContain("pages: turn 4 of at most 100");
    expect(stdout).toContain('Output: ["Atelier Brume","Casa Verde","Harbour Books","Nordwind","Trattoria Ponte"]');
  });
});
