import { cpSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  DAY,
  expectCopiedOnce,
  fileSource,
  HOUR,
  MINUTE,
  roomyTarget,
  tableSource,
  testWatermarks,
  timedBench,
} from "../../support/copying.ts";

const grants = { connections: { db: { duckdb: "shop.duckdb" } } };

describe("a DuckDB file", () => testWatermarks("duckdb", grants));

test.for([
  [1, "csv", "jsonl", { watermark: "seen" }],
  [2, "csv", "parquet", { watermark: "day", isDelta: true }],
  [3, "jsonl", "csv", { watermark: "id", key: "id" }],
  [4, "parquet", undefined, { watermark: "id" }],
  [5, undefined, "csv", { watermark: "seen" }],
])("copying in batches equals copying once: seed %j, from %s to %s, %j", async ([seed, from, to, options]) => {
  const bench = timedBench(grants);
  const source = from ? fileSource(bench, from, options.isDelta) : await tableSource(bench);
  await expectCopiedOnce(seed, bench, source, await roomyTarget(bench, to), options);
});

/** Files are written with a space for each line break. */
function setUp(more = {}) {
  const bench = timedBench();
  const settings = { from: "in.csv", to: "out.jsonl", watermark: "n", ...more };
  const attempt = async (text, others = {}, params = {}) => {
    const all = { ...settings, ...others };
    const name = (all.from.file ?? all.from).replace(/\$\{(\w+)\}/, (_, param) => params[param]);
    bench.write(name, `${text.replaceAll(" ", "\n")}\n`);
    const { output, error } = await bench.job("sync", all, { params });
    return error?.name ?? output.rowCount;
  };
  return { ...bench, settings, load: attempt, text: () => readFileSync(join(bench.folder, settings.to), "utf8") };
}

describe("a record in a file", () => {
  test.for([
    ["more decimal places", "id,n,v a,1,1.5", "id,n,v a,1,1.50 b,1,2.25", 1],
    ["a number among text", "id,n,v a,1,1.50", "id,n,v a,1,1.50 b,1,x c,1,y", 2],
    ["grouped digits among text", 'id,n,v a,1,"1,200.50"', 'id,n,v a,1,"1,200.50" b,1,x c,1,y', 2],
    ["a float among numbers", "id,n,v a,1,0.00001", "id,n,v a,1,1e-5 b,1,2", 1],
    ["a date among times", "id,n a,2024-01-01", "id,n a,2024-01-01T00:00:00 b,2024-01-01T10:00:00", 1],
    ["other columns", "id,n,v a,1,x", "w,n,id y,1,a y,1,b", 1],
    ["a renamed column", "n,id 1,b", "n,code 1,a 1,b", 1],
    ["a renamed first column of new records", "id,n a,1", "code,n b,1", 1],
    ["an equal record", "id,n a,1", "id,n a,1 a,1", 1],
    ["a code among text", "id,n,v a,1,1.1 b,1,x c,1,y", "id,n,v a,1,1.10 b,1,x c,1,y", 1],
    ["a correction", "id,n,v a,1,x b,2,x c,3,x", "id,n,v a,1,y b,2,x c,3,x", 0],
    ["only the latest records", "id,n,v a,1,x b,2,x c,3,x", "id,n,v a,1,y", 1],
    ["a zero date", "id,n a,2024-01-01 b,0000-00-00", "id,n a,2024-01-01 b,0000-00-00 c,0000-00-00", 1],
  ])("is copied once, with %s", async ([, first, second, count]) => {
    const { load } = setUp();
    expect([await load(first), await load(second), await load(second)]).toEqual([
      first.split(" ").length - 1,
      count,
      0,
    ]);
  });

  test("is not taken for one whose code is spelled like the same number", async () => {
    const { load, text } = setUp({ to: "out.csv" });
    expect([await load("code,n 1.1,1"), await load("code,n 1.10,1 1.1,1")]).toEqual([1, 1]);
    expect(await load("code,n 1.100,1")).toBe("AmbiguousRecord");
    const fields = [{ name: "code" }, { name: "n", type: "integer" }];
    expect(await load("code,n 1.100,1", { from: { file: "in.csv", fields } })).toBe(1);
    expect(text()).toBe("code,n\n1.1,1\n1.10,1\n1.100,1\n");
  });

  test("does not take an upsert back to an older version", async () => {
    const { load, text } = setUp({ key: "id", to: "out.csv" });
    const files = ["a,5,new", "a,3,old b,3,late", "a,3,old", "a,4,old a,6,newer"];
    const counts = [];
    for (const rows of files) counts.push(await load(`id,n,v ${rows}`));
    expect([counts, text()]).toEqual([[1, 1, 0, 1], "id,n,v\na,6,newer\nb,3,late\n"]);
  });
});

