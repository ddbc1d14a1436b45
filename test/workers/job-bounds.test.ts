import { existsSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { pathOf } from "../../lib/job-kit/files/locations.ts";
import { folderWith } from "../support/pipelines.ts";
import { runJob } from "../support/records.ts";

// What a job may touch, and in which turn.

const A = "k\n1\n2\n";

describe("SQL writes no file", () => {
  const copy = "COPY (SELECT 9 AS k) TO '${a}' (USE_TMP_FILE false)";
  const run = (type, settings) => {
    const folder = realpathSync(folderWith({ "a.csv": A }));
    return runJob(type, settings, { folder, params: { a: join(folder, "a.csv") } });
  };

  test.each([
    copy,
    `\u00a0${copy}`,
    `EXPLAIN ANALYZE ${copy}`,
    `EXPLAIN (ANALYZE) ${copy}`,
    `PREPARE p AS ${copy}; EXECUTE p`,
    `WITH c AS (${copy}) SELECT 1`,
    `WITH c AS (SELECT 1) ${copy}`,
    `CREATE TABLE x AS WITH c AS MATERIALIZED (${copy}) SELECT 1`,
    "ATTACH '${a}' AS other",
    "EXPORT DATABASE '${a}'",
  ])("by %s", async (query) => {
    const { error, read } = await run("sql", { query, tables: { a: "a.csv" } });
    expect([error?.name, read("a.csv")]).toEqual(["SqlError", A]);
  });

  test("from a condition of a graph", async () => {
    const nodes = [
      { id: "read", type: "FLAT_FILE_READER", fileURL: "a.csv" },
      { id: "some", type: "FILTER", where: `true)); ${copy}; SELECT ((1` },
      { id: "end", type: "TRASH" },
    ];
    const { error, read } = await run("dataflow", {
      nodes,
      edges: [
        { from: "read", to: "some" },
        { from: "some", to: "end" },
      ],
    });
    expect([error.message, read("a.csv")]).toEqual([expect.stringContaining("as COPY does"), A]);
  });

  test("but may use such words as names", async () => {
    const query =
      "ATTACH ':memory:' AS m; WITH c AS (SELECT 1 AS copy, 'as (copy x' AS export) SELECT (copy) copy FROM c";
    expect((await run("sql", { query })).output.rows).toEqual([{ copy: 1 }]);
  });
});

test.each(["SET memory_limit = '9GB'", "PRAGMA threads = 9", 'RESET GLOBAL "threads"', "SET max_memory = '9GB'"])(
  "%s is refused",
  async (query) => {
    expect((await runJob("sql", { query })).error.message).toContain("cannot change");
  },
);

describe("a parameter in a path", () => {
  test.each([
    ["in/${a}.csv", "../x"],
    ["in/${a}/x.csv", ".."],
    ["in/${a}", "..\\x"],
    ["in/${a}${b}/x.csv", ".", "."],
    ["in/.${a}./x.csv", ""],
    ["in/${a}/../x.csv", "."],
    ["orders_${a}.csv", "/../../x"],
    ["${a}/${b}.csv", "in", "../x"],
    ["${a}/x.csv", ""],
    ["${a}${b}", "", "/x.csv"],
    ["s3://lake/in/${a}.csv", "../x"],
  ])("cannot lead out of %s with %j", (template, a, b) => {
    expect(() => pathOf(template, { a, b })).toThrow("may lead out of");
  });

  test.each([
    ["${a}", "../x.csv", "../x.csv"],
    ["${a}/x.csv", "/data", "/data/x.csv"],
    ["${a}x.csv", "", "x.csv"],
    ["../in/${a}.csv", "2026/03..04", "../in/2026/03..04.csv"],
    ["in/${a}/../x.csv", "eu", "in/eu/../x.csv"],
  ])("may fill %s with %j", (template, a, path) => {
    expect(pathOf(template, { a })).toBe(path);
  });

  const out = "in/${f}.csv";
  const graph = (from, to) => ({
    nodes: [
      { id: "read", type: "FLAT_FILE_READER", fileURL: from },
      { id: "write", type: "FLAT_FILE_WRITER", fileURL: to },
    ],
    edges: [{ from: "read", to: "write" }],
  });
  test.each([
    ["sql", { query: `FROM '${out}'` }],
    ["sql", { query: "FROM t", tables: { t: out } }],
    ["sql", { query: "SELECT 1", to: out }],
    ["sync", { from: out, to: "b.csv" }],
    ["sync", { from: "b.csv", to: out, mode: "replace" }],
    ["mask", { from: "b.csv", to: out, rules: [{ type: "redact", column: "k" }] }],
    ["quality", { from: out, checks: [{ type: "notNull", column: "k" }] }],
    ["matching", { left: "b.csv", right: "b.csv", key: "k", to: { missing: out } }],
    ["dataflow", graph(out, "b.csv")],
    ["dataflow", graph("b.csv", out)],
  ])("is checked in %s %j", async (type, settings) => {
    const { error, read } = await runJob(type, settings, {
      files: { "a.csv": A, "b.csv": "k\n3\n" },
      params: { f: "../a" },
    });
    expect([error?.name, read("a.csv")]).toEqual(["InvalidFile", A]);
  });
});

describe("jobs take turns", () => {
  const grants = {
    connections: { a: { duckdb: "a.duckdb" }, b: { duckdb: "b.duckdb" }, link: { duckdb: "link/a.duckdb" } },
  };
  const query = "CREATE TABLE IF NOT EXISTS u (i INT); INSERT INTO u VALUES (1); FROM u";
  const copying = (connection, to) => ({ connection, query, to: { connection: to, table: "copy" }, mode: "replace" });

  test("at two DuckDB files, in whichever order they name them", async () => {
    const folder = folderWith({});
    const jobs = [copying("a", "b"), copying("b", "a"), copying("a", "b"), copying("b", "a")];
    const results = await Promise.all(jobs.map((settings) => runJob("sql", settings, { folder, grants })));
    expect(results.map(({ output, error }) => error ?? output.rowCount).sort()).toEqual([1, 1, 2, 2]);
  });

  test("and one file is one under two names", async () => {
    const folder = folderWith({});
    symlinkSync(folder, join(folder, "link"));
    expect((await runJob("sql", copying("a", "link"), { folder, grants })).error).toBeUndefined();
    const { output } = await runJob(
      "sql",
      { connection: "a", query: "FROM u UNION ALL FROM copy" },
      { folder, grants },
    );
    expect([output.rowCount, existsSync(join(folder, "a.duckdb"))]).toEqual([2, true]);
  });
});
