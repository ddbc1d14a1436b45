import { DuckDBInstance } from "@duckdb/node-api";
import { describe, expect, test } from "vitest";
import { runJob } from "../../support/records.ts";

const files = {
  "t.csv":
    "id,amount,day,zip,name\n1,9,31/01/2026,007,a\n2,100,01/02/2026,120,b\n3,20,02/02/2026,030,c\n4,n/a,03/02/2026,040,d\n",
  "s.csv": "id,section,price\n1,1.1,1.5\n2,1.10,1.50\n3,2.25,7\n",
  "prices.csv": "price,zip\n1.5,007\n1.50,120\n",
  "one.csv": "section,title\n1.1,first\n2.25,other\n",
  "ten.csv": "section,title\n1.10,tenth\n",
};
const grants = { connections: { db: { duckdb: "db.duckdb" } } };
const tableFor = (query) =>
  Object.fromEntries(
    ["t", "s", "one", "ten"]
      .filter((name) => new RegExp(`\\b${name}\\b`).test(query))
      .map((name) => [name, `${name}.csv`]),
  );
const sql = (query, more = {}) => runJob("sql", { query, tables: tableFor(query), ...more }, { files, grants });

const AS_TEXT = /would be compared as text/;
const SCRIPTS = [
  "CREATE TABLE x AS SELECT amount AS v FROM t; SELECT max(v) FROM x",
  "CREATE TABLE x AS FROM t ORDER BY amount; SELECT 1",
  "CREATE TABLE x (k INT, v TEXT); INSERT INTO x (v, k) SELECT amount, id FROM t; FROM x ORDER BY v",
  "CREATE TABLE x AS FROM t; ALTER TABLE x RENAME amount TO v; ALTER TABLE x RENAME TO y; SELECT min(v) FROM y",
  "CREATE TABLE x AS SELECT id, '' AS v FROM t; UPDATE x SET v = amount FROM t WHERE t.id = x.id; SELECT max(v) FROM x",
  "CREATE TABLE x (k INT PRIMARY KEY, v TEXT); INSERT OR REPLACE INTO x SELECT id, amount FROM t; SELECT max(v) FROM x",
  "CREATE TABLE x AS FROM t; DELETE FROM x WHERE amount > '50'",
  "CREATE VIEW x AS SELECT amount AS v FROM t; CREATE MACRO most(a) AS max(a); SELECT most(v) FROM x",
  "PREPARE p AS SELECT max(amount) FROM t; EXECUTE p",
];

