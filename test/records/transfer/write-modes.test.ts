import { describe, expect, test } from "vitest";
import { JOB_TYPES } from "../../../lib/workers/built-in.ts";
import { SLOW } from "../../support/suites.ts";
import { benchWith } from "../../support/tables.ts";

const table = { connection: "db", table: "t" };
const grants = { connections: { db: { duckdb: "shop.duckdb" } } };

test.each([
  [{ to: table }, "needs a `mode`"],
  [{ to: table, key: "id" }, "needs a `mode`"],
  [{ to: table, mode: "upsert" }, "needs a key"],
  [{ to: "out.csv", key: "id" }, "Only an upsert"],
  [{ mode: "append" }, "there is none"],
])("%j is refused", (settings, message) => {
  const { error } = JOB_TYPES.named("sql").schema.safeParse({ query: "SELECT 1", ...settings });
  expect(error.issues.map((issue) => issue.message)).toEqual([expect.stringContaining(message)]);
});

describe.each([table, "out.csv", "out.jsonl", "out.parquet"])("with %j as `to`", (to) => {
  const held = async (job) =>
    (await job("sql", { tables: { t: to }, query: "SELECT id || v AS row FROM t ORDER BY id, v" })).output.rows.map(
      ({ row }) => row,
    );

  test.each([
    [{ mode: "append" }, ["1a", "2a", "2b", "3b"]],
    [{ mode: "upsert", key: "id" }, ["1a", "2b", "3b"]],
    [{ mode: "replace" }, ["2b", "3b"]],
  ])("%j leaves %j", async (mode, rows) => {
    const { job } = benchWith(grants);
    await job("sql", { query: "SELECT unnest([1, 2]) AS id, 'a' AS v", to, ...mode });
    const { output } = await job("sql", { query: "SELECT unnest([2, 3]) AS id, 'b' AS v", to, ...mode });
    expect([output, await held(job)]).toEqual([{ rowCount: 2 }, rows]);
  });

  test("an append leaves a sync job's watermark true", SLOW, async () => {
    const { job, write } = benchWith(grants);
    write("in.csv", "id,v\n1,a\n");
    await job("sync", { from: "in.csv", to, watermark: "id" });
    await job("sql", { query: "SELECT 7 AS id, 'b' AS v", to, mode: "append" });
    write("in.csv", "id,v\n1,a\n2,a\n");
    await job("sync", { from: "in.csv", to, watermark: "id" });
    expect(await held(job)).toEqual(["1a", "2a", "7b"]);
  });
});
