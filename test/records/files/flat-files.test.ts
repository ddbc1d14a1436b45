import { readFileSync } from "node:fs";
import { join } from "node:path";
import iconv from "iconv-lite";
import { describe, expect, it } from "vitest";
import { listOf } from "../../../lib/records/files/json/writer.ts";
import { writeRecordFile } from "../../../lib/records/files/write-file.ts";
import { fileTargetSchema, sourceSchema } from "../../../lib/records/schema.ts";
import { readRecordFile } from "../../../lib/records/sources/read-files.ts";
import { folderWith } from "../../support/pipelines.ts";
import { inSession } from "../../support/records.ts";

/** Reads a file and writes it again. */
async function copy(content, { name = "in.csv", to = "out.csv", dataPolicy, ...options } = {}) {
  const folder = folderWith({ [name]: content });
  const source = { ...sourceSchema.parse({ file: name, ...options }), dataPolicy };
  const target = fileTargetSchema.parse(to);
  let log = "";
  const work = async (session) => {
    const { records, rejects } = await readRecordFile(session, source);
    await writeRecordFile(session, target, records);
    // This uses each value, as the writer of a flat file does not.
    await session.engine.table(records.sql);
    const bad = rejects && JSON.parse(await listOf(session.engine, rejects, "Rejects"));
    return { types: records.columns.map(({ type }) => type), columns: records.columns, bad };
  };
  const result = await inSession(folder, [source], work, { log: (text) => (log += text) });
  const bytes = readFileSync(join(folder, target.file));
  return { ...result, bytes, text: bytes.toString(), log };
}

const CLEAN = 'id,name,amount\n1,Anna,249.50\n2,"Wind, Ltd",1200.00\n3,,7.5\n';
const TYPES = ["BIGINT", "VARCHAR", "DECIMAL(18,2)"];

describe("a flat file as people save it", () => {
  it.each([
    ["clean", CLEAN],
    ["semicolons", "id;name;amount\n1;Anna;249.50\n2;Wind, Ltd;1200.00\n3;;7.5\n"],
    ["decimal commas", "id;name;amount\n1;Anna;249,50\n2;Wind, Ltd;1.200,00\n3;;7,5\n"],
    ["thousands", CLEAN.replace("1200.00", '"1,200.00"')],
    ["spaces between thousands", CLEAN.replace("1200.00", "1 200.00")],
    ["no-break spaces between thousands", "id;name;amount\n1;Anna;249,50\n2;Wind, Ltd;1\u00a0200,00\n3;;7,5\n"],
    ["tabs", "id\tname\tamount\n1\tAnna\t249.50\n2\tWind, Ltd\t1200.00\n3\t\t7.5\n"],
    ["a byte-order mark", `\ufeff${CLEAN}`],
    ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
    ["CR", CLEAN.replaceAll("\n", "\r")],
    ["mixed line breaks", CLEAN.replace("\n", "\r\n")],
    ["no last line break", CLEAN.trim()],
    ["blank lines", `\n${CLEAN.replaceAll("\n", "\n\n")}  \n`],
    ["empty rows", `${CLEAN},,\n,,,,,,,,\n`],
    ["a title", `Orders of March\n${CLEAN}`],
    ["a title with a comma", `Orders, March\n\n${CLEAN}`],
    ["a padded title and notes", `Orders,,\nExported:,2026-03-01,\n,,\n${CLEAN}`],
    ["Excel's hint", "sep=;\nid;name;amount\n1;Anna;249.50\n2;Wind, Ltd;1200.00\n3;;7.5\n"],
    ["trailing delimiters", CLEAN.replaceAll("\n", ",,\n")],
    ["quotes everywhere", '"id","name","amount"\n"1","Anna","249.50"\n"2","Wind, Ltd","1200.00"\n"3","","7.5"\n'],
    ["a space after each comma", 'id, name, amount\n1, Anna, 249.50\n2, "Wind, Ltd", 1200.00\n3, , 7.5\n'],
  ])("reads the same with %s", async (_, content) => {
    expect(await copy(content)).toMatchObject({ text: CLEAN, types: TYPES });
  });

  it.each([
    ["a,b;c\n1,2;3\n", /could be divided by "," or by ";"/],
    ["id,name\n1,a,x,y\n2,b,x,y\n", /no clear header/],
    ["id,name\n1,a,x\n2,b,x\n", /line 2: It should have 2 fields, but has 3/],
    ["id,ID\n1,2\n", /two columns named "ID"/],
    ["", /is empty/],
    ["id,price\n,$\n1,2.5\n2,3\n", /line 2: It seems to hold units/],
    ["```csv\nid,name\n1,a\n```\n", /line 4: It is a code fence/],
    ["id,name\n1,a\0\n", /U\+0000/],
    ['id,name\n1,"a\nb"\n\n2\n3,c\n', /in.csv, line 5: It should have 2 fields, but has 1/],
    ['id,name\n1,a\n2,"open\n3,c\n', /line 3: A quote is opened and not closed/],
    [Buffer.from("id,name\n1,caf\xe9\n", "latin1"), /not utf-8 text.*charset/],
    [Buffer.from("id,name\n1,a\n", "utf16le"), /not utf-8 text.*charset/],
  ])("names the cause for %j", async (content, message) => {
    await expect(copy(content)).rejects.toThrow(message);
  });

  it("reads a header alone, and one column", async () => {
    expect(await copy("id,name\n")).toMatchObject({ text: "id,name\n", types: ['"NULL"', '"NULL"'] });
    expect((await copy("name\na;b\n\nc\nd\n")).text).toBe('name\n"a;b"\nc\nd\n');
  });

  it("keeps line breaks and quotes inside a value", async () => {
    const content = 'id,note\n1,"a\r\n\r\nb\n""c"", d"\n2,Order #5\n3, padded \n';
    expect((await copy(content)).text).toBe(content);
  });
});

