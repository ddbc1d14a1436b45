import { expect, inject, test } from "vitest";
import { runJob } from "../../support/records.ts";
import { newTable } from "../../support/tables.ts";

const grants = {
  connections: { postgres: { secret: "postgres" }, mysql: { secret: "mysql" } },
  secrets: inject("servers"),
};

test.for(["postgres", "mysql"])("a graph empties and fills a table on %s, or does neither", async (connection) => {
  const { table } = newTable();
  const sql = (query) => runJob("sql", { connection, query }, { grants });
  await sql(`CREATE TABLE ${table} (a int, b text); INSERT INTO ${table} VALUES (0, 'old')`);
  const reload = (...more) => {
    const nodes = [
      { id: "empty", type: "DB_EXECUTE", connection, query: `DELETE FROM ${table};` },
      { id: "in", type: "FLAT_FILE_READER", fileURL: "in.csv", phase: 1 },
      { id: "out", type: "DB_WRITER", connection, table, byPosition: true },
      ...more,
    ];
    return runJob(
      "dataflow",
      { nodes, edges: [{ from: "in", to: "out" }] },
      { grants, files: { "in.csv": "b,a\n1,new\n" } },
    );
  };
  expect((await reload({ id: "stop", type: "FAIL", phase: 2 })).error.name).toBe("GraphFailed");
  expect((await sql(`SELECT * FROM ${table}`)).output.rows).toEqual([{ a: 0, b: "old" }]);
  await reload();
  expect((await sql(`SELECT * FROM ${table}`)).output.rows).toEqual([{ a: 1, b: "new" }]);
});
