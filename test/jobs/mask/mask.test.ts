import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { literal } from "../../../lib/records/records.ts";
import { writeRecords } from "../../../lib/records/transfer/transfer.ts";
import { folderWith, pipelineOf, reportOf, statusesOf, transform } from "../../support/pipelines.ts";
import { inSession, runJob } from "../../support/records.ts";
import { SLOW } from "../../support/suites.ts";
import { benchWith } from "../../support/tables.ts";

const KEY = "a key that nobody may see";
const hmac = (text, key = KEY) => createHmac("sha256", key).update(text).digest("hex");
const keyed = (key = KEY) => ({ secrets: { HASH_KEY: "pepper" }, grants: { secrets: { pepper: key } } });
const mask = (csv, rule, { from = "in.csv", to = "out.csv", ...more } = {}) =>
  runJob(
    "mask",
    { from, to, rules: [{ column: "v", ...rule }], keep: "*" },
    { files: { "in.csv": csv }, ...keyed(), ...more },
  );
const column = (values) => `id,v\n${values.map((value, i) => `${i}.10,${value}\n`).join("")}`;

describe("a rule", () => {
  it.each([
    [{ type: "redact" }, ["1.50", ""], ["***", ""]],
    [{ type: null }, ["1.50", "2"], ["", ""]],
    [{ type: "partial" }, ["4111111111111111", "1234", "12345", ""], ["************1111", "****", "*****", ""]],
    [{ type: "partial", keepFirst: 2 }, ["Žofie", "Li      ", "0071"], ["Žo***", "**", "00**"]],
    [{ type: "generalise", band: 10 }, ["37", "40", "-0.5", ""], ["[30..40)", "[40..50)", "[-10..0)", ""]],
    [{ type: "generalise", band: 10 }, ["999999999999999999"], ["[999999999999999990..1000000000000000000)"]],
    [{ type: "generalise", band: 0.1 }, ["0.3", "1.5e+0"], ["[0.3..0.4)", "[1.5..1.6)"]],
    [{ type: "generalise", period: "month" }, ["1980-05-17", ""], ["1980-05", ""]],
    [{ type: "generalise", period: "year" }, ["1980-12-31T23:30:00Z", "1980-12-31 23:30"], ["1981", "1980"]],
    [{ type: "generalise", prefix: 3 }, ["01234", "012"], ["012", "*"]],
    [{ type: "generalise", period: "year" }, ["", ""], ["", ""]],
    [
      { type: "hash" },
      ["Žofie", "007", "7", "a\\x41", ""],
      [...["Žofie", "007", "7", "a\\x41"].map((v) => hmac(v)), ""],
    ],
  ])("%j masks %j", async (rule, values, expected) => {
    const { read, error, output } = await mask(column(values), rule, { timezone: "Europe/Prague" });
    expect(error).toBeUndefined();
    expect(read("out.csv")).toBe(column(expected));
    expect(output).toEqual({ rows: values.length, masked: ["v"] });
  });

  it.each([64, 65, 200])("hashes with a key of %i bytes", async (length) => {
    const key = "k".repeat(length);
    const { read } = await mask(column(["a"]), { type: "hash" }, keyed(key));
    expect(read("out.csv")).toBe(column([hmac("a", key)]));
  });

  it.each([
    ["42", "42", ["INTEGER", "DOUBLE", "DECIMAL(9,2)", "VARCHAR"]],
    ["1.10", "1.1", ["FLOAT", "DECIMAL(9,3)", "VARCHAR"]],
    ["0.0000001", "0.0000001", ["DOUBLE"]],
    ["2026-03-01T10:00:00", "2026-03-01 10:00:00", ["TIMESTAMP", "TIMESTAMPTZ", "VARCHAR"]],
    ["2026-03-01", "2026-03-01", ["DATE", "TIMESTAMP"]],
    ["TRUE", "true", ["BOOLEAN", "VARCHAR"]],
  ])("gives %s one hash in any format and type", async (text, canonical, types) => {
    const folder = folderWith({ "in.csv": `c0\n${text}\n` });
    const sql = `SELECT ${types.map((type, i) => `${literal(text)}::${type} AS c${i}`).join(", ")}`;
    await inSession(folder, [], async (session) =>
      writeRecords(session, { file: "in.parquet" }, { sql, columns: await session.engine.describe(sql) }),
    );
    for (const [from, names] of [
      ["in.csv", ["c0"]],
      ["in.parquet", types.map((_, i) => `c${i}`)],
    ]) {
      const { read } = await mask("", { type: "hash", column: names }, { from, to: "out.jsonl", folder });
      expect(Object.values(JSON.parse(read("out.jsonl")))).toEqual(names.map(() => hmac(canonical)));
    }
  });
});

