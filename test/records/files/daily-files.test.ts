import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { describe, expect, test } from "vitest";
import { folderWith } from "../../support/pipelines.ts";
import { runJob } from "../../support/records.ts";
import { SLOW } from "../../support/suites.ts";

test("an empty first day does not round the days after it", async () => {
  const folder = folderWith({ "1.csv": "k,v\n", "2.csv": "k,v\na,10.55\n" });
  const query = `SELECT sum(v * 1.1) AS a, sum(v + 0.5) AS b, max(coalesce(v - 0.25, 0)) AS c,
    max(CASE WHEN k = 'a' THEN 1 END) AS flag, max(if(k = 'a', 1, NULL)) AS other FROM '\${day}.csv'`;
  for (const day of ["1", "2"]) await runJob("sql", { query, to: "${day}.parquet" }, { folder, params: { day } });
  const instance = await DuckDBInstance.create();
  const result = await (await instance.connect()).runAndReadAll(`FROM '${folder}/*.parquet' WHERE a > 0`);
  instance.closeSync();
  expect(result.getRowsJson().flat().map(Number)).toEqual([11.605, 11.05, 10.3, 1, 1]);
  expect(result.columnTypes().map(String).slice(3)).toEqual(["INTEGER", "INTEGER"]);
});

describe("numbers in a batch that also has n/a", () => {
  const POINTS = "k,v\nb,1.250\nc,n/a\nd,2.5\n";
  const COMMAS = "k;v\nb;1,250\nc;n/a\nd;2,5\n";
  const JSON_LINES = '{"k":"b","v":1.250}\n{"k":"c","v":"n/a"}\n{"k":"d","v":2.5}\n';

  test.each([
    ["in.csv", POINTS],
    ["in.csv", COMMAS],
    ["in.jsonl", JSON_LINES],
  ])("take the target's decimal separator: %s %j", SLOW, async (from, text) => {
    const folder = folderWith({ [from]: text, "points.csv": "k,v\na,1.5\n", "commas.csv": "k;v\na;1,5\n" });
    const written = async (type, settings) => (await runJob(type, settings, { folder })).read(settings.to);
    expect(await written("sync", { from, to: "new.csv" })).toBe(POINTS);
    expect(await written("sync", { from, to: "points.csv" })).toBe(POINTS.replace("\n", "\na,1.5\n"));
    expect(await written("sql", { query: `FROM '${from}'`, to: "commas.csv", mode: "append" })).toBe(
      COMMAS.replace("\n", "\na;1,5\n"),
    );
    const { output } = await runJob("matching", { left: from, right: "new.csv", key: "k" }, { folder });
    expect(output.outcome).toBe("OK");
  });

  test("are not taken for numbers beside a list or a version", async () => {
    const files = { "in.csv": "list;version\n1,2;1.10\n1,2,3;1.2.3\n4,5;2.0\n" };
    const to = { file: "t.csv", fieldDelimiter: ";" };
    for (const decimalSeparator of [".", ","]) {
      const { read } = await runJob("sync", { from: "in.csv", to: { ...to, decimalSeparator } }, { files });
      expect(read("t.csv")).toBe(files["in.csv"]);
    }
  });

  test.each(["t.csv", "t.jsonl"])("are found again as keys of %s", async (to) => {
    const folder = folderWith({ "in.csv": COMMAS });
    for (let run = 0; run < 2; run++) await runJob("sync", { from: "in.csv", to, key: "v" }, { folder });
    expect((await runJob("sql", { query: `FROM '${to}'` }, { folder })).output.rowCount).toBe(3);
  });

  test("find the key that a batch of numbers wrote", async () => {
    const folder = folderWith({ "in.csv": "k;v\na;2,5\n" });
    await runJob("sync", { from: "in.csv", to: "t.csv", key: "v" }, { folder });
    writeFileSync(join(folder, "in.csv"), COMMAS);
    const { read } = await runJob("sync", { from: "in.csv", to: "t.csv", key: "v" }, { folder });
    expect(read("t.csv")).toBe("k,v\nd,2.5\nb,1.250\nc,n/a\n");
  });
});

test("a graph gives the same records whether they are narrow or bulky", SLOW, async () => {
  const rowsFor = async (width) => {
    const more = Array.from({ length: width }, (_, i) => `c${i}`);
    const lines = ["id,v,day", "2,1.10,2026-03-01", '1,,""', "2,3,2026-03-03", "7,2.5,2026-03-04"];
    const files = {
      "left.csv": lines.map((line) => `${line},${more}\n`).join(""),
      "right.csv": 'id,name\n9,z\n2,"a,\nb"\n2,c\n',
    };
    const nodes = [
      { id: "left", type: "FLAT_FILE_READER", fileURL: "left.csv" },
      { id: "right", type: "FLAT_FILE_READER", fileURL: "right.csv" },
      { id: "dedup", type: "DEDUP", by: ["id"] },
      { id: "rest", type: "TRASH" },
      { id: "join", type: "JOIN", key: "id", kind: "full" },
      { id: "sort", type: "SORT", by: ["v desc"] },
      { id: "map", type: "MAP", keep: ["id", "v", "day", "name"] },
      { id: "write", type: "FLAT_FILE_WRITER", fileURL: "out.csv" },
    ];
    const edges = ["left dedup", "dedup:1 rest", "dedup join:0", "right join:1", "join sort", "sort map", "map write"]
      .map((edge) => edge.split(" "))
      .map(([from, to]) => ({ from, to }));
    const { output, read } = await runJob("dataflow", { nodes, edges }, { files });
    return [read("out.csv"), output.edges.map(({ records }) => records)];
  };
  const expected = 'id,v,day,name\n7,2.5,2026-03-04,\n2,1.10,2026-03-01,"a,\nb"\n2,1.10,2026-03-01,c\n1,,,\n9,,,z\n';
  for (const width of [1, 101]) expect(await rowsFor(width)).toEqual([expected, [4, 1, 3, 3, 5, 5, 5]]);
});
