import { expect } from "vitest";
import { dice } from "./random-graphs.ts";

// `matching` must find a copy equal to its source, and must find each value in which a copy of other data differs.

const SEED = Number(process.env.STEPYARD_SEED ?? 1);
const ROWS = 16;
const ZONE = { timezone: "Europe/Rome" };

/** Values that differ from each other, but only just, by DuckDB's type. */
const TYPED = {
  BOOLEAN: ["true", "false"],
  SMALLINT: ["0", "1", "-1", "10"],
  BIGINT: ["9007199254740992", "9007199254740993"],
  UBIGINT: ["18446744073709551615", "18446744073709551614"],
  "DECIMAL(2,2)": ["0", "0.1", "-0.1", "0.01"],
  "DECIMAL(38,10)": ["1.1", "1.1000000001", "100", "1000000000000000000000000000.5"],
  FLOAT: ["0.1", "0.10000001", "1e-30", "3e38"],
  DOUBLE: ["0.1", "0.10000000000000002", "100", "1e300", "1.5e-300"],
  DATE: ["2026-03-29", "2026-03-30", "0001-01-01"],
  TIME: ["10:00:00", "10:00:00.000001", "10:00:00.1"],
  TIMESTAMP: ["2026-03-29 00:00:00", "2026-03-29 02:30:00", "2026-03-29 03:30:00", "2026-03-29 03:30:00.000001"],
  TIMESTAMPTZ: ["2026-10-25 00:30:00+00", "2026-10-25 01:30:00+00", "2026-10-25 02:30:00+00"],
  INTERVAL: ["1 month", "1 day", "1 year 2 months 3 days 04:05:06.7", "1 second"],
  UUID: ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a12"],
  BLOB: ["", "\\x00\\xFF", "\\x00\\xFE", "A", "\\x5Cx41"],
  JSON: [
    '{"b": 1, "a": [1.10, "é"]}',
    '{"b":1,"a":["é",1.10]}',
    '{"b":"1","a":[1.1,"é"]}',
    "[1e25]",
    "[10000000000000000000000001]",
  ],
  "INTEGER[]": ["[]", "[1, 2]", "[2, 1]", "[NULL]"],
  "FLOAT[]": ["[0.1]", "[0.10000001]"],
  "STRUCT(b VARCHAR, a DATE)": ["{b: x, a: 2026-03-01}", "{b: 'x ', a: 2026-03-01}"],
};
/** A flat file makes other types of these. */
const TEXTS = [
  ["a", "A", "a ", " a", 'a,"b"\n', "é", "e"],
  ["1.1", "1.10", "7", " 8", "1,234.50", "1234.5"],
  ["007", "7", "1e3", "1000", "n/a"],
  ["true", "TRUE", "false"],
  ["2026-03-01", "2026-03-01 00:00", "2026-03-01T00:00:00"],
];
/** As a flat file has them, and as JSON has them. */
const CELLS = [
  ["true", "FALSE"],
  ["1.10", "1.2", '"1,234.50"', "-.5"],
  ["1e-7", "2.5e+30", "0.1"],
  ["1.10", "1.2", "n/a", "007", "7"],
  ["a", "b", "c ", "c", "1.10"],
  ["2026-03-29", "2026-03-29 02:30", "2026-03-29T03:30:00.5"],
  ["2026-03-01T10:00+01:00", "2026-03-01T10:00Z"],
];
const MEMBERS = [
  ["true", "false"],
  ["1.10", "1.2", "12345678901234567890"],
  ['"1.1"', '"1.10"', '"true"'],
  ['"2026-03-01T10:00:00+01:00"', '"2026-03-01T10:00:00Z"'],
  ['{"b":1,"a":2.50}', '{"b":2.50,"a":1}', "[1]", '"a"', "1", "true"],
];

/** Two sets of rows, whose values are drawn from the pools or are NULL, and how often each column differs. */
function draw(pools) {
  const die = dice(SEED);
  const rows = () => Array.from({ length: ROWS }, () => pools.map((pool) => die.pick([...pool, ...pool, null])));
  const [a, b] = [rows(), rows()];
  const counts = pools.map((_, i) => [`c${i}`, a.filter((row, r) => row[i] !== b[r][i]).length]);
  return { sets: [a, b], differences: Object.fromEntries(counts.filter(([, count]) => count > 0)) };
}

const quoted = (text) => (text === null ? "NULL" : `'${text.replaceAll("'", "''")}'`);

/** Each makes two sources, and says how they differ. */
export const SOURCES = {
  async Parquet({ job }) {
    const types = [...Object.keys(TYPED), ...TEXTS.map(() => "VARCHAR")];
    const { sets, differences } = draw([...Object.values(TYPED), ...TEXTS]);
    const sources = ["a.parquet", "b.parquet"];
    for (const [s, rows] of sets.entries()) {
      const cells = (row) => row.map((value, i) => `${quoted(value)}::${types[i]} AS c${i}`).join(", ");
      const query = rows.map((row, id) => `SELECT ${id} AS id, ${cells(row)}`).join(" UNION ALL ");
      expect((await job("sql", { query, to: sources[s] })).error).toBeUndefined();
    }
    return { sources, differences };
  },
  CSV({ write }) {
    const { sets, differences } = draw(CELLS);
    const sources = ["a.csv", "b.csv"];
    const header = ["id", ...CELLS.map((_, i) => `c${i}`)];
    sets.forEach((rows, s) => write(sources[s], [header, ...rows.map((row, id) => [id, ...row]), ""].join("\n")));
    return { sources, differences };
  },
  "JSON Lines"({ write }) {
    const { sets, differences } = draw(MEMBERS);
    const sources = ["a.jsonl", "b.jsonl"];
    const line = (row, id) => `{"id":${id},${row.map((value, i) => `"c${i}":${value}`).join(",")}}\n`;
    sets.forEach((rows, s) => write(sources[s], rows.map(line).join("")));
    return { sources, differences };
  },
};

/** `newTarget` gives a place that holds nothing yet. */
export async function checkCopies({ job, sync }, { sources, differences }, newTarget) {
  const match = async (left, right) => {
    const { output, error } = await job("matching", { left, right, key: "id", samples: 100 }, ZONE);
    expect(error).toBeUndefined();
    return output;
  };
  const copies = [await newTarget(), await newTarget()];
  for (const [i, from] of sources.entries()) await sync({ from, to: copies[i] }, ZONE);
  const own = await match(sources[0], copies[0]);
  expect(own.samples).toEqual({ missing: [], extra: [], duplicate: [], differing: [] });
  expect(own.outcome).toBe("OK");
  const other = await match(copies[1], sources[0]);
  expect(other.differences).toEqual(differences);
  expect(other.outcome).toBe("KO");
}
