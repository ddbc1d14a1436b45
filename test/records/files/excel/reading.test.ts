import { describe, expect, it } from "vitest";
import { runJob } from "../../../support/records.ts";
import { copied, MAIN, partsOf, raw, shown, workbookOf, zipOf } from "./workbooks.ts";

const HEADER = ["id", "name", "amount"];
const RECORDS = [
  [1, "Anna", 249.5],
  [2, "Wind, Ltd", 1200],
  [3, null, 7.5],
];
const TABLE = [HEADER, ...RECORDS];
const CLEAN = 'id,name,amount\n1,Anna,249.5\n2,"Wind, Ltd",1200\n3,,7.5\n';
const IN_1904 = { settings: '<workbookPr date1904="1"/>' };

const textOf = async (...given) => {
  const { text, message } = await copied(...given);
  return message ?? text;
};

describe("a cell", () => {
  const CELLS = [
    [0.1 + 0.2, "0.3"],
    [raw("", "<v>1.1000000000000001</v>"), "1.1"],
    [raw("", "<v>7.0000000000000007E-2</v>"), "0.07"],
    [1e-7, "0.0000001"],
    [-1.5e-30, "-1.5e-30"],
    [raw("", "<v>1.23456789012345E+18</v>"), "1234567890123450000"],
    [raw("", "<v>9007199254740993</v>"), "9007199254740993"],
    [1e21, "1e+21"],
    [shown(249.5, "#,##0.00\\ [$EUR]"), "249.50"],
    [shown(1.255, 2), "1.255"],
    [shown(0.125, "0.0%"), "0.125"],
    [shown(3, '0 "days"'), "3"],
    [shown(3.5, "0.0 m"), "3.5"],
    [shown(-3, "[Red]#,##0;\\(#,##0\\)"), "-3"],
    [shown(501, "00000"), "00501"],
    [shown(12345678, "000\\-00\\-0000"), "012-34-5678"],
    [shown(1.5, "00000"), "1.5"],
    [shown(46082, 14), "2026-03-01"],
    [shown(46082, 57), "2026-03-01"],
    [shown(46082, '[$-411]ggge"年"m"月"d"日"'), "2026-03-01"],
    [shown(46082, "mmm"), "2026-03-01"],
    [shown(46082.5, "dd.mm.yyyy"), "2026-03-01 12:00:00"],
    [shown(46082, 22), "2026-03-01 00:00:00"],
    [shown(46082.99999999999, 22), "2026-03-02 00:00:00"],
    [shown(46082.5 + 0.25 / 86400, "yyyy-mm-dd hh:mm:ss.000"), "2026-03-01 12:00:00.25"],
    [shown(46082.5, "h:mm"), "2026-03-01 12:00:00"],
    [shown(59, 14), "1900-02-28"],
    [shown(0.395833333333333, "h:mm AM/PM"), "09:30:00"],
    [shown(1.25, 46), "30:00:00"],
    [shown(-0.125, "[mm]:ss"), "-03:00:00"],
    [raw('t="d"', "<v>2026-03-01T11:29:59.99999999Z</v>"), "2026-03-01 11:30:00"],
    [raw('t="d"', "<v>09:30:00</v>"), "09:30:00"],
    [true, "true"],
    ["007", "007"],
    ["a_x000D_b_x005F_x000D_", '"a\rb_x000D_"'],
    [raw('t="s"', "<v>0</v>"), "東京 😀"],
    [raw('t="inlineStr"', "<is><r><t>a</t></r><r><rPr><b/></rPr><t><![CDATA[<b>]]></t></r></is>"), "a<b>"],
    [raw("", "<f>A1*2</f><v>42</v>"), "42"],
    [raw('t="str"', '<f>""</f><v></v>'), ""],
  ];
  const strings = ['<r><t>東京</t></r><r><t> &#128512;</t></r><rPh sb="0" eb="2"><t>トウキョウ</t></rPh>'];

  it("has the text that it would have in a clean flat file", async () => {
    const rows = CELLS.map(([cell], i) => [i, cell]);
    const lines = CELLS.map(([, text], i) => `${i},${text}\n`);
    expect(await textOf(workbookOf([["n", "v"], ...rows], { strings }))).toBe(`n,v\n${lines.join("")}`);
  });

  it("counts its days from the workbook's epoch", async () => {
    const rows = [["day"], [shown(44620, 14)], [shown(0, 14)]];
    expect(await textOf(workbookOf(rows, IN_1904))).toBe("day\n2026-03-01\n1904-01-01\n");
  });

  it.each([
    [raw('t="e"', "<f>1/0</f><v>#DIV/0!</v>"), "holds the error #DIV/0!"],
    [raw("", "<f>A1*2</f><v/>"), "has a formula with no stored value"],
    [raw('t="str"', "<f>A1</f>"), "has a formula with no stored value"],
    [shown(60, 14), "holds 1900-02-29"],
    [shown(0, 14), "has the format of a date, but holds 0"],
    [shown(20260301, 14), "has the format of a date, but holds 20260301"],
  ])("that has no value makes its row bad: %j", async (cell, fault) => {
    const workbook = workbookOf([...TABLE, [4, "Bo", cell]]);
    expect(await textOf(workbook)).toContain(`BadRecord: in.xlsx, sheet "Data", row 5: The cell C5 ${fault}`);
    expect(await textOf(workbook, { dataPolicy: "lenient" })).toBe(CLEAN);
  });

  it("is not 0 because a program could not calculate its formula", async () => {
    const settings = '<calcPr fullCalcOnLoad="1"/>';
    const rows = (...values) => [["v"], ...values.map((value) => [raw("", `<f>X1</f><v>${value}</v>`)])];
    expect(await textOf(workbookOf(rows(0, 0), { settings }))).toMatch(
      /row 2: The formula in column A .* never calculated/,
    );
    expect(await textOf(workbookOf(rows(0, 5), { settings }))).toBe("v\n0\n5\n");
    expect(await textOf(workbookOf(rows(0, 0)))).toBe("v\n0\n0\n");
  });
});

