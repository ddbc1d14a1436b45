import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeAll, describe, expect, inject, test, vi } from "vitest";
import { Postgres } from "../../../lib/records/databases/postgres/postgres.ts";
import { dice } from "../../support/random-graphs.ts";
import { benchWith, newTable } from "../../support/tables.ts";
import { POSTGRES_TYPES, VALUES } from "./values.ts";

const grants = { connections: { db: { secret: "postgres" } }, secrets: inject("servers") };
const SEED = Number(process.env.STEPYARD_SEED ?? 1);
const own = (sql) => String(sql).replace(/\b(mood|price|item)\b/g, `copy${process.pid}_$1`);

const among =
  (...texts) =>
  (die) =>
    `'${die.pick(texts)}'`;
const PIECES = [
  "",
  " ",
  "\t",
  "\n",
  "\r",
  "\f",
  "\v",
  "\u00a0",
  '"',
  ",",
  ";",
  "|",
  "#",
  "\\.",
  "\\N",
  "a",
  "é😀",
  "\x01",
];
const awkwardText = (die) => `'${Array.from({ length: die.upTo(3) - 1 }, () => die.pick(PIECES)).join("")}'`;
const EDGES = ["infinity", "-infinity", "0044-03-15 BC", "0001-01-01", "1582-10-10", "12345-06-07"];
const AWKWARD = [
  ...["text", "varchar(9)", "char(4)", "name"].map((type) => [type, awkwardText]),
  ["boolean", among("t", "f")],
  ["varbit", among("", "01")],
  ["bytea", among("", "\\x00ff5c", "x")],
  ["text[]", among("{}", '{"",NULL,"a,b"}')],
  ["json", among("null", '""', ' {"a": "x,\\n"}\n', "1.0")],
  ["date", among(...EDGES, "5874897-12-31")],
  ...["timestamp", "timestamptz"].map((type) => [
    type,
    among(...EDGES, "294276-12-31 23:59:59", "200000-01-01 01:02:03.000004", "1850-03-01 10:00:00.120+05:45"),
  ]),
  ["time", among("24:00", "00:00:00.10")],
  ...["numeric", "numeric(9,3)", "numeric(60,25)", "numeric(50,2)", "numeric(4,-2)"].map((type) => [
    type,
    among("NaN", "0", "-0.5", "1200.10"),
  ]),
  ["numeric", among("Infinity", "1e40", "1e-40", "1.50")],
  [
    "float8",
    among("NaN", "Infinity", "-Infinity", "-0", "100", "0.5", "0.0001", "-1.5e-5", "999999999999999", "5e-324"),
  ],
];

afterEach(() => vi.restoreAllMocks());

