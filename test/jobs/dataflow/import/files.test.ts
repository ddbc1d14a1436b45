import { describe, expect, it } from "vitest";
import { shown, workbookOf } from "../../../records/files/excel/workbooks.ts";
import { graph, imported, metadata, node, outputOf, reader, through, writer } from "../../../support/clover.ts";

const KV = ["k", "v integer"];
const copying = (fields, { read, write, record, top } = {}) =>
  graph(metadata("M", fields, record), [reader("in", read), writer("out", write)], ["in>out M"], top);

describe("flat files", () => {
  it.each([
    ["has no header", {}, "a;1\nb;2\n", "a;1\nb;2\n"],
    ["skips the first line", { read: { skipFirstLine: true } }, "Key;Value\na;1\n", "a;1\n"],
    ["skips the rows that the metadata says", { record: { skipSourceRows: 1 } }, "k;v\na;1\n", "a;1\n"],
    ["adds both kinds of skipping", { read: { skipSourceRows: 1, skipRows: 1 } }, "k;v\na;1\nb;2\n", "b;2\n"],
    ["stops after numRecords", { read: { numRecords: 1 } }, "a;1\nb;2\n", "a;1\n"],
    ["takes quotes as they are", {}, '"a";1\n', '"a";1\n'],
    ["reads both kinds of quotes", { read: { quotedStrings: true } }, "'a';1\n\"b\";2\n", "a;1\nb;2\n"],
    ["quotes every field", { write: { quotedStrings: true } }, "a;1\n;\n", '"a";"1"\n"";""\n'],
    ["trims only numbers", {}, " a ; 007 \n", " a ;7\n"],
    ["trims text when told", { read: { trim: true, skipTrailingBlanks: false } }, " a ;1\n", "a ;1\n"],
    ["keeps a row of empty fields", { write: { quotedStrings: true } }, ";\na;1\n", '"";""\n"a";"1"\n'],
    ["writes a row of empty fields", {}, "a;1\n;\n", "a;1\n;\n"],
    ["writes the first of several line ends", { record: { recordDelimiter: "\\r\\n\\\\|\\n" } }, "a;1\n", "a;1\r\n"],
    ["reads either line end", { record: { recordDelimiter: "\\r?\\n" } }, "a;1\r\nb;2\r\n", "a;1\nb;2\n"],
    ["has a delimiter in Unicode", { record: { fieldDelimiter: "\\u0014" } }, "a\u00141\n", "a\u00141\n"],
    ["leaves fields out", { write: { excludeFields: "v" } }, "a;1\n", "a\n"],
  ])("%s", async (_, options, input, output) => {
    expect(await outputOf(copying(KV, options), input)).toBe(output);
  });

  it("reads each line as a record of one field", async () => {
    const text = "\na,b;c\n\nd\n";
    expect(await outputOf(copying(["line"]), text)).toBe(text);
  });

  it("keeps a row of empty fields late in a large file", async () => {
    const text = `${"a;1\n".repeat(30_000)};\nb;2\n`;
    expect((await outputOf(copying(KV), text)).slice(-10)).toBe("a;1\n;\nb;2\n");
  });

  it("takes each field's own delimiter", async () => {
    const fields = [
      { name: "k", delimiter: "|" },
      { name: "v", delimiter: "\\n" },
    ];
    expect(await outputOf(copying(fields, { record: { recordDelimiter: "" } }), "a;b|c\n")).toBe("a;b|c\n");
  });

  it("writes a header of labels", async () => {
    const xml = copying([{ name: "k", label: "The key" }, "v integer"], { write: { outputFieldNames: true } });
    expect(await outputOf(xml, "a;1\n")).toBe("The key;v\na;1\n");
  });

  it.each([{}, { guiVersion: "4.0.0" }])("appends below the header that is there, in a graph with %j", async (top) => {
    const xml = copying(KV, { write: { append: true, outputFieldNames: true }, top });
    expect(await outputOf(xml, { "in.csv": "b;2\n", "out.csv": await outputOf(xml, "a;1\n") })).toBe("k;v\na;1\nb;2\n");
  });

  it("appends", async () => {
    const xml = copying(KV, { write: { append: true } });
    expect(await outputOf(xml, { "in.csv": "b;2\n", "out.csv": await outputOf(xml, "a;1\n") })).toBe("a;1\nb;2\n");
  });

  it.each([
    [KV, { write: { append: true, outputFieldNames: true }, top: { guiVersion: "3.2.1" } }, /header again/],
    [KV, { read: { quotedStrings: true, trim: true } }, /within the quotes/],
    [KV, { read: { fileURL: "zip:(a.zip)#*.csv" } }, /order in which they are stored/],
    [["line"], { record: { recordDelimiter: "\\r\\n" } }, /a lone \\n/],
  ])("leaves to a person %j %j", (fields, options, point) => {
    expect(imported(copying(fields, options)).points).toMatch(point);
  });

  it.each([
    [{ fileURL: "p*.csv" }, "z;10\ny;10\na;9\n"],
    [{ fileURL: "p*.csv", numRecords: 1 }, "z;10\n"],
    [{ fileURL: "p9.csv;p??.csv" }, "a;9\nz;10\ny;10\n"],
  ])("sorts the names of files as text in %j", async (read, output) => {
    expect(await outputOf(copying(KV, { read }), { "p9.csv": "a;9\n", "p10.csv": "z;10\ny;10\n" })).toBe(output);
  });

  it("reads a list of files in turn", async () => {
    const xml = copying(KV, { read: { fileURL: "b.csv ; file:a.csv", skipSourceRows: 1 } });
    expect(await outputOf(xml, { "a.csv": "k;v\na;1\n", "b.csv": "k;v\nb;2\n" })).toBe("b;2\na;1\n");
  });

  it.each([
    ["in/**.cs?", { fileURL: "in/*.cs?" }],
    ["gzip:(in/a.csv.gz)", { fileURL: "in/a.csv.gz" }],
    ["zip:(in/a.zip)#a.csv", { fileURL: "in/a.zip", inZip: "a.csv" }],
  ])("reads %s", (fileURL, settings) => {
    const result = imported(copying(KV, { read: { fileURL } }));
    expect([result.points, result.graph.nodes[0]]).toMatchObject([undefined, settings]);
  });

  it.each([
    ["4.3.1", "ISO-8859-1"],
    ["4.10.0", undefined],
  ])("has the charset of the version %s", (guiVersion, charset) => {
    expect(imported(copying(KV, { top: { guiVersion } })).graph.nodes[0].charset).toBe(charset);
  });
});

