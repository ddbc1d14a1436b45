import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { stepyard } from "../support/command.ts";
import { kindOf, schemaErrors } from "../support/schemas.ts";

const examples = readdirSync("examples", { recursive: true }).filter((name) => name.endsWith(".yaml"));

test.each([...examples.map((name) => `examples/${name}`), "stepyard.config.yaml"])("the schema accepts %s", (file) => {
  const value = parse(readFileSync(file, "utf8"), { merge: true });
  expect(schemaErrors(kindOf(value), value)).toBeUndefined();
});

const SOUND = {
  pipeline: `
    name: p
    island: sales
    steps:
      - { id: a, type: quality, with: { from: a.csv, checks: [{ type: unique, column: id }] }, timeout: 10m }
      - { id: b, type: shell, with: { script: date }, needs: a.KO, when: one_success, retry: { count: 2 } }
      - { id: c, job: count@3 }`,
  job: "{ name: count, island: sales, module: files, type: shell, with: { script: date } }",
  test: "[{ name: t, pipeline: ./p.yaml, mocks: { a: { outcome: KO }, b: null, c: [{ seconds: 5 }] }, expect: {} }]",
  config: "environments: { prod: { retentionDays: 30, islands: { sales: { pools: { db: 4 } }, empty: null } } }",
};

test.each([
  ["pipeline", "island: sales", ""],
  ["pipeline", "name: p", "name: my pipeline"],
  ["pipeline", "needs:", "need:"],
  ["pipeline", "type: shell", "type: bash"],
  ["pipeline", "script:", "command:"],
  ["pipeline", "with: { script: date }, ", ""],
  ["pipeline", "one_success", "one_done"],
  ["pipeline", "{ count: 2 }", "2"],
  ["pipeline", "10m", "10 minutes"],
  ["pipeline", "type: unique", "type: distinct"],
  ["pipeline", "job: count@3", "job: count@3, type: shell"],
  ["job", "module: files, ", ""],
  ["job", "type: shell", "type: shell, needs: [a]"],
  ["test", "outcome: KO", "outcome: FAILED"],
  ["test", "expect:", "expected:"],
  ["test", "seconds: 5", "seconds: 5m"],
  ["config", "prod:", "Production:"],
  ["config", "pools:", "pool:"],
  ["config", "db: 4", "db: 0"],
])("the %s schema refuses a slip from %j to %j", (kind, right, wrong) => {
  expect(schemaErrors(kind, parse(SOUND[kind]))).toBeUndefined();
  expect(schemaErrors(kind, parse(SOUND[kind].replace(right, wrong)))).toBeDefined();
});

test("the command prints a schema, and names the kinds that it has", async () => {
  expect(JSON.parse((await stepyard(["schema", "job"])).stdout)).toMatchObject({
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "Stepyard catalog job",
  });
  expect(await stepyard(["schema", "dag"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("pipeline, job, test, config"),
  });
});