describe("the CSV that the server writes", () => {
  beforeAll(() => benchWith(grants, "/").sql(own(POSTGRES_TYPES)));

  /** Gives whether the server's file was taken. Naming the default quote changes no byte, but leaves the work to DuckDB. */
  async function compare(query, settings = {}) {
    const { job, folder } = benchWith(grants);
    const copy = async (file, more) => {
      const to = { file, ...settings, ...more };
      const { output, error } = await job("sync", { from: { connection: "db", query }, to });
      const path = join(folder, file);
      return { output, error, text: existsSync(path) && readFileSync(path, "utf8") };
    };
    const general = await copy("general.csv", { quoteChar: "double" });
    const read = vi.spyOn(Postgres.prototype, "read");
    expect(await copy("quick.csv"), query.slice(0, 2000)).toEqual(general);
    const isQuick = !read.mock.calls.some(([each]) => each.includes(query));
    read.mockRestore();
    return isQuick;
  }

  function queryOf(die, types) {
    const cell = ([type, make]) => `(${die.chance(0.6) ? own(make(die)) : "NULL"})::${own(type)}`;
    const rows = Array.from({ length: 40 }, () => `(${types.map(cell).join(", ")})`);
    const names = types.map((_, i) => `"c${die.pick(PIECES).replace('"', '""')}${i}"`);
    return `SELECT * FROM (VALUES ${rows.join(", ")}) v(${names.join(", ")})`;
  }

  test("is DuckDB's, for awkward values beside blank ones", async () => {
    const die = dice(SEED);
    for (const type of AWKWARD) {
      const types = [type, AWKWARD[0], die.pick(AWKWARD)].slice(0, 1 + die.upTo(2));
      const settings = { fieldDelimiter: die.pick([",", ";", "\t", "|"]) };
      expect(await compare(queryOf(die, die.chance(0.5) ? types : types.toReversed()), settings), type[0]).toBe(true);
    }
  }, 60_000);

  test("is DuckDB's, for every type", async () => {
    const die = dice(SEED);
    const taken = [];
    const types = die.shuffled(Object.values(VALUES.postgres).flat());
    while (types.length > 0) taken.push(await compare(queryOf(die, [AWKWARD[0], ...types.splice(0, 4)])));
    expect(taken.filter(Boolean).length).toBeGreaterThan(0.5 * taken.length);
  }, 120_000);

  test("is DuckDB's, in the table's order, for floats of all sizes and for long rows", async () => {
    const share = (salt) => `hashint8extended(i, ${SEED + salt}) / 2 ^ 63`;
    const query = `SELECT ${share(0)} * 10 ^ (i % 25 - 25) AS a, round(${share(1)} * 1e7) / 2 ^ (i % 8) AS b,
      round((${share(2)} * 1e5)::numeric, i % 4)::float8 AS c, repeat('"é', CASE WHEN i = 9 THEN 900000 END) AS d
      FROM generate_series(1, 50000) i`;
    const { table } = newTable();
    await benchWith(grants).sql(`CREATE TABLE ${table} WITH (parallel_workers = 2) AS ${query}; ANALYZE ${table}`);
    expect(await compare(`SELECT *, a AS e, b AS f, c AS g, -a AS h, -b AS i FROM ${table}`)).toBe(true);
  }, 60_000);

  test.each([
    "SELECT 1 AS a, 2 AS b WHERE false",
    "SELECT i, -i AS j FROM generate_series(1, 9) i ORDER BY j -- a comment",
    "SELECT unnest(ARRAY['a;b', NULL, '', '\\.']) AS one",
    'SELECT 1 AS a, 2 AS "A"',
    "SELECT 1 AS a, U&'\\FDD1' AS b",
    "SELECT 1e15::float8 AS a, 1e23::float8 AS b",
    "SELECT 32602.5625::real AS a, 1e6::real AS b",
    "SELECT i AS a, 2 ^ 46 + i / 64.0::float8 AS b FROM generate_series(1, 64) i",
    "SELECT 0.5::numeric(18,18) AS a, 0.5::numeric(38,38) AS b",
    "SELECT 1 AS a, 1 / (3 - i) AS b FROM generate_series(1, 5) i",
    "SELECT a, b FROM nowhere",
    "SELECT 1 AS a, 2 AS b FROM pg_class FOR UPDATE",
    "SELECT FROM generate_series(1, 2)",
  ])("or the error is the same for %s", (query) => compare(query));
});

