import { describe, expect, it } from "vitest";
import { folderWith, pipelineOf, problemsOf, reportOf, statusesOf, transform } from "../../support/pipelines.ts";
import { runJob } from "../../support/records.ts";
import { SLOW } from "../../support/suites.ts";

const run = (csv, checks, { from = "in.csv", samples, sampleColumns, ...more } = {}) =>
  runJob("quality", { from, checks, samples, sampleColumns }, { files: { [from.file ?? from]: csv }, ...more });
const column = (...values) => `id,v\n${values.map((value, i) => `${i + 1},${value}\n`).join("")}`;

async function failingIds(csv, check, more?) {
  const { output, error } = await run(csv, [{ column: "v", ...check }], { samples: 100, ...more });
  expect(error).toBeUndefined();
  expect(output.checks[0].failed).toBe(output.checks[0].samples.length);
  return output.checks[0].samples.map(({ row }) => row);
}

describe("a check of rows", () => {
  it.each([
    [{ type: "notNull" }, ["a", "", "  ", '""', "0"], [2, 3, 4]],
    [{ type: "notNull" }, ["", ""], [1, 2]],
    [{ type: "unique" }, ["a", "b", "a", "", "", "007", "7"], [1, 3]],
    [{ type: "range", min: 0, max: 100 }, ["9", "abc", "100.00", "100.01", "-1", "", "20"], [2, 4, 5]],
    [{ type: "range", max: 0.3 }, ["0.3", "0.30000000000000001"], [2]],
    [{ type: "range", max: "9007199254740992" }, ["9007199254740992", "9007199254740993"], [2]],
    [{ type: "range", min: 0.5 }, ["9".repeat(38), "0"], [2]],
    [{ type: "range", min: 1 }, ["1.5e+3", "NaN", "2"], [2]],
    [{ type: "range", min: 1 }, ["", ""], []],
    [{ type: "range", min: "2026-03-01", max: "2026-03-02" }, ["2026-03-02 18:00", "2026-02-30", "2026-03-03"], [2, 3]],
    [{ type: "pattern", pattern: "\\d{3}" }, ["007", "1234", "12", ""], [2, 3]],
    [{ type: "pattern", pattern: "\\d\\.\\d\\d" }, ["1.10", "1.1"], [2]],
    [{ type: "acceptedValues", values: ["007", "it's"] }, ["007", "7", "it's", ""], [2]],
    [{ type: "acceptedValues", values: ["1.10"] }, ["1.10", "1.1"], [2]],
    [{ type: "acceptedValues", values: [true] }, ["TRUE", "false"], [2]],
    [{ type: "sql", condition: "v > id -- why" }, ["2", "2", ""], [2]],
  ])("%j on %j fails the rows %j", async (check, values, ids) => {
    const { output, error } = await run(column(...values), [check.type === "sql" ? check : { column: "v", ...check }]);
    expect(error).toBeUndefined();
    expect(output.checks[0].samples.map(({ row }) => row)).toEqual(ids);
    expect(output).toMatchObject({ outcome: ids.length ? "KO" : "OK", checks: [{ failed: ids.length }] });
  });

  it("reads decimal commas, and mixed JSON, among bad values", async () => {
    const check = { type: "range", min: 1, max: 2 };
    expect(await failingIds("id;v\n1;1,5\n2;n/a\n3;2,5\n", check)).toEqual([2, 3]);
    const lines = '{"id":1,"v":1.5}\n{"id":2,"v":"abc"}\n{"id":3,"v":null}\n';
    expect(await failingIds(lines, check, { from: "in.jsonl" })).toEqual([2]);
  });

  it("judges a large file whose bad rows come last, and keeps the digits of samples", SLOW, async () => {
    const rows = Array.from({ length: 40_000 }, (_, i) => `${i},${i}.50\n`).join("");
    const { output, text } = await run(
      `id,v\n${rows}12345678901234567890,abc\n5,\n1,2,3\n`,
      [
        { type: "range", column: "v", min: 0 },
        { type: "notNull", column: ["id", "v"] },
        { type: "unique", column: "id" },
        { type: "range", column: "v", max: 9 },
      ],
      { sampleColumns: "id" },
    );
    expect(output.checks.map(({ failed }) => failed)).toEqual([1, 1, 2, 39_992, 1]);
    expect(output.checks[4]).toMatchObject({ type: "wellFormed", outcome: "KO", samples: [{ line: 40_004 }] });
    expect(text).toContain('{"row":40001,"id":12345678901234567890,"v":"abc"}');
  });

  it("refuses two spellings of a number in a unique column, until it is declared", SLOW, async () => {
    for (const others of [[], ["a", "b", "c"]]) {
      const { error } = await run(column("1.1", "1.10", ...others), [{ type: "unique", column: "v" }]);
      expect(error.name).toBe("AmbiguousKey");
    }
    const as = (type) => ({ from: { file: "in.csv", fields: [{ name: "id" }, { name: "v", type }] } });
    expect(await failingIds(column("1.1", "1.10"), { type: "unique" }, as("string"))).toEqual([]);
    expect(await failingIds(column("1.1", "1.10"), { type: "unique" }, as("decimal"))).toEqual([1, 2]);
  });

  it("finds repeats of several columns, and runs a query", async () => {
    const { output } = await run(
      "a,b,c\n1,x,1\n1,y,2\n1,,3\n1,,4\n",
      [
        { type: "unique", column: ["a", "b"] },
        { type: "sql", query: "WITH t AS (SELECT sum(c) AS total FROM data) FROM t WHERE total <> ${total};" },
      ],
      { params: { total: "9" } },
    );
    expect(output.checks).toMatchObject([{ failed: 2 }, { failed: 1, samples: [{ total: 10 }] }]);
  });
});