describe("a hash", () => {
  const first = async (csv, rule = {}, from = {}) => {
    const { read, error } = await mask(csv, { type: "hash", ...rule }, { from: { file: "in.csv", ...from } });
    return error ?? read("out.csv").split("\n")[1].split(",")[1];
  };
  const rows = (delimiter, ...values) => `id${delimiter}v\n${values.map((v) => `1${delimiter}"${v}"\n`).join("")}`;
  const declared = (type) => ({ fields: [{ name: "id" }, { name: "v", type }] });

  // Users have stored these hashes.
  it.each([
    ["100", "100"],
    ["-0.0", "0"],
    ["-.50", "-0.5"],
    ["007.50", "007.50"],
    ["1.234", "1.234"],
    ["1,5", "1,5"],
    ["1,50", "1.5", ";"],
    ["1,234.50", "1234.5"],
    ["1 234,5", "1234.5", ";"],
    ["1,234,567", "1234567"],
    ["601 234 567", "601 234 567"],
    ["192.168.100.200", "192.168.100.200"],
    ["1.5e-7", "0.00000015"],
    ["1e+40", "1e+40"],
    ["12E4", "12E4"],
    ["\u22123", "-3"],
    [" Anna ", "Anna"],
    ["2026-03-01T11:00+01:00", "2026-03-01 10:00:00"],
  ])("of %j is that of %j, whatever the other rows hold", SLOW, async (value, text, delimiter = ",") => {
    for (const others of [[], ["a", "b"], ["7", "8", "n/a"]])
      expect(await first(rows(delimiter, value, ...others))).toBe(hmac(text));
  });

  it.each([
    [["n/a", "n/a"], "1,200.50"],
    [["n/a", "7"], "1200.5"],
  ])("with normalise is the stored one for a grouped number beside %j", async (others, text) => {
    expect(await first(rows(",", "1,200.50", ...others), { normalise: true })).toBe(hmac(text));
  });

  it("keeps the digits of a long number among floats", async () => {
    expect(await first(rows(",", "0.12345678901234567891", "2e+1"))).toBe(hmac("0.12345678901234567891"));
  });

  it.each([
    [["1.10", "1.1"], "two spellings"],
    [["1.10", "1.1", "a", "b", "c"], "two spellings"],
    [["5", "5.0"], "two spellings"],
    [["1,234", "2,345.60"], "decimalSeparator"],
  ])("is refused for the undeclared %j", async (values, message) => {
    const error = await first(rows(",", ...values));
    expect(error).toMatchObject({ name: "AmbiguousKey", message: expect.stringContaining(message) });
    expect(await first(rows(",", ...values), {}, declared("string"))).toBe(hmac(values[0]));
  });

  it.each([
    ["1.10", declared("decimal"), {}, "1.1"],
    [" TRUE", declared("string"), {}, " TRUE"],
    [" TRUE", declared("string"), { normalise: true }, "true"],
    ["1.10", declared("string"), { normalise: true }, "1.1"],
    ["1.10", {}, { normalise: true }, "1.1"],
    ["1,234", { decimalSeparator: "." }, {}, "1234"],
  ])("of %j with %j and %j is that of %j", async (value, from, rule, text) => {
    expect(await first(rows(",", value, "1.1"), rule, from)).toBe(hmac(text));
  });

  it("of a typed column is refused only for text, and stays the same for bytes", async () => {
    const folder = folderWith();
    const query = `SELECT v, v::DECIMAL(9,2) AS n, '\\x00\\xFFA'::BLOB AS b FROM (VALUES ('1.10'), ('1.1')) t(v)`;
    await runJob("sql", { query, to: "in.parquet" }, { folder });
    const run = (column, more = {}) =>
      mask("", { type: "hash", column }, { from: { file: "in.parquet", ...more }, folder });
    const firstRow = ({ read }) => read("out.csv").split("\n")[1].split(",");
    expect((await run("v")).error.name).toBe("AmbiguousKey");
    expect(firstRow(await run(["n", "b"]))).toEqual(["1.10", hmac("1.1"), hmac("\\x00\\xFFA")]);
    const fields = ["v", "n", "b"].map((name) => ({ name }));
    expect(firstRow(await run(["v", "b"], { fields }))).toEqual([hmac("1.10"), "1.10", hmac("\\x00\\xFFA")]);
  });
});

