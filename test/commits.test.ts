import { describe, expect, test } from "vitest";
import { appendingGraph, onStandIn } from "./support/commits.ts";

const connections = { a: { duckdb: "s3://lake/a.duckdb" }, b: { duckdb: "s3://lake/b.duckdb" } };

describe("a retry appends nothing twice", () => {
  test.for(
    ["out.csv", "a.duckdb", "b.duckdb"].flatMap((name) => [
      [name, "refused"],
      [name, "unanswered"],
    ]),
  )("after the write of %s was %s", async ([name, fault]) => {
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
