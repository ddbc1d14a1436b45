import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { folderWith } from "../../../support/pipelines.ts";
import { dice } from "../../../support/random-graphs.ts";
import { runJob } from "../../../support/records.ts";
import { seedCount, SEEDED } from "../../../support/suites.ts";
import { unzipped, workbookOf, zipOf } from "./workbooks.ts";

/** Jobs that work on out.xlsx in one folder. */
function desk(files = {}) {
  const folder = folderWith(files);
  const path = join(folder, "out.xlsx");
  const run = async (type, settings) => {
    const { error } = await runJob(type, settings, { folder });
    return error && `${error.name}: ${error.message}`;
  };
  return {
    run,
    path,
    bytes: () => readFileSync(path),
    select: (query, to = "out.xlsx") => run("sql", { query, to }),
    sync(text, settings = {}, sheet = undefined) {
      writeFileSync(join(folder, "in.csv"), text);
      return run("sync", { from: "in.csv", to: { file: "out.xlsx", sheet }, ...settings });
    },
    read: async (options = {}, to = "back.csv") =>
      (await run("sync", { from: { file: "out.xlsx", ...options }, to, mode: "replace" })) ??
      readFileSync(join(folder, to), "utf8"),
  };
}

const PIECES = [
  ..."a1,;\t\n\r\"'<&=é😀 \0\x1b\ufffe",
  "_x000D_",
  "_x005F",
  "Total",
  "1.10",
  "007",
  "2026-03-01",
  "#N/A",
];

/** Fields, and the lines of JSON for two batches of records. */
function randomBatches(seed) {
  const { chance, next, pick, upTo } = dice(seed);
  const some = (most, make) => Array.from({ length: upTo(most) }, make);
  const whole = (most) => `${pick(["", "-"])}${upTo(9)}${some(pick([1, most]), () => upTo(10) - 1).join("")}`;
  const moment = () => new Date((next() * 300 - 100) * 31_557_600_000).toISOString();
  const kinds = {
    string: () =>
      JSON.stringify(
        some(5, () => pick(PIECES))
          .slice(1)
          .join(""),
      ),
    integer: () => whole(30),
    decimal: () => whole(17) + pick(["", ".5", ".120", ".000000000001"]),
    number: () => String((next() - 0.5) * 10 ** (upTo(60) - 30)),
    boolean: () => String(chance(0.5)),
    date: () => `"${moment().slice(0, 10)}"`,
    timestamp: () =>
      `"${moment()
        .replace("T", " ")
        .replace("Z", pick(["", "", "123"]))
        .replace(/\.?0*$/, "")}"`,
  };
  const fields = some(6, (_, i) => ({
    name: ["a", "b <c>", "2026", "=d", "e_x0041_", "f"][i],
    type: pick(Object.keys(kinds)),
  }));
  const line = () =>
    `{${fields.map(({ name, type }) => `"${name}":${chance(0.3) ? "null" : kinds[type]()}`).join(",")}}\n`;
  return { fields, batches: [some(12, line).join(""), some(12, line).join("")] };
}

