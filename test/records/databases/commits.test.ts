import { once } from "node:events";
import { connect, createServer } from "node:net";
import { describe, expect, inject, onTestFinished, test } from "vitest";
import { appendingGraph, onStandIn } from "../../support/commits.ts";
import { newTable } from "../../support/tables.ts";

const servers = inject("servers");

/** A way to the server that breaks at the first COMMIT: before it gets there, or before its answer gets back. */
async function breakingAtCommit(login, isSent) {
  const url = new URL(login);
  const { hostname: host, port } = url;
  let hasBroken = false;
  const proxy = createServer((client) => {
    const server = connect({ host, port: Number(port) });
    let isCut = false;
    for (const [one, other] of [
      [client, server],
      [server, client],
    ])
      one.on("error", () => undefined).on("close", () => other.destroy());
    server.on("data", (bytes) => (isCut ? client.destroy() : client.write(bytes)));
    client.on("data", (bytes) => {
      if (!hasBroken && /COMMIT(?!TED)/.test(bytes.toString("latin1"))) hasBroken = isCut = true;
      if (isCut && !isSent) client.destroy();
      else server.write(bytes);
    });
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  url.port = String(proxy.address().port);
  return url.href;
}

const grantsFor = (logins) => ({
  connections: { postgres: { secret: "postgres" }, mysql: { secret: "mysql" }, duck: { duckdb: "s3://lake/a.duckdb" } },
  secrets: { ...servers, ...logins },
});

describe("a retry appends nothing twice", () => {
  test.for(["out.csv", "a.duckdb"])("after S3 has refused %s", async (refused) => {
    const { table } = newTable();
    const { attempts, counts } = await onStandIn(grantsFor(), { refused });
    expect(await attempts("dataflow", appendingGraph(table, "duck", "postgres", "mysql"))).toEqual([
      "WriteError",
      "OK",
    ]);
    expect(await counts(table, "duck", "postgres", "mysql")).toEqual([2, 2, 2, 2]);
  });

  test.for([true, false])("after PostgreSQL did not answer a commit; it got there: %s", async (isSent) => {
    const { table } = newTable();
    const { attempts, counts } = await onStandIn(
      grantsFor({ postgres: await breakingAtCommit(servers.postgres, isSent) }),
    );
    expect(await attempts("dataflow", appendingGraph(table, "postgres", "mysql"))).toEqual(["SqlError", "OK"]);
    expect(await counts(table, "postgres", "mysql")).toEqual([2, 2, 2]);
  });

  test.for([
    [{}, "CommitUnknown"],
    [{ watermark: "id" }, "OK"],
  ])("after MySQL did not answer a commit, in a sync with %j: %s", async ([more, outcome]) => {
    const { table } = newTable();
    const direct = await onStandIn(grantsFor());
    await direct.job("sql", { connection: "mysql", query: `CREATE TABLE ${table} (id INTEGER)` });
    const { attempts } = await onStandIn(grantsFor({ mysql: await breakingAtCommit(servers.mysql, true) }));
    const settings = { from: "s3://lake/in.csv", to: { connection: "mysql", table }, ...more };
    expect(await attempts("sync", settings)).toEqual(["SqlError", outcome]);
    expect((await direct.counts(table, "mysql"))[0]).toBe(2);
  });
});

test.for(
  ["postgres", "mysql", "duck"].flatMap((connection) => ["replace", "append"].map((mode) => [connection, mode])),
)("rows that %s deletes are not lost if their file is refused in a %s", async ([connection, mode]) => {
  const { table } = newTable();
  const { job, attempts, counts } = await onStandIn(grantsFor(), { refused: "out.csv" });
  await job("sync", { from: "s3://lake/in.csv", to: { connection, table } });
  const settings = { connection, query: `DELETE FROM ${table} RETURNING id`, to: "s3://lake/out.csv", mode };
  expect([await attempts("sql", settings), await counts(table, connection)]).toEqual([
    ["WriteError", "OK"],
    [0, 2],
  ]);
});

test("rows that are moved out of a DuckDB file are not lost if their server fails to commit", async () => {
  const { table } = newTable();
  const { job, attempts, counts } = await onStandIn(
    grantsFor({ postgres: await breakingAtCommit(servers.postgres, false) }),
  );
  await job("sync", { from: "s3://lake/in.csv", to: { connection: "duck", table } });
  const to = { connection: "postgres", table };
  const settings = { connection: "duck", query: `DELETE FROM ${table} RETURNING id`, to, mode: "append" };
  expect(await attempts("sql", settings)).toEqual(["SqlError", "OK"]);
  expect(await counts(table, "duck", "postgres")).toEqual([0, 2, undefined]);
});

test("a retry deletes no rows that its committed target lacks", async () => {
  const { table } = newTable();
  const direct = await onStandIn(grantsFor());
  const add = () => direct.job("sync", { from: "s3://lake/in.csv", to: { connection: "postgres", table } });
  await add();
  const { attempts } = await onStandIn(grantsFor({ postgres: await breakingAtCommit(servers.postgres, false) }));
  const to = { connection: "mysql", table };
  const settings = { connection: "postgres", query: `DELETE FROM ${table} RETURNING id`, to, mode: "append" };
  expect(await attempts("sql", settings, add)).toEqual(["SqlError", "PartlyCommitted"]);
  expect(await direct.counts(table, "postgres", "mysql")).toEqual([4, 2, undefined]);
});

test("what a MySQL procedure or function has written is not written again, and the checkpoint holds no login", async () => {
  const { table } = newTable();
  const { job, attempts, counts, notes } = await onStandIn(grantsFor());
  const query = `CREATE TABLE ${table} (id INTEGER); CREATE PROCEDURE p${table}() INSERT INTO ${table} VALUES (1);
    CREATE FUNCTION f${table}() RETURNS INTEGER BEGIN INSERT INTO ${table} VALUES (2); RETURN 1; END`;
  await job("sql", { connection: "mysql", query });
  for (const query of [`CALL p${table}()`, `SELECT f${table}() AS n`]) {
    notes.clear();
    expect(await attempts("sql", { connection: "mysql", query })).toEqual(["OK", "OK"]);
  }
  expect((await counts(table, "mysql"))[0]).toBe(2);
  expect(notes.get("work")).not.toMatch(/s3cret|tester/);
});

test("a deferred constraint fails the job before any file shows", async () => {
  const { table } = newTable();
  const { job, s3 } = await onStandIn(grantsFor());
  const query = `CREATE TABLE ${table} (id INTEGER UNIQUE DEFERRABLE INITIALLY DEFERRED); INSERT INTO ${table} VALUES (1), (1) RETURNING id`;
  const { error } = await job("sql", { connection: "postgres", query, to: "s3://lake/out.csv" });
  expect([error.name, s3.text("real/out.csv")]).toEqual(["SqlError", undefined]);
});
