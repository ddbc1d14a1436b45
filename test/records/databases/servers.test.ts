import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, inject, test, vi } from "vitest";
import { benchWith, newTable, testTables } from "../../support/tables.ts";

const servers = inject("servers");
const folder = mkdtempSync(join(tmpdir(), "stepyard-test-"));
afterAll(() => rmSync(folder, { recursive: true }));
const grantsFor = (secret) => ({
  connections: { db: { secret: "login" }, pg: { secret: "pg" }, my: { secret: "my" } },
  secrets: { login: secret, pg: servers.postgres, my: servers.mysql },
});

describe.each(["postgres", "mysql"])("%s", (vendor) => {
  const url = servers[vendor];
  const isPostgres = vendor === "postgres";
  const { job, sql, rows, sync, write } = benchWith(grantsFor(url), folder);
  const tryLogin = (secret, query = "SELECT 1 AS one") =>
    benchWith(grantsFor(secret)).job("sql", { connection: "db", query });

  testTables(grantsFor(url));

  test("a partition is found although the server spells its UUID otherwise", async () => {
    const to = { ...newTable(), partitionBy: ["tenant"] };
    await sql(`CREATE TABLE ${to.table} (id INTEGER, tenant UUID)`);
    for (const id of [1, 2]) {
      write("tenant.csv", `id,tenant\n${id},A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11\n`);
      await sync({ from: "tenant.csv", to, mode: "replacePartitions" });
    }
    expect(await rows(`SELECT id FROM ${to.table}`)).toEqual([[2]]);
  });

  test("a record graph reads a table, writes another, and reads that in a later phase", async () => {
    const [from, to] = [newTable(), newTable()];
    await sql(`CREATE TABLE ${from.table} (code VARCHAR(9), amount DECIMAL(9,2))`);
    await sql(`INSERT INTO ${from.table} VALUES ('007', 249.50), ('012', 5), ('099', NULL)`);
    const nodes = [
      { id: "read", type: "DB_READER", ...from },
      { id: "big", type: "FILTER", where: "amount > 100" },
      { id: "write", type: "DB_WRITER", ...to },
      { id: "back", type: "DB_READER", ...to, phase: 1 },
      { id: "end", type: "OUTPUT_PORT" },
    ];
    const edges = [
      { from: "read", to: "big" },
      { from: "big", to: "write" },
      { from: "back", to: "end" },
    ];
    const { output, error } = await job("dataflow", { nodes, edges });
    expect(error ?? output.edges.map(({ records }) => records)).toEqual([3, 1, 1]);
    expect(output.records).toEqual([{ code: "007", amount: 249.5 }]);

    const failed = await job("dataflow", { nodes: nodes.with(4, { id: "end", type: "FAIL" }), edges });
    expect(failed.error.message).toContain("Records that reached it: 2");
    expect(await rows(`SELECT code FROM ${to.table}`)).toEqual([["007"]]);
  });

  test("the JSON of RDS is a login, and a wrong password is not shown", async () => {
    const { port, pathname } = new URL(url);
    const login = {
      engine: vendor,
      host: "127.0.0.1",
      port: Number(port),
      username: "tester",
      dbname: pathname.slice(1),
    };
    expect((await tryLogin(JSON.stringify({ ...login, password: servers.password }))).output.rows).toEqual([
      { one: 1 },
    ]);
    const { error, log } = await tryLogin(JSON.stringify({ ...login, password: "wrong-one" }));
    expect(error.name).toBe("ConnectionError");
    expect(error.message + log).not.toContain("wrong-one");
  });

  test("TLS checks the authority and the host", async () => {
    const query = isPostgres
      ? "SELECT version AS v FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
      : "SELECT variable_value AS v FROM information_schema.session_status WHERE variable_name = 'SSL_VERSION'";
    for (const options of ["sslmode=require", `sslrootcert=${servers.cert}`])
      expect((await tryLogin(`${url}?${options}`, query)).output.rows[0].v).toMatch(/^TLS/);
    expect((await tryLogin(`${url}?sslmode=verify-full`)).error.message).toMatch(/self.signed/);
    const otherName = `${url.replace("127.0.0.1", "localhost")}?sslrootcert=${servers.cert}`;
    expect((await tryLogin(otherName)).error.message).toMatch(/does not match/);
  });

  test("a stopped job cancels its statement and undoes its work", async () => {
    const { table } = newTable();
    await sql(`CREATE TABLE ${table} (id INTEGER)`);
    const slow = `SELECT ${isPostgres ? "pg_sleep" : "sleep"}(600) AS ${table}`;
    const running = () =>
      rows(
        isPostgres
          ? `SELECT 1 FROM pg_stat_activity WHERE state = 'active' AND query = '${slow}'`
          : `SELECT 1 FROM information_schema.processlist WHERE info = '${slow}'`,
      );
    const stop = new AbortController();
    const result = job(
      "sql",
      { connection: "db", query: `INSERT INTO ${table} VALUES (1); ${slow}` },
      { signal: stop.signal },
    );
    await vi.waitFor(async () => expect(await running()).toHaveLength(1), 60_000);
    stop.abort();
    expect((await result).error.name).toBe("Stopped");
    expect(await running()).toEqual([]);
    expect(await rows(`SELECT * FROM ${table}`)).toEqual([]);
  });

  test("a lost connection fails the job", async () => {
    const query = isPostgres ? "SELECT pg_terminate_backend(pg_backend_pid())" : "KILL connection_id()";
    expect((await job("sql", { connection: "db", query })).error.name).toBe("SqlError");
  });

  test("a table made by a job that fails is gone", async () => {
    const to = newTable();
    const failing = await job("sql", { query: "SELECT 'infinity'::DATE AS d, chr(0) AS t", to, mode: "replace" });
    expect(failing.error.name).toBe("ValueDoesNotFit");
    const names = `SELECT 1 FROM information_schema.tables WHERE table_name = '${to.table}' OR table_name LIKE 'stepyard_new%'`;
    expect(await rows(names)).toEqual([]);
  });

  test("replace does not cascade into another table", async () => {
    const [to, { table: child }] = [newTable(), newTable()];
    await sql(`
      CREATE TABLE ${to.table} (id INTEGER PRIMARY KEY);
      CREATE TABLE ${child} (id INTEGER, FOREIGN KEY (id) REFERENCES ${to.table} (id) ON DELETE CASCADE)`);
    expect((await job("sql", { query: "SELECT 1 AS id", to, mode: "replace" })).error.message).toContain(child);
  });

  test.each([
    ["VARCHAR(3)", "'abc  '"],
    ["TIMESTAMP(3)", "TIMESTAMP '2026-03-01 10:00:00.1234'"],
    ["TIMESTAMP(6)", "TIMESTAMP_NS '2026-03-01 10:00:00.123456789'"],
  ])("a %s refuses %s", async (type, value) => {
    const to = newTable();
    await sql(`CREATE TABLE ${to.table} (v ${type})`);
    expect((await job("sql", { query: `SELECT ${value} AS v`, to, mode: "replace" })).error.name).toBe(
      "ValueDoesNotFit",
    );
  });

  test("an instant stays the same, as a value and as a watermark", async () => {
    const [from, to] = [newTable(), newTable()];
    await sql(`CREATE TABLE ${from.table} (v ${isPostgres ? "timestamptz" : "TIMESTAMP(6)"}, t TIME(6))`);
    write("a.csv", "v,t\n2026-03-01T10:00:00.000001+02:00,01:02:03.000040\n");
    await sync({ from: "a.csv", to: from });
    expect(await rows(`SELECT * FROM ${from.table}`)).toEqual([["2026-03-01 08:00:00.000001+00", "01:02:03.00004"]]);
    const load = async () => (await sync({ from, to, watermark: "v" })).rowCount;
    expect([await load(), await load()]).toEqual([1, 0]);
    await sql(`INSERT INTO ${from.table} (v) VALUES ('2026-03-01 08:00:00.000002')`);
    expect(await load()).toBe(1);
  });

  test("a function in a source changes nothing", async () => {
    const { table } = newTable();
    const body = `BEGIN DELETE FROM ${table}; IF 1 = 1 THEN RETURN 1; END IF; END`;
    await sql(`
      CREATE TABLE ${table} (id INTEGER); INSERT INTO ${table} VALUES (1);
      CREATE FUNCTION f${table}() RETURNS INTEGER ${isPostgres ? `LANGUAGE plpgsql AS $$ ${body} $$` : body};`);
    await job("sync", { from: { connection: "db", query: `SELECT f${table}() AS v` }, to: "f.csv", mode: "replace" });
    expect(await rows(`SELECT * FROM ${table}`)).toEqual([[1]]);
  });
});

