import { beforeAll, describe, expect, inject, test } from "vitest";
import { checkCopies, SOURCES } from "../../support/own-copies.ts";
import { dice } from "../../support/random-graphs.ts";
import { benchWith, newTable } from "../../support/tables.ts";
import { POSTGRES_TYPES, VALUES } from "./values.ts";

const SEED = Number(process.env.STEPYARD_SEED ?? 1);
const ROWS = 10;
const VENDORS = ["postgres", "mysql"];

const benchOn = (vendor, folder?) =>
  benchWith(
    {
      connections: {
        db: { secret: vendor },
        postgres: { secret: "postgres" },
        mysql: { secret: "mysql" },
        duckdb: { duckdb: "copy.duckdb" },
      },
      secrets: inject("servers"),
    },
    folder,
  );
const newTarget = (kind) =>
  ["csv", "jsonl", "parquet"].includes(kind) ? `${newTable().table}.${kind}` : { ...newTable(), connection: kind };

describe.each(VENDORS)("matching finds only the real differences of a copy", (vendor) => {
  test.each(Object.keys(SOURCES))(`from %s to ${vendor}`, async (source) => {
    const bench = benchOn(vendor);
    await checkCopies(bench, await SOURCES[source](bench), () => newTarget(vendor));
  });

  const sources = [newTable(), newTable()];
  let differences;

  beforeAll(async () => {
    const { sql } = benchOn(vendor, "/");
    const die = dice(SEED);
    const isPostgres = vendor === "postgres";
    const own = (text) => text.replace(/\b(mood|price|item)\b/g, `matching${process.pid}_$1`);
    if (isPostgres) await sql(own(POSTGRES_TYPES));
    const columns = VALUES[vendor].ordinary.map(([type, make], i) => ({ name: `c${i}`, type: own(type), make }));
    const value = ({ type, make }) => (isPostgres ? `(${own(String(make(die)))})::${type}` : make(die));
    const row = (id) => `(${[id, ...columns.map((column) => (die.chance(0.2) ? "NULL" : value(column)))].join(", ")})`;
    for (const { table } of sources)
      await sql(`
        CREATE TABLE ${table} (id INTEGER, ${columns.map(({ name, type }) => `${name} ${type}`).join(", ")});
        INSERT INTO ${table} VALUES ${Array.from({ length: ROWS }, (_, id) => row(id)).join(", ")}`);
    // The server says which values differ.
    const text = (name) => `coalesce(${isPostgres ? `${name}::text` : `hex(CAST(${name} AS BINARY))`}, '?')`;
    const counts = columns.map(
      ({ name }) => `count(CASE WHEN ${text(`a.${name}`)} <> ${text(`b.${name}`)} THEN 1 END) AS ${name}`,
    );
    const { rows } = await sql(
      `SELECT ${counts.join(", ")} FROM ${sources[0].table} a JOIN ${sources[1].table} b USING (id)`,
    );
    differences = Object.fromEntries(Object.entries(rows[0]).filter(([, count]) => count > 0));
  });

  test.each(["csv", "jsonl", "parquet", "duckdb", ...VENDORS])(`from every type of ${vendor} to %s`, (target) =>
    checkCopies(benchOn(vendor), { sources, differences }, () => newTarget(target)),
  );
});

