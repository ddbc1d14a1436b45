import { describe, expect, test } from "vitest";
import { runJob } from "./support/records.ts";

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
