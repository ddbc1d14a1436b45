import { expect, test } from "vitest";
import { Files } from "../../../lib/aws/files.ts";
import { NOT_YET } from "../../../lib/job-kit/failure.ts";
import { loopbackOptions } from "../../../lib/local/aws/transport.ts";
import { httpJob, json, servingInTurn } from "../../support/http.ts";
import { runJob } from "../../support/records.ts";
import { standInS3 } from "../../support/s3.ts";
import { benchWith } from "../../support/tables.ts";

test("a look at S3 only lists, and tells an outage from a refusal", async () => {
  let fault;
  const s3 = await standInS3({ "acme/in/a.csv": "1", "acme/in/a.csv.tmp": "1" }, { disturb: () => fault });
  const aws = { files: new Files(loopbackOptions("eu-west-1", s3.endpoint)) };
  const grants = { aws, hasLocalFiles: false, buckets: { lake: "s3://acme/in" } };
  const look = (file) => runJob("sensor", { file }, { grants });
  expect((await look("s3://lake/a.csv")).output).toEqual({ files: ["s3://lake/a.csv"] });
  expect((await look("s3://lake/b*.csv")).error.name).toBe(NOT_YET);
  expect((await look("s3://pond/a.csv")).error.name).toBe("BucketNotGranted");
  fault = { status: 503, code: "SlowDown" };
  expect((await look("s3://lake/a.csv")).error.name).toBe(NOT_YET);
  fault = { status: 403, code: "AccessDenied" };
  expect((await look("s3://lake/a.csv")).error.name).toBe("InvalidFile");
  expect(new Set(s3.calls.map(({ operation }) => operation))).toEqual(new Set(["List"]));
});

test("only a true first value ends the wait for a query", async () => {
  const { job, sql } = benchWith({ connections: { db: { duckdb: "db.duckdb" } } });
  await sql("CREATE TABLE loads (day TEXT)");
  const look = (query) => job("sensor", { connection: "db", query }, { params: { day: "it's" } });
  for (const value of ["false", "0.00", "NULL::INT", "'0'", "0::HUGEINT", "1 FROM loads", '0 AS b, 1 AS "1"'])
    expect((await look(`SELECT ${value}`)).error?.name, value).toBe(NOT_YET);
  await sql("INSERT INTO loads VALUES ('it''s')");
  expect((await look("SELECT count(*) AS n FROM loads WHERE day = '${day}'")).output).toEqual({ row: { n: 1 } });
  for (const query of ["SELECT 1 FROM nowhere", "DELETE FROM loads"])
    expect([undefined, NOT_YET]).not.toContain((await look(query)).error?.name);
}, 30_000);

test("a look sends a secret, and does not show it", async () => {
  const { url, calls } = await servingInTurn(json({ echo: "hunter2-hunter2" }, {}, 503));
  const more = { secrets: { key: "token" }, grants: { secrets: { token: "hunter2-hunter2" } } };
  const { error } = await httpJob("sensor", { url, headers: { "x-key": "${key}" } }, more);
  expect([error.name, calls[0].headers["x-key"]]).toEqual([NOT_YET, "hunter2-hunter2"]);
  expect(error.message).not.toContain("hunter2");
});