describe("a load that the server takes while DuckDB works", () => {
  const ROWS = 200_000;
  const fileEndingIn = (last) => `n,v\n${Array.from({ length: ROWS }, (_, i) => `${i},${i % 7}\n`).join("")}${last}\n`;

  test("gives the rows that kept records give", async () => {
    const { sql, rows, sync } = benchWith(grants);
    const die = dice(SEED);
    const [source, direct, kept] = [newTable(), newTable(), newTable()];
    const row = (id) =>
      `(${id}, ${AWKWARD.map(([, make]) => (id > 0 && die.chance(0.7) ? make(die) : "NULL")).join(", ")})`;
    await sql(`
      CREATE TABLE ${source.table} (id integer, ${AWKWARD.map(([type], i) => `c${i} ${type}`).join(", ")});
      INSERT INTO ${source.table} VALUES ${Array.from({ length: 60 }, (_, id) => row(id)).join(", ")};
      CREATE TABLE ${direct.table} (LIKE ${source.table}); CREATE TABLE ${kept.table} (LIKE ${source.table})`);
    await sync({ from: source, to: direct });
    await sync({ from: source, to: kept, key: "id" });
    const [wanted, ...copies] = await Promise.all(
      [source, direct, kept].map(({ table }) => rows(`SELECT t::text FROM ${table} t ORDER BY id`)),
    );
    expect(copies).toEqual([wanted, wanted]);
  });

  test.each(["", ", id serial"])(
    "starts again after a wrong guess, and skips no id%s",
    async (more) => {
      const { sql, rows, sync, write } = benchWith(grants);
      const to = newTable();
      await sql(`CREATE TABLE ${to.table} (n integer, v text${more})`);
      write("a.csv", fileEndingIn("-1,seven"));
      expect((await sync({ from: "a.csv", to })).rowCount).toBe(ROWS + 1);
      expect(await rows(`SELECT count(*), max(v), ${more ? "max(id)" : "count(n)"} AS n FROM ${to.table}`)).toEqual([
        [ROWS + 1, "seven", ROWS + 1],
      ]);
    },
    60_000,
  );

  test.each([
    ["v varchar(1)", "1,77", "ValueDoesNotFit", 'cannot hold the value "77"'],
    ["v smallint", "1,77777", "ValueDoesNotFit", "out of range"],
    ["v integer CHECK (v > 0)", "1,2,3", "BadRecord", `line ${ROWS + 2}`],
    ["w integer", "1,2,3", "BadRecord", `line ${ROWS + 2}`],
  ])(
    "leaves the old rows if (%s) gets %s last",
    async (column, last, name, message) => {
      const { sql, rows, job, write } = benchWith(grants);
      const to = newTable();
      await sql(`CREATE TABLE ${to.table} (n integer, ${column}); INSERT INTO ${to.table} (n) VALUES (5)`);
      write("a.csv", fileEndingIn(last));
      const { error } = await job("sync", { from: "a.csv", to, mode: "replace" });
      expect(error).toMatchObject({ name, message: expect.stringContaining(message) });
      expect(await rows(`SELECT n FROM ${to.table}`)).toEqual([[5]]);
    },
    60_000,
  );

  test("moves a sequence past the ids, also beside a very long text", async () => {
    const { sql, rows, job } = benchWith(grants);
    const to = newTable();
    await sql(`CREATE TABLE ${to.table} (t text, id serial)`);
    const query = `SELECT if(i = 3, repeat(e'a\\n', 9000000), e'"\\r\\n9') AS t, i AS id FROM range(8) r(i)`;
    expect((await job("sql", { query, to, mode: "append" })).error).toBeUndefined();
    expect(await rows(`INSERT INTO ${to.table} (t) VALUES ('') RETURNING id`)).toEqual([[8]]);
  }, 60_000);

  test("lets a graph count its edges", async () => {
    const { job, write } = benchWith(grants);
    write("a.csv", fileEndingIn("1,0"));
    const nodes = [
      { id: "read", type: "FLAT_FILE_READER", fileURL: "a.csv" },
      { id: "some", type: "FILTER", where: "n < 10" },
      { id: "write", type: "DB_WRITER", ...newTable(), mode: "append" },
    ];
    const edges = [
      { from: "read", to: "some" },
      { from: "some", to: "write" },
    ];
    const { output, error } = await job("dataflow", { nodes, edges });
    expect(error).toBeUndefined();
    expect(output.edges.map(({ records }) => records)).toEqual([ROWS + 1, 11]);
  });

  test("is undone if the job is stopped on the way", async () => {
    const { sql, rows, job } = benchWith(grants);
    const [to, stop] = [newTable(), new AbortController()];
    await sql(`CREATE TABLE ${to.table} (n bigint)`);
    const settings = { query: "SELECT i AS n FROM range(200000000) r(i)", to, mode: "append" };
    const ended = job("sql", settings, { signal: stop.signal }).catch((error) => ({ error }));
    await expect
      .poll(() => rows("SELECT 1 FROM pg_stat_progress_copy WHERE tuples_processed > 0"), { timeout: 30_000 })
      .toEqual([[1]]);
    stop.abort(new Error("Stop"));
    expect((await ended).error).toBeDefined();
    expect(await rows(`SELECT count(*) FROM ${to.table}`)).toEqual([[0]]);
  }, 60_000);
});
