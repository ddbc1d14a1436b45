import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { folderWith } from "../../support/pipelines.ts";
import { runJob } from "../../support/records.ts";

const csvIn = (fileURL, more?) => ({ type: "FLAT_FILE_READER", fileURL, ...more });
const csvOut = (fileURL, more?) => ({ type: "FLAT_FILE_WRITER", fileURL, ...more });
const parquetIn = (fileURL) => ({ type: "PARQUET_READER", fileURL });
const parquetOut = (fileURL, more?) => ({ type: "PARQUET_WRITER", fileURL, ...more });

/** Each pair of a reader and a writer is a phase. */
const phases = (...pairs) => ({
  nodes: pairs.flatMap(([from, to], phase) => [
    { id: `in${phase}`, phase, ...from },
    { id: `out${phase}`, phase, ...to },
  ]),
  edges: pairs.map((_, phase) => ({ from: `in${phase}`, to: `out${phase}` })),
});

async function outputOf(graph, options) {
  const { error, read } = await runJob("dataflow", graph, options);
  return error?.message ?? read("out.csv");
}

describe("patterns", () => {
  it("reads plain and compressed files by column name, with the name of each", async () => {
    const folder = folderWith({ "in/p9.csv": "id,v\n1,a\n", "in/p10.csv.gz": gzipSync("v;id\nb;2\n") });
    await runJob("dataflow", phases([csvIn("in/p*", { fileColumn: "file" }), csvOut("out.csv.gz")]), { folder });
    expect(gunzipSync(readFileSync(join(folder, "out.csv.gz"))).toString()).toBe(
      "id,v,file\n1,a,in/p9.csv\n2,b,in/p10.csv.gz\n",
    );
  });

  it("fails with no file, unless that is allowed", async () => {
    const files = { "out.csv": "id\n1\n" };
    const reading = (more) => phases([csvIn("in/*.csv", more), csvOut("out.csv", { append: true })]);
    expect(await outputOf(reading({}), { files })).toMatch(/no file/i);
    expect(await outputOf(reading({ allowEmpty: true }), { files })).toBe("id\n1\n");
  });

  it("gives the declared columns and the file's with no file", async () => {
    const { nodes, edges } = phases([csvIn("in/*.csv", { allowEmpty: true, fileColumn: "file" }), csvOut("out.csv")]);
    const graph = { nodes, edges: [{ ...edges[0], metadata: "M" }], metadata: { M: [{ name: "id" }] } };
    expect(await outputOf(graph, {})).toBe("id,file\n");
  });

  it("has a port for bad rows even with no file", async () => {
    const { nodes, edges } = phases([
      csvIn("in/*.csv", { allowEmpty: true, dataPolicy: "controlled" }),
      { type: "TRASH" },
    ]);
    const graph = {
      nodes: [...nodes, { id: "bad", ...csvOut("out.csv") }],
      edges: [...edges, { from: "in0:1", to: "bad" }],
    };
    expect(await outputOf(graph, {})).toBe("line,error,record\n");
  });
});

describe("a later phase", () => {
  const byDay = { partitionBy: ["day"], replacePartitions: true };

  it.each([
    ["a pattern", csvOut("mid/a.csv"), csvIn("mid/*.csv")],
    ["a gzip file", csvOut("mid.csv.gz"), csvIn("mid.csv.gz")],
    ["a zip archive", csvOut("mid.csv.zip"), csvIn("mid.csv.zip", { inZip: "*.csv" })],
    ["a folder of partitions", parquetOut("lake", byDay), parquetIn("lake")],
    ["a pattern of partitions", parquetOut("lake", byDay), parquetIn("lake/day=*/*.parquet")],
    ["one file of a partition", parquetOut("lake", byDay), parquetIn("lake/day=x/part-0.parquet"), "id\n"],
    ["a folder with a dot", parquetOut("lake.v2/day=x/a.parquet"), parquetIn("lake.v2")],
  ])("reads %s as an earlier one wrote it, on each run", async (_, written, read, header = "id,day\n") => {
    const folder = folderWith({ "1.csv": "id,day\n1,x\n", "2.csv": "id,day\n2,x\n" });
    for (const id of [1, 2])
      expect(await outputOf(phases([csvIn(`${id}.csv`), written], [read, csvOut("out.csv")]), { folder })).toBe(
        `${header}${id}${header.includes("day") ? ",x" : ""}\n`,
      );
  });

  it.each([
    [{ append: true }, "1,x 1,y 2,x", ["day=x", "day=y"]],
    [{ replacePartitions: true }, "1,y 2,x", ["day=x", "day=y"]],
    [{ replacePartitions: false }, "2,x", ["day=x"]],
  ])("sees the partitions that %j leaves", async (mode, rows, kept) => {
    const folder = folderWith({ "1.csv": "id,day\n1,x\n1,y\n", "2.csv": "id,day\n2,x\n" });
    const lake = parquetOut("lake", { partitionBy: ["day"], ...mode });
    let output;
    for (const file of ["1.csv", "2.csv"])
      output = await outputOf(phases([csvIn(file), lake], [parquetIn("lake"), csvOut("out.csv")]), { folder });
    expect(output.trim().split("\n").slice(1).sort().join(" ")).toBe(rows);
    const files = readdirSync(join(folder, "lake"), { recursive: true, encoding: "utf8" });
    expect([...new Set(files.flatMap((name) => /^day=\w(?=.+parquet$)/.exec(name) ?? []))].sort()).toEqual(kept);
  });

  it("sees what was appended to a compressed file, with one header", async () => {
    const folder = folderWith({ "a.csv": "id\n1\n" });
    const graph = phases(
      [csvIn("a.csv"), csvOut("all.csv.gz", { append: true })],
      [csvIn("all*.gz"), csvOut("out.csv")],
    );
    expect([await outputOf(graph, { folder }), await outputOf(graph, { folder })]).toEqual(["id\n1\n", "id\n1\n1\n"]);
  });
});