describe("thresholds", () => {
  it.each([
    [{}, "KO"],
    [{ koAbove: 7 }, "WARNING"],
    [{ koAbove: 6 }, "KO"],
    [{ warnAbove: 0 }, "WARNING"],
    [{ warnAbove: "7%", koAbove: "10%" }, "OK"],
    [{ warnAbove: 1, koAbove: "6.99%" }, "KO"],
    [{ warnAbove: "${most}" }, "OK"],
  ])("%j make 7 failures of 100 %s", async (thresholds, outcome) => {
    const csv = column(...Array.from({ length: 100 }, (_, i) => (i < 7 ? "" : "x")));
    const { output } = await run(csv, [{ type: "notNull", column: "v", ...thresholds }], { params: { most: "7" } });
    expect(output).toMatchObject({ outcome, rows: 100, checks: [{ failed: 7, samples: { length: 5 } }] });
  });

  it("pass a file with only a header, except for its count and its freshness", async () => {
    const { output } = await run("id,v\n", [
      { type: "notNull", column: "v", koAbove: "1%" },
      { type: "unique", column: "id" },
      { type: "range", column: "v", min: 0 },
      { type: "acceptedValues", column: "v", values: ["a"] },
      { type: "rowCount", min: 3 },
      { type: "freshness", column: "v", koAbove: "1d" },
    ]);
    expect(output.checks.map(({ outcome }) => outcome)).toEqual(["OK", "OK", "OK", "OK", "KO", "KO"]);
    expect(output.checks.slice(4)).toMatchObject([{ failed: 3 }, { newest: null }]);
  });
});

describe("freshness", () => {
  it.each([
    [["2026-03-01 23:00"], "UTC", 3600, "OK"],
    [["2026-03-01 23:00"], "Europe/Prague", 7200, "WARNING"],
    [["2026-03-01T23:00Z"], "Europe/Prague", 3600, "OK"],
    [["2026-03-01", "soon", "9999-12-31"], "Europe/Prague", 90_000, "KO"],
  ])("of %j in %s is %i seconds", async (values, timezone, ageSeconds, outcome) => {
    const check = { type: "freshness", column: "v", warnAbove: "1h", koAbove: "1d" };
    const { output } = await run(column(...values), [check], { timezone });
    expect(output.checks[0]).toMatchObject({ ageSeconds, outcome });
  });
});

describe("a faulty check", () => {
  it.each([
    [{ type: "notNull", column: "vv" }, 'in.csv has no column "vv". Did you mean "v"?'],
    [{ type: "range", column: "v", min: "${low}" }, '`min` is "0 OR true"'],
    [{ type: "range", column: "v", min: 2, max: 1 }, "`min` is more than `max`"],
    [{ type: "pattern", column: "v", pattern: "(" }, "not valid in RE2"],
    [{ type: "sql", condition: "v" }, "not true or false"],
    [{ type: "notNull", column: "v", warnAbove: 2, koAbove: 1 }, "Swap them"],
  ])("%j is an error", async (check, message) => {
    expect((await run(column(1), [check], { params: { low: "0 OR true" } })).error.message).toContain(message);
  });

  it.each([
    "{ type: acceptedValues, column: v, values: [007] }",
    "{ type: range, column: v, max: 12345678901234567890 }",
  ])("%s is refused, since YAML has changed it", (check) => {
    const text = `name: a\nisland: test\nsteps:\n  - { id: q, type: quality, with: { from: a.csv, checks: [${check}] } }`;
    expect(problemsOf(text)).toMatchObject([{ remedy: expect.stringContaining("in quotes") }]);
  });
});

it.each([
  [["a", "b"], "OK"],
  [["a", ""], "WARNING"],
  [["", ""], "KO"],
])("a pipeline on %j takes the branch %s", async (values, verdict) => {
  const checks = [{ type: "notNull", column: "v", koAbove: 1 }];
  const steps = [
    { id: "check", type: "quality", with: { from: "in.csv", checks } },
    ...["OK", "WARNING", "KO"].map((each) => transform(each, "1", [`check.${each}`])),
  ];
  const report = await reportOf(pipelineOf(steps), { folder: folderWith({ "in.csv": column(...values) }) });
  const skipped = { OK: "SKIPPED", WARNING: "SKIPPED", KO: "SKIPPED" };
  expect(statusesOf(report)).toEqual({ check: verdict, ...skipped, [verdict]: "OK" });
});

it("a ragged row far into a large file is counted", async () => {
  const files = { "in.csv": `a,b\n${"1,x\n".repeat(30_000)}2\n3,y\n` };
  const { output } = await runJob("quality", { from: "in.csv", checks: [{ type: "wellFormed" }] }, { files });
  expect(output).toMatchObject({ outcome: "KO", checks: [{ failed: 1 }] });
});
