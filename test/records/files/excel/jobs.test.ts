import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { folderWith } from "../../../support/pipelines.ts";
import { runJob } from "../../../support/records.ts";
import { copied, raw, shown, workbookOf } from "./workbooks.ts";

const orders = (...rows) => workbookOf([["id", "day"], ...rows]);

it("quality counts an error cell as a bad row", async () => {
  const files = { "a.xlsx": await orders([1, "x"], [2, raw('t="e"', "<v>#N/A</v>")], [1, "y"]) };
  const checks = [{ type: "wellFormed" }, { type: "unique", column: "id" }];
  const { error, output } = await runJob("quality", { from: "a.xlsx", checks }, { files });
  expect(error ?? output).toMatchObject({ outcome: "KO", checks: [{ failed: 1 }, { outcome: "KO" }] });
});

it("a pattern joins workbooks and flat files by their columns, and skips lock files", async () => {
  const files = {
    "in/a.xlsx": await orders([1, shown(46082, 14)]),
    "in/b.xlsx": await workbookOf([
      ["day", "id"],
      [shown(46083, 14), shown(7, "000")],
    ]),
    "in/c.csv": "id,day\n3,2026-03-03\n",
    "in/~$a.xlsx": "lock",
  };
  const { error, read } = await runJob("sync", { from: "in/*", to: "out.csv" }, { files });
  expect(error ?? read("out.csv")).toBe("id,day\n1,2026-03-01\n007,2026-03-02\n3,2026-03-03\n");
});

it.for(["out.csv", "out.xlsx"])("onlyNew loads each workbook into %s once", async (to) => {
  const folder = folderWith({ "in-1.xlsx": await orders([1, "a"]) });
  const load = async () => {
    const { error, output } = await runJob("sync", { from: "in-*.xlsx", to, onlyNew: true, key: "id" }, { folder });
    return error ?? output.fileCount;
  };
  expect([await load(), await load()]).toEqual([1, 0]);
  writeFileSync(join(folder, "in-2.xlsx"), await orders([2, "b"]));
  expect(await load()).toBe(1);
  writeFileSync(join(folder, "in-1.xlsx"), await orders([1, "c"], [3, "d"]));
  expect([await load(), await load()]).toEqual([1, 0]);
  const { read } = await runJob("sync", { from: to, to: "back.csv" }, { folder });
  expect(read("back.csv")).toBe("id,day\n1,c\n2,b\n3,d\n");
});

it("a record graph writes two sheets of one workbook, and again with other records", async () => {
  const folder = folderWith();
  const graph = {
    nodes: ["a", "b"].flatMap((id) => [
      { id, type: "FLAT_FILE_READER", fileURL: `${id}.csv` },
      { id: `to_${id}`, type: "SPREADSHEET_WRITER", fileURL: "out.xlsx", sheet: id, append: id === "b" },
    ]),
    edges: ["a", "b"].map((id) => ({ from: id, to: `to_${id}` })),
  };
  let workbook;
  for (const n of [1, 2]) {
    for (const id of ["a", "b"]) writeFileSync(join(folder, `${id}.csv`), `${id},n\nx,${n}\n`);
    const { error, read } = await runJob("dataflow", graph, { folder });
    expect(error).toBeUndefined();
    workbook = read("out.xlsx", null);
  }
  expect((await copied(workbook, { sheet: "a" })).text).toBe("a,n\nx,2\n");
  expect((await copied(workbook, { sheet: "b" })).text).toBe("b,n\nx,1\nx,2\n");
});
