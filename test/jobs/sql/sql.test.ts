import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loginFrom } from "../../../lib/job-kit/secrets/login.ts";
import { runJob } from "../../support/records.ts";
import { benchWith, testTables } from "../../support/tables.ts";

const files = { "orders.csv": "id;code;amount\n1;007;1,10\n2;008;20,25\n" };
const run = (settings, more?) => runJob("sql", settings, { files, ...more });

describe("with no connection", () => {
  test("tables are views, and numbers keep their digits", async () => {
    const query = "SELECT min(code) AS code, sum(amount) AS total, 9007199254740993 AS id FROM o -- all\n;";
    expect((await run({ tables: { o: "orders.csv" }, query })).text).toBe(
      '{"rowCount":1,"rows":[{"code":"007","total":21.35,"id":9007199254740993}]}',
    );
  });

  test.each(["FROM '${name}.csv' o", 'FROM "orders.csv" o', "FROM 'orders.csv' o JOIN './orders.csv' USING (id)"])(
    "%s reads the file",
    async (from) => {
      const { output } = await run({ query: `SELECT o.code ${from} WHERE id = 1` }, { params: { name: "orders" } });
      expect(output.rows).toEqual([{ code: "007" }]);
    },
  );

  test.each(["FROM read_csv('orders.csv')", "COPY (SELECT 1) TO 'out.csv'"])("%s says what to write", async (query) => {
    expect((await run({ query })).error.message).toContain("name it in `tables`");
  });

  test("the first row's outcome is the output's", async () => {
    expect((await run({ query: "SELECT 'WARNING' AS Outcome" })).output.outcome).toBe("WARNING");
  });

  test("a script's last rows go to a file", async () => {
    const query = "CREATE TABLE big AS FROM 'orders.csv' WHERE amount > 2; SELECT code, amount FROM big";
    const { output, read } = await run({ query, to: "out.csv" });
    expect([output, read("out.csv")]).toEqual([{ rowCount: 1 }, "code,amount\n008,20.25\n"]);
  });

  test("a PIVOT goes to a file", async () => {
    const { read, error } = await run({
      query: "PIVOT (SELECT code, amount FROM 'orders.csv') ON code USING sum(amount)",
      to: "out.csv",
    });
    expect(error).toBeUndefined();
    expect(read("out.csv")).toBe("007,008\n1.10,20.25\n");
  });

  test.each([
    [{ query: "FROM range(1000000000)" }, "DocumentTooLarge"],
    [{ query: "-- nothing" }, "InvalidQuery"],
    [{ query: "CREATE TABLE t (a INT)", to: "out.csv" }, "InvalidQuery"],
    [{ query: "SELECT 1", connection: "nowhere" }, "UnknownConnection"],
  ])("%j is refused", async (settings, name) => {
    expect((await run(settings)).error.name).toBe(name);
  });
});

describe("on a DuckDB file", () => {
  const grants = { connections: { db: { duckdb: "data/shop.duckdb" } } };
  testTables(grants);

  test("the file is put back only if it has changed", async () => {
    const { sql, folder } = benchWith(grants);
    const path = join(folder, "data/shop.duckdb");
    await sql("SELECT 1");
    expect(existsSync(path)).toBe(false);
    await sql("CREATE TABLE t AS SELECT 1 AS a");
    const { ino } = statSync(path);
    expect((await sql("FROM t")).rows).toEqual([{ a: 1 }]);
    expect(statSync(path).ino).toBe(ino);
  });

  test("a script reads files", async () => {
    const { sql, write } = benchWith(grants);
    write("orders.csv", files["orders.csv"]);
    await sql("CREATE TABLE t AS FROM 'orders.csv'");
    expect((await sql("SELECT max(code) AS code FROM t")).rows).toEqual([{ code: "008" }]);
  });

  test("a database that another program has open is refused", async () => {
    const { sql, job, write } = benchWith(grants);
    await sql("CREATE TABLE t (a INT)");
    write("data/shop.duckdb.wal", "");
    expect((await job("sql", { connection: "db", query: "FROM t" })).error.message).toContain(".wal");
  });
});

describe("a login", () => {
  test.each([
    ["postgres://u:p@db.example.com/d", true],
    ["mysql://u:p@127.0.0.1.example.com/d", true],
    ["mysql://u:p@db.example.com/d?ssl-mode=REQUIRED", false],
    ["postgresql://u:p@db.example.com/d?sslmode=disable", undefined],
    ["postgres://u:p@[::1]:5433/d", undefined],
    ['{"engine":"aurora-postgresql","host":"a.b.eu-west-1.rds.amazonaws.com","username":"u","password":"p"}', true],
  ])("%s verifies the server: %s", async (secret, verifies) => {
    expect((await loginFrom(secret, "db")).tls?.rejectUnauthorized).toBe(verifies);
  });

  test.each([
    "postgres://u:hunter2#x@h/d",
    "postgres://u:12/hunter2@h/d",
    "postgres://u:hunter2%@h/d",
    "postgres://u:hunter2@h/d?sslmode=prefer",
    "postgres://u@h/d?password=hunter2",
    "oracle://u:hunter2@h/d",
    '{"password": hunter2}',
  ])("%s is refused without being quoted", async (secret) => {
    const error = await loginFrom(secret, "db").catch((thrown) => thrown);
    expect([error.name, error.message.includes("hunter2"), error.cause]).toEqual([
      "InvalidConnection",
      false,
      undefined,
    ]);
  });
});
