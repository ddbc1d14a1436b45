import { DateTime } from "luxon";
import { expect, test } from "vitest";
import { paramsOfRun, textParamsOf } from "../../lib/core/definition/params/params.ts";

const time = DateTime.fromISO("2026-03-01T00:00:00Z");
const pathOf = (path, name) => paramsOfRun({ steps: [], params: { name: null, path } }, { name }, time).params.path;

test.each([
  ["in/${name}.csv", "../secret"],
  ["in/${name}/a.csv", ".."],
  ["in/${name}${name}/a.csv", "."],
  ["$[yyyy]/${name}", "a\\..\\..\\b"],
])("%s does not take %s", (path, name) => {
  expect(() => pathOf(path, name)).toThrow(/may lead out of its folder/);
  expect(() => textParamsOf({ params: { path } }, { name }, time)).toThrow(/may lead out of its folder/);
});

test.each([
  ["in/${name}.csv", "2026/03", "in/2026/03.csv"],
  ["../in/${name}.csv", "a..b", "../in/a..b.csv"],
  ["${name}/a.csv", "../data", "../data/a.csv"],
])("%s takes %s", (path, name, expected) => {
  expect(pathOf(path, name)).toBe(expected);
});
