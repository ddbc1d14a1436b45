import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { describe, expect, inject, test } from "vitest";
import { benchWith, newTable } from "../../support/tables.ts";

const servers = inject("servers");
const CONNECTIONS = { postgres: { secret: "postgres" }, mysql: { secret: "mysql" }, duckdb: { duckdb: "own.duckdb" } };

/** `load` syncs the text of a CSV file to the table `t`, and gives the error if there is one. */
function setUp(vendor) {
  const bench = benchWith({ connections: { ...CONNECTIONS, db: CONNECTIONS[vendor] }, secrets: servers });
  const to = newTable();
  const load = async (text, more = {}, file = "in.csv") => {
    bench.write(file, text);
    const { fields, ...settings } = more;
    return (await bench.job("sync", { from: { file, fields }, to, ...settings })).error;
  };
  const typesOf = async (source) => {
    const { output, error } = await bench.job("sql", {
      tables: { s: source },
      query: "SELECT column_type FROM (DESCRIBE s)",
    });
    return error ?? output.rows.map((row) => row.column_type);
  };
  const exported = async () => {
    const from = vendor === "duckdb" ? to : { connection: "db", query: `SELECT * FROM ${to.table} ORDER BY 1` };
    return (await bench.job("sync", { from, to: "out.csv", mode: "replace" })).read("out.csv");
  };
  return { ...bench, to, t: to.table, load, typesOf, exported };
}

/** As another program sees them. */
async function parquetTypes(path) {
  const connection = await (await DuckDBInstance.create()).connect();
  return (await connection.runAndReadAll(`DESCRIBE FROM '${path}'`)).getRows().map(([, type]) => type);
}

const misfit = (column) => ({ name: "ValueDoesNotFit", message: expect.stringMatching(`\\b${column}\\b`) });
const cell = (text) => `"${text.replaceAll('"', '""')}"`;

