import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { DAY, format1Source, timedBench } from "../../support/copying.ts";
import { SLOW } from "../../support/suites.ts";
import { newTable } from "../../support/tables.ts";

// An append has no key. These are the sources in which a new record looks most like a changed one.

const grants = { connections: { db: { duckdb: "shop.duckdb" } } };
const series = (count, row) => Array.from({ length: count }, (_, i) => row(i + 1)).join(" ");

test.for([
  ["batches of one", "n,v 1,a 2,b", "n,v 1,c 2,d", 2],
  ["an id beside the number", "n,id 1,a 2,b 3,c", "n,id 1,a 2,b 3,d", 1],
  ["a renamed second column", "n,sku 1,a 1,b", "n,product 1,c 1,d", 2],
  ["a renamed last column", "shop,n,sku s,1,a t,1,b", "shop,n,product s,1,c", 1],
  ["a column in place of another", "shop,n,sku s,1,a t,1,b", "shop,n,via s,1,web t,1,web u,1,web", 1],
  ["a correction", "n,v 1,a 2,b 3,c", "n,v 1,a 2,x 3,c", 0],
  ["a change in each of many", `n,v ${series(12, (n) => `${n},a`)}`, `n,v ${series(13, (n) => `${n},b`)}`, 1],
])("a file with %s", SLOW, async ([, first, second, count]) => {
  const { write, sync } = timedBench();
  const load = async (text) => {
    write("in.csv", `${text.replaceAll(" ", "\n")}\n`);
    return (await sync({ from: "in.csv", to: "out.jsonl", watermark: "n" })).rowCount;
  };
  await load(first);
  expect([await load(second), await load(second)]).toEqual([count, 0]);
});

const [T1, T2] = ["'2024-01-01 10:00:00'", "'2024-01-01 10:00:01'"];

test.for([
  ["an id beside the number", "n INT, id INT", "(1, 1), (2, 2)", "(1, 1), (2, 3)", 1],
  ["a number that is not first", "who TEXT, n INT", "('a', 1), ('b', 2)", "('a', 1), ('c', 2)", 1],
  ["other keys", "k INT PRIMARY KEY, n TIMESTAMP", `(1, ${T1}), (2, ${T2})`, `(3, ${T1}), (4, ${T2})`, 2],
  [
    "other names",
    "who TEXT, n TIMESTAMP, did TEXT",
    `('a', ${T1}, 'in'), ('b', ${T2}, 'in')`,
    `('c', ${T1}, 'in'), ('d', ${T2}, 'in')`,
    2,
  ],
  [
    "only the rows that wait",
    "who TEXT, n TIMESTAMP, did TEXT",
    `('a', ${T1}, 'in'), ('b', ${T2}, 'in')`,
    `('b', ${T2}, 'out')`,
    1,
  ],
  [
    "rows that only a late column tells apart",
    "a INT, b INT, c INT, d INT, e INT, n INT",
    "(0, 0, 0, 0, 1, 1), (0, 0, 0, 0, 2, 1)",
    "(0, 0, 0, 0, 1, 1), (0, 0, 0, 0, 3, 1)",
    1,
  ],
  [
    "an update",
    "who TEXT, n TIMESTAMP, did TEXT",
    `('a', ${T1}, 'in'), ('b', ${T2}, 'in')`,
    `('a', ${T1}, 'in'), ('b', ${T2}, 'out')`,
    0,
  ],
  [
    "an update of all",
    "n INT, who TEXT, did TEXT",
    "(1, 'a', 'in'), (2, 'b', 'in')",
    "(1, 'a', 'out'), (2, 'b', 'out')",
    0,
  ],
])("a table whose rows are replaced, with %s", SLOW, async ([, columns, first, second, count]) => {
  const { sql, sync } = timedBench(grants);
  const from = newTable();
  const load = async () => (await sync({ from, to: "out.jsonl", watermark: "n" })).rowCount;
  await sql(`CREATE TABLE ${from.table} (${columns}); INSERT INTO ${from.table} VALUES ${first}`);
  await load();
  await sql(`DELETE FROM ${from.table}; INSERT INTO ${from.table} VALUES ${second}`);
  expect([await load(), await load()]).toEqual([count, 0]);
});

