import { describe, expect, test } from "vitest";
import { runJob } from "../../support/records.ts";
import { SLOW } from "../../support/suites.ts";

const AS_TEXT = /would be compared as text/;
const csvOf = (values) => `v\n${values.map((value) => `"${value}"`).join("\n")}\n`;
const sql = (query, files, more = {}) =>
  runJob("sql", { query, ...more }, { files, grants: { connections: { db: { duckdb: "db.duckdb" } } } });

test.each([
  [["9", "100", "20", ...Array(9).fill("pending")]],
  [["$9", "$100"]],
  [["$ 1000.25", "$   9.00"]],
  [["€\u00a01000,25", "€\u00a0999,00"]],
  [["US$1000.25", "US$999.00"]],
  [["USD 1000.25", "USD 999.00"]],
  [["USD -1.00", "USD -2.00"]],
  [["1000.25 EUR", "999.00 EUR"]],
  [["10 kg", "9 kg"]],
  [["(1000.25)", "(5.00)", "$ (7.00)"]],
  [["1000.25-", "5.00-", "7.00"]],
  [["9%", "100%"]],
  [["9:30", "10:15"]],
  [["1/9/26", "12/1/25"]],
  [["2026/9/1", "2026/10/1"]],
  [["Jan 2026", "Feb 2026"]],
  [["2026-01-31", "2026-02-01", "n/a"]],
  [["(blank)", "31/01/2026", "01/02/2026"]],
])("%j has no greatest text", async (values) => {
  expect((await sql("SELECT max(v) FROM 'in.csv'", { "in.csv": csvOf(values) })).error?.message).toMatch(AS_TEXT);
});

test.each([
  [["01234", "10001-1234", "90210"]],
  [["1001", "1002", "A-17"]],
  [["+15551234567", "+4912345678"]],
  [["$1000.25", "$2000.25"]],
  [["INV 10", "INV 9"]],
  [["12b", "9a"]],
  [["09:30", "10:15"]],
  [["2026/09/01", "2026/10/01"]],
  [["1984", "300", "Alien", "Heat", "Up"]],
])("%j is in order as text", async (values) => {
  const { output, error } = await sql("FROM 'in.csv' ORDER BY v", { "in.csv": csvOf(values.toReversed()) });
  expect(error ?? output.rows.map(({ v }) => v)).toEqual(values);
});

describe("in a file that is too large to be looked at whole", () => {
  const filler = `n/a,2.5,${"x".repeat(100)}\n`.repeat(15_000);
  const files = { "in.csv": `v,section,note\n${filler}9,1.1,a\n100,1.10,b\n${filler}` };

  test.each([
    ["SELECT max(v) FROM 'in.csv'", {}],
    ["SELECT max(v) FROM 'in.csv'", { connection: "db" }],
    ["BEGIN; CREATE TABLE x AS FROM 'in.csv'; COMMIT; FROM x ORDER BY v", { transaction: false }],
  ])("%s is refused with %j", SLOW, async (query, more) => {
    expect((await sql(query, files, more)).error?.message).toMatch(AS_TEXT);
  });

  test("two spellings of a key are found", async () => {
    const both = { "in.csv": `v,section,note\n9,1.1,a\n100,1.10,b\n${filler}${filler}` };
    expect((await sql("SELECT DISTINCT section FROM 'in.csv'", both)).error?.name).toBe("AmbiguousKey");
  });
});

describe("in JSON", () => {
  const files = {
    "in.jsonl": [
      '{"id":1,"user":{"name":"a","age":30},"v":"9"}',
      '{"id":2,"user":{"name":"b","age":4},"v":"100"}',
      '{"id":3,"v":"n/a"}',
    ].join("\n"),
  };

  test.each(["t.user.age", "user ->> 'age'", "v"])("%s is not ranked as text", async (value) => {
    expect((await sql(`SELECT max(${value}) FROM 'in.jsonl' t`, files)).error?.message).toMatch(AS_TEXT);
  });

  test.each(["ORDER BY t.user.name", "ORDER BY t.user.age::INT DESC", "WHERE t.user.age > 10"])(
    "%s runs",
    async (rest) => {
      const { output, error } = await sql(`SELECT id FROM 'in.jsonl' t ${rest} LIMIT 1`, files);
      expect(error ?? output.rows).toEqual([{ id: 1 }]);
    },
  );
});

test("a cast does not drop numbers with a decimal comma as it drops n/a", async () => {
  const files = { "in.csv": "k;v\na;1,25\nb;2\nc;n/a\n" };
  const sum = (text) => sql(`SELECT sum(try_cast(${text} AS DECIMAL(9,2))) AS v FROM 'in.csv'`, files);
  expect((await sum("v")).error?.message).toMatch(/holds "1,25"/);
  expect((await sum("replace(v, ',', '.')")).output.rows).toEqual([{ v: 3.25 }]);
});

test("SORT puts numbers first, however many words there are", async () => {
  const nodes = [
    { id: "a", type: "FLAT_FILE_READER", fileURL: "in.csv" },
    { id: "b", type: "SORT", by: "v" },
    { id: "c", type: "OUTPUT_PORT" },
  ];
  const edges = [
    { from: "a", to: "b" },
    { from: "b", to: "c" },
  ];
  const files = { "in.csv": csvOf(["open", "100", "open", "open", "9"]) };
  const { output } = await runJob("dataflow", { nodes, edges }, { files });
  expect(output.records.map(({ v }) => v)).toEqual(["9", "100", "open", "open", "open"]);
});

test.each([
  ["u.age > 10", undefined],
  ["u.age = 10", undefined],
  ["u.age > 10.1", [2]],
  ["u.age::DOUBLE > 10", [2]],
  ["u.rank > 1", [2]],
])("a number inside JSON is not rounded for %s", async (condition, ids) => {
  const files = { "in.jsonl": '{"id":1,"u":{"age":9,"rank":1}}\n{"id":2,"u":{"age":10.4,"rank":2}}\n' };
  const { output, error } = await sql(`SELECT id FROM 'in.jsonl' WHERE ${condition}`, files);
  expect(output?.rows.map(({ id }) => id) ?? error.message).toEqual(
    ids ?? expect.stringMatching(/10.4 would be rounded/),
  );
});
