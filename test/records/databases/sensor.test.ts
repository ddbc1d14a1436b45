import { expect, inject, test } from "vitest";
import { NOT_YET } from "../../../lib/job-kit/failure.ts";
import { benchWith, newTable } from "../../support/tables.ts";

const servers = inject("servers");

test.for(["postgres", "mysql"])("a sensor on %s waits for a row, and fails on bad SQL", async (vendor) => {
  const { job, sql } = benchWith({ connections: { db: { secret: vendor } }, secrets: servers });
  const look = (query) => job("sensor", { connection: "db", query });
  const { table } = newTable();
  await sql(`CREATE TABLE ${table} (n INT)`);
  for (const query of [`SELECT n FROM ${table}`, `SELECT count(*) > 0 FROM ${table}`, `SELECT max(n) FROM ${table}`])
    expect((await look(query)).error?.name).toBe(NOT_YET);
  await sql(`INSERT INTO ${table} VALUES (7)`);
  expect((await look(`SELECT max(n) AS n FROM ${table}`)).output).toEqual({ row: { n: 7 } });
  expect((await look("SELECT n FROM nowhere")).error.name).toBe("SqlError");
});

test("a sensor outlasts a lost connection", async () => {
  const { job } = benchWith({ connections: { db: { secret: "postgres" } }, secrets: servers });
  const { error } = await job("sensor", { connection: "db", query: "SELECT pg_terminate_backend(pg_backend_pid())" });
  expect(error.name).toBe(NOT_YET);
});

test.for(["postgres", "mysql"])("a wrong password for %s ends the wait", async (vendor) => {
  const secrets = { login: servers[vendor].replace("s3cret", "wrong") };
  const { job } = benchWith({ connections: { db: { secret: "login" } }, secrets });
  expect((await job("sensor", { connection: "db", query: "SELECT 1" })).error.name).toBe("ConnectionError");
});