describe("PostgreSQL alone", () => {
  const { job, sql, sync } = benchWith(grantsFor(servers.postgres), folder);

  test("VACUUM runs alone, or with transaction: false", async () => {
    const { table } = newTable();
    const query = `CREATE TABLE ${table} (id INTEGER); VACUUM ${table}`;
    expect((await job("sql", { connection: "db", query })).error.message).toContain("transaction: false");
    expect((await job("sql", { connection: "db", query, transaction: false })).error).toBeUndefined();
    expect(await sql(`VACUUM ${table}`)).toEqual({ rowCount: 0, rows: [] });
  });

  test("values that DuckDB has no type for go from table to table", async () => {
    const [from, to] = [newTable(), newTable()];
    await sql(`
      CREATE TABLE ${from.table} (a numeric, b numeric, c numeric, d date, e int[], f jsonb, g interval, h float8, i money, j uuid, k timestamptz);
      CREATE TABLE ${to.table} (LIKE ${from.table});
      INSERT INTO ${from.table} VALUES
        (1.10, 'NaN', 1e60, '0044-03-15 BC', '{1,NULL}', '{"a": 12345678901234567890.10}', '1 mon 2 sec', 'Infinity', 1234.5, gen_random_uuid(), 'infinity'),
        (2, 1, 1e-50, 'infinity', '{}', 'null', NULL, 0.30000000000000004, NULL, NULL, '2026-03-01 10:00+02')`);
    await sync({ from, to });
    const texts = async ({ table }) => (await sql(`SELECT t::text FROM ${table} t ORDER BY a`)).rows;
    expect(await texts(to)).toEqual(await texts(from));
  });

  test("numbers in the output keep their digits", async () => {
    const { text } = await job("sql", {
      connection: "db",
      query: "SELECT 9007199254740993 AS a, 0.10 AS b, '[1.10]'::json AS c, 'KO' AS outcome",
    });
    expect(text).toBe(
      '{"outcome":"KO","rowCount":1,"rows":[{"a":9007199254740993,"b":0.10,"c":[1.10],"outcome":"KO"}]}',
    );
  });

  test("a table goes to MariaDB and back", async () => {
    const [from, between, to] = [newTable(), { ...newTable(), connection: "my" }, newTable()];
    await sql(`
      CREATE TABLE ${from.table} (a numeric(30,10), b bytea, c text, d timestamptz, e boolean, f json, g real);
      CREATE TABLE ${to.table} (LIKE ${from.table});
      INSERT INTO ${from.table} VALUES (1.5, '\\x00ff', '', '2026-03-01 10:00:00.000001+02', true, '{"a": 1.10}', 0.1)`);
    await sync({ from, to: between });
    await sync({ from: between, to });
    const texts = async ({ table }) => (await sql(`SELECT t::text FROM ${table} t`)).rows;
    expect(await texts(to)).toEqual(await texts(from));
  });
});

