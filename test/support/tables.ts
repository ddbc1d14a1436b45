import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "./pipelines.ts";
import { runJob } from "./records.ts";

/** Runs jobs in one folder, with the connection `db`. `sql`, `rows` and `sync` expect success. */
export function benchWith(grants, folder = folderWith()) {
  const job = (type, settings, more?) => runJob(type, settings, { folder, grants, ...more });
  const good = async (type, settings, more?) => {
    const { error, output } = await job(type, settings, more);
    expect(error).toBeUndefined();
    return output;
  };
  const sql = (query, more?) => good("sql", { connection: "db", query }, more);
  return {
    folder,
    job,
    sql,
    rows: async (query) => (await sql(query)).rows.map(Object.values),
    sync: (settings, more?) => good("sync", settings, more),
    write: (name, text) => writeFileSync(join(folder, name), text),
  };
}

let tables = 0;
export const newTable = () => ({ connection: "db", table: `t${process.pid}_${++tables}` });

/** What holds for the tables of every database. */
export function testTables(grants) {
  const setUp = () => {
    const to = newTable();
    return { ...benchWith(grants), to, t: to.table };
  };

  test.for([
    ["DATE", "2026-03-01", "2026-03-02"],
    ["BIGINT", "9007199254740993", "9007199254740992"],
    ["VARCHAR(9)", "it's \\", "IT'S \\"],
    ["BOOLEAN", "true", "false"],
    ["TIMESTAMP NULL", "2026-03-01 10:00:00", "2026-03-01T11:00:00"],
  ])("only the partitions of %s that the source holds are replaced", async ([type, one, other]) => {
    const { sql, sync, write, rows, to, t } = setUp();
    await sql(`CREATE TABLE ${t} (id INTEGER, part ${type}, zone VARCHAR(9))`);
    const settings = { from: "in.csv", to: { ...to, partitionBy: ["part", "zone"] }, mode: "replacePartitions" };
    write("in.csv", `id,part,zone\n1,${one},a\n2,${other},a\n3,,a\n4,${one},b\n`);
    await sync(settings);
    write("in.csv", `id,part,zone\n5,${one},a\n6,,a\n`);
    for (let i = 0; i < 2; i++) await sync(settings);
    write("in.csv", "id,part,zone\n");
    await sync(settings);
    expect((await rows(`SELECT id FROM ${t} ORDER BY id`)).flat()).toEqual([2, 4, 5, 6]);
  });

  test.for([{}, { key: "id" }, { watermark: "id" }])(
    "a feed of files survives a new column only if that is asked for: %j",
    async (more) => {
      const { job, sync, write, rows, to, t } = setUp();
      const settings = { from: "in-*.csv", to, onlyNew: true, ...more };
      write("in-1.csv", "id\n1\n");
      await sync(settings);
      write("in-2.csv", "id,price\n2,1.5\n");
      expect((await job("sync", settings)).error.message).toMatch(/has no column "price".*newColumns/s);
      await sync({ ...settings, newColumns: "ignore" });
      write("in-3.csv", "id,price\n3,2.5\n");
      write("in-4.csv", "id,price,Unit Name\n4,3.25,kg\n");
      await sync({ ...settings, newColumns: "add" });
      expect((await sync(settings)).rowCount).toBe(0);
      expect(await rows(`SELECT * FROM ${t} ORDER BY id`)).toEqual([
        [1, null, null],
        [2, null, null],
        [3, 2.5, null],
        [4, 3.25, "kg"],
      ]);
    },
  );

  test("a file goes into a new table and comes back the same", async () => {
    const { job, sync, write, to } = setUp();
    const text = [
      "id,code,amount,day,at,ok,note,long",
      '9007199254740993,007,12345678901234567890.123456789,2026-03-01,2026-03-01 10:00:00.123456,true,"a\r\nb\t""c"", \\N \\ ? \' é😀",1234567890123456789012345678901234567890123',
      "2,,-0.000000001,,,false,,",
      "",
    ].join("\n");
    write("in.csv", text);
    expect(await sync({ from: "in.csv", to })).toEqual({ mode: "append", rowCount: 2 });
    const { read, error } = await job("sync", { from: to, to: "out.csv" });
    expect(error).toBeUndefined();
    // MySQL's booleans are numbers.
    expect(read("out.csv").replace(",1,", ",true,").replace(",0,", ",false,")).toBe(text);
  });

  test("NULL is not an empty text, and bytes and JSON survive", async () => {
    const { job, to } = setUp();
    const query = `FROM (VALUES (1, '', '\\x00\\xFF\\x5C'::BLOB), (2, NULL, NULL), (3, 'NULL', ''::BLOB)) v(id, t, b)`;
    expect((await job("sql", { query, to, mode: "replace" })).output).toEqual({ rowCount: 3 });
    const { output } = await job("sql", { tables: { back: to }, query: "SELECT t, hex(b) AS b FROM back ORDER BY id" });
    expect(output.rows.map(Object.values)).toEqual([
      ["", "00FF5C"],
      [null, null],
      ["NULL", ""],
    ]);
  });

  test("replace, append and upsert match columns by name", async () => {
    const { sql, rows, sync, write, to, t } = setUp();
    await sql(
      `CREATE TABLE ${t} (id INTEGER, name VARCHAR(9), kept INTEGER DEFAULT 5); INSERT INTO ${t} VALUES (9, 'old', 1)`,
    );
    write("a.csv", "NAME,id\na,1\nb,2\n");
    await sync({ from: "a.csv", to, mode: "replace" });
    await sql(`UPDATE ${t} SET kept = 6`);
    write("a.csv", "id,name\n2,B\n3,c\n");
    await sync({ from: "a.csv", to, key: "id" });
    write("a.csv", "id\n4\n");
    await sync({ from: "a.csv", to });
    expect(await rows(`SELECT * FROM ${t} ORDER BY id`)).toEqual([
      [1, "a", 6],
      [2, "B", 6],
      [3, "c", 5],
      [4, null, 5],
    ]);
  });

  test.each([
    ["id,n\n1,1\n1,2\n", "RepeatedKey"],
    ["id,n\n1,1\n,2\n", "EmptyKey"],
    ["id,m\n1,1\n", "UnknownColumn"],
  ])("an upsert of %j is refused", async (text, name) => {
    const { sql, job, write, to, t } = setUp();
    await sql(`CREATE TABLE ${t} (id INTEGER, n INTEGER)`);
    write("a.csv", text);
    expect((await job("sync", { from: "a.csv", to, key: "id" })).error.name).toBe(name);
  });

  test.each([
    ["DECIMAL(9,2)", "1.005", "1.500", 1.5],
    ["DECIMAL(9,2)", "1.5e-2", "1.5e-1", 0.15],
    ["INTEGER", "1.5", "1200.00", 1200],
    ["INTEGER", "007", "7", 7],
    ["FLOAT4", "16777217", "1.2345678", 1.2345678],
    ["FLOAT8", "9007199254740993", "0.1", 0.1],
    ["DATE", "2026-03-01 10:00:00", "2026-03-01 00:00:00", "2026-03-01"],
    ["DATE", "03/04/2026", "2026-03-04", "2026-03-04"],
    ["TIME", "10:00:00.1234567", "10:00", "10:00:00"],
  ])("a %s refuses %s and takes %s", async (type, bad, good, stored) => {
    const { sql, rows, job, sync, write, to, t } = setUp();
    await sql(`CREATE TABLE ${t} (v ${type})`);
    write("a.csv", `v\n${good}\n`);
    await sync({ from: "a.csv", to });
    write("a.csv", `v\n${bad}\n`);
    const { error } = await job("sync", { from: "a.csv", to, mode: "replace" });
    expect(error).toMatchObject({ name: "ValueDoesNotFit", message: expect.stringContaining(bad) });
    expect(await rows(`SELECT v FROM ${t}`)).toEqual([[stored]]);
  });

  test("a failed replace leaves the rows, and a good one leaves the index", async () => {
    const { sql, rows, job, sync, write, to, t } = setUp();
    await sql(`CREATE TABLE ${t} (id INTEGER PRIMARY KEY)`);
    write("a.csv", "id\n1\n");
    await sync({ from: "a.csv", to, mode: "replace" });
    await sync({ from: "a.csv", to, mode: "replace" });
    write("a.csv", "id\n2\n2\n");
    expect((await job("sync", { from: "a.csv", to, mode: "replace" })).error.message).toMatch(/duplicate/i);
    expect(await rows(`SELECT id FROM ${t}`)).toEqual([[1]]);
  });

  test("a script is undone as a whole, with or without its own BEGIN", async () => {
    const { sql, rows, job, t } = setUp();
    await sql(`CREATE TABLE ${t} (id INTEGER)`);
    for (const query of [
      `INSERT INTO ${t} VALUES (1); SELECT nothing`,
      `BEGIN; INSERT INTO ${t} VALUES (1); SELECT nothing; COMMIT;`,
    ])
      expect((await job("sql", { connection: "db", query })).error.name).toBe("SqlError");
    const query = `INSERT INTO ${t} VALUES (1); COMMIT; SELECT nothing`;
    expect((await job("sql", { connection: "db", query })).error.message).toContain("transaction: false");
    expect(await rows(`SELECT * FROM ${t}`)).toEqual([]);
    expect(await sql(`INSERT INTO ${t} VALUES (1), (2)`)).toEqual({ rowCount: 2, rows: [] });
    expect(await rows(`DELETE FROM ${t} WHERE id = 2 RETURNING id`)).toEqual([[2]]);
  });

  test("parameters stay values", async () => {
    const { sql } = setUp();
    const v = "a\\'; DROP TABLE x; -- ?";
    expect((await sql("SELECT ${v} AS a, '<${v}>' AS b", { params: { v } })).rows).toEqual([{ a: v, b: `<${v}>` }]);
  });

  test.each([
    "DELETE FROM T",
    "SELECT 1; DELETE FROM T",
    "COMMIT",
    "WITH d AS (DELETE FROM T RETURNING id) SELECT * FROM d",
  ])("the source %s is refused", async (text) => {
    const { sql, rows, job, t } = setUp();
    await sql(`CREATE TABLE ${t} (id INTEGER); INSERT INTO ${t} VALUES (1)`);
    const from = { connection: "db", query: text.replace(/\bT\b/, t) };
    expect((await job("sync", { from, to: "out.csv" })).error.name).toBe("InvalidQuery");
    expect(await rows(`SELECT id FROM ${t}`)).toEqual([[1]]);
  });

  test("a watermark copies each record once: ties, equal records and NULLs too", async () => {
    const { sql, rows, sync, to, t } = setUp();
    const from = newTable();
    const add = (values) => sql(`INSERT INTO ${from.table} VALUES ${values}`);
    const load = async () => (await sync({ from, to, watermark: "SEEN" })).rowCount;
    await sql(`CREATE TABLE ${from.table} (id INTEGER, seen DATE)`);
    expect(await load()).toBe(0);
    await add("(1, '2026-03-01'), (2, '2026-03-02'), (3, NULL)");
    expect([await load(), await load()]).toEqual([3, 0]);
    await add("(2, '2026-03-02'), (4, '2026-03-02'), (5, NULL)");
    expect([await load(), await load()]).toEqual([3, 0]);
    await add("(6, '2026-03-03'), (7, '2026-03-02')");
    expect([await load(), await load()]).toEqual([2, 0]);
    expect((await rows(`SELECT id FROM ${t} ORDER BY id`)).flat()).toEqual([1, 2, 2, 3, 4, 5, 6, 7]);
    await sql(`DROP TABLE ${t}`);
    expect([await load(), await load()]).toEqual([8, 0]);
  });

  test("each source has its own watermark, which a failure does not move", async () => {
    const { sql, rows, job, sync, write, to, t } = setUp();
    await sql(`CREATE TABLE ${t} (id INTEGER, n INTEGER CHECK (n < 9))`);
    const settings = { from: "${region}.csv", to, watermark: "id" };
    write("east.csv", "id,n\n100,1\n");
    write("west.csv", "id,n\n1,1\n2,9\n");
    await sync(settings, { params: { region: "east" } });
    expect((await job("sync", settings, { params: { region: "west" } })).error.name).toBe("SqlError");
    write("west.csv", "id,n\n1,1\n2,2\n");
    expect(await sync(settings, { params: { region: "west" } })).toEqual({
      mode: "append",
      rowCount: 2,
      watermark: "2",
    });
    expect((await rows(`SELECT id FROM ${t} ORDER BY id`)).flat()).toEqual([1, 2, 100]);
  });

  test("jobs that overlap copy a record once", async () => {
    const { rows, sync, write, to, t } = setUp();
    write("a.csv", "id\n1\n2\n");
    await Promise.all([1, 2, 3].map(() => sync({ from: "a.csv", to, watermark: "id" })));
    expect((await rows(`SELECT id FROM ${t} ORDER BY id`)).flat()).toEqual([1, 2]);
  });

  test("many rows go in, are upserted and come back", async () => {
    const { job, sync, to } = setUp();
    const make = (from, file) =>
      job("sql", {
        query: `SELECT 'k' || i AS k, i + ${from} AS n, 'é' || chr(10) || i AS t FROM range(${from}, ${from} + 60000) r(i)`,
        to: file,
        mode: "replace",
      });
    await make(0, to);
    await make(30000, "more.parquet");
    await sync({ from: "more.parquet", to, key: "k" });
    const { output } = await job("sql", {
      tables: { back: to },
      query: "SELECT count(*), sum(n), count_if(t = 'é' || chr(10) || k[2:]) FROM back",
    });
    expect(Object.values(output.rows[0])).toEqual([90000, 5849955000, 90000]);
    const { error } = await job("sql", { connection: "db", query: `SELECT k, repeat(t, 100) AS t FROM ${to.table}` });
    expect(error.name).toBe("DocumentTooLarge");
  });
}