describe("a column", () => {
  const asJson = (rows, options) => textOf(workbookOf(rows), options, { to: "out.jsonl" });

  it("has the type that it has in a flat file, unless it is formatted as text", async () => {
    const rows = [
      ["a", "b", "c", "d"],
      ["12", shown("12", 49), shown(7, "000"), false],
    ];
    expect(await asJson(rows)).toBe('{"a":12,"b":"12","c":"007","d":false}\n');
  });

  it("takes real dates beside those that its `format` is for", async () => {
    const fields = [{ name: "day", type: "date", format: "%d/%m/%Y" }];
    const rows = [["day"], [shown(46082, 22)], ["02/03/2026"]];
    expect(await asJson(rows, { fields })).toBe('{"day":"2026-03-01"}\n{"day":"2026-03-02"}\n');
  });

  it("never takes the point of a real number for a thousands separator", async () => {
    const fields = [{ name: "v", type: "decimal" }];
    expect(await asJson([["v"], ["1.200,50"], ["1,5"], [3]])).toBe('{"v":1200.50}\n{"v":1.5}\n{"v":3}\n');
    expect(await asJson([["v"], [1.234], ["1,5"]], { fields, decimalSeparator: "," })).toBe('{"v":1.234}\n{"v":1.5}\n');
    expect(await asJson([["v"], [1.234], ["1,5"]], { fields })).toMatch(/row 3: The column "v" holds "1,5"/);
    expect(await asJson([["v"], [2.5], ["1,500"]], { fields })).toMatch(/AmbiguousFile.*decimalSeparator/);
  });

  it("is masked and matched as that of a flat file is", async () => {
    const files = { "in.xlsx": await workbookOf(TABLE), "in.csv": CLEAN };
    const rules = [{ type: "hash", column: ["id", "name", "amount"] }];
    const keyed = {
      secrets: { HASH_KEY: "key" },
      grants: { secrets: { key: "a key that is long enough for a hash" } },
    };
    const [sheet, flat] = await Promise.all(
      Object.keys(files).map((from) => runJob("mask", { from, to: "out.csv", rules }, { files, ...keyed })),
    );
    expect(sheet.read("out.csv")).toBe(flat.read("out.csv"));
    const { output } = await runJob("matching", { left: "in.xlsx", right: "in.csv", key: "id" }, { files });
    expect(output.outcome).toBe("OK");
  });
});