describe.each(["postgres", "mysql", "duckdb"])("tables of %s", (vendor) => {
  test.each([{}, { key: "id" }, { watermark: "id" }])(
    "one that a load with %j created takes later batches",
    async (more) => {
      const batches = [
        "1,10,2026-03-01,,1.5\n",
        "2,10.5,2026-03-02 10:00:00,7,1.25\n",
        "3,123456789012345678901.125,2026-03-03,7.5,1\n",
      ];
      const [parts, whole] = [setUp(vendor), setUp(vendor)];
      const header = "id,amount,at,late,rate\n";
      for (const batch of batches) expect(await parts.load(header + batch, more)).toBeUndefined();
      expect(await whole.load(header + batches.join(""), more)).toBeUndefined();
      const numbers = "SELECT id, amount * 1000 = 123456789012345678901125 AS big, late + 0 AS late, rate FROM";
      expect(await parts.rows(`${numbers} ${parts.t} ORDER BY id`)).toEqual(
        await whole.rows(`${numbers} ${whole.t} ORDER BY id`),
      );
      expect(await parts.typesOf(parts.to)).toEqual(await whole.typesOf(whole.to));
      expect(await parts.exported()).toMatch(/\n2,10\.50*,2026-03-02 10:00:00,7(\.0)?,1\.25\n/);
      expect(await parts.load(`${header}4,n/a,,,\n`, more)).toMatchObject(misfit("amount"));
    },
  );

  test.for(["1.5", "9007199254740993"])("one with %s keeps it, and takes a float later", async (old) => {
    const { load, exported } = setUp(vendor);
    for (const row of [`1,${old}`, "2,1e-7"]) expect(await load(`id,v\n${row}\n`)).toBeUndefined();
    expect(await exported()).toMatch(new RegExp(`\n1,${old}\\.?0*\n2,0\\.00000010*\n`));
  });

  test("a JSON value keeps its kind through JSON Lines, or its column is named", async () => {
    const { sql, job, load, exported, to, t } = setUp(vendor);
    await sql(`CREATE TABLE ${t} (id INTEGER, j JSON)`);
    expect(await load('{"id":1,"j":"12"}', {}, "in.jsonl")).toMatchObject(misfit("j"));
    expect(await load('{"id":1,"j":"12"}\n{"id":2,"j":12}', {}, "in.jsonl")).toBeUndefined();
    expect(await load('{"id":3,"j":"[1]"}', {}, "in.jsonl")).toBeUndefined();
    expect(await exported()).toBe('id,j\n1,"""12"""\n2,12\n3,[1]\n');
    expect((await job("sync", { from: to, to: "out.jsonl" })).error).toBeUndefined();
    await sql(`INSERT INTO ${t} VALUES (4, 'null')`);
    expect((await job("sync", { from: to, to: "out.jsonl" })).error).toMatchObject(misfit("j"));
  });

  test("one is widened by a replace that also clears a watermark", async () => {
    const { load, rows, t } = setUp(vendor);
    expect(await load("id,late\n1,\n", { watermark: "id" })).toBeUndefined();
    expect(await load("id,late\n2,7\n", { watermark: "id", mode: "replace" })).toBeUndefined();
    expect(await rows(`SELECT * FROM ${t}`)).toEqual([[2, 7]]);
  });

  test("one that someone else created is never changed", async () => {
    const { sql, load, t } = setUp(vendor);
    await sql(`CREATE TABLE ${t} (n BIGINT)`);
    expect(await load("n\n1.5\n")).toMatchObject(misfit("n"));
  });

  test("one that is created from a bare numeric takes more places later", async () => {
    const { sync, rows, to, t } = setUp(vendor);
    for (const value of ["1.5", "1.25", "1.0 / 3"])
      await sync({ from: { connection: "postgres", query: `SELECT (${value})::numeric AS v` }, to });
    expect(await rows(`SELECT count(*) FROM ${t} WHERE v IN (1.5, 1.25, 0.33333333333333333333)`)).toEqual([[3]]);
  });

  test.each([
    ["\\x00ff5c41", "\\x00ff5c41"],
    ["\\x00\\xFF\\x5CA", "\\x00ff5c41"],
    ["\\x", "\\x"],
    ["é", "\\xc3a9"],
    ["\\x00AB", undefined],
    ["\\x00f", "\\x0066"],
    ["C:\\xmas", undefined],
  ])("the text %s is the bytes %s", async (text, bytes) => {
    const { sql, load, exported, t } = setUp(vendor);
    await sql(`CREATE TABLE ${t} (b ${vendor === "postgres" ? "bytea" : "BLOB"})`);
    const error = await load(`b\n${text}\n`);
    if (bytes) expect(error ?? (await exported())).toBe(`b\n${bytes}\n`);
    else expect(error).toMatchObject(misfit("b"));
  });

  test("generated columns are left to the database, also in a key", async () => {
    const { sql, rows, load, t } = setUp(vendor);
    await sql(
      `CREATE TABLE ${t} (id INTEGER, a INTEGER, b INTEGER GENERATED ALWAYS AS (a * 2) ${vendor === "duckdb" ? "" : "STORED"})`,
    );
    expect(await load("id,a,b\n1,2,4\n")).toBeUndefined();
    expect(await load("id,a,b\n1,3,6\n2,4,8\n", { key: "id" })).toBeUndefined();
    expect(await load("id,a,b\n7,4,8\n8,5,10\n", { key: "b" })).toBeUndefined();
    expect((await rows(`SELECT * FROM ${t} ORDER BY id`)).join(" ")).toBe("1,3,6 7,4,8 8,5,10");
  });

  test("a created table keeps keys apart that differ in case, accents, spaces or zeros", async () => {
    for (const keys of [
      ["A1", "A1 ", "a1", "Á1"],
      ["1.10", "1.1"],
      ["1", "1.10", "1.1"],
    ]) {
      const { rows, load, t } = setUp(vendor);
      for (const key of [...keys, ...keys]) expect(await load(`k,v\n${cell(key)},x\n`, { key: "k" })).toBeUndefined();
      expect((await rows(`SELECT k FROM ${t}`)).flat().sort()).toEqual(keys.toSorted());
    }
  });

  test("a collation does not let one key overwrite another", async () => {
    const { sql, load, exported, t } = setUp(vendor);
    if (vendor === "postgres") await sql("CREATE EXTENSION IF NOT EXISTS citext");
    const type = { postgres: "citext", mysql: "VARCHAR(9)", duckdb: "VARCHAR COLLATE NOCASE" }[vendor];
    await sql(`CREATE TABLE ${t} (k ${type}, v TEXT)`);
    for (const v of ["old", "new"]) expect(await load(`k,v\nabc,${v}\n`, { key: "k" })).toBeUndefined();
    for (const key of vendor === "mysql" ? ["ABC", "abc ", "ábc"] : ["ABC"])
      expect((await load(`k,v\n${cell(key)},other\n`, { key: "k" })).name).toBe("AmbiguousKey");
    expect(await exported()).toBe("k,v\nabc,new\n");
  });

  test.each(["DECIMAL(9,2)", ...(vendor === "postgres" ? ["numeric"] : [])])(
    "1.1 overwrites 1.10 in a %s only if it is declared a number",
    async (type) => {
      const { sql, load, exported, t } = setUp(vendor);
      await sql(`CREATE TABLE ${t} (k ${type}, v TEXT)`);
      const as = (type) => ({ key: "k", fields: [{ name: "k", type }, { name: "v" }] });
      expect(await load("k,v\n1.10,tenth\n", { key: "k" })).toBeUndefined();
      for (const settings of [{ key: "k" }, as("string")])
        expect((await load("k,v\n1.1,first\n", settings)).name).toBe("AmbiguousKey");
      expect(await load("k,v\n1.1,price\n", as("decimal"))).toBeUndefined();
      expect(await exported()).toBe("k,v\n1.10,price\n");
    },
  );

  test.each([{}, { watermark: "id" }])("a column of text takes a cell as it was written, with %j", async (more) => {
    const { sql, rows, load, t } = setUp(vendor);
    await sql(`CREATE TABLE ${t} (id INTEGER, a TEXT, b TEXT, n DECIMAL(9,2))`);
    expect(await load('id,a,b,n\n1,12 ,"1,200.00","1,200.50"\n', more)).toBeUndefined();
    expect(await rows(`SELECT * FROM ${t}`)).toEqual([[1, "12 ", "1,200.00", 1200.5]]);
  });

  test("long rows are upserted and come back", async () => {
    const { load, exported } = setUp(vendor);
    const lines = (from, to, letter) =>
      Array.from({ length: to - from }, (_, i) => `${from + i},${letter.repeat(200_000)}\n`).join("");
    expect(await load(`id,v\n${lines(0, 30, "a")}`, { key: "id" })).toBeUndefined();
    expect(await load(`id,v\n${lines(20, 45, "b")}`, { key: "id" })).toBeUndefined();
    expect((await exported()) === `id,v\n${lines(0, 20, "a")}${lines(20, 45, "b")}`).toBe(true);
  });

  test("a wide table goes in and comes back", async () => {
    const { load, exported } = setUp(vendor);
    const line = (cellAt) => `${Array.from({ length: 250 }, (_, i) => cellAt(i)).join(",")}\n`;
    const text =
      line((i) => `c${i}`) +
      [1, 2, 3]
        .map((row) => line((i) => (i % 3 === 2 ? `"a\n""${row}"` : i % 7 === row ? "" : row * (i + 1))))
        .join("");
    expect(await load(text)).toBeUndefined();
    expect(await exported()).toBe(text);
  });
});

