import { readdirSync } from "node:fs";
import { test } from "vitest";
import { readCases } from "../../lib/testing/case-file.ts";
import { describeCases } from "../support/case-files.ts";
import { expectValidMachine } from "../support/pipelines.ts";
import { inKit } from "./kit.ts";

// The other files of the kit are in test/cases as well, and `npm test` runs them.
await describeCases(inKit("cases/real-graphs.json"));

const files = readdirSync(inKit("cases")).filter((name) => name.endsWith(".json"));

test.for(files)("every machine of %s passes asl-validator", async (name) => {
  const cases = (await readCases(inKit(`cases/${name}`))).filter((each) => each.expect.status !== "INVALID");
  for (const text of new Set(cases.map(({ pipeline }) => JSON.stringify(pipeline))))
    expectValidMachine(JSON.parse(text));
});
