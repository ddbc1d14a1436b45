import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { copied } from "../records/files/excel/workbooks.ts";
import { inKit } from "./kit.ts";

// The test files of readxl, which Excel, LibreOffice and other programs saved.

async function linesOf(name, options) {
  const { text, message } = await copied(readFileSync(inKit(`workbooks/${name}.xlsx`)), options);
  return message ? [message] : text.trimEnd().split("\n");
}

const SKIPPING = ["var1,var2", '"v2,1","v2,2"', '"v4,1","v4,2"'];

describe("a workbook that another program saved", () => {
  it.each([
    ["blanks", {}, ["x,y", ",a", "1,"]],
    ["blanks", { sheet: "same_row_middle" }, ["x,y", "1,a", "2,b"]],
    ["skipping", {}, SKIPPING],
    ["skipping", { sheet: 2 }, SKIPPING],
    ["skipping", { sheet: 3 }, [expect.stringMatching(/no clear header.*`skipRows`/)]],
    ["skipping", { sheet: 3, skipRows: 2 }, SKIPPING],
    ["utf8-sheet-names", { sheet: "∂" }, ["x", "1"]],
    [
      "currency-formats-xlsx",
      {},
      ["product,cost_EUR,cost_CHF,cost_mixed", "apple,0.50,0.50,0.50", "software,10000.00,10000.00,10000.00"],
    ],
    [
      "dates-1900-LibreOffice",
      { header: false },
      [expect.any(String), `${"2000-01-01,".repeat(4)}2000-01-01 00:00:00`],
    ],
    ["richtext-coloured", { header: false, range: "A2:B2" }, ["column1,column2", "tvalrval1rval2,rval1rval2"]],
    ["type-me", { sheet: "text_coercion", range: "A:A" }, ["text", "cabbage", "true", "1.3", "2016-09-24", "36436153"]],
    ["dates-leap-year-1900-xlsx", {}, [expect.stringMatching(/row 5: The cell A5 holds 1900-02-29/)]],
  ])("%s with %j", async (name, options, lines) => {
    expect(await linesOf(name, options)).toEqual(lines);
  });

  it.each([
    ["datasets", {}, 32, "21,6,160,110,3.9,2.62,16.46,0,1,4,4"],
    ["datasets", { sheet: "quakes" }, 1000, "-20.42,181.62,562,4.8,41"],
    ["embedded-chartsheet", { sheet: 2 }, 32, "21,6,160,110,3.9,2.62,16.46,0,1,4,4"],
    ["no-styles-or-sharedStrings-parts", {}, 11, "german,73,0.143292665"],
    ["inlineStr", {}, 1, expect.stringMatching(/^1,\+,,1\.,RQ11610,requirement,/)],
  ])("%s with %j has all its records", async (name, options, count, first) => {
    const [, ...records] = await linesOf(name, options);
    expect([records.length, records[0]]).toEqual([count, first]);
  });

  it.each([
    ["datetime-rounding", {}, 4],
    ["dates-leap-year-1900-xlsx", { dataPolicy: "lenient" }, 6],
    ["big-texty-numbers-xlsx", {}, 6],
  ])("%s has in its first column what its second says", async (name, options, count) => {
    const records = (await linesOf(name, options)).slice(1).map((line) => line.split(","));
    expect(records).toHaveLength(count);
    expect(records.map(([value]) => value)).toEqual(records.map(([, text]) => text));
  });
});