describe.each(["postgres", "mysql"])("results of %s", (vendor) => {
  test("have the same types in Parquet whatever the day holds", async () => {
    const { sql, sync, job, folder, t } = setUp(vendor);
    const stray = vendor === "postgres" ? "0044-03-15 BC" : "0000-00-00";
    await sql(`
      CREATE TABLE ${t} (day INTEGER, amount DECIMAL(30,2), due DATE);
      INSERT INTO ${t} VALUES (2, 10.50, '2026-03-01'), (3, 12345678901234567.25, NULL), (4, 1, '${stray}')`);
    const query = `SELECT sum(amount) AS total, max(amount) AS most, max(due) AS due FROM ${t} WHERE day = \${day}`;
    const from = { connection: "db", query };
    const jobs = {
      sync: { from, to: "sync${day}.parquet" },
      sql: { tables: { s: from }, query: "FROM s", to: "sql${day}.parquet" },
    };
    for (const [type, settings] of Object.entries(jobs)) {
      const schemas = [];
      for (const day of [1, 2, 3]) {
        expect((await job(type, settings, { params: { day: String(day) } })).error).toBeUndefined();
        schemas.push(await parquetTypes(join(folder, `${type}${day}.parquet`)));
      }
      expect(schemas).toEqual(schemas.map(() => schemas[1]));
      expect((await job(type, settings, { params: { day: "4" } })).error).toMatchObject(misfit("due"));
    }
    await sync({ from, to: "stray.csv" }, { params: { day: "4" } });
  });

  test("give the other values of a stray's column as on any day", async () => {
    const { sql, job, t } = setUp(vendor);
    const [type, stray] =
      vendor === "postgres" ? ["timestamptz", "0044-03-15 BC"] : ["TIMESTAMP(6) NULL", "0000-00-00"];
    await sql(
      `CREATE TABLE ${t} (id INTEGER, v ${type}); INSERT INTO ${t} VALUES (1, '2026-03-01 10:00:00.5'), (2, '${stray}')`,
    );
    for (const most of [1, 2]) {
      const from = { connection: "db", query: `SELECT v FROM ${t} WHERE id <= ${most} ORDER BY id` };
      expect((await job("sync", { from, to: "v.csv", mode: "replace" })).read("v.csv").split("\n")[1]).toBe(
        "2026-03-01 10:00:00.5+00",
      );
    }
  });

  test("may hold 8 MiB in a value", async () => {
    const { sync, rows, to, t } = setUp(vendor);
    const query = "SELECT decode(repeat('00275c', 2796202), 'hex') AS b, repeat('''', 1000000) AS q";
    await sync({ from: { connection: "postgres", query }, to });
    const same = `SELECT length(b) AS b, length(q) AS q, md5(b) AS sum FROM`;
    const { rows: original } = setUp("postgres");
    expect(await rows(`${same} ${t}`)).toEqual(await original(`${same} (${query}) s`));
  });
});

