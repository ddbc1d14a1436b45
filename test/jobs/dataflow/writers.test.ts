import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { dataflow } from "../../../lib/jobs/dataflow/job.ts";
import { onStandIn } from "../../support/commits.ts";
import { folderWith } from "../../support/pipelines.ts";
import { runJob } from "../../support/records.ts";

const reader = (fileURL) => ({ id: "in", type: "FLAT_FILE_READER", fileURL });
const appender = (fileURL, type = "FLAT_FILE_WRITER", id = "out") => ({ id, type, fileURL, append: true });

describe("append", () => {
  it.each([
    ["FLAT_FILE_WRITER", "out.csv"],
    ["JSON_LINES_WRITER", "out.jsonl"],
    ["PARQUET_WRITER", "out.parquet"],
  ])("adds to what a %s wrote before", async (type, file) => {
    const folder = folderWith({ "a.csv": "id\n1\n", "b.csv": "id\n2\n" });
    for (const source of ["a.csv", "b.csv"])
      await runJob(
        "dataflow",
        { nodes: [reader(source), appender(file, type)], edges: [{ from: "in", to: "out" }] },
        { folder },
      );
    const { output } = await runJob("sql", { query: `SELECT id::INTEGER AS id FROM '${file}'` }, { folder });
    expect(output.rows).toEqual([{ id: 1 }, { id: 2 }]);
  });

  it("leaves the file alone if the input is an empty list", async () => {
    const nodes = [{ id: "in", type: "INPUT_PORT" }, appender("out.csv")];
    const { error, read } = await runJob(
      "dataflow",
      { nodes, edges: [{ from: "in", to: "out" }] },
      { files: { "out.csv": "id\n1\n" }, input: "[]" },
    );
    expect([error, read("out.csv")]).toEqual([undefined, "id\n1\n"]);
  });

  it("adds in each phase", async () => {
    const nodes = [reader("a.csv"), appender("out.csv"), { ...appender("out.csv", undefined, "again"), phase: 1 }];
    const edges = ["out", "again"].map((to) => ({ from: "in", to }));
    const { read } = await runJob("dataflow", { nodes, edges }, { files: { "a.csv": "id\n1\n" } });
    expect(read("out.csv")).toBe("id\n1\n1\n");
  });

  it.each(["out.csv", "z.csv"])("adds nothing twice in a retry after S3 has refused %s", async (refused) => {
    const { attempts, job } = await onStandIn({ secrets: {} }, { refused });
    const nodes = [
      reader("s3://lake/in.csv"),
      appender("s3://lake/out.csv"),
      appender("s3://lake/z.csv", undefined, "z"),
    ];
    const edges = ["out", "z"].map((to) => ({ from: "in", to }));
    expect(await attempts("dataflow", { nodes, edges })).toEqual(["WriteError", "OK"]);
    for (const file of ["out.csv", "z.csv"])
      expect((await job("sql", { query: `FROM 's3://lake/${file}'` })).output.rowCount).toBe(2);
  });
});

it("refuses `replacePartitions` without partitions", () => {
  const nodes = [reader("a.csv"), { id: "out", type: "PARQUET_WRITER", fileURL: "lake", replacePartitions: true }];
  const { error } = dataflow.schema.safeParse({ nodes, edges: [{ from: "in", to: "out" }] });
  expect(error.message).toMatch(/needs `partitionBy`/);
});

describe("databases", () => {
  const options = { grants: { connections: { db: { duckdb: "a.duckdb" } } }, files: { "a.csv": "id\n1\n" } };
  const create = { id: "create", type: "DB_EXECUTE", connection: "db", query: "CREATE TABLE t (a int, b int)" };

  it("undoes a DB_EXECUTE if a later phase fails", async () => {
    const { error, folder } = await runJob(
      "dataflow",
      { nodes: [create, { id: "stop", type: "FAIL", phase: 1 }] },
      options,
    );
    expect([error.name, existsSync(join(folder, "a.duckdb"))]).toEqual(["GraphFailed", false]);
  });

  it("refuses to fill a table of another width by position", async () => {
    const nodes = [
      create,
      reader("a.csv"),
      { id: "out", type: "DB_WRITER", connection: "db", table: "t", byPosition: true },
    ];
    const { error } = await runJob("dataflow", { nodes, edges: [{ from: "in", to: "out" }] }, options);
    expect(error.message).toMatch(/The table t has 2 columns/);
  });
});