describe("a mask job", () => {
  const rules = [{ type: "redact", column: "v" }];
  const files = { "in.csv": "id,v,ssn\n1,a,SECRET\n" };

  it.each([
    [undefined, 'columns with no rule: "id", "ssn"'],
    [["ID", "gone"], 'a column with no rule: "ssn"'],
    [["id", "ssn", "v"], '"v" has a rule and is in `keep`'],
    ["${all}", "columns with no rule"],
  ])("with keep: %j writes nothing", async (keep, message) => {
    const settings = { from: "in.csv", to: "out.csv", rules, keep };
    const { error, read } = await runJob("mask", settings, { files, params: { all: "*" } });
    expect(error.message).toContain(message);
    expect(() => read("out.csv")).toThrow("ENOENT");
  });

  it("needs a mode for a table, and then keeps earlier rows", SLOW, async () => {
    const { job, rows, write } = benchWith({ connections: { db: { duckdb: "a.duckdb" } } });
    const settings = { from: "in.csv", to: { connection: "db", table: "t" }, rules, keep: "id" };
    await expect(job("mask", settings)).rejects.toThrow("needs a `mode`");
    for (const [id, more] of [
      [1, { mode: "append" }],
      [2, { mode: "append" }],
      [2, { mode: "upsert", key: "id" }],
    ]) {
      write("in.csv", `id,v\n${id},a\n`);
      for (const to of [settings.to, "out.csv"])
        expect((await job("mask", { ...settings, to, ...more })).error).toBeUndefined();
    }
    expect(await rows("FROM t ORDER BY id")).toEqual([
      [1, "***"],
      [2, "***"],
    ]);
    const { error, read } = await job("mask", { ...settings, mode: "upsert", key: "di" });
    expect(error.message).toContain('no column "di"');
    expect(read("out.csv")).toBe("id,v\n1,***\n2,***\n");
  });
});

describe("a mask job that meets a fault", () => {
  const fields = [{ name: "id" }, { name: "v", type: "integer" }];
  const many = "1,2\n".repeat(100_000);
  it.each(
    [
      ["SECRET,x\n1,2\n", { type: "redact" }, {}, 'in.csv has no column "v"'],
      ['id,v\n1,"a""SECRET"\n', { type: "hash" }, { fields }, 'in.csv, line 2: The column "v" holds …'],
      [`id,v\n${many}1,SECRET\n`, { type: "hash" }, { fields }, "line 100002"],
      ["id,v\n1,2\n2,SECRET\n", { type: "generalise", band: 5 }, {}, '"v" holds a value that is not a number'],
      ["id,v\n1,SECRET\n", { type: "generalise", period: "year" }, {}, "is not a date"],
      ["SECRET,SECRET\n1,2\n", { type: "redact" }, {}, "has two columns named …"],
      ["id,v\n1,2\n3,4\n5,6,SECRET\n", { type: "redact" }, {}, "line 4: It should have 2 fields"],
    ].map(([csv, ...rest]) => [rest.at(-1), csv, ...rest]),
  )("says only %j", async (message, csv, rule, options) => {
    const { error, log, read } = await mask(csv, rule, { from: { file: "in.csv", ...options } });
    expect(error.message).toContain(message);
    expect(error.message + log).not.toMatch(/SECRET|unhex/);
    expect(() => read("out.csv")).toThrow("ENOENT");
  });

  it("logs only the number of dropped rows", async () => {
    const from = { file: "in.csv", fields, dataPolicy: "lenient" };
    const { log } = await mask("id,v\n1,2\n2,SECRET\n", { type: "redact" }, { from });
    expect(log).toBe("Bad rows: 1.\nRows: 1. Masked: v.\n");
  });

  it("takes no key from a parameter", async () => {
    const { error } = await mask(column(["a"]), { type: "hash" }, { secrets: {}, params: { HASH_KEY: KEY } });
    expect(error.message).toContain("secrets: { HASH_KEY: ALIAS }");
  });
});

it.each([
  ["v", { hide: "OK", share: "OK", alert: "SKIPPED" }, column([""])],
  ["w", { hide: "ERROR", share: "SKIPPED", alert: "OK" }, "old"],
])("a pipeline with a rule for %s ends as %j", async (name, statuses, content) => {
  const steps = [
    {
      id: "hide",
      type: "mask",
      with: { from: "in.csv", to: "out.csv", keep: "id", rules: [{ type: null, column: name }] },
    },
    transform("share", "1", ["hide.OK"]),
    transform("alert", "1", ["hide.ERROR"]),
  ];
  const folder = folderWith({ "in.csv": column(["a"]), "out.csv": "old" });
  expect(statusesOf(await reportOf(pipelineOf(steps), { folder }))).toEqual(statuses);
  expect(readFileSync(join(folder, "out.csv"), "utf8")).toBe(content);
});
