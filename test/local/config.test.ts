import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CONFIG_FILE } from "../../lib/environment/config.ts";
import { localConfig } from "../../lib/local/site.ts";
import { JOB_TYPES } from "../../lib/workers/built-in.ts";
import { stepyard } from "../support/command.ts";
import { folderWith, job, pipelineOf, reportOf, shell } from "../support/pipelines.ts";
import { SLOW } from "../support/suites.ts";

const configOf = (test) => ({ environments: { local: { islands: { test } } } });

test("the paths of a configuration above the pipeline start at its own folder", async () => {
  const project = folderWith({
    [CONFIG_FILE]: configOf({
      scripts: "./bin",
      buckets: { lake: "lake" },
      functions: { job: "./job.mjs" },
      connections: { db: { duckdb: "db.duckdb" } },
    }),
    "bin/answer": "42",
    "job.mjs": "export const handler = (n) => n + 1;",
    "sales/daily/bin/answer": "0",
  });
  const sql = (id, settings, needs?) => ({ id, type: "sql", with: settings, needs });
  const steps = [
    shell("read", 'cat answer > "$STEPYARD_OUTPUT"'),
    job("add", ["read"]),
    sql("fill", { connection: "db", query: "CREATE TABLE t AS SELECT 7 AS n; FROM t", to: "s3://lake/n.csv" }),
  ];
  const report = await reportOf(pipelineOf(steps), { folder: join(project, "sales/daily") });

  expect(report).toMatchObject({ status: "OK", steps: { add: { output: 43 } } });
  expect(readFileSync(join(project, "lake/n.csv"), "utf8")).toBe("n\n7\n");
  expect(readFileSync(join(project, "db.duckdb")).length).toBeGreaterThan(0);
});

test("the nearest configuration counts, and none from outside the repository", () => {
  const project = folderWith({
    [CONFIG_FILE]: configOf({ pools: { outer: 1 } }),
    [`near/${CONFIG_FILE}`]: configOf({ pools: { inner: 1 } }),
    "near/deep/p.yaml": "",
    "repository/.git/HEAD": "",
    "repository/deep/p.yaml": "",
  });
  expect(localConfig(join(project, "near/deep"), JOB_TYPES).islands.test.pools).toEqual({ inner: 1 });
  expect(localConfig(join(project, "repository/deep"), JOB_TYPES)).toBeUndefined();
});

test("a `scripts` that is no folder is named", async () => {
  const folder = folderWith({ [CONFIG_FILE]: configOf({ scripts: "gone" }) });
  const { steps } = await reportOf(pipelineOf([shell("a", "true")]), { folder });
  expect(steps.a.error.message).toMatch(/gone, which is not a folder/);
});

test("--config names another file, which must configure this machine", SLOW, async () => {
  const cwd = folderWith({
    [CONFIG_FILE]: configOf({}),
    "other/ci.yaml": configOf({ scripts: "." }),
    "other/answer": "42",
    "prod.yaml": { environments: { prod: { islands: { test: {} } } } },
    "p.json": pipelineOf([shell("read", 'cat answer > "$STEPYARD_OUTPUT"')]),
    "p.test.json": [{ name: "reads", pipeline: "p.json", expect: { output: 42 } }],
  });
  const call = (...args) => stepyard(args, { cwd });

  expect(JSON.parse((await call("run", "p.json", "--config", "other/ci.yaml", "--json")).stdout).output).toBe(42);
  expect((await call("test", "p.test.json", "--config", "other/ci.yaml")).status).toBe(0);
  expect((await call("validate", "p.json", "--config", "gone.yaml")).stderr).toMatch(/gone.yaml.*no such file/);
  expect((await call("plan", "p.json", "--config", "prod.yaml")).stderr).toContain('no environment "local"');
});