describe("a sheet as people lay it out", () => {
  const moved = (rows) => rows.map((row) => [null, null, ...row]);

  it.each([
    ["clean", TABLE],
    ["a title", [["Orders"], ...TABLE]],
    ["a centred title", [[null, "Orders"], ...TABLE]],
    ["a merged title", { rows: [["Orders"], [], ...TABLE], merges: ["A1:C2"] }],
    ["notes", [["Orders"], ["Exported:", shown(46082, 14)], [], ...TABLE]],
    ["a margin", [["Orders"], [], ...moved(TABLE)]],
    ["empty rows", TABLE.flatMap((row) => [row, [], [" ", null, ""]])],
    ["a tall header", { rows: [HEADER, [], ...RECORDS], merges: ["A1:A2", "B1:B2", "C1:C2"] }],
    ["skipRows", [["a", "b", "c"], ...TABLE], { skipRows: 1 }],
    ["a range", [["a", "b", "c"], ...moved(TABLE).map((row) => [...row, "x"]), [1, 2, 3]], { range: "$C$2:E5" }],
    ["an open range", [["a", "b", "c"], ...moved(TABLE)], { range: "c2" }],
    ["no header", [["Orders"], [], ...moved(RECORDS)], { header: false, fields: HEADER.map((name) => ({ name })) }],
    ["a total and a note", [...TABLE, ["Total", null, 1457], [], ["Source: us"]], { dataPolicy: "lenient" }],
  ])("gives the same records with %s", async (_, Data, options) => {
    expect(await textOf(workbookOf({ Data }), options)).toBe(CLEAN);
  });

  it("gives the same records in strict XML with prefixes and no addresses", async () => {
    const parts = partsOf({ Data: [HEADER, ...RECORDS.map((row) => row.map((cell) => cell ?? raw("", "")))] });
    for (const part of ["xl/s0.xml", "xl/workbook.xml", "xl/styles.xml"])
      parts[part] = parts[part]
        .replace(/<(\/?)/g, "<$1x:")
        .replace(`xmlns="${MAIN}"`, 'xmlns:x="http://purl.oclc.org/ooxml/spreadsheetml/main"')
        .replace(/ r="\w+"/g, "");
    expect(await textOf(zipOf(parts), { file: "in.xlsm" })).toBe(CLEAN);
  });

  it.each([
    ["a total", [...TABLE, ["Total", null, 1457]], /row 5: It is a total/],
    ["units", [HEADER, [null, null, "(EUR)"], ...RECORDS], /row 2: It looks like a row of units/],
    ["a note below", [...TABLE, [], ["Confidential"]], /row 6: It looks like a note/],
    ["a stray cell", [HEADER, ...Array(300).fill(RECORDS[0]), [1, "a", 2, "x"]], /row 302: The cell D302 is outside/],
    ["an unclear header", [["id"], ...RECORDS], /has no clear header. Row 1 does not fit/],
    [
      "a name twice",
      [
        ["a", "A"],
        [1, 2],
      ],
      /two columns named "A"/,
    ],
    ["nothing", [], /sheet "Data" is empty/],
  ])("is refused with %s", async (_, Data, message) => {
    expect(await textOf(workbookOf({ Data }))).toMatch(message);
  });

  it("is refused if its header has two rows, until `skipRows` chooses", async () => {
    const Data = { rows: [["id", "Order"], [null, "name", "amount"], ...RECORDS], merges: ["A1:A2", "B1:C1"] };
    expect(await textOf(workbookOf({ Data }))).toMatch(/no clear header.*merged. Set `skipRows`/);
    expect(await textOf(workbookOf({ Data }), { skipRows: 1 })).toBe(CLEAN);
  });

  it("repeats a merged label, and asks about a merged number", async () => {
    const rows = [
      ["region", "item", "fee"],
      ["North", "a", 5],
      ["covered", "b"],
    ];
    const read = (merges, options) => textOf(workbookOf({ Data: { rows, merges } }), options);
    const both = ["A2:A3", "C2:C3"];
    expect(await read(["A2:A3"])).toBe("region,item,fee\nNorth,a,5\nNorth,b,\n");
    expect(await read(both, { dataPolicy: "lenient" })).toMatch(/row 3: .* merged over C2:C3. Set `mergedCells`/);
    expect(await read(both, { mergedCells: "repeat" })).toBe("region,item,fee\nNorth,a,5\nNorth,b,5\n");
    expect(await read(both, { mergedCells: "once" })).toBe("region,item,fee\nNorth,a,5\n,b,\n");
  });
});

