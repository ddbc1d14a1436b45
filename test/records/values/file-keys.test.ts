import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { folderWith } from "../../support/pipelines.ts";
import { runJob } from "../../support/records.ts";
import { SLOW } from "../../support/suites.ts";

describe("an undeclared key with two spellings of one number", () => {
  const upsert = (keys) =>
    runJob("sync", { from: "a.csv", to: "t.csv", key: "k" }, { files: { "a.csv": `k\n${keys.join("\n")}\n` } });

  test.each([
    [["1.1", "1.10"]],
    [["1", "1.0"]],
    [["1e3", "1000"]],
    [["1.5e-3", "0.0015"]],
    [[".5", "0.5"]],
    [["1.1", "1.10", "a", "b", "c"]],
  ])("is refused: %j", async (keys) => {
    expect((await upsert(keys)).error).toMatchObject({ name: "AmbiguousKey", message: expect.stringMatching(/"k"/) });
  });

  test.each([[["1.10", "1.20", "11.0", "110"]], [["007", "7"]], [["-1.0", "1"]], [["12E4", "120000"]]])(
    "is not seen in %j",
    async (keys) => expect((await upsert(keys)).output.rowCount).toBe(keys.length),
  );
});

describe.each(["csv", "tsv", "jsonl", "parquet"])("an upsert into a %s file", (format) => {
  /** Upserts each list of keys in turn. Gives the last error's name, or the names that the file then holds. */
  async function upserts(...runs) {
    const folder = folderWith({});
    const to = `t.${format}`;
    for (const [i, { keys, type, isPlain }] of runs.entries()) {
      writeFileSync(join(folder, "in.csv"), `k,name\n${keys.map((key) => `${key},${i}:${key}\n`).join("")}`);
      const from = { file: "in.csv", fields: type && [{ name: "k", type }, { name: "name" }] };
      const { error } = await runJob("sync", { from, to, key: isPlain ? undefined : "k" }, { folder });
      if (error) return error.name;
    }
    const { output } = await runJob("sql", { query: `SELECT name FROM '${to}'` }, { folder });
    return output.rows.map(({ name }) => name).join(" ");
  }

  test("never lets an undeclared 1.1 overwrite 1.10", SLOW, async () => {
    const [old, fresh] = [{ keys: ["1.10", "1.2"] }, { keys: ["1.1"] }];
    expect(await upserts(old, fresh)).toBe(format === "parquet" ? "0:1.10 0:1.2 1:1.1" : "AmbiguousKey");
    expect(await upserts({ ...old, isPlain: true }, fresh)).toBe("AmbiguousKey");
    expect(await upserts({ keys: ["1.1", "1.25"], isPlain: true }, { keys: ["1.10"] })).toBe("AmbiguousKey");
    expect(await upserts({ keys: ["1"] }, { keys: ["1.0"] })).toBe("AmbiguousKey");
    expect(await upserts(old, { keys: ["1.2", "1.10"] })).toBe("1:1.10 1:1.2");
  });

  test("takes a declared string as written", SLOW, async () => {
    const type = "string";
    expect(await upserts({ keys: ["1.10", "1.2"] }, { keys: ["1.1", "1.2"], type })).toBe("0:1.10 1:1.2 1:1.1");
    expect(await upserts({ keys: ["7", "8"] }, { keys: ["007", "8", "x"], type })).toBe("0:7 1:8 1:007 1:x");
  });

  test("compares a declared number by value", async () => {
    const type = "decimal";
    expect(await upserts({ keys: ["1.10", "2"], type }, { keys: ["1.1", "2.000"], type })).toBe("1:1.1 1:2.000");
  });

  test.skipIf(format === "parquet")("finds a key whatever the file's other keys are", async () => {
    const old = { keys: ["1.10", "2026-03-01T10:00:00Z", "n/a"] };
    expect(await upserts(old, { keys: ["1.1"], type: "decimal" }, { keys: ["2026-03-01T11:00:00+01:00"] })).toBe(
      "1:1.1 2:2026-03-01T11:00:00+01:00 0:n/a",
    );
  });
});

test("an upsert keeps the values of a file with a space after each comma", async () => {
  const files = { "t.csv": "name, k\nx, A\ny, B\n", "in.csv": "k,name\nB,z\n" };
  const { read } = await runJob("sync", { from: "in.csv", to: "t.csv", key: "k" }, { files });
  expect(read("t.csv")).toBe("name,k\nx,A\nz,B\n");
});