describe("MariaDB alone", () => {
  const { job, sql, sync, write } = benchWith(grantsFor(servers.mysql), folder);

  test("the server gets no local file", async () => {
    const { table } = newTable();
    write("own.txt", "1\n");
    const query = `CREATE TABLE ${table} (id INTEGER); LOAD DATA LOCAL INFILE '${folder}/own.txt' INTO TABLE ${table}`;
    expect((await job("sql", { connection: "db", query })).error.message).toMatch(/local.infile/i);
  });

  test("a table that cannot roll back is refused", async () => {
    const to = newTable();
    await sql(`CREATE TABLE ${to.table} (id INTEGER) ENGINE = MyISAM`);
    expect((await job("sql", { query: "SELECT 1 AS id", to, mode: "replace" })).error.message).toContain("MyISAM");
  });

  test.each([
    ["ENUM('a.b','it''s')", "'1'", "'it''s'"],
    ["SET('x','y')", "'3'", "'x,y'"],
    ["YEAR", "26", "2026"],
    ["CHAR(3)", "'a '", "'a'"],
    ["BINARY(2)", "'a'::BLOB", "'ab'::BLOB"],
    ["TINYTEXT", "repeat('a', 255) || ' '", "repeat('a', 255)"],
  ])("a %s refuses %s and takes %s", async (type, bad, good) => {
    const to = newTable();
    await sql(`CREATE TABLE ${to.table} (v ${type})`);
    expect((await job("sql", { query: `SELECT ${bad} AS v`, to, mode: "replace" })).error.name).toBe("ValueDoesNotFit");
    expect((await job("sql", { query: `SELECT ${good} AS v`, to, mode: "replace" })).output).toEqual({ rowCount: 1 });
  });

  test("keys that the collation takes as one are refused", async () => {
    const to = newTable();
    await sql(`CREATE TABLE ${to.table} (k VARCHAR(9))`);
    write("a.csv", "k\na\nA\n");
    expect((await job("sync", { from: "a.csv", to, key: "k" })).error.name).toBe("RepeatedKey");
  });

  test("its own types go from table to table", async () => {
    const [from, to] = [newTable(), newTable()];
    await sql(`
      CREATE TABLE ${from.table} (a BIGINT UNSIGNED, b BIT(9), c DATE, d TIME(2), e DECIMAL(65,30), f ENUM('x','y'), g JSON, h YEAR, i BINARY(2), j DATETIME(6), k INT AUTO_INCREMENT KEY);
      CREATE TABLE ${to.table} LIKE ${from.table};
      INSERT INTO ${from.table} VALUES (18446744073709551615, 257, '0000-00-00', '-838:59:59.01', 12345678901234567890.5, 'y', '{"a": 1.10}', 2026, x'00ff', '2026-03-01 00:00:00', 0)`);
    await sync({ from, to });
    const { read } = await job("sync", { from: to, to: "own.csv" });
    expect(read("own.csv").split("\n")[1]).toBe(
      `18446744073709551615,257,0000-00-00,-838:59:59.01,12345678901234567890.5${"0".repeat(29)},y,"{""a"": 1.10}",2026,\\x00ff,2026-03-01 00:00:00,0`,
    );
  });
});