describe("text that looks like numbers or dates", () => {
  test.each([
    "SELECT max(amount) AS amount FROM t",
    "SELECT arg_max(id, amount), 1 FROM t",
    "SELECT median(amount) FROM t",
    "SELECT greatest(amount, '5') FROM t",
    "SELECT list_sort(list(amount)) FROM t",
    "SELECT list_max(list(amount)) FROM t",
    "SELECT list_filter([amount], lambda x: x > '50') FROM t",
    "SELECT string_agg(name ORDER BY amount) FROM t",
    "SELECT id FROM t ORDER BY amount DESC LIMIT 1",
    "SELECT id, amount FROM t ORDER BY 2",
    "SELECT amount AS v FROM t ORDER BY v",
    "SELECT amount FROM t ORDER BY ALL",
    "FROM t ORDER BY amount IS NULL, amount",
    "FROM t ORDER BY CASE WHEN amount = 'n/a' THEN 1 ELSE 0 END, amount",
    "PIVOT t ON id % 2 USING max(amount)",
    "SELECT rank() OVER (ORDER BY amount) FROM t",
    "SELECT max(amount) OVER () FROM t",
    "SELECT max(COLUMNS(*)) FROM t",
    "FROM t WHERE amount > '50'",
    "FROM t WHERE day BETWEEN '01/02/2026' AND '28/02/2026'",
    "FROM t a JOIN t b ON a.amount < b.amount",
    "FROM t a ASOF JOIN t b ON a.day >= b.day",
    "WITH c(k, v) AS (SELECT id, amount FROM t) SELECT max(v) FROM (SELECT * FROM c)",
    "SELECT max(v) FROM (SELECT * RENAME (amount AS v) FROM t)",
    "SELECT max(v) FROM (SELECT '1' AS v UNION ALL SELECT amount FROM t)",
    "SELECT max(nullif(trim(amount), 'n/a')) FROM t",
    "SELECT max(coalesce(amount, '0')) FROM t WHERE id IN (SELECT id FROM s)",
    "SELECT (SELECT max(b.amount) FROM t b WHERE b.id <= a.id) FROM t a",
    "SELECT max(v) FROM t, unnest([amount]) u(v)",
    "SELECT max(value) FROM (UNPIVOT t ON amount)",
    "PIVOT t ON name USING max(amount)",
    "FROM (PIVOT t ON name USING count(*) GROUP BY amount) ORDER BY amount",
    "SELECT a FROM (PIVOT t ON name USING max(amount))",
    "SELECT a_n FROM (PIVOT t ON name USING count(*) AS n, sum(id) AS m GROUP BY amount) ORDER BY amount",
    "SELECT max(regexp_replace(amount, 'n/a', '0')) FROM t",
    "SELECT list_transform([1], lambda x: amount > '5') FROM t",
    ...SCRIPTS,
  ])("%s is refused", async (query) => {
    expect((await sql(query)).error?.message).toMatch(AS_TEXT);
  });

  test.each(["SELECT max(amount) FROM t", SCRIPTS[0], SCRIPTS[7]])("%s is refused with a connection", async (query) => {
    expect((await sql(query, { connection: "db" })).error?.message).toMatch(AS_TEXT);
  });

  test.each([
    ["SELECT min(amount::VARCHAR) AS v FROM t", "100"],
    ["SELECT min(v) AS v FROM (SELECT CAST(amount AS TEXT) AS v FROM t)", "100"],
    ["CREATE VIEW x AS SELECT amount::VARCHAR AS v FROM t; SELECT min(v) AS v FROM x", "100"],
    ["SELECT max(try_cast(amount AS INT)) AS v FROM t", 100],
    ["SELECT amount AS v FROM t ORDER BY try_cast(amount AS INT), amount LIMIT 1", "9"],
    ["SELECT max(amount) AS v FROM (SELECT name AS amount FROM t)", "d"],
    ["SELECT arg_min(amount, id) AS v FROM t", "9"],
    ["SELECT max(zip) AS v FROM t", "120"],
    ["SELECT id AS v FROM t ORDER BY strptime(day, '%d/%m/%Y') LIMIT 1", 1],
    ["SELECT id AS v FROM t ORDER BY substr(day, 4, 2), substr(day, 1, 2) LIMIT 1", 1],
    ["SELECT max(CASE WHEN amount = 'n/a' THEN 'x' ELSE name END) AS v FROM t", "x"],
    ["SELECT max(r.n) AS v FROM (SELECT {a: amount, n: name} AS r FROM t)", "d"],
    ["SELECT max(b.name) AS v FROM t a JOIN t b USING (amount) WHERE EXISTS (FROM t c WHERE c.day = a.day)", "d"],
    ["CREATE TABLE x AS FROM t WHERE id < 4; ALTER TABLE x ALTER amount TYPE INT; SELECT max(amount) AS v FROM x", 100],
    ["CREATE TABLE x (v INT); INSERT INTO x SELECT amount FROM t WHERE id < 4; SELECT max(v) AS v FROM x", 100],
  ])("%s gives %j", async (query, v) => {
    const { output, error } = await sql(query);
    expect(error ?? output.rows).toEqual([{ v }]);
  });
});