it.each([
  [{ type: "decimal" }, "1.5", "1.50"],
  [{ type: "number" }, "3", "3.0"],
  [{ type: "boolean" }, "Y", "true"],
  [{ type: "integer", nullValue: "" }, "+04", "4"],
  [{ type: "integer", format: "0000" }, "-12", "-0012"],
  [{ type: "long", format: "#,##0" }, "-1234567", "-1,234,567"],
  [{ type: "number", format: "#" }, "2.5", "2"],
  [{ type: "number", format: "#.##" }, "100.001", "100"],
  [{ type: "number", format: "#.00" }, "0.5", ".50"],
  [{ type: "decimal", format: "#,##0.0##" }, "1200", "1,200.0"],
  [{ type: "date", format: "d MMM yyyy 'at' h:mm a" }, "01 Mar 2026 at 02:05 PM", "1 Mar 2026 at 2:05 PM"],
])("writes %j as Java does", async (field, input, output) => {
  expect(await outputOf(copying(["k", { name: "v", ...field }]), `a;${input}\n`)).toBe(`a;${output}\n`);
});

it("counts the digits of SSS as milliseconds", async () => {
  const xml = copying(["k", { name: "d", type: "date", format: "yyyy-MM-dd HH:mm:ss.SSS" }]);
  const times = (...ends) => `${ends.map((end) => `a;2026-03-01 10:00:00.${end}\n`).join("")}b;\n`;
  expect(await outputOf(xml, times("5", "50", "500", "000"))).toBe(times("005", "050", "500", "000"));
  expect(await outputOf(xml, times("123456"))).toMatch(/Could not parse/);
});

it("puts a year of two digits at most 20 years ahead", async () => {
  const years = [19, 21].map((ahead) => new Date().getFullYear() + ahead);
  const global = metadata("M", [{ name: "d", type: "date", format: "dd.MM.yy" }]) + metadata("O", ["d date"]);
  const xml = graph(global, [reader(), node("x", "SIMPLE_COPY"), writer()], ["in>x M", "x>out O"]);
  expect(await outputOf(xml, years.map((year) => `01.06.${year % 100}\n`).join(""))).toBe(
    `${years[0]}-06-01\n${years[1] - 100}-06-01\n`,
  );
});

it("takes 12 for midnight in a pattern with hh and no AM or PM", async () => {
  const [from, to] = ["hh", "HH"].map((hour) => [{ name: "d", type: "date", format: `yyyy-MM-dd ${hour}:mm` }]);
  expect(await outputOf(through(from, { type: "SIMPLE_COPY" }, to), "2026-03-01 12:30\n")).toBe("2026-03-01 00:30\n");
});

