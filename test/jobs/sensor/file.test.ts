import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, test } from "vitest";
import { folderWith, pipelineOf, reportOf } from "../../support/pipelines.ts";

function folderOf(...names) {
  const folder = folderWith();
  for (const name of names) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), "a\n1\n");
  }
  return folder;
}

async function waitFor(file, folder) {
  const step = { id: "ready", type: "sensor", timeout: 1, with: { file } };
  return (await reportOf(pipelineOf([step], { params: { empty: "" } }), { folder })).steps.ready;
}

test("Spark's unfinished files do not end the wait", async () => {
  const { error } = await waitFor("out/**/*.csv", folderOf("out/_temporary/0/a.csv"));
  expect(error.message).toContain("a commit that has not ended");
}, 30_000);

test("the files of a commit that was cut short are left out", async () => {
  const [lost, whole] = ["a", "b"].map((digit) => digit.repeat(16));
  const folder = folderOf(`lake/day=1/part-${whole}-0.csv`, `lake/day=2/part-${lost}-0.csv`);
  const database = await (await DuckDBInstance.create()).connect();
  const ledger = join(folder, "lake/.stepyard-ledger");
  await database.run(`COPY (SELECT 'pending' AS feed, '${lost}' AS seen) TO '${ledger}' (FORMAT parquet)`);
  database.closeSync();
  expect((await waitFor("lake/day=2/*.csv", folder)).error.name).toBe("Stepyard.Timeout");
  expect((await waitFor("lake/**", folder)).output).toEqual({ files: [`lake/day=1/part-${whole}-0.csv`] });
}, 30_000);

test("a link that leads nowhere is no file", async () => {
  const folder = folderOf();
  symlinkSync("nowhere.csv", join(folder, "latest.csv"));
  expect((await waitFor("latest.csv", folder)).error.message).toContain("leads to no file");
});

test.for([
  ["lake/day=1", "is a folder"],
  ["lake/${empty}", "does not name a file"],
])("%s fails at once, since it can never be found", async ([file, words]) => {
  const { error } = await waitFor(file, folderOf("lake/day=1/a.csv"));
  expect(error).toMatchObject({ name: "InvalidFile", message: expect.stringContaining(words) });
});

test("a file that only grows older between two listings is found at that look", async () => {
  const folder = folderOf("a.csv");
  await setTimeout(1500);
  const { status, startedAt, endedAt } = await waitFor("a.csv", folder);
  expect([status, endedAt]).toEqual(["OK", startedAt]);
}, 30_000);
