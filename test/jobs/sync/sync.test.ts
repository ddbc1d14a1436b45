import { readdirSync, readFileSync, rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sync as syncJob } from "../../../lib/jobs/sync/job.ts";
import { runJob } from "../../support/records.ts";
import { SLOW } from "../../support/suites.ts";
import { benchWith } from "../../support/tables.ts";

// What holds for tables is in test/support/tables.ts, which sql.test.ts runs on DuckDB.

describe("into a file that has records", () => {
  test.each([
    [
      "append takes the file's form",
      "csv",
      {},
      '\ufeffReport\r\n\r\nid;price;note\r\n1;1,50;" x"',
      "price,id\n2.25,2\n",
      '\ufeffReport\r\n\r\nid;price;note\r\n1;1,50;" x"\r\n2;2,25;\r\n',
    ],
    ["append to a header alone", "csv", {}, "a,b\n", "b,a\n1,007\n", "a,b\n007,1\n"],
    ["append to an empty file", "csv", {}, "", "a\n1\n", "a\n1\n"],
    [
      "upsert keeps places and other cells",
      "csv",
      { key: "id" },
      "id;n;note\n2;1,50; a\n1;2,0;b\n",
      "id,n\n3,7\n1,8.5\n",
      "id;n;note\n2;1,50; a\n1;8,5;b\n3;7;\n",
    ],
    ["upsert tells 007 from 7", "csv", { key: "id" }, "id,n\n007,1\n7,2\n", "id,n\n7,3\n", "id,n\n007,1\n7,3\n"],
    ["upsert into a header alone", "csv", { key: "id" }, "id,n\n", "id,n\n7,3\n", "id,n\n7,3\n"],
    [
      "upsert with a column named rowid",
      "csv",
      { key: "id" },
      "id,rowid\n1,9\n2,\n",
      "id,rowid\n2,\n3,1\n",
      "id,rowid\n1,9\n2,\n3,1\n",
    ],
    ["append to JSON Lines", "jsonl", {}, '{ "a": 1.10 }', "a,b\n2,x\n", '{ "a": 1.10 }\n{"a":2,"b":"x"}\n'],
    [
      "upsert into JSON Lines",
      "jsonl",
      { key: "a" },
      '\ufeff{ "a": 1 }\r\n\n{"a":2,"c":[1.10]}\n',
      "a,b\n2,x\n3,y\n",
      '{ "a": 1 }\n{"a":2,"c":[1.10],"b":"x"}\n{"a":3,"b":"y"}\n',
    ],
    ["replace", "csv", { mode: "replace" }, "x\n1\n", "a\n2\n", "a\n2\n"],
  ])("%s", async (_, extension, more, old, fresh, expected) => {
    const to = `out.${extension}`;
    const { error, read } = await runJob(
      "sync",
      { from: "in.csv", to, ...more },
      { files: { [to]: old, "in.csv": fresh } },
    );
    expect(error).toBeUndefined();
    expect(read(to)).toBe(expected);
  });

  test("a column that the file lacks is refused", async () => {
    const files = { "in.csv": "a,b\n1,2\n", "out.csv": "a\n0\n" };
    const { error, read } = await runJob("sync", { from: "in.csv", to: "out.csv" }, { files });
    expect([error.name, read("out.csv")]).toEqual(["UnknownColumn", "a\n0\n"]);
  });

  test("Parquet takes more decimal places, and no code as a number", async () => {
    const { sync, job, write } = benchWith({});
    const settings = { from: "in.csv", to: "out.parquet" };
    write("in.csv", "id,n\n1,1\n2,2\n");
    await sync(settings);
    write("in.csv", "n,id\n0.25,2\n");
    await sync({ ...settings, key: "id" });
    write("in.csv", "id\n3\n");
    await sync(settings);
    write("in.csv", "id\n007\n");
    expect((await job("sync", settings)).error.name).toBe("ValueDoesNotFit");
    expect((await job("sql", { query: "FROM 'out.parquet'" })).output.rows.map(Object.values)).toEqual([
      [1, 1],
      [2, 0.25],
      [3, null],
    ]);
  });

  test("jobs that overlap lose nothing", async () => {
    const { sync, write, folder } = benchWith({});
    for (const n of [1, 2, 3]) write(`${n}.csv`, `n\n${n}\n`);
    await Promise.all([1, 2, 3].map((n) => sync({ from: `${n}.csv`, to: "out.csv" })));
    expect(readFileSync(join(folder, "out.csv"), "utf8").split("\n").sort()).toEqual(["", "1", "2", "3", "n"]);
  });
});

