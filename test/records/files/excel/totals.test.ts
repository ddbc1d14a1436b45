import { expect, it } from "vitest";
import { copied, raw, workbookOf } from "./workbooks.ts";

const sheet = (formula, label = null) =>
  workbookOf([
    ["n", "v"],
    ["a", 1],
    ["b", 2],
    [label, raw("", `<f>${formula}</f><v>3</v>`)],
    ["c", 4],
  ]);

it.for([["SUM(B2:B3)"], ["SUM($B$2,B3)", "Summe"], ["SUBTOTAL(9,B2:B3)", "a Total"], ["SUBTOTAL(109,Sales[v])", "x"]])(
  "a row with %s is a total",
  async ([formula, label]) => {
    expect((await copied(sheet(formula, label))).message).toMatch(/row 4: The cell B4 is a total of other rows/);
    expect((await copied(sheet(formula, label), { dataPolicy: "lenient" })).text).toBe("n,v\na,1\nb,2\nc,4\n");
    expect((await copied(sheet(formula, label), { range: "A1:B5" })).text).toContain(",3\n");
  },
);

it.for(["SUM(C$2:C4)", "SUM(C4:F4)", "SUM(B3,C4)", "B3+1", "SUM(Other!B2:B3)", "SUM(Sales[[#This Row],[a]:[b]])"])(
  "a row with %s is a record",
  async (formula) => expect((await copied(sheet(formula, "x"))).text).toBe("n,v\na,1\nb,2\nx,3\nc,4\n"),
);