// Each has a type, a JSON value that the server spells in its own way, and another value.
const RESPELLED = {
  postgres: [
    ["char(5)", '"ab"', '"abc"'],
    ["money", "-1234.5", "1234.5"],
    ["boolean", "1", "0"],
    ["boolean", '"yes"', '"no"'],
    ["numeric(9,3)", '"1.50"', '"1.51"'],
    ["real", "1e-7", "1.1e-7"],
    ["timestamptz", '"2026-06-01 10:00"', '"2026-06-01 12:00"'],
    ["timestamp", '"2026-06-01T12:00+02:00"', '"2026-06-01T10:00+02:00"'],
    ["time", '"10:00"', '"10:00:01"'],
    ["timetz", '"10:00:00+02:00"', '"10:00:00+03:00"'],
    ["interval", '"90 minutes"', '"91 minutes"'],
    ["uuid", '"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"', '"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A12"'],
    ["jsonb", '{"b":1e3,"a":"\\u00e9"}', '{"b":1e3,"a":"e"}'],
    ["bytea", '"abc"', '"abd"'],
    ["inet", '"192.0.2.1/32"', '"192.0.2.1/31"'],
    ["macaddr", '"08-00-2B-01-02-03"', '"08-00-2B-01-02-04"'],
    ["numeric(5,2)[]", "[[1.5],[null]]", "[1.5,null]"],
    ["text[]", '["a b","c"]', '["a","b c"]'],
    ["boolean[]", "[true]", "[false]"],
    ["text[]", '["1.10"]', '["1.1"]'],
    ["text[]", '["t"]', '["true"]'],
    ["numeric(5,2)[]", '"{1.5, null}"', '"{1.5}"'],
    ["timestamptz[]", '["2026-03-01T10:00+01:00"]', '["2026-03-01T10:00Z"]'],
    ["int4range", '"(0, 5]"', '"[1,5)"'],
    ["int4range", '"(3,3)"', '"[3,3]"'],
    ["daterange", '"[2026-03-01,2026-03-31]"', '"[2026-03-01,2026-03-31)"'],
    ["tsrange", '"[2026-03-01T10:00,)"', '"(2026-03-01T10:00,)"'],
    ["int4multirange", '"{[7,8], [1,2]}"', '"{[7,8],[1,3]}"'],
    ["point", '"1.50, 2"', '"(2,1.5)"'],
    ["box", '"(0,2),(2,0)"', '"(0,2),(2,1)"'],
    ["path", '"[(0, 0), (1, 1)]"', '"((0,0),(1,1))"'],
    ["pg_enum", '"(1,2,1.50,\\"1.10\\")"', '"(1,2,1.50,1.1)"'],
    ["interval", '"P1Y2M3DT4H"', '"P1Y2M3DT4M"'],
    ["inet", '"2001:0DB8:0:0:0:0:0:1"', '"2001:db8::1:0"'],
    ["macaddr", '"0800.2b01.0203"', '"0800.2b01.0204"'],
    ["timetz", '"10:00Z"', '"10:00+01"'],
  ],
  mysql: [
    ["BOOLEAN", "true", "false"],
    ["BIT(1)", "true", "false"],
    ["DECIMAL(9,3)", '"1.50"', '"1.51"'],
    ["FLOAT", "0.1", "0.2"],
    ["TIMESTAMP NULL", '"2026-06-01 10:00"', '"2026-06-01 12:00"'],
    ["DATETIME", '"2026-06-01"', '"2026-06-02"'],
    ["TIME(3)", '"100:00:00.5"', '"100:00:00.05"'],
    ["VARBINARY(9)", '"abc"', '"abd"'],
    ["TEXT", "1.10", "1.1"],
    ["JSON", '{"b":1,"a":2}', '{"b":2,"a":1}'],
  ],
};

test.each(VENDORS)("matching knows a value that a table of %s spells in its own way", async (vendor) => {
  const bench = benchOn(vendor);
  const columns = RESPELLED[vendor];
  const sources = ["a.jsonl", "b.jsonl"];
  sources.forEach((name, s) => bench.write(name, `{"id":1,${columns.map((each, i) => `"c${i}":${each[s + 1]}`)}}\n`));
  const differences = Object.fromEntries(columns.map((_, i) => [`c${i}`, 1]));
  await checkCopies(bench, { sources, differences }, async () => {
    const to = newTable();
    await bench.sql(`CREATE TABLE ${to.table} (id INTEGER, ${columns.map(([type], i) => `c${i} ${type}`)})`);
    return to;
  });
});

test("matching does not drop a part of a text to find it equal to a typed value", async () => {
  const { job, write } = benchOn("postgres");
  const columns = [
    ["'10:00'::time", "10:00:00+05"],
    ["'1 year'::interval", "1.01 years"],
    ["5::money", "€5"],
    ["5::money", "5k"],
    ["5::money", "$.5"],
    [`'"1"'::jsonb`, 1],
  ];
  write("r.jsonl", JSON.stringify({ id: 1, ...columns.map(([, value]) => value) }));
  const left = { connection: "db", query: `SELECT 1 AS id, ${columns.map(([sql], i) => `${sql} AS "${i}"`)}` };
  const { output } = await job("matching", { left, right: "r.jsonl", key: "id" });
  expect(output.differences).toEqual({ ...columns.map(() => 1) });
});

test.each(["csv", "jsonl", "parquet", "duckdb", ...VENDORS])(
  "a copy of NaN or of a time BC to %s is refused or equal",
  async (target) => {
    const { job } = benchOn("postgres");
    for (const value of ["'NaN'::numeric", "'NaN'::real", "'0044-03-15 10:00 BC'::timestamp"]) {
      const [from, to] = [{ connection: "db", query: `SELECT 1 AS id, ${value} AS v` }, newTarget(target)];
      const { error } = await job("sync", { from, to });
      if (error) expect(error.message).toMatch(/column .v./);
      else expect((await job("matching", { left: from, right: to, key: "id" })).output.outcome).toBe("OK");
    }
  },
);
