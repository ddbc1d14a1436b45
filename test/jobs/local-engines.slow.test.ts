import { execFileSync } from "node:child_process";
import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { CONFIG_FILE } from "../../lib/environment/config.ts";
import { secretVariable } from "../../lib/local/aws/outside.ts";
import { folderWith, pipelineOf, reportOf } from "../support/pipelines.ts";

afterEach(() => void vi.unstubAllEnvs());

const params = { text: `it's "a b" $(false)` };
const run = async (type, settings, more = {}, step = {}) =>
  (await reportOf(pipelineOf([{ id: "a", type, with: settings, ...step }], { params }), more)).steps.a;

/** Leaves on PATH only these programs, each of which prints its arguments and any script among them. */
function onlyPrograms(...names) {
  const fake =
    '#!/bin/sh\nfor a in "$@"; do printf "[%s]" "$a"; if [ -f "$a" ]; then cat "$a"; fi; done; exit ${FAKE_STATUS:-0}';
  const folder = folderWith(Object.fromEntries(names.map((name) => [name, fake])));
  for (const name of names) chmodSync(join(folder, name), 0o755);
  for (const name of ["bash", "cat"])
    symlinkSync(
      execFileSync("bash", ["-c", `command -v ${name}`])
        .toString()
        .trim(),
      join(folder, name),
    );
  vi.stubEnv("PATH", folder);
}

describe("python", () => {
  test("has its input, parameters, secrets and the modules of its folder", async () => {
    vi.stubEnv(secretVariable("key"), "a made-up secret");
    const script = `import json, os, mine
print("é", os.environ["KEY"])
given = json.load(open(os.environ["STEPYARD_INPUT"]))
json.dump([given, os.environ["text"], mine.N], open(os.environ["STEPYARD_OUTPUT"], "w"))`;
    const more = { folder: folderWith({ "mine.py": "N = 5" }), input: { a: 1 } };
    expect(await run("python", { script }, more, { secrets: { KEY: "key" } })).toMatchObject({
      output: [{ a: 1 }, params.text, 5],
      logs: "é ***\n",
    });
  });

  test("fails with the end of its traceback", async () =>
    expect((await run("python", { script: "x = 1\nraise ValueError('no rows')" })).output.error.message).toMatch(
      /status 1: [^]*"stepyard-script.py", line 2[^]*ValueError: no rows$/,
    ));

  test("is stopped at its timeout, and keeps its log", async () =>
    expect(
      await run("python", { script: "import time\nprint('began')\ntime.sleep(60)" }, {}, { timeout: 2 }),
    ).toMatchObject({ logs: "began\n", output: { error: { name: "Stepyard.Timeout" } } }));
});

const application = "etl";

test.for([
  [
    "spark-submit",
    { file: "a b.jar", class: "x.Main", args: ["${text}"], conf: { "spark.a": "${text}" } },
    `[--conf][spark.a=${params.text}][--class][x.Main][FOLDER/a b.jar][${params.text}]`,
  ],
  ["spark-submit", { python: "print('${x}')", args: ["1"] }, "script.py]print('${x}')[1]"],
  ["spark-sql", { sql: "SELECT ${text}" }, `query.sql]SELECT 'it\\'s "a b" $(false)'\n;\n`],
  ["spark-shell", { scala: "println(1)", args: ["a"] }, 'decode("YQ=="), "UTF-8"))); System.exit(0) }\nSystem.exit(1)'],
  ["hive", { query: "SELECT 1", conf: { "a.b": "${text}" } }, `[--hiveconf][a.b=${params.text}][-f]`],
  ["beeline", { query: "SELECT 1" }, "query.sql]SELECT 1\n;\n"],
])("%s gets each value as one argument", async ([program, settings, logged]) => {
  const folder = folderWith();
  onlyPrograms(program);
  const step = await run(program.startsWith("spark") ? "spark" : "hive", { application, ...settings }, { folder });
  expect(step.status).toBe("OK");
  expect(step.logs).toContain(logged.replace("FOLDER", folder));
});

test("a client's exit status is the step's error", async () => {
  onlyPrograms("spark-sql");
  vi.stubEnv("FAKE_STATUS", "3");
  expect((await run("spark", { application, sql: "SELECT 1" })).output.error.message).toMatch(/status 3/);
});

test.for([
  ["python", { script: "pass" }, /no python3 on PATH.*mock/],
  ["spark", { application, file: "a.py" }, /no spark-submit on PATH.*`mocks`/],
  ["hive", { application, query: "SELECT 1" }, /no hive or beeline on PATH.*`mocks`/],
  ["glue", { job: "a" }, /only on AWS.*`mocks`/],
  ["batch", { job: "a" }, /only on AWS.*`mocks`/],
  ["sql", { connection: "lake", query: "SELECT 1" }, /Athena, which runs only on AWS.*`mocks`/],
])("%s says why it cannot run here", async ([type, settings, message]) => {
  const connections = { lake: { athena: { workgroup: "w", database: "d" } } };
  const folder = folderWith({ [CONFIG_FILE]: { environments: { local: { islands: { test: { connections } } } } } });
  onlyPrograms();
  expect((await run(type, settings, { folder })).output.error.message).toMatch(message);
});