describe("PostgreSQL alone", () => {
  test.each([
    ["numeric(5,1)[]", "{1.25}", "{{1.2,NULL}}"],
    ["numeric(5,1)[]", "[1.25]", "[1.2, null]", "{1.2,NULL}"],
    ["text[]", '[{"a": 1}]', '["a\\nb", "\\"\\\\", "null", "[é]"]', '{"a\nb","\\"\\\\","null",[é]}'],
    ["varchar(2)[]", '{"ab  "}', "{ab}"],
    ["date[]", '{"2026-03-01 10:00"}', "{2026-03-01}"],
    ["timestamp[]", '{"2026-03-01 10:00:00+02"}', '{"2026-03-01 10:00:00"}'],
    ["real[]", "{16777217}", "{0.1}"],
    ["@tenth", "1.25", "1.2"],
    ["@tenth[]", "{1.25}", "{1.2}"],
    ["@pair", '("a,""b",1.25)', '("a,""b",1.2)'],
    ["@pair[]", '{"(,1.25)"}', '{"(,1.2)"}'],
    ["daterange", "[2026-03-01 10:00,)", "[2026-03-01,)"],
    ["tsmultirange", '{["2026-03-01 10:00:00.1234567",)}', '{["2026-03-01 10:00:00.123456",)}'],
    ["interval", "1.1 years", "PT1.5S", "00:00:01.5"],
    ["interval", "00:00:00.0000001", "1.5 hours", "01:30:00"],
    ["interval(0)", "00:00:01.5", "1 day 00:00:01"],
    ["interval year", "1 year 2 mons", "2 years"],
    ["interval day", "1 day 02:00:00", "1 mon 2 days"],
    ["interval hour to minute[]", "{01:02:03}", "{01:02:00}"],
    ["timetz(0)", "10:00:00.5+02", "10:00:00+02"],
    ["time", "10:00:60", "10:00:59"],
    ["bit(3)", "1010", "101"],
    ["varbit(3)", "1010", "01"],
    ['"char"', "ab", "a"],
    ["name", "é".repeat(32), "é".repeat(31)],
    ["money", "$1.005", "$1,234.50"],
    ["oid", "-1", "4294967295"],
    ["point", "(9007199254740993,0)", "(0.1,2)"],
  ])("a %s refuses %s and takes %s", async (type, bad, good, stored = good) => {
    const { sql, rows, load, t } = setUp("postgres");
    await sql(`
      CREATE DOMAIN ${t}tenth AS numeric(5,1); CREATE TYPE ${t}pair AS (a text, b numeric(5,1));
      CREATE TABLE ${t} (v ${type.replace("@", t)})`);
    expect(await load(`v\n${cell(bad)}\n`, { fields: [{ name: "v" }] })).toMatchObject(misfit("v"));
    expect(await load(`v\n${cell(good)}\n`, { fields: [{ name: "v" }] })).toBeUndefined();
    expect(await rows(`SELECT v::text FROM ${t}`)).toEqual([[stored]]);
  });

  test("lists of JSON and of DuckDB load into arrays", async () => {
    const { sql, rows, load, job, to, t } = setUp("postgres");
    await sql(`CREATE TABLE ${t} (n numeric[], r real[])`);
    expect(await load('{"n":[[12345678901234567890.10]],"r":[]}\n', {}, "in.jsonl")).toBeUndefined();
    expect(
      (await job("sql", { query: "SELECT [1.5, NULL] AS n, [1.1::FLOAT] AS r", to, mode: "append" })).error,
    ).toBeUndefined();
    expect(await rows(`SELECT n::text, r::text FROM ${t}`)).toEqual([
      ["{{12345678901234567890.10}}", "{}"],
      ["{1.5,NULL}", "{1.1}"],
    ]);
  });

  test.each(["serial", "integer GENERATED ALWAYS AS IDENTITY"])(
    "a %s goes on after the ids that were loaded",
    async (type) => {
      const { sql, rows, load, t } = setUp("postgres");
      await sql(`CREATE TABLE ${t} (id ${type} PRIMARY KEY, name text)`);
      const next = async () => (await rows(`INSERT INTO ${t} (name) VALUES ('own') RETURNING id`))[0][0];
      expect([await load("id,name\n1,a\n"), await next()]).toEqual([undefined, 2]);
      expect([await load("id,name\n1,a\n9,b\n", { key: "name" }), await next()]).toEqual([undefined, 10]);
      expect([await load("id,name\n5,c\n"), await next()]).toEqual([undefined, 11]);
      const change = await load("id,name\n6,c\n", { key: "name" });
      expect(change?.name).toBe(type === "serial" ? undefined : "ValueDoesNotFit");
    },
  );

  test("a column's name that would be cut is refused", async () => {
    expect((await setUp("postgres").load(`${"é".repeat(32)}\n1\n`)).message).toContain("63 bytes");
  });
});
