import { describe, expect, test } from "vitest";
import { appendingGraph, onStandIn } from "../support/commits.ts";
import { SLOW } from "../support/suites.ts";

const connections = { a: { duckdb: "s3://lake/a.duckdb" }, b: { duckdb: "s3://lake/b.duckdb" } };

describe("a retry appends nothing twice", () => {
  test.for(
    ["out.csv", "a.duckdb", "b.duckdb"].flatMap((name) => [
      [name, "refused"],
      [name, "unanswered"],
    ]),
  )("after the write of %s was %s", SLOW, async ([name, fault]) => {
    const { attempts, counts } = await onStandIn({ connections }, { [fault]: name });
    expect(await attempts("dataflow", appendingGraph("t", "a", "b"))).toEqual(["WriteError", "OK"]);
    expect(await counts("t", "a", "b")).toEqual([2, 2, 2]);
  });

  test("after the job's answer was lost, and gives the same output", async () => {
    const { job, s3 } = await onStandIn({ connections });
    const settings = { from: "s3://lake/in.csv", to: "s3://lake/out.csv" };
    for (const isRetry of [false, true])
      expect((await job("sync", settings, { journal: { key: "work", isRetry } })).output).toEqual({
        mode: "append",
        rowCount: 2,
      });
    expect(s3.text("real/out.csv")).toBe("id\n1\n2\n");
  });
});

test("a retry does not give its other targets a source that has changed", SLOW, async () => {
  const { job, attempts, counts } = await onStandIn({ connections }, { refused: "a.duckdb" });
  const change = () => job("sql", { query: "FROM range(5, 7) r(id)", to: "s3://lake/in.csv" });
  expect(await attempts("dataflow", appendingGraph("t", "a", "b"), change)).toEqual(["WriteError", "PartlyCommitted"]);
  expect(await counts("t", "a", "b")).toEqual([undefined, 2, 2]);
});

test.for([
  ["refused", "OK"],
  ["unanswered", "CommitUnknown"],
])("after a write was %s and another job has changed the file, a retry ends %s", async ([fault, outcome]) => {
  const { job, attempts, counts } = await onStandIn({ connections }, { [fault]: "a.duckdb" });
  const other = () => job("sql", { connection: "a", query: "CREATE TABLE other (id INTEGER)" });
  const settings = { from: "s3://lake/in.csv", to: { connection: "a", table: "t" } };
  expect(await attempts("sync", settings, other)).toEqual(["WriteError", outcome]);
  expect((await counts("t", "a"))[0]).toBe(2);
});