describe("two spellings of one number", () => {
  test.each([
    "SELECT section, count(*) FROM s GROUP BY ALL",
    "SELECT DISTINCT section FROM s",
    "SELECT count(DISTINCT section::VARCHAR) FROM s",
    "SELECT row_number() OVER (PARTITION BY section) FROM s",
    "FROM one JOIN ten USING (section)",
    "FROM t JOIN s ON t.zip = s.id",
    "FROM one, ten WHERE one.section = ten.section",
    "FROM one WHERE section IN (SELECT section FROM ten)",
    "FROM one WHERE NOT EXISTS (FROM ten WHERE ten.section = one.section)",
    "SELECT section FROM one UNION SELECT section FROM ten",
    "SELECT section FROM one EXCEPT SELECT section FROM ten",
    "CREATE TABLE x AS FROM s; SELECT DISTINCT section FROM x",
  ])("make %s ambiguous", async (query) => {
    expect((await sql(query)).error?.name).toBe("AmbiguousKey");
  });

  test.each([
    ["SELECT DISTINCT * FROM s", 3],
    ["SELECT id, price FROM s GROUP BY ALL ORDER BY price", 3],
    ["FROM s WHERE price = (SELECT min(price) FROM s)", 2],
    ["FROM s JOIN (SELECT min(price) AS least FROM s) ON price = least", 2],
    ["FROM s a WHERE EXISTS (FROM s b WHERE b.price > a.price)", 2],
    ["SELECT (SELECT count(*) FROM s b WHERE b.price > a.price) FROM s a", 3],
    ["FROM s a JOIN s b USING (id, price)", 3],
    ["FROM s WHERE price = 1.5 OR price = section", 2],
    ["SELECT DISTINCT price::DECIMAL(18,2) FROM s", 2],
    ["FROM one UNION FROM ten", 3],
    ["SELECT DISTINCT price, zip FROM 'prices.csv'", 2],
    ["FROM s a JOIN s b USING (id) WHERE a.price <> b.price", 0],
    ["FROM t JOIN s ON t.zip = s.id::VARCHAR OR t.zip::INT = s.id + 6", 1],
    ["SELECT zip FROM t UNION SELECT id FROM s", 7],
  ])("are no fault in %s", async (query, rowCount) => {
    const { output, error } = await sql(query);
    expect(error ?? output.rowCount).toBe(rowCount);
  });

  test.each([
    ["string", 3],
    ["decimal", 2],
  ])("are settled by the type %s", async (type, rowCount) => {
    const s = { file: "s.csv", fields: [{ name: "id" }, { name: "section", type }, { name: "price" }] };
    expect((await sql("SELECT DISTINCT section FROM s", { tables: { s } })).output.rowCount).toBe(rowCount);
  });

  test("stay apart in the key of an upsert", async () => {
    const settings = { to: "out.csv", mode: "upsert", key: "section" };
    const { folder, read } = await sql("FROM one", settings);
    const { error } = await runJob("sql", { query: "FROM 'ten.csv'", ...settings }, { folder });
    expect([error?.name, read("out.csv")]).toEqual(["AmbiguousKey", files["one.csv"]]);
  });
});

