import mysql from "mysql2/promise";
import pg from "pg";
import { describe, inject, test } from "vitest";
import { expectCopiedOnce, roomyTarget, tableSource, testWatermarks, timedBench } from "../../support/copying.ts";

const servers = inject("servers");

const CLIENTS = {
  async postgres() {
    const client = new pg.Client(servers.postgres);
    await client.connect();
    return client;
  },
  mysql: () => mysql.createConnection(servers.mysql),
};

describe.each(["postgres", "mysql"])("%s", (vendor) => {
  const grants = { connections: { db: { secret: "login" } }, secrets: { login: servers[vendor] } };
  const timestamp = vendor === "mysql" ? "DATETIME" : "TIMESTAMP";

  testWatermarks(vendor, grants);

  test.for([
    [1, { watermark: "id" }],
    [2, { watermark: "seen", key: "id" }],
    [3, { watermark: "day" }, "parquet"],
  ])("copying in batches, past open transactions, equals copying once: %j %j", async ([seed, options, format]) => {
    const bench = timedBench(grants);
    const source = await tableSource(bench, { connect: CLIENTS[vendor], timestamp });
    await expectCopiedOnce(seed, bench, source, await roomyTarget(bench, format, timestamp), options);
  });
});