describe("late records", () => {
  const upTo = (last, ...missing) =>
    `n ${Array.from({ length: last }, (_, i) => i + 1)
      .filter((n) => !missing.includes(n))
      .join(" ")}`;

  test.for([
    [undefined, 59 * MINUTE, 1],
    [undefined, 2 * HOUR, 0],
    ["3h", 2 * HOUR, 1],
  ])("with the lateness %s, after %i ms: %i", async ([lateness, delay, count]) => {
    const { load, clock } = setUp({ lateness });
    await load(upTo(2000, 1));
    clock.time += delay;
    await load(upTo(2001, 1));
    expect(await load(upTo(2001))).toBe(count);
  });

  test("are found in a large load, of which the ledger soon keeps little", async () => {
    const { load, clock, folder } = setUp();
    const size = () => statSync(join(folder, ".out.jsonl.watermarks")).size;
    expect([await load(upTo(100_000, 1, 7, 9, 50_000)), await load(upTo(100_000, 9))]).toEqual([99_996, 3]);
    expect(size()).toBeLessThan(600_000);
    const counts = [];
    for (const last of [100_001, 100_002]) {
      clock.time += DAY;
      counts.push(await load(upTo(last)));
    }
    expect([counts, size() < 60_000]).toEqual([[2, 1], true]);
  });

  test("a stray id stops nothing", async () => {
    const { load, clock } = setUp();
    const counts = [];
    for (const last of [2000, 2001, 2002, 2003]) {
      counts.push(await load(`${upTo(last)} 999999999`));
      clock.time += DAY;
    }
    expect(counts).toEqual([2001, 1, 1, 1]);
  });
});

describe("sources of one target", () => {
  const daily = { from: "orders_${day}.csv" };

  test("a daily file that repeats earlier days needs a feed", async () => {
    const { load } = setUp(daily);
    expect(await load("id,n a,1", {}, { day: "1" })).toBe(1);
    expect(await load("id,n a,1 b,2", {}, { day: "2" })).toBe("AmbiguousFeed");
    expect(await load("id,n a,1 b,2", { feed: "orders" }, { day: "2" })).toBe(1);
    expect(await load("id,n a,1 b,2 c,2", { feed: "orders" }, { day: "3" })).toBe(1);
  });

  test("a feed goes on from several earlier files", async () => {
    const { load } = setUp(daily);
    expect([await load("id,n a,1", {}, { day: "1" }), await load("id,n b,2", {}, { day: "2" })]).toEqual([1, 1]);
    expect(await load("id,n a,1 z,1 b,2 c,3", { feed: "orders" }, { day: "3" })).toBe(2);
  });

  test("regions stay separate, and need a feed only if they have a record in common", async () => {
    const { load } = setUp({ from: "${region}.csv" });
    const [east, west, north] = ["east", "west", "north"].map((region) => ({ region }));
    const named = { feed: "${region}" };
    expect([await load("id,n a,1 b,2", {}, east), await load("id,n c,1", {}, west)]).toEqual([2, 1]);
    expect([await load("id,n a,1", {}, north), await load("id,n a,1", named, north)]).toEqual(["AmbiguousFeed", 1]);
    expect(await load("id,n a,1 b,2 d,3", named, east)).toBe(1);
  });

  test.for([
    [undefined, "AmbiguousFeed"],
    [true, 1],
    [false, 2],
  ])("a file of another name, with continues: %s", async ([continues, result]) => {
    const { load } = setUp();
    await load("id,n a,1");
    expect(await load("id,n a,1 b,2", { from: "other.csv", feed: "orders", continues })).toBe(result);
  });
});

describe("a file's ledger of format 1", () => {
  const fixtures = "test/fixtures/watermarks/format-1";
  const OLD = "id,n,v 1,2024-01-01,1.5 2,2024-01-02,2.5 3,,3";

  test.for([
    ["append.csv", "", {}],
    ["upsert.parquet", "", { key: "id" }],
    ["future.jsonl", " 4,2204-01-01,4", {}],
    ["append.csv", "", { from: "other.csv", feed: "orders", continues: true }],
  ])("copies nothing twice and loses nothing: %s %s %j", async ([to, stray, more]) => {
    const { load, folder, held } = setUp({ to, ...more });
    cpSync(fixtures, folder, { recursive: true });
    const rows = `${OLD.replace("2.5", "2.50")}${stray} 5,2024-01-02,5 6,2024-01-03,6`;
    expect([await load(rows), await load(rows)]).toEqual([2, 0]);
    expect(await held(to, "id")).toEqual(await held(more.from ?? "in.csv", "id"));
  });

  test("knows its records when they come again after a file without them", async () => {
    const { load, folder } = setUp({ to: "append.csv" });
    cpSync(fixtures, folder, { recursive: true });
    expect([await load("id,n,v 5,2024-01-02,5"), await load(OLD)]).toEqual([1, 0]);
  });
});

test.for([
  ["append.csv", {}],
  ["upsert.parquet", { key: "id" }],
])("a stored ledger of format 2 still knows its records: %s", async ([to, more]) => {
  const { load, folder, held } = setUp({ to, ...more });
  cpSync("test/fixtures/watermarks/format-2", folder, { recursive: true });
  const rows = "id,n,v 1,2024-01-01,1.5 2,2024-01-02,2.5 3,,3 4,2024-01-01,4";
  expect([await load(rows), await load(rows)]).toEqual([1, 0]);
  expect(await held(to, "id")).toEqual(["1", "2", "3", "4"]);
});
