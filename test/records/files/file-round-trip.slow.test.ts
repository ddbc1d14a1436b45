import { DuckDBInstance } from "@duckdb/node-api";
import { describe, expect, it } from "vitest";
import { folderWith } from "../../support/pipelines.ts";
import { dice } from "../../support/random-graphs.ts";
import { runJob } from "../../support/records.ts";

const lines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
const parsed = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

const PIECES = [..."a1,;|\t\n\r\"' #\\é😀", "\r\n", "Total", "1.10", "007", "NULL", "2026-03-01", "x;y;z"];
const SEEDS = Array.from({ length: Number(process.env.STEPYARD_SEEDS ?? 5) }, (_, i) => i + 1);

/** Fields, and records of them as text, in which any value may be missing. */
function randomTable(seed) {
  const { chance, next, pick, upTo } = dice(seed);
  const some = (most, make) => Array.from({ length: upTo(most) }, make);
  const whole = (most) => `${pick(["", "-"])}${upTo(9)}${some(pick([1, most - 1]), () => upTo(10) - 1).join("")}`;
  const moment = () => new Date((next() * 300 - 70) * 31_557_600_000).toISOString();
  const kinds = {
    string: () => some(5, () => (chance(0.005) ? "\0" : pick(PIECES))).join(""),
    integer: () => whole(30),
    decimal: () => whole(20) + pick(["", ".5", ".125", ".000000000001"]),
    boolean: () => String(chance(0.5)),
    date: () => moment().slice(0, 10),
    timestamp: () =>
      moment()
        .replace("T", " ")
        .replace(/\.?0*Z$/, ""),
  };
  const fields = some(3, (_, i) => ({
    name: ["a", "b;c", "2026"][i],
    type: chance(0.4) ? "string" : pick(Object.keys(kinds)),
  }));
  const record = () => Object.fromEntries(fields.map(({ name, type }) => [name, chance(0.35) ? null : kinds[type]()]));
  return { fields, first: some(4, record).slice(1), second: some(4, record), stale: record() };
}

describe.each(["csv", "tsv", "jsonl", "parquet"])(
  "every value survives a %s file, or its column is named",
  (format) => {
    it.each(["append", "upsert"])("when it is written and then added to by %s", async (mode) => {
      for (const seed of SEEDS) {
        const { fields, first, second, stale } = randomTable(`${seed}${format.charCodeAt(0)}${mode.charCodeAt(0)}`);
        const [key, records] = [mode === "upsert" ? "k" : undefined, [...first, ...second]];
        if (key) {
          fields.push({ name: key });
          for (const [i, record] of records.entries()) record.k = `1.1${"0".repeat(i)}`;
          first.push({ ...stale, k: second[0].k });
        }
        const [folder, file] = [folderWith({ "1.jsonl": lines(first), "2.jsonl": lines(second) }), `t.${format}`];
        const copy = async (source) =>
          (await runJob("sync", { from: { file: source, fields }, to: file, key }, { folder })).error;
        const failure = (await copy("1.jsonl")) ?? (await copy("2.jsonl"));
        if (failure) {
          const unfit = fields.filter(({ name }) =>
            [...first, ...second].some((record) => record[name]?.includes("\0")),
          );
          expect(
            format.endsWith("sv") && unfit.some(({ name }) => failure.message.includes(`"${name}"`)),
            failure.message,
          ).toBe(true);
          continue;
        }
        const list = fields.map(({ name, type }) =>
          type === "decimal"
            ? `regexp_replace("${name}"::VARCHAR, '\\.0*$|(\\.\\d*[1-9])0*$', '\\1') AS "${name}"`
            : `"${name}"::VARCHAR AS "${name}"`,
        );
        const query = `SELECT ${list.join(", ")} FROM t`;
        const { output, error } = await runJob("sql", { tables: { t: { file, fields } }, query }, { folder });
        expect(error ?? output.rows, `seed ${seed}`).toEqual(records);
      }
    });
  },
);

