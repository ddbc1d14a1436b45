import { describe, expect, it } from "vitest";
import { JsonScanner } from "../../../lib/records/files/json/scanner.ts";
import { readRecordFile } from "../../../lib/records/sources/read-files.ts";
import { folderWith } from "../../support/pipelines.ts";
import { dice } from "../../support/random-graphs.ts";
import { inSession, runJob } from "../../support/records.ts";

const RECORDS = [
  '{"id":9007199254740993,"amount":1.10,"deep":{"a":[2.50,"] \\" é"]}}',
  '{"id":2,"amount":0.25,"deep":null}',
];
const LINES = `${RECORDS.join("\n")}\n`;
const LIST = `[\n${RECORDS.join(",\n")}\n]\n`;

async function copy(content, { file = "in.json", to = "out.jsonl", ...options } = {}) {
  const { error, output, read } = await runJob(
    "sync",
    { from: { file, ...options }, to },
    { files: { [file]: content } },
  );
  return error?.message ?? (output.rowCount > 0 ? read(to) : output);
}

describe("a JSON file", () => {
  it.each([
    ["a list on one line", `[${RECORDS.join(",")}]`],
    ["a list on many", `\ufeff[\r\n  ${RECORDS.join(" ,\r\n\t").replaceAll('":', '" :\r\n ')}\r\n]\r\n`],
    ["JSON Lines", LINES],
    ["objects that follow each other", LINES.replaceAll("{", "{\n")],
    ["a nested list", `{"n":[1],"data":{"items":${LIST},"x":{"items":[{}]}},"items":[{"z":1}]}`, "data.items"],
    ["a list under a key with a dot", `{"@odata.value":${LIST}}`, "@odata.value"],
    ["a page on each line", RECORDS.map((each) => `{"items":[${each}]}\n`).join(""), "items"],
  ])("is read from %s", async (_, content, records) => {
    expect(await copy(content, { records })).toBe(LINES);
  });

  it.each([["[]"], [" [\n]\n"], [""], ['{"items":[]}', "items"]])("%j holds no records", async (content, records) => {
    expect(await copy(content, { records })).toEqual({ mode: "append", rowCount: 0 });
  });

  it.each([
    ['{"data":{"items":[{"a":1}]},"errors":[]}', /not a list.*`records: data.items` or `records: errors`/],
    ['{"data":{"items":[]}}', /no list at "items".*`records: data.items`/, "items"],
    ['{"items":null}', /no list at "items"/, "items"],
    ['{"items":[{"a":1}]}\n{"error":1}', /no list at "items"/, "items"],
    ['{"items":[],\n"items":[]}', /line 2: It has the key "items" twice/, "items"],
    ["[]", /Remove `records`/, "items"],
    [" \n", /is empty, so it has no list at "items"/, "items"],
    ['{"id":{"0":1,"1":2},"name":{"0":"a","1":"b"}}', /object of like objects.*orient="records"/],
    ['{"u1":{"name":"a"},"u2":{"name":"b","age":3}}', /object of like objects/],
    ['{"a":1},\n{"a":2}', /line 1: .*between \[ and \]/],
    ['[{"a":"C:\\data\\\\ \\""}]', /record 1: It has a backslash/],
    ['[{"a":"cut \\ud83d"}]', /record 1: It holds half of a character/],
    ['[{"a":1},\n{"a":2,\n"b":NaN}]', /line 3, record 2: It holds NaN/],
    ['[{"a":1},\n\n{"a":1,"a":2}]', /line 3, record 2: It has the key "a" twice/],
    ['[{"a":1},\n{"a":2},3]', /line 2, record 3: It is not a JSON object/],
    ['[{"a":1},\n]', /line 2: .*Remove the comma/],
    ['[{"a":1\n"b":2}]', /line 2, record 1: .*where "," or "}" should be/],
    ["[{'a':1}]", /a key in double quotes/],
    ['[{"a":"x\n"}]', /line 1, record 1: A string is not closed/],
    ['[{"a":1},\n{"a":2}', /line 2: .*cut short/],
    ["id,name\n1,a\n", /line 1: It is not a JSON list or object/],
    ["[".repeat(300), /deeper than the limit/],
    [Buffer.from('[{"a":"caf\xe9"}]', "latin1"), /not utf-8 text/],
  ])("%j is refused with its cause", async (content, message, records) => {
    expect(await copy(content, { records })).toMatch(message);
  });

  it.each([
    ['{"from":{"x":1},"to":{"x":2},"id":1}\n'],
    ['{"user":{"name":"a"},"meta":{"page":1}}\n'],
    ['{"from":{"x":1},"to":{"x":2}}\n'.repeat(2)],
  ])("%j is read as it stands", async (content) => {
    expect(await copy(content)).toBe(content);
  });

  it("is the only format that takes `records`", async () => {
    expect(await copy('{"items":[{"a":1}]}\n', { file: "in.jsonl", records: "items" })).toMatch(/set `format: json`/);
  });

  it("gives its bad records with the lines on which they start", async () => {
    const folder = folderWith({ "in.json": '[\n{"a":1},\n\n{\n"a":NaN},{"a":"x"},\n{"a":4}]' });
    const source = { file: "in.json", dataPolicy: "controlled", fields: [{ name: "a", type: "integer" }] };
    await inSession(folder, [source], async (session) => {
      const { records, rejects } = await readRecordFile(session, source);
      expect(await session.engine.count(records)).toBe(2);
      expect(await session.engine.rows(rejects.sql)).toMatchObject([
        { line: "4", record: '{"a":NaN}' },
        { line: "5", record: '{"a":"x"}' },
      ]);
    });
  });

  it("is scanned as JSON.parse reads it, wherever it is cut or damaged", () => {
    const whole = `{"x":"\\\\","data":{"items":[${RECORDS.join(",\r\n")},{},[],-1e5,"s"]},"y":[true]}`;
    for (let seed = 0; seed < 2000; seed++) {
      const { upTo, pick, chance } = dice(seed);
      const at = upTo(whole.length - 2);
      const text = whole.slice(0, at) + pick(["", ...'[]{},:" 1']) + whole.slice(chance(0.5) ? at : at + 1);
      const attempt = (read) => {
        try {
          return JSON.stringify(read());
        } catch {
          return undefined;
        }
      };
      const scanned = () => {
        const scanner = new JsonScanner({ name: "x", records: "data.items", isStrict: true });
        const bytes = Buffer.from(text);
        const lines = [];
        for (let [start, end] = [0, 0]; end < bytes.length;) {
          end += upTo(9);
          const taken = scanner.take(bytes.subarray(start, end), end >= bytes.length);
          lines.push(taken.lines);
          start += taken.used;
        }
        return Buffer.concat(lines)
          .toString()
          .split("\n")
          .slice(0, -1)
          .map((line) => JSON.parse(line));
      };
      // Escapes in strings that are passed over are not checked.
      if (at > 10) expect(attempt(scanned), text).toBe(attempt(() => JSON.parse(text).data.items.slice()));
    }
  });
});

