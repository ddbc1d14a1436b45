import { readFileSync } from "node:fs";
import { gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { SftpFile } from "../../lib/job-kit/files/sftp/file.ts";
import { openSsh } from "./servers.ts";

const sshd = openSsh();
const plain = openSsh("-P posix-rename");
const rows = (...ids) => `id,day\n${ids.map((id) => `${id},2026-03-0${1 + (id % 2)}\n`).join("")}`;

function bench(files, server = sshd, settings?) {
  const site = server.site(files, settings);
  const job = async (type, own) => {
    const { error, output } = await site.run(type, own);
    expect(error).toBeUndefined();
    return output;
  };
  return {
    ...site,
    sync: (own) => job("sync", own),
    ids: async (t) =>
      (await job("sql", { tables: { t }, query: "SELECT id::INTEGER AS id FROM t ORDER BY 1" })).rows.map(
        ({ id }) => id,
      ),
    files: () => site.names().filter((name) => /\.\w+$|\.stepyard/.test(name)),
  };
}

test("patterns find compressed files at any depth, also at the root", async () => {
  const { ids, run } = bench({
    "a.csv": rows(1),
    "in/é +%.csv.gz": gzipSync(rows(2)),
    "in/x/y/b.csv.gz": gzipSync(rows(3)),
    "in/.partial.csv.gz": "no",
    "bad/a.csv": rows(1),
    "bad/b.csv": `${rows(2)}1,2,3\n`,
  });
  expect(await ids("sftp://acme/*.csv")).toEqual([1]);
  expect(await ids("sftp://acme/in/**/*.csv.gz")).toEqual([2, 3]);
  expect(await ids("sftp://acme/*/x/*/?.csv.gz")).toEqual([3]);
  const errorOf = async (from) => (await run("sync", { from, to: "out.csv" })).error;
  expect((await errorOf("sftp://acme/none/*.csv")).name).toBe("FileNotFound");
  expect((await errorOf("sftp://acme/bad/*.csv")).message).toMatch(/sftp:\/\/acme\/bad\/b\.csv/);
});

test("onlyNew downloads an old file once, and sees a new one change within its second", async () => {
  const { sync, put, ids } = bench({ "in/a.csv": rows(1) });
  const settings = { from: "sftp://acme/in/*.csv", to: "all.csv", onlyNew: true };
  const now = new Date();
  put({ "in/b.csv": rows(2) }, now);
  expect((await sync(settings)).fileCount).toBe(2);
  const fetch = vi.spyOn(SftpFile.prototype, "fetch");
  onTestFinished(() => fetch.mockRestore());
  put({ "in/b.csv": rows(4) }, now);
  expect((await sync(settings)).files).toEqual(["sftp://acme/in/b.csv"]);
  expect(fetch).toHaveBeenCalledOnce();
  expect(await ids("all.csv")).toEqual([1, 2, 4]);
});

describe.for([
  ["with", sshd],
  ["without", plain],
])("%s posix-rename", ([, server]) => {
  test("a feed is loaded once and archived", async () => {
    const { sync, put, files, path } = bench({ "in/a.csv": rows(1), "in/sub/b.csv": rows(2) }, server);
    const settings = { from: "sftp://acme/in/**/*.csv", to: "sftp://acme/all.csv.gz", moveTo: "sftp://acme/done" };
    expect((await sync(settings)).rowCount).toBe(2);
    expect((await sync(settings)).rowCount).toBe(0);
    put({ "in/a.csv": rows(3) });
    expect((await sync(settings)).rowCount).toBe(1);
    expect(String(gunzipSync(readFileSync(path("all.csv.gz"))))).toBe(rows(1, 2, 3));
    expect(files().filter((name) => name.includes("/"))).toEqual([
      expect.stringMatching(/^done\/a-\w+\.csv$/),
      "done/a.csv",
      "done/sub/b.csv",
    ]);
  });

  test("partitions are added to, replaced and read back", async () => {
    const { sync, put, ids, files } = bench({ "in/a.csv": rows(1, 2) }, server);
    const to = { file: "sftp://acme/lake", format: "parquet", partitionBy: ["day"] };
    const load = { from: "sftp://acme/in/*.csv", to, onlyNew: true };
    await sync(load);
    put({ "in/b.csv": rows(3, 4), "fix.csv": rows(5) }, new Date(1e12));
    await sync(load);
    expect(await ids(to.file)).toEqual([1, 2, 3, 4]);
    for (let i = 0; i < 2; i++) await sync({ from: "sftp://acme/fix.csv", to, mode: "replacePartitions" });
    expect((await sync(load)).rowCount).toBe(0);
    expect(await ids(to.file)).toEqual([2, 4, 5]);
    expect(files().filter((name) => name.includes(".stepyard"))).toEqual([
      "lake/.stepyard-layout",
      "lake/.stepyard-ledger",
    ]);
  });
});

test("jobs that load one feed into partitions at once load it once", async () => {
  const { run, sync, ids } = bench({ "in/a.csv": rows(1, 2) });
  const load = { from: "sftp://acme/in/*.csv", to: { file: "sftp://acme/lake", partitionBy: ["day"] }, onlyNew: true };
  for (const { error } of await Promise.all([1, 2, 3].map(() => run("sync", load))))
    expect([undefined, "FileChanged"]).toContain(error?.name);
  await sync(load);
  expect(await ids("sftp://acme/lake")).toEqual([1, 2]);
});
