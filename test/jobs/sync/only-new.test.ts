import { rmSync, utimesSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { LocalFile } from "../../../lib/job-kit/files/local-file.ts";
import { feedBench } from "../../support/feeds.ts";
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
  const { stage, remove } = LocalFile.prototype;
  const spies = [
    vi.spyOn(LocalFile.prototype, "stage").mockImplementation(async function (...args) {
      const staged = await stage.apply(this, args);
      return { ...staged, commit: async () => (step(), staged.commit()) };
    }),
    vi.spyOn(LocalFile.prototype, "remove").mockImplementation(async function (...args) {
      return (step(), remove.apply(this, args));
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
  await sync({ ...settings, from: { file: "in/*.csv", order: "modified" } });
  expect(read("out.csv")).toContain("1,new");
});

test.for(["out.csv", TARGETS["a table"]])(
  "a replacement follows a snapshot, also an empty one and one that goes back: %j",
  async (to) => {
    const { sync, write, held } = feedBench();
    const settings = { from: "in/*.csv", to, mode: "replace", onlyNew: true };
    for (const [name, ids] of [
      ["a", [1]],
      ["b", [2]],
      ["b", []],
      ["b", [2]],
    ]) {
      write({ [`in/${name}.csv`]: rows(...ids) });
      expect([(await sync(settings)).fileCount, (await sync(settings)).fileCount]).toEqual([1, 0]);
      expect(await held(to, IDS)).toEqual(ids.map(String));
    }
  },
);

test("with a watermark, overlapping files and the file of a missed day bring each record once", async () => {
  const range = (from, to) => rows(...Array.from({ length: to - from }, (_, i) => from + i));
  const { sync, write, held, at } = feedBench({
    "in/1.csv": range(0, 1500),
    "in/3.csv": range(2000, 4000),
    "in/4.csv": range(3900, 4100),
  });
  const settings = { from: "in/*.csv", to: "out.parquet", watermark: "id" };
  expect(await sync(settings)).toMatchObject({ rowCount: 3600, watermark: "4099" });
  write({ "in/2.csv": range(1400, 2000), "in/5.csv": range(4050, 4200) });
  expect((await sync(settings)).rowCount).toBe(600);
  expect(await sync(settings)).toMatchObject({ rowCount: 0, watermark: "4199" });
  expect(await held("out.parquet", "SELECT count(*), count(DISTINCT id) AS n FROM t")).toEqual(["4200 4200"]);
  rmSync(at("out.parquet"));
  expect((await sync(settings)).rowCount).toBe(4200);
});