describe("the sheet that is read", () => {
  const sheets = { Lists: { rows: [["x"], [1]], state: "hidden" }, Orders: TABLE, " 1": [["y"], [2]] };

  it.each([
    [undefined, CLEAN],
    ["orders", CLEAN],
    ["${sheet}", "x\n1\n"],
    [2, "y\n2\n"],
    [
      "Order",
      'UnknownSheet: in.xlsx has no worksheet "Order". Set `sheet` to one of its sheets: "Lists" (hidden), "Orders", " 1".',
    ],
  ])("with `sheet: %s`", async (sheet, expected) => {
    expect(await textOf(workbookOf(sheets), { sheet }, { params: { sheet: "Lists" } })).toBe(expected);
  });

  it("is not a cover sheet, unless that is asked for", async () => {
    const workbook = workbookOf({ Cover: [["Report"], ["Made by us"]], Orders: TABLE });
    expect(await textOf(workbook)).toMatch(/looks like notes, and the sheet "Orders" like a table. Set `sheet`/);
    expect(await textOf(workbook, { sheet: 1 })).toBe("Report\nMade by us\n");
  });
});

describe("a file that is no sound workbook", () => {
  const changed = async (change) => {
    const bytes = await zipOf(partsOf({ Data: TABLE }), { level: 0, zip64: false });
    return change(bytes) ?? bytes;
  };
  /** Where the directory states the sheet's unpacked size. */
  const sizeAt = (bytes) => bytes.lastIndexOf("PK\x01\x02") + 24;
  const withSheet = (change) => {
    const parts = partsOf({ Data: TABLE });
    return zipOf({ ...parts, "xl/s0.xml": change(parts["xl/s0.xml"]) });
  };
  const binary = partsOf({})["_rels/.rels"].replace("workbook.xml", "workbook.bin");

  it.each([
    ["old or encrypted", () => Buffer.from("d0cf11e0a1b11ae1", "hex"), /old .xls format, or is encrypted/],
    ["HTML", () => "\ufeff<html><table></table></html>", /is HTML or XML/],
    ["CSV", () => CLEAN, /set `format: csv`/],
    ["empty", () => "", /is empty/],
    ["OpenDocument", () => zipOf({ "content.xml": "<a/>" }), /OpenDocument/],
    ["binary", () => zipOf({ "_rels/.rels": binary }), /binary workbook/],
    ["another zip file", () => zipOf({ "a.csv": CLEAN }), /a zip file, but not a workbook/],
    ["cut short", () => changed((bytes) => bytes.subarray(0, 900)), /damaged workbook: it is cut short/],
    ["changed by a digit", () => changed((bytes) => void bytes.write("8", bytes.indexOf("249.5"))), /damaged.*CRC/],
    [
      "too large",
      () => changed((bytes) => void bytes.writeUInt32LE(4e9, sizeAt(bytes))),
      /unpacks to more than the limit/,
    ],
    ["larger than it says", () => changed((bytes) => void bytes.writeUInt32LE(9, sizeAt(bytes))), /cannot be unpacked/],
    ["unfinished XML", () => withSheet((xml) => xml.slice(0, xml.indexOf('<row r="4"'))), /not valid XML/],
    ["a row twice", () => withSheet((xml) => xml.replace('<row r="3"', '<row r="2"')), /row "2" follows row 2/],
    ["a missing text", () => workbookOf([["a"], [raw('t="s"', "<v>3</v>")]]), /text of the cell A2 is missing/],
    ["a long cell", () => workbookOf([["a"], ["x".repeat(250_001)]]), /the cell A2 has more than the limit/],
    ["deep", () => withSheet((xml) => xml.replace("<sheetData>", "<a>".repeat(99))), /nested deeper/],
    ["an endless text", () => withSheet((xml) => xml.replace("Anna", " ".repeat(10 << 20))), /longer than the limit/],
  ])("is refused: %s", async (_, make, message) => {
    const found = await textOf(make());
    expect(found).toMatch(/^InvalidFile: in.xlsx /);
    expect(found).toMatch(message);
  });
});

it("a date that has lost its format is refused with the remedy", async () => {
  const { message } = await copied(workbookOf([["day"], [46092]]), { fields: [{ name: "day", type: "date" }] });
  expect(message).toMatch(/A2 holds the number 46092.*date format in Excel/);
});