describe("a file's watermark", () => {
  function setUp(more = {}) {
    const bench = benchWith({});
    const settings = { from: "in.csv", to: "out.csv", watermark: "at", ...more };
    const load = async (rows, others = {}) => {
      bench.write("in.csv", `id,at\n${rows.replaceAll(" ", "\n")}\n`);
      return (await bench.sync({ ...settings, ...others })).rowCount;
    };
    const held = () => readFileSync(join(bench.folder, "out.csv"), "utf8").trim().split("\n").slice(1).join(" ");
    return { ...bench, settings, load, held };
  }

  test("ties and empty values are copied once, whatever types the file is read with", SLOW, async () => {
    const { load, held } = setUp();
    expect([await load(""), await load("a,9 b,10 c,"), await load("a,9 b,10 c,")]).toEqual([0, 3, 0]);
    expect([await load("d,10"), await load("b,10 d,10 c, e,10.5"), await load("c,"), await load("e,10.5")]).toEqual([
      1, 1, 0, 0,
    ]);
    expect(held()).toBe("a,9 b,10 c, d,10 e,10.5");
  });

  test("10 and 10.0 are one watermark", async () => {
    const { load } = setUp();
    expect([await load("a,10"), await load("b,10.0"), await load("a,10 b,10.0")]).toEqual([1, 1, 0]);
  });

  test("an upsert sees a record change and change back at one watermark", SLOW, async () => {
    const { sync, write } = setUp();
    const counts = [];
    for (const value of ["x", "y", "x", "x"]) {
      write("in.csv", `id,at,v\n1,5,${value}\n`);
      counts.push((await sync({ from: "in.csv", to: "out.csv", key: "id", watermark: "at" })).rowCount);
    }
    expect(counts).toEqual([1, 1, 1, 0]);
  });

  test("a crash between the two renames loses nothing", SLOW, async () => {
    const { load, held, write } = setUp();
    await load("a,1");
    await load("a,1 b,2");
    write("out.csv", "id,at\na,1\n");
    expect(await load("a,1 b,2 c,3")).toBe(2);
    expect(held()).toBe("a,1 b,2 c,3");
  });

  test("the ledger is put before the target", async () => {
    const committed = [];
    const stage = async ({ Key }) => ({ commit: async () => void committed.push(Key), discard: async () => undefined });
    const download = async ({ Key }, path) => (Key === "in.csv" ? writeFile(path, "at\n1\n").then(() => "tag") : null);
    const grants = { hasLocalFiles: false, buckets: { lake: "s3://real" }, aws: { files: { download, stage } } };
    await runJob("sync", { from: "s3://lake/in.csv", to: "s3://lake/a/out.csv", watermark: "at" }, { grants });
    expect(committed).toEqual(["a/.out.csv.watermarks", "a/out.csv"]);
  });

  test("a deleted target starts again, and so does a replaced one", SLOW, async () => {
    const { load, held, folder } = setUp();
    await load("a,1 b,2");
    rmSync(join(folder, "out.csv"));
    expect([await load("a,1 b,2"), await load("z,0", { mode: "replace" }), await load("z,0 a,1")]).toEqual([2, 1, 1]);
    expect(held()).toBe("z,0 a,1");
  });

  test("another sync keeps it, and an edit is noticed", SLOW, async () => {
    const { load, job, write, settings } = setUp();
    await load("a,5");
    await load("b,1", { watermark: undefined });
    expect([await load("c,2", { feed: "other" }), await load("a,5")]).toEqual([1, 0]);
    write("out.csv", "id,at\n");
    await load("b,1", { watermark: undefined });
    expect((await job("sync", settings)).error.name).toBe("FileChanged");
  });

  test("text is refused, and nothing is written", async () => {
    const { job, write, settings, folder } = setUp();
    write("in.csv", "id,at\n1,03/04/2026\n");
    expect((await job("sync", settings)).error.name).toBe("InvalidWatermark");
    expect(readdirSync(folder)).toEqual(["in.csv"]);
  });
});

test.each([{ mode: "upsert" }, { mode: "append", key: "id" }, { feed: "orders" }])(
  "%j is refused when it is read",
  (more) => {
    expect(syncJob.schema.safeParse({ from: "a.csv", to: "b.csv", ...more }).success).toBe(false);
  },
);
