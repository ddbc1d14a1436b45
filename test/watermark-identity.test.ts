import { expect, test } from "vitest";
import { timedBench } from "./support/copying.ts";
import { newTable } from "./support/tables.ts";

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
])("a file with %s", async ([, first, second, count]) => {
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
])("a table whose rows are replaced, with %s", async ([, columns, first, second, count]) => {
  const { sql, sync } = timedBench(grants);
  const from = newTable();
  const load = async () => (await sync({ from, to: "out.jsonl", watermark: "n" })).rowCount;
  await sql(`CREATE TABLE ${from.table} (${columns}); INSERT INTO ${from.table} VALUES ${first}`);
  await load();
  await sql(`DELETE FROM ${from.table}; INSERT INTO ${from.table} VALUES ${second}`);
  expect([await load(), await load()]).toEqual([count, 0]);
});
