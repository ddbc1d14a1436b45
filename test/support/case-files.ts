import { describe, expect, test } from "vitest";
import { readCases } from "../../lib/testing/case-file.ts";
import { runCase } from "../../lib/testing/run-case.ts";

export async function describeCases(file) {
  const cases = await readCases(file);
  describe(file.split("/").at(-1), () => {
    test.for(cases)("$name", async (each) => {
      expect(each.expect).toBeTruthy();
      expect((await runCase(each)).differences).toEqual([]);
    });
  });
  return cases;
}
