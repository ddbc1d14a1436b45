import { describe, expect, it } from "vitest";
import { migrated } from "../../../lib/core/definition/migrations.ts";
import { folderWith, pipelineOf, reportOf, statusesOf, transform } from "../../support/pipelines.ts";
import { runJob } from "../../support/records.ts";
import { SLOW } from "../../support/suites.ts";

const to = { missing: "missing.csv", extra: "extra.csv", duplicate: "duplicate.csv", differing: "differing.csv" };
const match = (left, right, settings = {}, { files, ...more } = {}) =>
  runJob(
    "matching",
    { left: "l.csv", right: "r.csv", key: "id", to, ...settings },
    { files: { "l.csv": left, "r.csv": right, ...files }, ...more },
  );

describe("matching", () => {
  it("writes each kind of fault in the order of the keys", async () => {
    const { output, read } = await match(
      "id,amount,note\n10,1.00,a\n9,2.00,b\n3,3.00,c\n4,4.10,d\n5,5.00,z\n5,5.00,e\n,6.00,f\n",
      "ref,amount,note,loaded\n4,4.2,d,x\n3,3,c,x\n5,5,e,x\n7,7,g,x\n",
      { rightNames: { id: "ref" }, ignore: "loaded" },
    );
    expect(output).toMatchObject({ outcome: "KO", left: 7, right: 4, matched: 1, differences: { amount: 1 } });
    expect(output).toMatchObject({ missing: 3, extra: 1, duplicate: 3, differing: 1 });
    expect(output.samples.extra).toEqual([{ ref: 7 }]);
    expect(read("missing.csv")).toBe("id,amount,note\n9,2.00,b\n10,1.00,a\n,6.00,f\n");
    expect(read("extra.csv")).toBe("ref,amount,note,loaded\n7,7,g,x\n");
    expect(read("duplicate.csv")).toBe("side,id,amount,note,loaded\nleft,5,5.00,e,\nleft,5,5.00,z,\nright,5,5,e,x\n");
    expect(read("differing.csv")).toBe(
      "id,differences,amount_left,amount_right,note_left,note_right\n4,amount,4.10,4.2,d,d\n",
    );
  });

  it("writes the same reports for records too bulky to sort, and compares many columns by value", SLOW, async () => {
    const reportsWith = async (length) => {
      const row = (id, v, note = "a") => `${id},${Array(6).fill(v)},${note.repeat(length)}\n`;
      const file = (...rows) => `id,lid,rid,d0,o,n,f0,note\n${rows.join("")}`;
      const { output, read } = await match(
        file(row(9, "x"), row(3, "1.10"), row(2, "y"), row(1, "x"), row(5, "z"), row(5, "x"), row(8, ""), row(6, "w")),
        file(row(1, "x", "b"), row(7, "x"), row(2, "Y"), row(3, "1.1"), row(5, "x"), row(6, "w")),
      );
      expect(output).toMatchObject({ matched: 2, missing: 2, extra: 1, duplicate: 3, differing: 2 });
      expect(output.differences).toEqual({ lid: 1, rid: 1, d0: 1, o: 1, n: 1, f0: 1, note: 1 });
      return Object.values(to).map((name) => read(name).replace(/(a|b)\1+/g, "$1"));
    };
    expect(await reportsWith(1_500_000)).toEqual(await reportsWith(1));
  });

  it.each([
    ["2026-03-01 10:00", "2026-03-01T09:00Z", "OK"],
    ["2026-03-01 10:00", "2026-03-01T10:00Z", "KO"],
    ["2026/03/01 10:00", "2026-03-01T10:00Z", "KO"],
    ["2026-10-25T00:30Z", "2026-10-25T01:30Z", "KO"],
  ])("finds %j and %j to be %s, also among words", async (left, right, outcome) => {
    for (const more of ["", "2,soon\n"]) {
      const sides = [left, right].map((time) => `id,v\n1,${time}\n${more}`);
      expect((await match(...sides, { to: undefined }, { timezone: "Europe/Prague" })).output.outcome).toBe(outcome);
    }
  });

  it("replaces old reports with empty ones", async () => {
    const { output, read } = await match("id\n1\n", "id\n1\n", {}, { files: { "missing.csv": "id\n8\n" } });
    expect(output).toMatchObject({ outcome: "OK", matched: 1 });
    expect(Object.values(to).map((name) => read(name))).toEqual(["id\n", "id\n", "side,id\n", "id,differences\n"]);
  });

  it.each([
    ["id,v\n007,a\n8,b\n", "id,v\n7,a\n8,b\n", "id", { matched: 1, missing: 1, extra: 1 }],
    ["id,v\n,a\n,b\n", "id,v\n,a\n1,a\n", "id", { duplicate: 3, extra: 1 }],
    ["id,v\n1,\n1,a\n", "v,ID\na,1\n,1\n", ["id", "v"], { outcome: "OK", matched: 2 }],
    ["id,v\n", "id,v\n1,a\n", "id", { left: 0, extra: 1 }],
    ["id,v\n", "id,v\n", "id", { outcome: "OK" }],
    ["id,side,rowid\n1,a,1\n1,b,1\n2,c,1\n", "id,side,rowid\n2,d,1\n", "id", { duplicate: 2, differing: 1 }],
    ["id,v\n1,1.5\n2,2\n3,3\n", "id;v\n1;1,50\n2;n/a\n3;3,0\n", "id", { matched: 2, differing: 1 }],
  ])("loses no row of %j and %j", async (left, right, key, counts) => {
    const { output, error } = await match(left, right, { key });
    expect(error).toBeUndefined();
    expect(output).toMatchObject(counts);
  });

  it.each([
    ["1.10", "1.1", undefined, "OK"],
    ["9007199254740993", "9007199254740992", undefined, "KO"],
    ["9007199254740993", "9.007199254740992e+15", undefined, "KO"],
    ["0.0000001", "1e-7", undefined, "OK"],
    ["1.00", "1.01", { absolute: 0.01 }, "OK"],
    ["1.00", "1.0101", { absolute: 0.01 }, "KO"],
    ["1.0e+0", "1.01", { absolute: 0.01 }, "OK"],
    ["1.0e+300", "1.001e+300", { relative: "1%" }, "OK"],
    ["9".repeat(38), `${"9".repeat(37)}8`, { absolute: 0.5 }, "KO"],
    ["-1.10", "-1.21", { relative: "10%" }, "OK"],
    ["1.10", "1.2101", { relative: "10%" }, "KO"],
    ["0", "0.5", { relative: "10%", absolute: 1 }, "OK"],
    ["0", "", { absolute: 1 }, "KO"],
    ["1", "abc", { absolute: 1 }, "KO"],
    ["2026-03-01 10:00", "2026-03-01T09:00:00Z", undefined, "OK"],
    ["2026-03-01", "2026-03-01 00:00:00", undefined, "OK"],
    ["2026-03-01 10:00", "2026-03-01T09:05:00Z", { duration: "5m" }, "OK"],
    ["2026-03-01 10:00", "2026-03-01 10:05:00.000001", { duration: "5m" }, "KO"],
  ])("finds %j and %j with the tolerance %j to be %s", async (left, right, v, outcome) => {
    const settings = { tolerances: v && { v }, to: undefined };
    const { output, error } = await match(`id,v\n1,${left}\n`, `id,v\n1,${right}\n`, settings, {
      timezone: "Europe/Prague",
    });
    expect(error).toBeUndefined();
    expect(output.outcome).toBe(outcome);
  });

  it("refuses two spellings of a number in a key, until it is declared", SLOW, async () => {
    const [both, one] = ["id,v\n1.1,a\n1.10,b\n", "id,v\n1.10,b\n"];
    expect((await match(both, one)).error.name).toBe("AmbiguousKey");
    expect((await match("id,v\n1.1,b\n", one)).error.name).toBe("AmbiguousKey");
    const as = (type) => ({ left: { file: "l.csv", fields: [{ name: "id", type }, { name: "v" }] } });
    expect((await match(both, one, as("string"))).output).toMatchObject({ matched: 1, missing: 1, duplicate: 0 });
    expect((await match(both, one, as("decimal"))).output).toMatchObject({ duplicate: 3 });
  });

  it.each([
    ["id;v\n1,5;a\n2,25;b\n", ["1.5", "2.25"]],
    ['id,v\n"1,234.50",a\n 7,b\n', ["1,234.50", " 7"]],
  ])("pairs the keys of %j with the strings of its copy or its source", async (csv, ids) => {
    const files = { "r.jsonl": ids.map((id, i) => `${JSON.stringify({ id, v: "ab"[i] })}\n`).join("") };
    expect((await match(csv, "", { right: "r.jsonl" }, { files })).output).toMatchObject({ outcome: "OK", matched: 2 });
  });

  it.each([
    [{}, "KO"],
    [{ localTimes: true }, "OK"],
    [migrated({ type: "matching", with: {} }, 1).with, "OK"],
  ])("with %j finds a local time in Parquet to be %s", async (settings, outcome) => {
    const folder = folderWith({ "r.csv": "id,v\n1,2026-03-01T09:00Z\n" });
    await runJob("sql", { query: "SELECT 1 AS id, TIMESTAMP '2026-03-01 10:00' AS v", to: "l.parquet" }, { folder });
    const { output } = await match("", "", { left: "l.parquet", ...settings }, { folder, timezone: "Europe/Prague" });
    expect(output.outcome).toBe(outcome);
  });

  it.each([
    [{ ignore: [] }, 'Only the right side has "w"'],
    [{ ignore: ["w", "x"] }, 'no column "x"'],
    [{ key: "w" }, 'The left side has no column "w"'],
    [{ tolerances: { id: { absolute: 1 } } }, "can have no tolerance"],
    [{ tolerances: { v: { duration: "1s" } } }, "holds numbers"],
    [{ to: { missing: "./l.csv" } }, "both the left side and"],
    [{ to: { missing: "a.csv", extra: "a.csv" } }, "Give each its own"],
  ])("refuses %j", async (settings, message) => {
    const { error } = await match("id,v\n1,1\n", "id,v,w\n1,1,1\n", { ignore: "w", ...settings });
    expect(error.message).toContain(message);
  });

  it.each([
    ["1", { match: "OK", same: "OK", other: "SKIPPED" }],
    ["2", { match: "KO", same: "SKIPPED", other: "OK" }],
  ])("branches a pipeline, with the key %s on the right", async (id, statuses) => {
    const steps = [
      { id: "match", type: "matching", with: { left: "l.csv", right: "r.csv", key: "id", to } },
      transform("same", "1", ["match.OK"]),
      transform("other", "1", ["match.KO"]),
    ];
    const folder = folderWith({ "l.csv": "id\n1\n", "r.csv": `id\n${id}\n` });
    expect(statusesOf(await reportOf(pipelineOf(steps), { folder }))).toEqual(statuses);
  });
});