describe("values", () => {
  it.each([
    [["007", "12"], "VARCHAR"],
    [["+390612", "12"], "VARCHAR"],
    [["9007199254740993", "-1"], "BIGINT"],
    [["12345678901234567890123", "1"], "DECIMAL(38,0)"],
    [["1".repeat(45), "1"], "VARCHAR"],
    [["1.10", "1.1", "3", "-0.5", ".25"], "DECIMAL(18,2)"],
    [["0.12345678901234567890123", "5"], "DECIMAL(38,23)"],
    [["1e-05", "0.25"], "DOUBLE"],
    [["12E4", "15"], "VARCHAR"],
    [["192.168.100.200", "10.100.100.100"], "VARCHAR"],
    [["2026-03-01", "2026-12-31"], "DATE"],
    [["2026-02-30", "2026-12-31"], "VARCHAR"],
    [["01/02/2026", "03/02/2026"], "VARCHAR"],
    [["2026-03-01T10:00", "2026-03-01 10:00:00.25"], "TIMESTAMP"],
    [["2026-03-01T10:00+02:00", "2026-03-01T10:00:00Z"], "TIMESTAMP WITH TIME ZONE"],
    [["TRUE", "false"], "BOOLEAN"],
    [["NULL", "n/a"], "VARCHAR"],
  ])("%j survive, as %s", async (values, type) => {
    const content = `n,x\n${values.map((value) => `1,${value}\n`).join("")}`;
    expect(await copy(content)).toMatchObject({ text: content, types: ["BIGINT", type] });
  });

  it("does not guess whether 1.234 is a thousand", async () => {
    const content = "id;x\n1;1.234\n2;2.500\n";
    expect((await copy(content)).columns[1]).toMatchObject({ type: "VARCHAR", isAmbiguous: true });
    expect((await copy(content, { decimalSeparator: "," })).text).toBe("id,x\n1,1234\n2,2500\n");
    expect((await copy(content, { decimalSeparator: "." })).types[1]).toBe("DECIMAL(18,3)");
    const fields = [{ name: "id" }, { name: "x", type: "decimal" }];
    await expect(copy(content, { fields })).rejects.toThrow(/"1.234".*two ways.*decimalSeparator/);
  });

  it("keeps the digits of JSON numbers, and what is nested", async () => {
    const lines = [
      '{"id":9007199254740993,"x":0.1234567890123456789012,"code":"007","deep":{"a":[1.10,"2 \\" 3"]},"on":"2026-03-01","mixed":1}',
      '{"id":2,"x":249.50,"code":"","deep":null,"on":null,"mixed":"1"}',
    ];
    const content = `${lines.join("\n")}\n`;
    const types = ["BIGINT", "DECIMAL(38,22)", "VARCHAR", "JSON", "DATE", "JSON"];
    expect(await copy(content, { name: "in.jsonl", to: "out.jsonl" })).toMatchObject({ text: content, types });
    const saved = `\ufeff${lines.join("\r\n\r\n")}`;
    expect((await copy(saved, { name: "in.jsonl", to: "out.jsonl" })).text).toBe(content);
    await expect(copy('{"a":1}\n\n{"a":\n', { name: "in.jsonl" })).rejects.toThrow("in.jsonl, line 3: It is not JSON.");
  });

  it("survive Parquet", async () => {
    const content = "zip,id,amount,nothing\n00123,12345678901234567890123,0.10,\n";
    const { bytes } = await copy(content, { to: "out.parquet" });
    expect((await copy(bytes, { name: "in.parquet" })).text).toBe(content);
    await expect(copy(CLEAN, { name: "in.parquet" })).rejects.toThrow(/in.parquet cannot be read as Parquet/);
  });
});