describe("in a graph", () => {
  const graph = (sources, ...nodes) => {
    const all = [...nodes, { type: "OUTPUT_PORT" }].map((node, i) => ({ id: `n${i}`, ...node }));
    return runJob(
      "dataflow",
      {
        nodes: [...sources.map((id) => ({ id, type: "FLAT_FILE_READER", fileURL: `${id}.csv` })), ...all],
        edges: [
          ...sources.map((from, i) => ({ from, to: `n0:${i}` })),
          ...all.slice(1).map(({ id }, i) => ({ from: `n${i}`, to: id })),
        ],
      },
      { files: { ...files, "commas.csv": "k;v\na;10,5\nb;9,25\nc;n/a\nd;100\n" } },
    );
  };
  const passOn = { type: "SQL", query: "FROM in0" };

  test.each([
    [[{ type: "FILTER", where: "amount > '50'" }]],
    [
      [
        { type: "MAP", set: { v: "trim(amount)" } },
        { type: "AGGREGATE", set: { v: "max(v)" } },
      ],
    ],
    [[passOn, { type: "AGGREGATE", set: { amount: "arg_max(id, amount)" } }]],
    [[{ type: "SQL", query: "FROM in0 ORDER BY 2" }]],
  ])("%j does not compare text", async (nodes) => {
    expect((await graph(["t"], ...nodes)).error?.message).toMatch(AS_TEXT);
  });

  test.each([
    [["s"], [{ type: "DEDUP", by: "section" }]],
    [["s"], [passOn, { type: "DEDUP", by: "section" }]],
    [["s"], [{ type: "AGGREGATE", by: "section", set: { n: "count(*)" } }]],
    [["one", "ten"], [{ type: "JOIN", key: "section" }]],
    [
      ["one", "ten"],
      [{ type: "CONCAT" }, { type: "DEDUP", by: "section" }],
    ],
  ])("%j through %j is ambiguous", async (sources, nodes) => {
    expect((await graph(sources, ...nodes)).error?.name).toBe("AmbiguousKey");
  });

  test("amounts in two spellings are deduplicated with their records", async () => {
    const { output } = await graph(["s"], { type: "DEDUP" });
    expect(output.edges.map(({ records }) => records)).toEqual([3, 3]);
  });

  test.each([
    { type: "SORT", by: "v" },
    { type: "AGGREGATE", by: "v", set: { k: "min(k)" } },
  ])("%j puts numbers first, by value", async (node) => {
    const { output } = await graph(["commas"], node);
    expect(output.records.map(({ k }) => k).join("")).toBe("badc");
  });
});

test("a computed amount has the same type in Parquet whatever the day holds", async () => {
  const query =
    "SELECT sum(v) AS total, max(v) * 2 AS twice, count(v) AS n, sum(v)::DECIMAL(38,2) AS fixed FROM 'in.csv'";
  const typesFor = async (rows) => {
    const more = { files: { "in.csv": `k,v\n${rows}` }, params: { day: "1" } };
    const { folder } = await runJob("sql", { query, to: "${day}.parquet" }, more);
    // As other programs see it.
    const instance = await DuckDBInstance.create();
    const result = await (await instance.connect()).run(`FROM '${folder}/1.parquet'`);
    instance.closeSync();
    return result.columnTypes().map(String);
  };
  for (const rows of ["a,10.50\n", "a,1.125\n", "a,7\n", ""])
    expect(await typesFor(rows)).toEqual(["DECIMAL(38,18)", "DECIMAL(38,18)", "BIGINT", "DECIMAL(38,2)"]);
});

describe("a median of undeclared decimals", () => {
  const more = { files: { "in.csv": "v,day\n1.5,2026-01-01\n2.0,2026-01-03\n" } };

  test.each([
    ["median(v)", { "median(v)": 1.75 }],
    ["median(DISTINCT v) FILTER (v > 0) AS m, mad(v) AS d", { m: 1.75, d: 0.25 }],
    ["quantile_cont(v, [0.25]) OVER () AS m", { m: [1.625] }],
    ["percentile_cont(0.25) WITHIN GROUP (ORDER BY v DESC) AS m", { m: 1.875 }],
  ])("is not cut in %s", async (list, row) => {
    const { output, error } = await runJob("sql", { query: `SELECT ${list} FROM 'in.csv'` }, more);
    expect(error ?? output.rows[0]).toEqual(row);
  });

  test("is refused where it cannot be made exact", async () => {
    const { error } = await runJob("sql", { query: "SELECT median(v), median(day) FROM 'in.csv'" }, more);
    expect(error?.message).toMatch(/would be cut/);
  });

  test.each([
    { type: "AGGREGATE", set: { m: "median(v)" } },
    { type: "SQL", query: "SELECT median(v) AS m FROM in0" },
  ])("is not cut in %j", async (node) => {
    const nodes = [
      { id: "a", type: "FLAT_FILE_READER", fileURL: "in.csv" },
      { id: "b", ...node },
      { id: "c", type: "OUTPUT_PORT" },
    ];
    const edges = [
      { from: "a", to: "b" },
      { from: "b", to: "c" },
    ];
    const { output, error } = await runJob("dataflow", { nodes, edges }, more);
    expect(error ?? output.records).toEqual([{ m: 1.75 }]);
  });
});
