import { beforeAll, describe, expect, inject, test } from "vitest";
import { dice } from "../../support/random-graphs.ts";
import { benchWith, newTable } from "../../support/tables.ts";
import { POSTGRES_TYPES, VALUES } from "./values.ts";

const servers = inject("servers");
const SEED = Number(process.env.STEPYARD_SEED ?? 1);
const ROWS = 12;

const table = (connection) => ({ ...newTable(), connection });
const STOPS = {
  "no stop": () => undefined,
  CSV: () => `${newTable().table}.csv`,
  "JSON Lines": () => `${newTable().table}.jsonl`,
  Parquet: () => `${newTable().table}.parquet`,
  "a DuckDB file": () => table("duck"),
  "a new table of PostgreSQL": () => table("postgres"),
  "a new table of MariaDB": () => table("mysql"),
};

describe.each(["postgres", "mysql"])("every type of %s", (vendor) => {
  const grants = {
    connections: {
      db: { secret: vendor },
      postgres: { secret: "postgres" },
      mysql: { secret: "mysql" },
      duck: { duckdb: "stop.duckdb" },
    },
    secrets: servers,
  };
  const sources = {};
  const schema = `types${process.pid}`;
  // The types of PostgreSQL get names that no other test has.
  const own = (sql) => sql.replace(/\b(mood|price|item)\b/g, `${schema}_$1`);

  beforeAll(async () => {
    const { sql } = benchWith(grants, "/");
    const die = dice(SEED);
    if (vendor === "postgres") await sql(own(POSTGRES_TYPES));
    for (const [kind, types] of Object.entries(VALUES[vendor])) {
      const columns = types.map(([type, make], i) => ({ name: `c${i}_`, type: own(type), make }));
      const cast = ({ type }, value) => (vendor === "postgres" ? `(${own(String(value))})::${type}` : value);
      const row = (id) => [id, ...columns.map((each) => (id > 0 ? cast(each, each.make(die)) : "NULL"))];
      const { table: name } = newTable();
      await sql(`
        CREATE TABLE ${name} (id INTEGER, ${columns.map((each) => `${each.name} ${each.type}`).join(", ")});
        INSERT INTO ${name} VALUES ${Array.from({ length: ROWS }, (_, id) => `(${row(id).join(", ")})`).join(", ")}`);
      sources[kind] = { name, columns };
    }
  });

  /** The server's own text of a value. A bare numeric may gain zeros at its end, and JSON may lose its layout. */
  const shown = ({ name, type }) =>
    vendor === "postgres"
      ? `${type === "numeric" ? `trim_scale(${name})` : type === "json" ? `${name}::jsonb` : name}::text`
      : `hex(CAST(${type.startsWith("FLOAT") ? `${name} + 0e0` : name} AS BINARY))`;

  /** Copies the columns to a twin of their table by way of a stop. Gives the error, or else checks the twin. */
  async function copy({ job, sql }, source, columns, stop) {
    const twin = newTable();
    await sql(`CREATE TABLE ${twin.table} ${vendor === "postgres" ? `(LIKE ${source})` : `LIKE ${source}`}`);
    const query = `SELECT id, ${columns.map(({ name }) => name).join(", ")} FROM ${source}`;
    const places = [{ connection: "db", query }, stop(), twin].filter(Boolean);
    for (const [i, to] of places.slice(1).entries()) {
      const { error } = await job("sync", { from: places[i], to });
      if (error) return error;
    }
    const list = columns.map((each) => `concat('=', ${shown(each)}, ${each.name} IS NULL) AS ${each.name}`).join(", ");
    const valuesOf = async (name) => {
      const { rows } = await sql(`SELECT ${list} FROM ${name} ORDER BY id`);
      return Object.fromEntries(columns.map((each) => [each.name + each.type, rows.map((row) => row[each.name])]));
    };
    expect(await valuesOf(twin.table)).toEqual(await valuesOf(source));
  }

  test.each(Object.keys(STOPS))("ordinary values come back the same through %s", async (stop) => {
    const { name, columns } = sources.ordinary;
    expect(await copy(benchWith(grants), name, columns, STOPS[stop])).toBeUndefined();
  });

  test.each(Object.keys(STOPS))(
    "odd values come back the same through %s, or fail by their column's name",
    async (stop) => {
      const bench = benchWith(grants);
      let { columns } = sources.odd;
      while (columns.length > 0) {
        const error = await copy(bench, sources.odd.name, columns, STOPS[stop]);
        if (!error) break;
        expect(stop, error.message).not.toBe("no stop");
        const left = columns.filter(({ name }) => !new RegExp(`\\b${name}`).test(error.message));
        expect([error.name, columns.length - left.length], error.message).toEqual(["ValueDoesNotFit", 1]);
        columns = left;
      }
    },
  );
});