describe("options", () => {
  it.each([
    [{ charset: "windows-1251" }, iconv.encode("a,b\n1,Привет\n", "windows-1251"), "a,b\n1,Привет\n"],
    [{ charset: "windows-1252" }, iconv.encode("a,b\n1,5 €\n", "windows-1252"), "a,b\n1,5 €\n"],
    [{ charset: "UTF_16LE" }, Buffer.from("\ufeffa\tb\r\n1\té\r\n", "utf16le"), "a,b\n1,é\n"],
    [{ charset: "UTF_8", fieldDelimiter: "\\t" }, "a\tb\n1\tx,y\n", 'a,b\n1,"x,y"\n'],
    [{ fieldDelimiter: "||", recordDelimiter: "~" }, 'a||b~1||"x~y"~2||p\nq~\n', 'a,b\n1,x~y\n2,"p\nq"\n'],
    [{ quotedStrings: false }, 'a,b\n1,"x"\n', 'a,b\n1,"""x"""\n'],
    [{ quoteChar: "single" }, "a,b\n1,'it''s, ok'\n", 'a,b\n1,"it\'s, ok"\n'],
    [{ quoteChar: "both" }, "a,b\n1,'x,\"y'\n2,\"p,'q',r\"\n3,O'Neil\n", 'a,b\n1,"x,""y"\n2,"p,\'q\',r"\n3,O\'Neil\n'],
    [{ trim: true }, "a,b\n1, x \n", "a,b\n1,x\n"],
    [{ header: false }, "1,x\n2,y\n", "column1,column2\n1,x\n2,y\n"],
    [{ skipRows: 1 }, "Sales\n2025,2026\n1,2\n", "2025,2026\n1,2\n"],
    [
      { header: false, fields: [{ name: "n" }, { name: "d", type: "date", format: "%d/%m/%Y" }] },
      "1,02/03/2026\n",
      "n,d\n1,2026-03-02\n",
    ],
    [{ fields: [{ name: "B" }, { name: "a", type: "integer" }] }, "a,b\n007,x\n", "B,a\nx,007\n"],
  ])("a reader takes %j", async (options, content, expected) => {
    expect((await copy(content, options)).text).toBe(expected);
  });

  it.each([
    [
      { fieldDelimiter: ";", recordDelimiter: "\\r\\n" },
      "id;name;amount\r\n1;Anna;249.50\r\n2;Wind, Ltd;1200.00\r\n3;;7.5\r\n",
    ],
    [{ header: false, quotedStrings: true, quoteChar: "single" }, "1,'Anna',249.50\n2,'Wind, Ltd',1200.00\n3,,7.5\n"],
  ])("a writer takes %j", async (options, expected) => {
    expect((await copy(CLEAN, { to: { file: "out.csv", ...options } })).text).toBe(expected);
  });

  it("a writer refuses what it cannot write", async () => {
    const to = { file: "out.csv", charset: "windows-1251" };
    expect((await copy("a\nПривет\n", { to })).bytes).toEqual(iconv.encode("a\nПривет\n", "windows-1251"));
    await expect(copy("a\n日本\n", { to })).rejects.toThrow(/cannot hold "日"/);
    await expect(copy(CLEAN, { to: { file: "out.csv", quotedStrings: false } })).rejects.toThrow(
      /"name" holds a delimiter/,
    );
  });
});

describe("bad rows", () => {
  const content = 'id,amount\n1,2.5\n2,abc\n\n1.5,3\n4\n,7\n5,1.255\n6,"1"x\n7,1,2,3,4,5,6,7\n8,9\n';
  const fields = [
    { name: "id", type: "integer", nullable: false },
    { name: "amount", type: "decimal", scale: 2 },
  ];

  it("fail a strict reader with the line", async () => {
    await expect(copy(content, { fields })).rejects.toThrow('in.csv, line 3: The column "amount" holds "abc"');
  });

  it("are set aside by a controlled one", async () => {
    const { text, bad } = await copy(content, { fields, dataPolicy: "controlled" });
    expect(text).toBe("id,amount\n1,2.5\n8,9\n");
    expect(bad.map(({ line, record }) => [line, record])).toEqual([
      [3, "2,abc"],
      [5, "1.5,3"],
      [6, "4"],
      [7, ",7"],
      [8, "5,1.255"],
      [9, '6,"1"x'],
      [10, "7,1,2,3,4,5,6,7"],
    ]);
  });

  it("are not looked for if the columns are not the declared ones", async () => {
    await expect(copy("id,amout\n1,2\n", { fields })).rejects.toThrow(/no column "amount".*Did you mean "amout"/);
    await expect(copy("id,amount,x\n1,2,3\n", { fields })).rejects.toThrow(/"x", which is not declared/);
  });
});