describe("a workbook that Stepyard writes", () => {
  const seeds = Array.from({ length: seedCount(4, 100) }, (_, i) => i + 1);

  it.each(seeds)("gives its records back, also after an append (seed %i)", SEEDED, async (seed) => {
    const { fields, batches } = randomBatches(seed);
    const { run, read, path } = desk({ "0.jsonl": batches[0], "1.jsonl": batches[1] });
    for (const to of ["out.xlsx", "direct.jsonl"])
      for (const file of ["0.jsonl", "1.jsonl"])
        expect(await run("sync", { from: { file, fields }, to })).toBeUndefined();
    expect(await read({ fields }, "back.jsonl")).toBe(readFileSync(join(path, "../direct.jsonl"), "utf8"));
  });

  it("has real numbers and dates, and text cells for text and for what Excel would change", async () => {
    const { select, bytes, read } = desk();
    await select(`SELECT '=1+1' a, '12' b, 1.50 c, 9007199254740993 d, DATE '2026-03-01' e, DATE '1850-01-01' f,
      TIMESTAMPTZ '2026-03-01 14:00:00+02' g, TIME '06:00' h, 1/3 i, 'nan'::DOUBLE j, true k`);
    const sheet = (await unzipped(bytes())).parts["xl/worksheets/sheet1.xml"];
    const cells = [...sheet.matchAll(/<c r="\w2".*?<([tvf])>(.*?)</g)].map(([, tag, text]) =>
      tag === "t" ? `"${text}"` : text,
    );
    expect(cells.join(" ")).toBe(
      '"=1+1" "12" 1.50 "9007199254740993" 46082 "1850-01-01" 46082.5 0.25 0.3333333333333333 "nan" 1',
    );
    expect(await read({}, "back.jsonl")).toBe(
      '{"a":"=1+1","b":"12","c":1.50,"d":9007199254740993,"e":"2026-03-01","f":"1850-01-01",' +
        '"g":"2026-03-01 12:00:00+00","h":"06:00:00","i":0.3333333333333333,"j":"nan","k":true}\n',
    );
  });

  it("gives back wide and long records, and none at all", async () => {
    const { select, sync, read } = desk();
    const names = Array.from({ length: 300 }, (_, i) => `c${i}`);
    const row = `${names.map((_, i) => (i < 20 ? "é".repeat(32_767) : i)).join()}\n`;
    await select(`SELECT ${names.map((name) => `1 AS ${name}`).join()} WHERE false`);
    expect(await read()).toBe(`${names.join()}\n`);
    expect(await sync(`${names.join()}\n${row}${row}`)).toBeUndefined();
    expect((await read()) === `${names.join()}\n${row}${row}`).toBe(true);
  });

  it("has the same bytes for the same records, however they came", async () => {
    const [header, first, second] = ["id,day,v,t\n", "1,2026-03-01,1.10,x\n", "2,2026-03-02,,007\n"];
    const [once, twice] = [desk(), desk()];
    await once.sync(header + first + second);
    for (const line of [first, second]) await twice.sync(header + line);
    expect(twice.bytes()).toEqual(once.bytes());
    // The date and time of the first part.
    expect(once.bytes().toString("hex", 10, 14)).toBe("00002100");
  });

  it.each([
    ["FROM range(1048576)", "out.xlsx", /more than Excel's limit of 1048576 rows/],
    ["SELECT repeat('😀', 16384) AS a", "out.xlsx", /"a" in row 2. It has 32768 characters/],
    ["SELECT 1", { file: "out.xlsx", sheet: "a/b" }, /Excel allows no sheet named "a\/b"/],
    ["SELECT 1", { file: "out.xlsx", sheet: "a".repeat(32) }, /1 to 31 characters/],
    ["SELECT 1", "out.xlsm", /always written as .xlsx/],
  ])("is refused past Excel's limits: %s to %j", async (sql, to, message) => {
    const { select, bytes } = desk();
    expect(await select(sql, to)).toMatch(message);
    expect(bytes).toThrow("ENOENT");
  });
});

describe("writing to a workbook that exists", () => {
  it("upserts by name, and keeps the rows and columns that the source lacks", async () => {
    const { sync, read } = desk();
    await sync("id,day,v,note\n1,2026-03-01,1.10,a\n1,2026-03-02,2,b\n", { key: ["id", "day"] });
    expect(await sync("V,day,id\n3.5,2026-03-02,1\n4,2026-03-01,2\n", { key: ["id", "day"] })).toBeUndefined();
    expect(await read()).toBe("id,day,v,note\n1,2026-03-01,1.10,a\n1,2026-03-02,3.5,b\n2,2026-03-01,4,\n");
    expect(await sync("id,other\n1,2\n")).toMatch(/has no column "other"/);
  });

  it("keeps its other sheets", async () => {
    const { sync, read } = desk();
    await sync("a\n1\n", {}, "First");
    await sync("b\n2\n", {}, "R&D");
    await sync("b\n3\n", {}, "r&d");
    await sync("c\n4\n", { mode: "replace" });
    expect([await read({ sheet: "First" }), await read({ sheet: "R&D" })]).toEqual(["c\n4\n", "b\n2\n3\n"]);
  });

  it("keeps each sheet that one job writes", async () => {
    const { run, read } = desk({ "l.csv": "id\n1\n2\n", "r.csv": "id\n2\n3\n" });
    const match = (one, other) =>
      run("matching", {
        left: "l.csv",
        right: "r.csv",
        key: "id",
        to: { missing: { file: "out.xlsx", sheet: one }, extra: { file: "out.xlsx", sheet: other } },
      });
    expect(await match("Missing", "Extra")).toBeUndefined();
    expect([await read({ sheet: "Missing" }), await read({ sheet: "Extra" })]).toEqual(["id\n1\n", "id\n3\n"]);
    expect(await match("Missing", undefined)).toMatch(/writes the sheet "Missing" of out.xlsx twice/);
    expect(await match("Extra", "extra")).toMatch(/Give each its own/);
  });

  it("follows a watermark, and then allows no second sheet", async () => {
    const { sync, read } = desk();
    for (const text of ["id\n1\n", "id\n1\n2\n"]) await sync(text, { watermark: "id" });
    expect(await read()).toBe("id\n1\n2\n");
    expect(await sync("b\n1\n", { mode: "replace" }, "Other")).toMatch(/can have only one sheet/);
  });

  it("loses nothing that another program has saved", async () => {
    const theirs = await workbookOf({ Data: [["a"], [1]], Pivot: [["b"]] });
    const { sync, bytes } = desk({ "out.xlsx": theirs });
    expect(await sync("a\n2\n")).toMatch(/saved by another program, and adding records could lose/);
    expect(await sync("a\n2\n", { mode: "replace" })).toMatch(/would lose its other sheets: "Pivot"/);
    expect(bytes()).toEqual(theirs);
  });

  it("sees that another program has changed its own workbook, and replaces that only when told to", async () => {
    const { sync, bytes, path, read } = desk();
    await sync("a\n1\n");
    const { parts, comment } = await unzipped(bytes());
    const part = "xl/worksheets/sheet1.xml";
    writeFileSync(path, await zipOf({ ...parts, [part]: parts[part].replace("<v>", "<f>0+1</f><v>") }, { comment }));
    expect(await sync("a\n2\n")).toMatch(/saved by another program/);
    await sync("a\n2\n", { mode: "replace" });
    expect(await read()).toBe("a\n2\n");
  });
});