describe("a flat file that a job wrote", () => {
  async function back(records, to) {
    const folder = folderWith({ "in.jsonl": lines(records) });
    await runJob("sync", { from: "in.jsonl", to }, { folder });
    const { read, error } = await runJob("sync", { from: to, to: "out.jsonl" }, { folder });
    return error ?? parsed(read("out.jsonl"));
  }

  it.each([
    [
      "a record of NULLs",
      [
        { a: "x", b: 1 },
        { a: null, b: null },
        { a: " ", b: null },
      ],
    ],
    ["one column with a NULL", [{ a: null }, { a: "x" }, { a: null }]],
    ["one column with other delimiters", [{ a: "p;q" }, { a: "r;s" }, { a: "t,u" }, { a: "v,w" }]],
    ["lines that look like rows", [{ a: "x", b: "p\nq;r\ns;t\nu;v\nw;x" }]],
    ["leading spaces", [{ a: " x", b: " y" }]],
    ["a header of numbers", [{ 2025: 1, 2026: 2 }]],
  ])("is read back undeclared with %s", async (_, records) => {
    for (const to of ["t.csv", "t.tsv"]) expect(await back(records, to)).toEqual(records);
  });

  it("keeps a record of NULLs that comes first where there is no header, or last in a large file", async () => {
    const few = [
      { column1: null, column2: null },
      { column1: " p;q;r", column2: " s" },
    ];
    expect(await back(few, { file: "t.csv", header: false })).toEqual(few);
    const many = [...Array.from({ length: 6000 }, (_, a) => ({ a, b: "some text" })), { a: null, b: null }];
    expect((await back(many, "t.csv")).slice(-2)).toEqual(many.slice(-2));
  });

  it.each([
    ["t.tsv", undefined, "id\tv\n1\t1.250\n"],
    ["t.TAB", "id\tv\n", "id\tv\n1\t1.250\n"],
    ["t.tsv", "id,v\n", "id,v\n1,1.250\n"],
    ["t.tsv", "id\tv\n8\t1,200\n9\t2,500,000\n", "1\t1.250\n"],
    ["t.csv", "id;v\n8;1.200\n9;2.500.000\n", "1;1,250\n"],
    ["t.csv", "id;v;w\n8;7;0,5\n", "1;1,250;\n"],
    ["t.csv", 'id,v\n8,"2,5"\n', '1,"1,250"\n'],
    [{ file: "t.csv", decimalSeparator: "," }, "id;v\n8;1,200\n", "1;1,250\n"],
    [{ file: "t.csv", decimalSeparator: "," }, undefined, 'id,v\n1,"1,250"\n'],
    ["t.tsv", "id\tv\n8\t1,200\n", /"1,200".*decimalSeparator/],
  ])("to %j, holding %j, has its delimiter and decimal separator", async (to, old, end) => {
    const name = to.file ?? to;
    const files = { "in.csv": "id,v\n1,1.250\n", ...(old && { [name]: old }) };
    const { read, error } = await runJob("sync", { from: "in.csv", to }, { files });
    if (end instanceof RegExp) expect([error.message, read(name)]).toEqual([expect.stringMatching(end), old]);
    else expect(read(name).slice(-end.length)).toBe(end);
  });

  it.each([
    ["t.csv", "b\n\\x00ff5c41\n"],
    ["t.jsonl", '{"b":"\\\\x00ff5c41"}\n'],
  ])("has binary in hex in %s", async (to, text) => {
    expect((await runJob("sql", { query: "SELECT unhex('00ff5c41') AS b", to })).read(to)).toBe(text);
  });
});

describe("Parquet", () => {
  async function ask(sql) {
    const instance = await DuckDBInstance.create();
    const rows = (await (await instance.connect()).runAndReadAll(sql)).getRowsJson();
    instance.closeSync();
    return rows;
  }
  const DAYS = ["1,10\n", "", "2,\n", "3,10.50\n", "4,0.123456789\n", "12345678901234567890123,12345678901234567890\n"];
  const days = () => folderWith(Object.fromEntries(DAYS.map((rows, day) => [`${day}.csv`, `id,amount\n${rows}`])));
  const fields = [{ name: "id" }, { name: "amount", type: "decimal" }];
  const TOTAL = [["12345678901234567910.623456789000000000"]];

  it.each([
    ["undeclared columns", "sync", { from: "${day}.csv" }],
    ["a decimal of no scale", "sync", { from: { file: "${day}.csv", fields } }],
    ["an expression", "sql", { query: "SELECT max(amount) AS amount FROM '${day}.csv'" }],
  ])("has the same types every day for %s", async (_, type, settings) => {
    const folder = days();
    for (const day of DAYS.keys()) {
      const { error } = await runJob(
        type,
        { ...settings, to: "${day}.parquet" },
        { folder, params: { day: `${day}` } },
      );
      expect(error).toBeUndefined();
    }
    expect(await ask(`SELECT sum(amount)::VARCHAR FROM '${folder}/*.parquet'`)).toEqual(TOTAL);
  });

  it("takes any later day into the file that the first one made", async () => {
    const folder = days();
    for (const day of [1, 2, 0, 3, 4, 5])
      expect((await runJob("sync", { from: `${day}.csv`, to: "all.parquet" }, { folder })).error).toBeUndefined();
    expect(await ask(`SELECT sum(amount)::VARCHAR FROM '${folder}/all.parquet'`)).toEqual(TOTAL);
  });

  it("names the column of a value that a daily file cannot hold", async () => {
    const files = { "a.csv": `amount\n0.${"1".repeat(19)}\n` };
    const { error } = await runJob("sync", { from: "a.csv", to: "${day}.parquet" }, { files, params: { day: "1" } });
    expect(error).toMatchObject({ name: "ValueDoesNotFit", message: expect.stringContaining('"amount"') });
  });
});

describe.each(["csv", "jsonl", "parquet"])("bulky records in a %s file", (format) => {
  it.each([
    [
      "wide",
      (id, text) => ({ id, ...Object.fromEntries(Array.from({ length: 210 }, (_, i) => [`c${i}`, i % 2 ? text : i])) }),
    ],
    ["long", (id, text) => ({ id, empty: null, text: `${text.repeat(998)}\n"`.repeat(3000) })],
  ])("are upserted and appended in their places when %s", async (_, record) => {
    const [old, fresh] = [[1, 2, 3].map((id) => record(id, "a")), [4, 2].map((id) => record(id, "é"))];
    const folder = folderWith({ "1.jsonl": lines(old), "2.jsonl": lines(fresh) });
    for (const from of ["1.jsonl", "2.jsonl"])
      expect((await runJob("sync", { from, to: `t.${format}`, key: "id" }, { folder })).error).toBeUndefined();
    await runJob("sync", { from: "2.jsonl", to: `t.${format}` }, { folder });
    const { read, error } = await runJob("sync", { from: `t.${format}`, to: "out.jsonl" }, { folder });
    expect(error).toBeUndefined();
    expect(read("out.jsonl") === lines([old[0], fresh[1], old[2], fresh[0], ...fresh])).toBe(true);
  });
});
