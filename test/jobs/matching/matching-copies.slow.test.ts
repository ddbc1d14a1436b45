import { describe, it } from "vitest";
import { checkCopies, SOURCES } from "../../support/own-copies.ts";
import { benchWith, newTable } from "../../support/tables.ts";

describe.each(Object.keys(SOURCES))("matching finds only the real differences of a copy from %s", (source) => {
  it.each(["csv", "jsonl", "parquet", "DuckDB"])("to %s", async (target) => {
    const bench = benchWith({ connections: { db: { duckdb: "copy.duckdb" } } });
    const newTarget = () => (target === "DuckDB" ? newTable() : `${newTable().table}.${target}`);
    await checkCopies(bench, await SOURCES[source](bench), newTarget);
  });
});
