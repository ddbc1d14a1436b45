import { randomUUID } from "node:crypto";
import { existsSync, symlinkSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { feedBench } from "../../support/feeds.ts";
import { dice } from "../../support/random-graphs.ts";
import { seedCount, SEEDED } from "../../support/suites.ts";

const one = (id) => `id\n${id}\n`;
const TREE = {
  "in/a-2.csv": one(2),
  "in/a-10.csv": one(10),
  "in/b.csv": one(11),
  "in/x/c.csv": one(12),
  "in/x/y/d.csv": one(13),
  "in/[e].csv": one(1),
  "in/.hidden.csv": one(99),
  "in/~$b.csv": one(99),
  "in/.cache/f.csv": one(99),
  "in/_temporary/0/g.csv": one(99),
  "in/b.csv.part": one(99),
};

test.for([
  ["in/a-*.csv", "2 10"],
  ["in/*.csv", "1 2 10 11"],
  ["in/?.csv", "11"],
  ["in/**/*.csv", "1 2 10 11 12 13"],
  ["in/*/*.csv", "12"],
  ["**/y/*", "13"],
  ["./in/x/**", "12 13"],
  ["in/[e]*", "1"],
])("%s matches the files %s, in that order", async ([file, ids]) => {
  expect((await feedBench(TREE).held(file)).join(" ")).toBe(ids);
});

test("a parameter's value is never a pattern, nor a whole folder", async () => {
  const { failure, sync, write, read } = feedBench(TREE);
  for (const [from, name] of [
    ["in/${name}.csv", "*"],
    ["in/${name}*.csv", "?"],
    ["${name}", "in/*.csv"],
  ])
    expect((await failure({ from, to: "out.csv" }, { params: { name } })).name).toBe("FileNotFound");
  expect((await failure({ from: "in/${name}", to: "out.csv" }, { params: { name: "" } })).name).toBe("InvalidFile");
  write({ "in/*-1.csv": one(7) });
  await sync({ from: "in/${name}-*.csv", to: "out.csv" }, { params: { name: "*" } });
  expect(read("out.csv")).toBe(one(7));
});

test("no match is an error unless it is allowed, and leaves the target", async () => {
  const { failure, sync, read, held } = feedBench({ "out.csv": one(1) });
  expect((await failure({ from: "in/*.csv", to: "out.csv" })).message).toMatch(
    /No file matches in\/\*\.csv.*allowEmpty/,
  );
  const from = { file: "in/*.csv", allowEmpty: true };
  expect(await sync({ from, to: "out.csv" })).toMatchObject({ rowCount: 0, fileCount: 0 });
  expect((await failure({ from, to: "out.csv", mode: "replace" })).message).toMatch(/Declare its fields/);
  expect(read("out.csv")).toBe(one(1));
  expect(await held({ ...from, fields: [{ name: "id", type: "integer" }] }, "SELECT count(id) FROM t")).toEqual(["0"]);
});

test("columns are matched by name, each file has its own dialect, and its name can be a column", async () => {
  const { sync, read } = feedBench({
    "in/1.csv": "id,amount\n1,1.50\n",
    "in/2.csv.gz": gzipSync("Report\n\nAMOUNT;id\r\n2,125;2\r\n3,5;3\r\n"),
    "in/3.csv": "",
    "in/4.jsonl": '{"amount":4,"id":4}\n',
  });
  await sync({ from: { file: "in/*", fileColumn: "source" }, to: "out.csv" });
  expect(read("out.csv")).toBe(
    "id,amount,source\n1,1.50,in/1.csv\n2,2.125,in/2.csv.gz\n3,3.5,in/2.csv.gz\n4,4,in/4.jsonl\n",
  );
});

test("an error names its file and line, and nothing is written", async () => {
  const { failure, names, job } = feedBench({ "in/1.csv": "a,b\n1,2\n", "in/2.csv": "a,b\n1,2\n3,4\n5\n6,7\n" });
  expect((await failure({ from: "in/*.csv", to: "out/all.csv" })).message).toMatch(/^in\/2.csv, line 4: /);
  expect(names("out")).toEqual([]);
  const { output } = await job("sync", { from: { file: "in/*.csv", dataPolicy: "lenient" }, to: "out/all.csv" });
  expect(output.rowCount).toBe(4);
});

test("files that differ in their columns are refused, unless that is asked for", async () => {
  const { failure, held } = feedBench({ "in/1.csv": "id,amount\n1,5\n", "in/2.csv": "id,ammount\n2,6\n" });
  expect((await failure({ from: "in/*.csv", to: "out.csv" })).message).toMatch(
    /in\/2.csv has the column "ammount", which in\/1.csv lacks/,
  );
  expect(await held({ file: "in/*.csv", newColumns: "add" })).toEqual(["1 5 ", "2  6"]);
  expect(await held({ file: "in/*.csv", newColumns: "ignore" })).toEqual(["1 5", "2 "]);
});

test("a job cannot write what its pattern would read on the next run", async () => {
  const { failure, names } = feedBench({ "in/1.csv": one(1) });
  expect((await failure({ from: "in/*.csv", to: "./in/all.csv" })).message).toMatch(/would read on the next run/);
  expect(names("in")).toEqual(["1.csv"]);
});

test("a folder of loose files is no source", async () => {
  expect((await feedBench(TREE).failure({ from: "in", to: "out.csv" })).message).toMatch(/is a folder.*in\/\*\.csv/);
});

test("a number is not rounded for the floats of another file", async () => {
  const { failure } = feedBench({ "in/1.csv": "n\n12345678901234567\n", "in/2.csv": "n\n1e-5\n" });
  expect((await failure({ from: "in/*.csv", to: "out.parquet" })).message).toMatch(/more digits than a float holds/);
});

const KINDS = [
  ["1", "-20", "300"],
  ["1.5", "2.25", "0.125", "1.10"],
  ["007", "12"],
  ["2026-03-01", "2026-03-02"],
  ["2026-03-01 10:00:00"],
  ["2026-03-01T10:00:00Z"],
  ["true", "false"],
  ["n/a", "5"],
  ["word"],
  [""],
];

test.for(Array.from({ length: seedCount(4, 40) }, (_, seed) => seed))(
  "many files give what their concatenation gives: %i",
  SEEDED,
  async (seed) => {
    const { pick, upTo, chance } = dice(seed);
    const choices = ["a", "b", "c"].map(() => [pick(KINDS), pick(KINDS), [""]]);
    const files = {};
    let [all, id] = ["id,a,b,c\n", 0];
    for (let n = 0, count = pick([2, 5, 19]); n < count; n++) {
      const kinds = choices.map(pick);
      const rows = Array.from({ length: 1 + upTo(3) }, () => [++id, ...kinds.map(pick)]);
      all += rows.map((row) => `${row.join(",")}\n`).join("");
      const isReversed = chance(0.5);
      files[`in/${n}.csv`] = [["id", "a", "b", "c"], ...rows]
        .map((row) => `${(isReversed && n > 0 ? row.toReversed() : row).join(",")}\n`)
        .join("");
    }
    const { sync, read, held } = feedBench({ ...files, "all.csv": all });
    await sync({ from: "in/*.csv", to: "out.csv" });
    expect(read("out.csv")).toBe(all);
    await sync({ from: "in/*.csv", to: "out.parquet" });
    await sync({ from: "all.csv", to: "all.parquet" });
    expect(await held("out.parquet")).toEqual(await held("all.parquet"));
  },
);

test("declared fields survive a new column if that is asked for", async () => {
  const { failure, query } = feedBench({ "in/1.csv": "id\n1\n", "in/2.csv": "note,day,id\n007,01/03/2026,2\n" });
  const day = { name: "day", type: "date", format: "%d/%m/%Y" };
  const from = { file: "in/*.csv", fields: [{ name: "id", type: "integer" }, day] };
  expect((await failure({ from, to: "out.csv" })).name).toBe("MetadataMismatch");
  const rows = [
    { id: 1, day: null },
    { id: 2, day: "2026-03-01" },
  ];
  expect(await query({ ...from, newColumns: "ignore" })).toEqual(rows);
  expect(await query({ ...from, newColumns: "add" })).toEqual([
    { ...rows[0], note: null },
    { ...rows[1], note: "007" },
  ]);
  const required = { ...from, fields: [from.fields[0], { ...day, nullable: false }] };
  expect((await failure({ from: required, to: "out.csv", newColumns: "add" })).message).toMatch(
    /1.csv has no column "day"/,
  );
});

test("a file that links lead to is read once, under its own name", async () => {
  const { at, held } = feedBench({ "in/2026/a.csv": one(1), "far/b.csv": one(2) });
  const links = { "in/0-latest": "2026", "in/0.csv": "2026/a.csv", "in/2026/up": "..", "in/far": "../far" };
  for (const [name, goal] of Object.entries(links)) symlinkSync(goal, at(name));
  expect(await held({ file: "in/**/*.csv", fileColumn: "file" })).toEqual([
    "1 in/2026/a.csv",
    expect.stringMatching(/^2 .*far.b.csv$/),
  ]);
});

test("a file with none of the others' columns is refused, whatever newColumns says", async () => {
  const { failure } = feedBench({ "in/1.csv": "id,mail\n1,a\n", "in/2.csv": "x,c\ny,d\n" });
  for (const newColumns of ["add", "ignore"])
    expect((await failure({ from: "in/*.csv", to: "out.csv", newColumns })).message).toMatch(/none of the columns/);
});

test("what a killed job had staged is removed by the next", async () => {
  const left = `out/.stepyard-${2 ** 22 + 1}-${randomUUID()}`;
  const { sync, at } = feedBench({ "a.csv": one(1), [left]: "id" });
  await sync({ from: "a.csv", to: "out/a.csv" });
  expect(existsSync(at(left))).toBe(false);
});

test("a number in one JSON file stays one beside a string in another", async () => {
  const [a, b] = ['{"v":1.10}\n', '{"v":"7"}\n'];
  const { sync, read } = feedBench({ "in/1.jsonl": a, "in/2.jsonl": b });
  await sync({ from: "in/*.jsonl", to: "out.jsonl" });
  expect(read("out.jsonl")).toBe(a + b);
});