describe("spreadsheets", () => {
  const FIELDS = [{ name: "k", label: "Key" }, "v integer"];
  const cell = (begin, how, skip = 1) =>
    `<headerGroup skip="${skip}">${how}<headerRanges><headerRange begin="${begin}"/></headerRanges></headerGroup>`;
  const mapping = (...groups) =>
    `<mapping><globalAttributes><orientation>VERTICAL</orientation></globalAttributes><headerGroups>${groups.join("")}</headerGroups></mapping>`;
  const [k, v, order] = [
    "<cloverField>k</cloverField>",
    "<cloverField>v</cloverField>",
    "<autoMappingType>ORDER</autoMappingType>",
  ];
  const convert = (from, to) => imported(graph(metadata("M", FIELDS), [from, to], ["in>out M"]));
  const reading = (type, more) => convert(node("in", type, { fileURL: "a.xlsx", ...more }), writer());
  const writing = (type, more) => convert(reader(), node("out", type, { fileURL: "a.xlsx", ...more }));

  it.each([
    ["SPREADSHEET_READER", { sheet: "0" }, { sheet: 1, skipRows: 0 }, ["Key", "v"]],
    [
      "SPREADSHEET_READER",
      { mapping: mapping(cell("C2", order, 2), cell("B2", order, 2)) },
      { header: false, range: "B4:C" },
      ["k", "v"],
    ],
    [
      "SPREADSHEET_READER",
      { mapping: mapping(cell("A1", v), cell("C1", k)) },
      { range: "A2:C" },
      ["v", "column B", "k"],
    ],
    ["XLS_READER", { sheetName: "2026" }, { sheet: "2026", header: false, range: "A1:B" }, ["k", "v"]],
    ["XLS_READER", { metadataRow: 3, sheetNumber: 1 }, { sheet: 2, skipRows: 2 }, ["Key", "v"]],
    ["XLS_READER", { startRow: 1, finalRow: 5, fieldMap: "$k:=#AA;$v:=#Z" }, { range: "Z2:AA5" }, ["v", "k"]],
  ])("reads with %s %j", (type, attributes, settings, columns) => {
    const { points, graph: result } = reading(type, attributes);
    expect(points).toBeUndefined();
    expect(result.nodes[0]).toMatchObject({ type: "SPREADSHEET_READER", ...settings });
    expect(result.metadata.M.map(({ name }) => name)).toEqual(columns);
  });

  const HEAD = ["Key", "v"];
  const A = ["a", 1];
  it.each([
    ["plain cells", [HEAD, A, [12.5, 2], [shown(501, "00000"), shown(3, "#,##0")]], {}, /^a;1\n12.5;2\n00501;3\n$/],
    ["a hidden sheet", { Old: { rows: [HEAD, A], state: "hidden" }, New: [HEAD, ["b", 2]] }, { sheet: 0 }, /^a;1\n$/],
    ["merged cells", { Data: { rows: [HEAD, A, [null, 2]], merges: ["A2:A3"] } }, {}, /^a;1\n;2\n$/],
    [
      "a date that is not mapped",
      [
        ["v", "d", "k"],
        [1, shown(46000, 14), "a"],
      ],
      { mapping: mapping(cell("A1", v), cell("C1", k)) },
      /^a;1\n$/,
    ],
    ["an empty row", [HEAD, [], A], {}, /row 2: The row is empty/],
    ["an empty row at the end", [HEAD, A, []], {}, /row 3: The row is empty/],
    ["a date as a string", [HEAD, [shown(46000, 14), 1]], {}, /A2 is not text/],
    ["a percentage as a string", [HEAD, [shown(1, 9), 1]], {}, /A2 is not text/],
    ["a long number as a string", [HEAD, [123456789012, 1]], {}, /A2 is not text/],
    ["a boolean as a string", [HEAD, [true, 1]], {}, /A2 is not text/],
  ])("gives Clover's records or fails, for %s", async (_, sheets, more, expected) => {
    const from = node("in", "SPREADSHEET_READER", { fileURL: "a.xlsx", ...more });
    const xml = graph(metadata("M", FIELDS), [from, writer()], ["in>out M"]);
    expect(await outputOf(xml, { "a.xlsx": await workbookOf(sheets) })).toMatch(expected);
  });

  it.each([
    ["SPREADSHEET_WRITER", { writeMode: "CREATE_FILE_IN_STREAM" }, { sheet: "Sheet0", header: true }],
    ["XLS_WRITER", { sheetName: "All" }, { sheet: "All", header: false }],
  ])("writes with %s", (type, attributes, settings) => {
    const { points, graph: result } = writing(type, attributes);
    expect([points, result.nodes.at(-1)]).toMatchObject([undefined, { type: "SPREADSHEET_WRITER", ...settings }]);
  });

  it("leaves to a person what one table in one sheet cannot be", () => {
    expect(reading("SPREADSHEET_READER", { sheet: "*" }).points).toMatch(/several sheets/);
    expect(reading("SPREADSHEET_READER", { mapping: mapping(cell("A1", k), cell("B7", v)) }).points).toMatch(
      /one header row/,
    );
    expect(reading("XLS_READER", { fileURL: "a.xls" }).points).toMatch(/old \.xls format/);
    expect(writing("SPREADSHEET_WRITER", {}).points).toMatch(/keeps old cells/);
    expect(writing("XLS_WRITER", { sheetName: "`name()`" }).points).toMatch(/computed by CTL/);
  });

  it("asks before it keeps a sheet that Clover would delete", () => {
    const sheet = (id, phase) =>
      node(id, "SPREADSHEET_WRITER", { fileURL: "a.xlsx", sheet: id, writeMode: "CREATE_FILE_IN_STREAM", phase });
    const xml = graph(metadata("M", FIELDS), [reader(), sheet("a", 0), sheet("b", 1)], ["in>a M", "in>b M"]);
    expect(imported(xml).points).toMatch(/^Node "b": Clover starts a new workbook/);
  });
});