describe("a large file", () => {
  const start = `id,amount,day,rare\n${Array.from({ length: 170_000 }, (_, i) => `${i},${i}.25,2026-03-01,\n`).join("")}`;

  it("is read in one go if it goes on as it begins", async () => {
    const content = `${start}5,-0.5,,8\n`;
    expect(await copy(content)).toMatchObject({
      text: content,
      log: "",
      types: ["BIGINT", "DECIMAL(18,2)", "DATE", "BIGINT"],
    });
  });

  it.each([
    ["a title", `Orders\r\n\r\n${start.replaceAll("\n", "\r\n")}`, {}],
    ["columns to the right", start.replaceAll("\n", ",,\n"), {}],
    ["a legacy charset", Buffer.from(start, "utf16le"), { charset: "utf-16le" }],
    ["a controlled policy", start, { dataPolicy: "controlled" }],
  ])("is read in one go with %s", async (_, content, options) => {
    const { text, log, bad = [] } = await copy(content, options);
    expect([text === start, log.includes("Starting again"), bad]).toEqual([true, false, []]);
  });

  it("sets a late bad row aside, with its line", async () => {
    const { text, bad } = await copy(`Orders\n${start}1,2\n`, { dataPolicy: "controlled" });
    expect([text === start, bad]).toMatchObject([true, [{ line: 170_003, record: "1,2" }]]);
  });

  it.each([
    ["007,1.25,2026-03-01,", 0, "VARCHAR"],
    ["1.5,1.25,2026-03-01,", 0, "DECIMAL(18,1)"],
    ["1e2,1.25,2026-03-01,", 0, "VARCHAR"],
    ["12345678901234567890,1.25,2026-03-01,", 0, "DECIMAL(38,0)"],
    ["1,9.999,2026-03-01,", 1, "DECIMAL(18,3)"],
    ["1,.255,2026-03-01,", 1, "DECIMAL(18,3)"],
    ["1,12E4,2026-03-01,", 1, "VARCHAR"],
    ["1,007,2026-03-01,", 1, "VARCHAR"],
    ["1,5e-3,2026-03-01,", 1, "DOUBLE"],
    ["1,1.25,2026-03-01 10:00,", 2, "TIMESTAMP"],
  ])("loses nothing to the late row %s", async (row, column, type) => {
    const { text, types } = await copy(`${start}${row}\n`);
    expect(text === `${start}${row}\n`).toBe(true);
    expect(types[column]).toBe(type);
  });

  it.each([",,,\n", " \n", "\r\n"])("leaves out the late row %j", async (row) => {
    expect((await copy(start + row)).text === start).toBe(true);
  });

  it("names the line of a late bad value, even in a column that is not used", async () => {
    const folder = folderWith({ "in.csv": `${start}\n1,1.25,soon,\n` });
    const fields = [{ name: "id" }, { name: "amount" }, { name: "day", type: "date" }, { name: "rare" }];
    const source = sourceSchema.parse({ file: "in.csv", fields });
    const count = async (session) => session.engine.count((await readRecordFile(session, source)).records);
    await expect(inSession(folder, [source], count)).rejects.toThrow('line 170003: The column "day" holds "soon"');
  });
});

it("locks DuckDB to the job's own files", async () => {
  const folder = folderWith({ "in [1]*.csv": CLEAN, "other.csv": CLEAN });
  const source = { file: "in [1]*.csv" };
  await inSession(folder, [source], async (session) => {
    expect(await session.engine.count((await readRecordFile(session, source)).records)).toBe(3);
    for (const sql of [
      `FROM '${folder}/other.csv'`,
      `COPY (SELECT 1) TO '${folder}/new.csv'`,
      `FROM glob('${folder}/*')`,
      "SET enable_external_access = true",
    ])
      await expect(session.engine.run(sql)).rejects.toThrow(/disabled by configuration|locked/);
  });
});

describe("typeset numbers", () => {
  it("may have a minus sign, and whole thousands among fractions", async () => {
    const { text, types } = await copy("id,v\n1,\u221212.25\n2,1 200\n3,\u22121\u202f000.5\n");
    expect([text, types[1]]).toEqual(["id,v\n1,-12.25\n2,1200\n3,-1000.5\n", "DECIMAL(18,2)"]);
  });

  it.each([undefined, ","])("do not include phone numbers, with the decimal separator %j", async (decimalSeparator) => {
    const { text, types } = await copy("id,phone\n1,602 123 456\n2,777 000 111\n", { decimalSeparator });
    expect([text, types[1]]).toEqual(["id,phone\n1,602 123 456\n2,777 000 111\n", "VARCHAR"]);
  });
});
