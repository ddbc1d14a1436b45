import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { schemaText } from "../../lib/cli/schemas.ts";
import { stepyard } from "../support/command.ts";
import { folderWith } from "../support/pipelines.ts";
import { schemaErrors } from "../support/schemas.ts";

const KINDS = { "pipeline.yaml": "pipeline", "pipeline.test.yaml": "test", "stepyard.config.yaml": "config" };
const read = (...path) => readFileSync(join(...path), "utf8");
const schemaPathIn = (text) => text.match(/^# yaml-language-server: \$schema=(.*)/)[1];

test("each file points at a schema in the project, which accepts it", async () => {
  const cwd = folderWith();
  expect((await stepyard(["init", "it's new"], { cwd })).stdout).toContain("cd 'it'\\''s new'\n");
  for (const [name, kind] of Object.entries(KINDS)) {
    const text = read(cwd, "it's new", name);
    expect(read(cwd, "it's new", schemaPathIn(text))).toBe(schemaText(kind));
    expect(schemaErrors(kind, parse(text))).toBeUndefined();
  }
});

test("a project below an installed Stepyard points at that, and gets no copies", async () => {
  const cwd = folderWith({ "node_modules/stepyard/dist/schemas/pipeline.json": "{}" });
  await stepyard(["init", "a/b"], { cwd });
  expect(schemaPathIn(read(cwd, "a/b/pipeline.yaml"))).toBe("../../node_modules/stepyard/dist/schemas/pipeline.json");
  expect(readdirSync(join(cwd, "a/b"))).not.toContain(".schemas");
});

test("nothing is written if a file, or a link to nowhere, is in the way", async () => {
  const cwd = folderWith({ "stepyard.config.yaml": "mine" });
  symlinkSync("nowhere", join(cwd, "pipeline.yaml"));
  const { status, stdout } = await stepyard(["init", "--json"], { cwd });
  expect(status).toBe(2);
  expect(JSON.parse(stdout).errors.map(({ file }) => file)).toEqual(["pipeline.yaml", "stepyard.config.yaml"]);
  expect(readdirSync(cwd).sort()).toEqual(["pipeline.yaml", "stepyard.config.yaml"]);
  expect(read(cwd, "stepyard.config.yaml")).toBe("mine");
});

test("a .gitignore is kept, and what it lacks is named", async () => {
  const cwd = folderWith({ ".gitignore": "node_modules\r\nout/\n" });
  expect((await stepyard(["init"], { cwd })).stdout).toContain("Add to it: .stepyard/\n");
  expect(read(cwd, ".gitignore")).toBe("node_modules\r\nout/\n");
});

test("a file in place of the folder is bad input", async () => {
  const refused = await stepyard(["init", "file"], { cwd: folderWith({ file: "" }) });
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining("Give a folder") });
});

test("--version after a command is refused, and does not end the command unrun", async () => {
  const cwd = folderWith();
  expect((await stepyard(["init", "--version", "2"], { cwd })).status).toBe(2);
  expect((await stepyard(["--version"], { cwd })).stdout).toMatch(/^\d+\.\d+/);
});