test("a query's own time makes no row new on the watermark's date", async () => {
  const { sql, sync } = timedBench(grants);
  await sql("CREATE TABLE orders AS SELECT i AS id, DATE '2024-01-01' AS n FROM range(2) t(i)");
  const query = "SELECT *, now() AS loaded FROM orders";
  const load = async () =>
    (await sync({ from: { connection: "db", query }, to: "out.jsonl", watermark: "n" })).rowCount;
  expect([await load(), await load()]).toEqual([2, 0]);
});

function dailyFiles(settings) {
  const bench = timedBench(grants);
  async function load(day, text, more = {}) {
    bench.write(`${day}.csv`, `${text.replaceAll(" ", "\n")}\n`);
    bench.clock.time += DAY;
    const all = { from: "${day}.csv", to: "out.jsonl", watermark: "n", ...settings, ...more };
    const { output, error } = await bench.job("sync", all, { params: { day: String(day) } });
    return error?.name ?? output.rowCount;
  }
  return { ...bench, load };
}

test("daily files with the date of their export repeat the earlier days", SLOW, async () => {
  const { load } = dailyFiles();
  const file = (day) => `exported,id,n ${series(day + 1, (n) => `2024-01-0${day},${n},${n}`)}`;
  const named = { feed: "orders" };
  expect([await load(1, file(1)), await load(2, file(2))]).toEqual([2, "AmbiguousFeed"]);
  expect([await load(2, file(2), named), await load(3, file(3), named)]).toEqual([1, 1]);
});

test.for([
  [{}, 1100, 4400],
  [{ key: "id", to: newTable() }, 1099, 4397],
])("the file of a day that was missed is copied once: %j", SLOW, async ([more, count, total]) => {
  const { load, held } = dailyFiles({ feed: "orders", ...more });
  // Each day has a version of the record 0.
  const file = (day) => `id,n ${series(1100, (n) => `${n > 1 ? day * 10_000 + n : 0},2024-01-0${day}`)}`;
  const counts = [];
  for (const day of [2, 3, 1, 1, 2, 3, 4]) counts.push(await load(day, file(day)));
  expect(counts).toEqual([1100, 1100, count, 0, 0, 0, 1100]);
  expect(await held(more.to ?? "out.jsonl", "id")).toHaveLength(total);
});

test("an upsert takes the correction of a stray number", SLOW, async () => {
  const { load } = dailyFiles({ feed: "orders", key: "id" });
  const file = (n) => `id,n ${series(12, (i) => `${i},${i}`)} 0,${n}`;
  const counts = [];
  for (const n of [999_999, 14, 13, 15]) counts.push(await load(n, file(n)));
  expect(counts).toEqual([13, 1, 0, 1]);
});

test("a local time that goes back in autumn loses nothing", async () => {
  const { load } = dailyFiles({ feed: "orders" });
  const file = (...more) => ["id,n", series(1100, (i) => `${i},2024-10-27T02:59:00`), ...more].join(" ");
  const [last, back] = ["0,2024-10-27T02:59:59", "-1,2024-10-27T02:00:00"];
  expect([await load(1, file()), await load(2, file(last)), await load(3, file(last, back))]).toEqual([1100, 1, 1]);
});

test("a ledger of format 1 knows its rows after a column is added, though the target has other values", async () => {
  const bench = timedBench(grants);
  const settings = await format1Source(bench, "plain", "append", "TIMESTAMP");
  const [source, target] = [settings.from.table, settings.to.table];
  const stored = JSON.parse(readFileSync("test/fixtures/watermarks/format-1/tables.json", "utf8"));
  const rows = stored.duckdb.map((row) => `(${row.map((cell) => (cell === null ? "NULL" : `'${cell}'`)).join(", ")})`);
  await bench.sql(`
    CREATE TABLE stepyard_watermarks AS FROM (VALUES ${rows.join(", ")}) t(target, feed, seen, watermark_column, watermark);
    ALTER TABLE ${source} ADD channel TEXT DEFAULT 'web'; ALTER TABLE ${target} ADD channel TEXT`);
  await bench.sql(`UPDATE ${target} SET note = 'edited'`);
  expect((await bench.sync(settings)).rowCount).toBe(0);
});
