import { closeSync, cpSync, openSync, rmSync, symlinkSync, utimesSync, writeSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { LocalFile } from "../../../lib/job-kit/files/local-file.ts";
import { feedBench, zipOf } from "../../support/feeds.ts";
import { dice } from "../../support/random-graphs.ts";
import { seedCount, SEEDED } from "../../support/suites.ts";

const TARGETS = {
  "a flat file": "out.csv",
  Parquet: "out.parquet",
  "a table": { connection: "db", table: "t" },
  partitions: { file: "lake", partitionBy: ["day"] },
};
const IDS = "SELECT id::INTEGER FROM t ORDER BY 1";
const rows = (...ids) => `id,day\n${ids.map((id) => `${id},2026-03-0${1 + (id % 3)}\n`).join("")}`;
const asSource = (to) => to.file ?? to;

/** Makes the nth change to a local file fail, and all that follow it, as if the job had been killed there. */
function killer() {
  const state = { left: Infinity };
  const step = () => {
    if (state.left-- <= 0) throw new Error("Killed");
  };
  const { stage, remove, renameTo } = LocalFile.prototype;
  const spies = [
    vi.spyOn(LocalFile.prototype, "stage").mockImplementation(async function (...args) {
      const staged = await stage.apply(this, args);
      return { ...staged, commit: async () => (step(), staged.commit()) };
    }),
    vi.spyOn(LocalFile.prototype, "remove").mockImplementation(async function (...args) {
      return (step(), remove.apply(this, args));
    }),
    vi.spyOn(LocalFile.prototype, "renameTo").mockImplementation(async function (...args) {
      return (step(), renameTo.apply(this, args));
    }),
  ];
  onTestFinished(() => spies.forEach((spy) => spy.mockRestore()));
  return state;
}

describe.for(Object.entries(TARGETS))("into %s", ([, to]) => {
  const settings = { from: "in/*.csv", to, onlyNew: true };

  test("each file is loaded once, by name and content", async () => {
    const { sync, write, held } = feedBench({ "in/a.csv": rows(1, 2) });
    expect(await sync(settings)).toEqual({ mode: "append", rowCount: 2, fileCount: 1, files: ["in/a.csv"] });
    write({ "in/a.csv": rows(1, 2) });
    expect(await sync(settings)).toMatchObject({ rowCount: 0, files: [] });
    write({ "in/a.csv": rows(3), "in/b.csv": rows(3) });
    expect((await sync(settings)).rowCount).toBe(2);
    write({ "in/a.csv": rows(1, 2), "in/b.csv": rows(3, 4) });
    expect((await sync({ ...settings, from: "./in/?.csv" })).rowCount).toBe(1);
    expect(await held(asSource(to), IDS)).toEqual(["1", "2", "3", "3", "4"]);
  });

  test.for(Array.from({ length: seedCount(1, 6) }, (_, seed) => seed))(
    "also if runs are killed while they commit and move: %i",
    SEEDED,
    async (seed) => {
      const { upTo, chance } = dice(seed);
      const { job, sync, write, held, names } = feedBench();
      const kill = killer();
      const own = {
        ...settings,
        ...(seed % 2 === 0 && { moveTo: "done" }),
        ...(seed % 3 === 1 && { watermark: "id" }),
      };
      let id = 0;
      for (let round = 0; round < 5; round++) {
        write({ [`in/${round}.csv`]: rows(++id, ++id, ++id) });
        kill.left = chance(0.8) ? upTo(6) : Infinity;
        await job("sync", own);
      }
      kill.left = Infinity;
      await sync(own);
      expect(await held(asSource(to), IDS)).toEqual(Array.from({ length: id }, (_, i) => String(i + 1)));
      expect([names("in").length, names("done").length]).toEqual(own.moveTo ? [0, 5] : [5, 0]);
      // What other programs see too.
      if (to.partitionBy) expect(await held("lake/*/part*", "SELECT count(*) FROM t")).toEqual([String(id)]);
    },
  );
});

test("a bad file stops the run, and the good ones are neither noted nor moved", async () => {
  const { failure, write, sync, names } = feedBench({ "in/a.csv": rows(1), "in/b.csv": `${rows(2, 3)}4\n` });
  const settings = { from: "in/*.csv", to: "out.csv", moveTo: "done" };
  expect((await failure(settings)).name).toBe("BadRecord");
  expect(names("in")).toEqual(["a.csv", "b.csv"]);
  write({ "in/b.csv": rows(2) });
  expect((await sync(settings)).rowCount).toBe(2);
  expect(await sync(settings)).toMatchObject({ rowCount: 0, fileCount: 0 });
  expect((await failure({ ...settings, from: "inn/*.csv" })).name).toBe("FileNotFound");
});

test("an archive keeps its folders and its earlier files, and lies outside the pattern", async () => {
  const { sync, write, names, failure } = feedBench({ "in/x/a.csv": rows(1) });
  const settings = { from: "in/**/*.csv", to: "out.csv", moveTo: "done/" };
  for (const moveTo of ["in/done", "in"]) expect((await failure({ ...settings, moveTo })).name).toBe("InvalidFile");
  await sync(settings);
  write({ "in/x/a.csv": rows(2) });
  await sync(settings);
  expect(names("done")).toEqual([expect.stringMatching(/^x\/a-[\da-f]{12}\.csv$/), "x/a.csv"]);
});

test("a file that was loaded in the middle of a record is refused when it is whole", async () => {
  const { sync, write, failure } = feedBench({ "a.csv": "id,amount\n1,12" });
  const settings = { from: "a.csv", to: "out.csv", onlyNew: true };
  await sync(settings);
  write({ "a.csv": "id,amount\n1,1234\n" });
  expect((await failure(settings)).message).toMatch(/still being written/);
});

test("in an upsert the later file wins, and a file that lacks a column leaves it", async () => {
  const { sync, write, read, failure, at } = feedBench({
    "in/9.csv": "id,v,w\n1,a,x\n2,a,x\n",
    "in/10.csv": "id,v,w\n1,b,y\n",
  });
  const settings = { from: "in/*.csv", to: "out.csv", key: "id", onlyNew: true, newColumns: "add" };
  expect((await failure({ ...settings, onlyNew: false })).name).toBe("RepeatedKey");
  write({ "in/11.csv": "id,v\n2,c\n" });
  await sync(settings);
  expect(read("out.csv")).toBe("id,v,w\n2,c,x\n1,b,y\n");

  write({ "in/01-02.csv": "id,v,w\n1,new,y\n", "in/31-01.csv": "id,v,w\n1,old,y\n" });
  utimesSync(at("in/31-01.csv"), 1e9, 1e9);
  expect((await failure(settings)).name).toBe("AmbiguousOrder");
  expect((await failure({ ...settings, watermark: "id" })).name).toBe("AmbiguousOrder");
  await sync({ ...settings, from: { file: "in/*.csv", order: "modified" } });
  expect(read("out.csv")).toContain("1,new");
});

test("with an order by name, a late file does not undo a later one", async () => {
  const { sync, write, read, failure, at } = feedBench({ "in/2.csv": "id,v\n1,new\n" });
  const settings = { from: { file: "in/*.csv", order: "name" }, to: "out.csv", key: "id", onlyNew: true };
  await sync(settings);
  write({ "in/1.csv": "id,v\n1,old\n2,old\n" });
  await sync(settings);
  expect(read("out.csv")).toBe("id,v\n1,new\n2,old\n");
  rmSync(at("in/2.csv"));
  write({ "in/0.csv": "id,v\n1,older\n" });
  expect((await failure(settings)).name).toBe("AmbiguousOrder");
});

test.for(["out.csv", TARGETS["a table"]])(
  "a replacement follows a snapshot, also an empty one and one that goes back: %j",
  async (to) => {
    const { sync, write, held, failure } = feedBench();
    const settings = { from: "in/*.csv", to, mode: "replace", onlyNew: true };
    for (const ids of [[1], [2], [], [2]]) {
      write({ "in/a.csv": rows(...ids) });
      expect((await sync(settings)).fileCount).toBe(1);
      expect((await sync(settings)).rowCount).toBe(0);
      expect(await held(to, IDS)).toEqual(ids.map(String));
    }
    write({ "in/b.csv": rows(3) });
    expect((await failure(settings)).name).toBe("AmbiguousFeed");
  },
);

test("a replacement follows snapshots whose names come back, and an archive that loses a member", async () => {
  const { sync, write, held } = feedBench();
  for (const id of [1, 2, 1]) {
    write({ [`in/${id}.csv`]: rows(id) });
    await sync({ from: "in/*.csv", to: "out.csv", mode: "replace", moveTo: "done" });
    expect(await held("out.csv", IDS)).toEqual([String(id)]);
  }
  const settings = { from: "all.zip", to: "out.csv", mode: "replace", onlyNew: true };
  for (const ids of [[3, 4], [3], [4], [3]]) {
    write({ "all.zip": await zipOf(Object.fromEntries(ids.map((id) => [`${id}.csv`, rows(id)]))) });
    await sync(settings);
    expect([await held("out.csv", IDS), (await sync(settings)).fileCount]).toEqual([ids.map(String), 0]);
  }
});

test("a replacement with a watermark does not pass over files that are all empty", async () => {
  const { failure } = feedBench({ "in/a.csv": "", "in/b.csv": "", "out.csv": rows(1) });
  const settings = { from: "in/*.csv", to: "out.csv", mode: "replace" };
  expect((await failure({ ...settings, watermark: "id" })).name).toBe((await failure(settings)).name);
});

test("a growing file that was met while it was written anew repeats nothing", async () => {
  const { sync, write, held } = feedBench();
  for (const ids of [[1, 2], [], [1, 2, 3]]) {
    write({ "a.csv": rows(...ids) });
    await sync({ from: "a.csv", to: "out.csv", onlyNew: true });
  }
  expect(await held("out.csv", IDS)).toEqual(["1", "2", "3"]);
});

test("a loaded file that is replaced after it was listed is not moved unread", async () => {
  const { sync, write, held } = feedBench({ "in/a.csv": rows(1) });
  const { list } = LocalFile.prototype;
  let sent = {};
  const spy = vi.spyOn(LocalFile.prototype, "list").mockImplementation(async function* (...args) {
    for await (const entry of list.apply(this, args)) yield { ...entry, version: "settled" };
    write(sent);
  });
  onTestFinished(() => spy.mockRestore());
  await sync({ from: "in/*.csv", to: "out.csv", onlyNew: true });
  sent = { "in/a.csv": rows(2) };
  await sync({ from: "in/*.csv", to: "out.csv", moveTo: "done" });
  expect(await held("out.csv", IDS)).toEqual(["1", "2"]);
});

test("a link that the pattern names brings no file twice, and no link is left broken", async () => {
  const { sync, failure, at, names } = feedBench({ "in/a/data/1.csv": rows(1), "in/b/note": "" });
  symlinkSync("../a/data", at("in/b/data"));
  const settings = { from: "in/*/data/*.csv", to: "out.csv" };
  expect((await sync(settings)).rowCount).toBe(1);
  symlinkSync("1.csv", at("in/a/data/latest.csv"));
  expect((await failure({ ...settings, moveTo: "done" })).message).toMatch(/latest\.csv is a link/);
  expect(names("done")).toEqual([]);
});

test("a corrected file leaves the records that other files have in its partitions", async () => {
  const { sync, write, held } = feedBench({ "in/east.csv": rows(3), "in/west.csv": rows(6) });
  const settings = { from: "in/*.csv", to: TARGETS.partitions, mode: "replacePartitions", onlyNew: true };
  await sync(settings);
  write({ "in/west.csv": rows(9) });
  await sync(settings);
  expect([(await sync(settings)).rowCount, await held("lake", IDS)]).toEqual([0, ["3", "9"]]);
});

test("a file is known by its unpacked content, and by the part that is read", async () => {
  const { sync, write, held } = feedBench({ "1.csv": rows(4), "2.csv": rows(5) });
  const load = (from) => sync({ from, to: "out.csv", onlyNew: true });
  for (const [level, ids] of [
    [1, [1, 2]],
    [0, [1, 2]],
    [9, [1, 2, 3]],
  ]) {
    write({ "a.csv.gz": gzipSync(rows(...ids), { level }) });
    await load("a.csv.gz");
  }
  for (const sheet of ["1", "2"]) await sync({ from: `${sheet}.csv`, to: { file: "b.xlsx", sheet: `s${sheet}` } });
  for (const sheet of ["s1", "s2", "s1"]) await load({ file: "b.xlsx", sheet });
  for (const [members, inZip] of [
    [[6], "*"],
    [[6, 7, 8], "7.csv"],
    [[6, 7, 8], "*"],
  ]) {
    write({ "c.zip": await zipOf(Object.fromEntries(members.map((id) => [`./${id}.csv`, rows(id)]))) });
    await load({ file: "c.zip", inZip });
  }
  expect((await held("out.csv", IDS)).join("")).toBe("12345678");
});

test("a file that was moved away has not grown, and what its writer still adds is kept", async () => {
  const { sync, write, held, at, read } = feedBench({ "in/a.csv": rows(1), "in/b.csv": rows(5) });
  const settings = { from: "in/*.csv", to: "out.csv", moveTo: "done" };
  const writer = openSync(at("in/b.csv"), "a");
  await sync(settings);
  writeSync(writer, "late\n");
  closeSync(writer);
  write({ "in/a.csv": rows(1, 2) });
  await sync(settings);
  expect([await held("out.csv", IDS), read("done/b.csv")]).toEqual([["1", "1", "2", "5"], `${rows(5)}late\n`]);
});

test("with a watermark, each file of a pattern has its own", async () => {
  const { sync, write } = feedBench({ "in/east.csv": "id,n\n1,a\n2,a\n3,a\n", "in/west.csv": "id,n\n1,b\n2,b\n" });
  const settings = { from: "in/*.csv", to: "out.csv", watermark: "id" };
  expect((await sync(settings)).rowCount).toBe(5);
  write({ "in/west.csv": "id,n\n1,b\n2,b\n3,b\n" });
  expect((await sync(settings)).rowCount).toBe(1);
});

test("in one feed, overlapping files and the file of a missed day bring each record once", async () => {
  const range = (from, to) => rows(...Array.from({ length: to - from }, (_, i) => from + i));
  const { sync, write, held, at, failure } = feedBench({
    "in/1.csv": range(0, 1500),
    "in/3.csv": range(2000, 4000),
    "in/4.csv": range(3900, 4100),
  });
  const settings = {
    from: { file: "in/*.csv", fileColumn: "file" },
    to: "out.parquet",
    watermark: "id",
    feed: "orders",
  };
  expect((await failure({ ...settings, feed: undefined })).name).toBe("AmbiguousFeed");
  expect(await sync(settings)).toMatchObject({ rowCount: 3600, watermark: "4099" });
  write({ "in/2.csv": range(1400, 2000), "in/5.csv": range(4050, 4200) });
  expect((await sync(settings)).rowCount).toBe(600);
  expect(await sync(settings)).toMatchObject({ rowCount: 0, watermark: "4199" });
  expect(await held("out.parquet", "SELECT count(*), count(DISTINCT id) AS n, max(file) FROM t")).toEqual([
    "4200 4200 in/5.csv",
  ]);
  rmSync(at("out.parquet"));
  expect((await sync(settings)).rowCount).toBe(4200);
});

test("a source that is one link is not moved either", async () => {
  const { failure, at, names } = feedBench({ "data/a.csv": rows(1) });
  symlinkSync("data/a.csv", at("latest.csv"));
  expect((await failure({ from: "latest.csv", to: "out.csv", moveTo: "done" })).message).toMatch(/link/);
  expect(names("data")).toEqual(["a.csv"]);
});

test("stored lists of files, partitions and workbooks go on as they were", async () => {
  const { folder, sync, write, held } = feedBench();
  cpSync("test/fixtures/feeds", folder, { recursive: true });
  write({ "in/orders-3.csv.gz": gzipSync("id,day,amount\n4,2026-03-03,1\n") });
  await sync({ from: "in/orders-3.csv.gz", to: "book.xlsx" });
  for (const to of ["all.csv", { file: "lake/orders", partitionBy: "day" }])
    expect((await sync({ from: "in/orders-*.csv.gz", to, onlyNew: true })).files).toEqual(["in/orders-3.csv.gz"]);
  for (const from of ["all.csv", "lake/orders", "book.xlsx"])
    expect(await held(from, "FROM t ORDER BY id")).toEqual([
      "1 2026-03-01 1.5",
      "2 2026-03-02 2.25",
      "3 2026-03-02 7",
      "4 2026-03-03 1",
    ]);
});
