import { expect, test } from "vitest";
import { recipeOf } from "../../../lib/jobs/python/recipe.ts";

const file = (path, text = "") => ({ path, content: Buffer.from(text), isExecutable: false });
const code = ["base.txt", "greet/a.py", "wheels/a.whl", "wheels-old/a.whl"].map((path) => file(path));

test.for([
  ["r.txt", "greet==1  # see base.txt\n--index-url https://example.com/wheels", []],
  ["r.txt", "-r base.txt\r\n--find-links=wheels/\r\n", ["base.txt", "wheels/a.whl"]],
  ["r.txt", "a @ file:wheels/a.whl ; python_version > '3'\n./greet[fast]", ["greet/a.py", "wheels/a.whl"]],
  ["r.txt", "--no-index -f wheels --pre", ["wheels/a.whl"]],
  ["r.txt", ".", code.map(({ path }) => path)],
  ["sub/r.txt", "-c ../base.txt", ["base.txt"]],
  ["pyproject.toml", 'name = "greet"\n[tool.uv.sources]\na = { path = "wheels/a.whl" }', ["wheels/a.whl"]],
])("%s with %j is built from %j too", ([name, text, others]) => {
  expect(recipeOf(name, [file(name, text), ...code]).files.map(({ path }) => path)).toEqual([name, ...others]);
});

test("an editable install is refused", () => {
  expect(() => recipeOf(["-e ."], code)).toThrow("Remove the -e");
});

test.for([
  ["r.txt", "a==1\n/w/a.whl"],
  ["r.txt", "a @ file:///w/a.whl"],
  ["r.txt", "--no-index --find-links /w/x"],
  ["r.txt", "-r /w/base.txt"],
  ["r.txt", "--find-links=~/w/"],
  ["pyproject.toml", 'a = { path = "/w/a.whl" }'],
])("%s with %j is refused, since a change there would not be seen", ([name, text]) => {
  expect(() => recipeOf(name, [file(name, text)])).toThrow(/\/w\/.*a path on one machine/);
});