describe("a JSON target", () => {
  const add = async (old, more = {}) => {
    const files = { "in.csv": "id,name\n2,Bö\n3,Cy\n", "out.json": old };
    const { error, read } = await runJob("sync", { from: "in.csv", to: "out.json", ...more }, { files });
    return error?.message ?? read("out.json");
  };
  const added = '{"id":2,"name":"Bö"},\n{"id":3,"name":"Cy"}\n]\n';

  it("is a list with a record on each line", async () => {
    expect(await copy(LINES, { file: "in.jsonl", to: "out.json" })).toBe(LIST);
    expect(await add("[ ]")).toBe(`[\n${added}`);
  });

  it("keeps its bytes in an append", async () => {
    expect(await add('[\n  { "id": 1.0 }\n]\n\n')).toBe(`[\n  { "id": 1.0 },\n${added}`);
  });

  it("keeps the case of its keys in an append", async () => {
    expect(await add('[{"ID":1}]')).toBe(`[{"ID":1},\n${added.replaceAll('"id"', '"ID"')}`);
  });

  it("keeps its other records and keys in an upsert", async () => {
    expect(await add('[{"id":1,"x":1.10},\n{ "id":2, "x":2.50 }]', { key: "id" })).toBe(
      '[\n{"id":1,"x":1.10},\n{"id":2,"x":2.50,"name":"Bö"},\n{"id":3,"name":"Cy"}\n]\n',
    );
  });

  it("stays JSON Lines if it was", async () => {
    expect(await add('{"id":0}\n{"id":1}\n')).toBe('{"id":0}\n{"id":1}\n{"id":2,"name":"Bö"}\n{"id":3,"name":"Cy"}\n');
  });

  it.each([
    ['{"items":[]}', /top level must be a list/],
    ['{"id":1}', /top level must be a list/],
    ['[{"id":1},\n\n7]', /out.json, line 3, record 2: It is not a JSON object/],
  ])("%j is not added to", async (old, message) => {
    expect(await add(old)).toMatch(message);
  });
});

describe("JSON Lines", () => {
  it.each([
    ['{"a":"NaN"}\n{"a":NaN}\n', /in.jsonl, line 2: It holds NaN/],
    ['[\n{"a":1}\n]\n', /line 1: It starts a list.*`format: json`/],
    ['// made today\n{"a":1}\n', /line 1: It is a comment/],
    ['{"a":[1, -Infinity]}\n', /line 1: It holds -Infinity/],
    ['{"a":1}\n{"b":1,"a":2,"\\u0061":3}\n', /line 2: It has the key "a" twice/],
  ])("%j is refused with its cause", async (content, message) => {
    expect(await copy(content, { file: "in.jsonl" })).toMatch(message);
  });
});

describe.each([
  ["in.csv", (text) => `v\n${text}\n`, 2],
  ["in.jsonl", (text) => `{"v":"${text}"}\n`, 1],
  ["in.json", (text) => `[{"v":"${text}"}]`, 1],
])("%s", (file, holding, line) => {
  it.each(["LE", "BE"])("is read from UTF-16%s by its byte-order mark", async (order) => {
    const bytes = Buffer.from(`\ufeff${holding("é😀")}`, "utf16le");
    expect(await copy(order === "BE" ? bytes.swap16() : bytes, { file })).toBe('{"v":"é😀"}\n');
  });

  it("names the limit of a record", async () => {
    const message = await copy(holding("é".repeat(4_200_000)), { file });
    expect(message).toMatch(new RegExp(`line ${line}.*: it is longer than the limit of 8 MiB`));
  });
});
