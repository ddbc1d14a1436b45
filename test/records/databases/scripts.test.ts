import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, inject, test } from "vitest";
import { runJob } from "../../support/records.ts";
import { MYSQL_STATEMENTS, POSTGRES_STATEMENTS } from "../../support/scripts.ts";
import { benchWith, newTable } from "../../support/tables.ts";

const servers = inject("servers");
const run = promisify(execFile);
const benchOn = (secrets) =>
  benchWith({ secrets, connections: Object.fromEntries(Object.keys(secrets).map((secret) => [secret, { secret }])) });

async function newDatabase(vendor, name) {
  await benchOn({ db: servers[vendor] }).sql(`CREATE DATABASE ${name}`);
  return servers[vendor].replace(/\w+$/, name);
}

/** A script that the vendor's own tool has written. */
async function dumpOf(vendor, url) {
  const { port, pathname } = new URL(url);
  const login = ["-h127.0.0.1", `-P${port}`, "-utester", `-p${servers.password}`];
  const { stdout } = await (vendor === "postgres"
    ? run("pg_dump", ["--inserts", url])
    : run("mariadb-dump", ["--no-defaults", ...login, "--routines", "--events", pathname.slice(1)]));
  return stdout;
}

test.each([
  [
    "mysql",
    MYSQL_STATEMENTS,
    "UPDATE spans SET qty = qty; SELECT id, qty FROM spans JOIN stocked USING (id) ORDER BY id",
    [
      [1, 1],
      [2, 10],
      [3, 10],
    ],
  ],
  ["postgres", POSTGRES_STATEMENTS, "INSERT INTO asked VALUES (2); SELECT count(*), sign_of(5) FROM heard", [[4, 1]]],
])(
  "%s runs routines, triggers and rules, and restores its own dump of them",
  async (vendor, statements, query, rows) => {
    const [first, second] = [await newDatabase(vendor, "dumped"), await newDatabase(vendor, "restored")];
    await benchOn({ db: first }).sql(
      `${statements.join(";\n")};\nCREATE TABLE notes AS SELECT 'it''s; -- /*! é' AS note`,
    );
    const dump = await dumpOf(vendor, first);
    const restored = benchOn({ db: second });
    const { error } = await restored.job("sql", { connection: "db", query: dump, transaction: vendor === "postgres" });
    expect(error).toBeUndefined();
    for (const bench of [benchOn({ db: first }), restored]) {
      expect(await bench.rows(query)).toEqual(rows);
      expect(await bench.rows("SELECT note FROM notes")).toEqual([["it's; -- /*! é"]]);
    }
  },
);

describe("no job waits for ever", () => {
  const graphTo = (targets) => ({
    nodes: [
      { id: "make", type: "GENERATOR", template: { id: "n" } },
      ...targets.map((target, i) => ({ id: `w${i}`, type: "DB_WRITER", ...target, phase: i })),
    ],
    edges: targets.map((_, i) => ({ from: "make", to: `w${i}` })),
  });
  const errorsOf = async (jobs) => (await Promise.all(jobs)).flatMap(({ error }) => error ?? []);

  test("for tables and files that another names in the opposite order", async () => {
    const { job } = benchWith({
      secrets: { pg: servers.postgres, my: servers.mysql },
      connections: { pg: { secret: "pg" }, my: { secret: "my" }, file: { duckdb: "a.duckdb" } },
    });
    const targets = ["pg", "my", "file", "pg", "my"].map((connection) => ({ ...newTable(), connection }));
    expect(await errorsOf([targets, targets.toReversed()].map((each) => job("dataflow", graphTo(each))))).toEqual([]);
  });

  test("for rows that another's script has locked on another server", async () => {
    const { job } = benchOn({ pg: servers.postgres, my: servers.mysql });
    const { table } = newTable();
    for (const connection of ["pg", "my"])
      await job("sql", { connection, query: `CREATE TABLE ${table} (id INT); INSERT INTO ${table} VALUES (1)` });
    const query = `UPDATE ${table} SET id = id + 1; SELECT id FROM ${table}`;
    const copy = (connection, to) => job("sql", { connection, query, to: { connection: to, table }, mode: "replace" });
    expect(await errorsOf([copy("pg", "my"), copy("my", "pg")])).toEqual([]);
  });

  test.each(["postgres", "mysql"])("for itself, on %s under several names", async (vendor) => {
    const url = servers[vendor];
    const { job } = benchOn({ db: url, same: `${url}?sslmode=disable`, other: url.replace("127.0.0.1", "localhost") });
    const to = newTable();
    const through = (connection) => job("dataflow", graphTo([to, { ...to, connection }]));
    expect((await through("same")).error).toBeUndefined();
    expect((await through("other")).error.message).toContain("two connections to one database");
  });

  test.each(["postgres", "mysql"])("nor lends a weaker session to a stricter connection, on %s", async (vendor) => {
    const url = servers[vendor];
    const { job } = benchOn({
      db: url,
      encrypted: `${url}?sslmode=require`,
      verified: `${url}?sslrootcert=${servers.cert}`,
    });
    const to = newTable();
    const through = async (...names) =>
      (await job("dataflow", graphTo(names.map((connection) => ({ ...to, connection }))))).error;
    for (const names of [
      ["db", "encrypted"],
      ["encrypted", "verified"],
    ])
      expect(await through(...names)).toMatchObject({
        name: "InvalidConnection",
        message: expect.stringContaining("stricter TLS"),
      });
    expect(await through("verified", "encrypted", "db")).toBeUndefined();
  });
});

test("psql logs in with the URL that a script is given", async () => {
  const grants = { secrets: { login: servers.postgres }, connections: { db: { secret: "login" } } };
  const settings = { script: 'psql "$URL" -Atc "SELECT 6 * 7" > "$STEPYARD_OUTPUT"', connections: { URL: "db" } };
  expect(await runJob("shell", settings, { grants })).toMatchObject({ output: 42 });
});
