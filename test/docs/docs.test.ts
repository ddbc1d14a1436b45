import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { readJob } from "../../lib/core/definition/read-job.ts";
import { readPipeline } from "../../lib/core/definition/read.ts";
import { CONFIG_FILE, readEnvironments } from "../../lib/environment/config.ts";
import { readCases } from "../../lib/testing/case-file.ts";
import { JOB_TYPES } from "../../lib/workers/built-in.ts";
import { stepyard } from "../support/command.ts";
import { blocksOf, PAGES, proseOf } from "../support/manual.ts";
import { folderWith } from "../support/pipelines.ts";
import { kindOf, schemaErrors } from "../support/schemas.ts";

// Checks the manual's definitions and links. docs/testing.md gives the conventions.

const blocks = PAGES.flatMap(blocksOf);
const inLanguage = (wanted) => blocks.filter(({ language, marks }) => language === wanted && !marks.unchecked);

/** The whole file of which a block may be only a part. */
function completed(value, text) {
  const withSteps = (steps, keys = {}) => {
    const params = Object.fromEntries(
      [...text.matchAll(/\$\{(?!watermark)([a-z]\w*)\}/g)].map(([, name]) => [name, "1"]),
    );
    return { name: "example", island: "finance", params, steps, ...keys };
  };
  if (Array.isArray(value)) return "id" in value[0] ? withSteps(value) : value;
  if ("environments" in value || "island" in value) return value;
  if ("islands" in value) return { environments: { prod: value } };
  if ("type" in value) return withSteps([{ id: "step", ...value }]);
  if ("fields" in value)
    return withSteps([
      { id: "step", type: "sync", with: { from: { file: "a.csv", ...value }, to: "b.csv", mode: "replace" } },
    ]);
  return withSteps([{ id: "step", type: "wait", with: { for: 1 } }], value);
}

function catalog() {
  const jobs = inLanguage("yaml")
    .map(({ text }) => parse(text))
    .filter((value) => kindOf(value) === "job");
  const named = [
    ...blocks
      .map(({ text }) => text)
      .join()
      .matchAll(/\bjob: (([\w-]+)(?:@(\d+))?)/g),
  ];
  return new Map(
    named.flatMap(([, reference, name, version = 1]) =>
      jobs
        .filter((job) => job.name === name)
        .map((definition) => [reference, { definition, version: Number(version) }]),
    ),
  );
}

const READERS = {
  pipeline: (value) => readPipeline({ value }, JOB_TYPES.specs, undefined, catalog()),
  job: (value) => readJob({ value }, JOB_TYPES.specs),
  test: (value) => readCases(join(folderWith({ "cases.json": value }), "cases.json")),
  config: (value) => readEnvironments(folderWith({ [CONFIG_FILE]: value }), JOB_TYPES.serviceGrants),
};

// What is appended to a file is checked with that file, when its page is run.
test.for(inLanguage("yaml").filter(({ marks }) => !marks.append))("the YAML at $where is valid", async ({ text }) => {
  const value = completed(parse(text, { merge: true }), text);
  await READERS[kindOf(value)](value);
  expect(schemaErrors(kindOf(value), value)).toBeUndefined();
});

test.for(inLanguage("json"))("the JSON at $where can be read", ({ text }) => {
  expect(() => JSON.parse(text)).not.toThrow();
});

describe("the manual", () => {
  const anchorsOf = (page) =>
    [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );

  test("has no link that leads nowhere", () => {
    const broken = PAGES.flatMap((page) =>
      [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)]
        .filter(([, path, anchor]) => {
          const target = path ? join(dirname(page), path) : page;
          return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
        })
        .map(([link]) => `${page} ${link}`),
    );
    expect(broken).toEqual([]);
  });

  test("lists every page in the README", () => {
    expect(PAGES.slice(1).filter((page) => !proseOf("README.md").includes(`(${page})`))).toEqual([]);
  });

  test("lists every command", async () => {
    const commands = (await stepyard(["--help"])).stdout.split("Commands:")[1].match(/(?<=^ {2})[a-z-]+/gm);
    const listed = proseOf("docs/command-line.md");
    expect(commands).toContain("run");
    expect(
      commands.filter((name) => name !== "help" && !new RegExp(`\`(stepyard )?${name}[ \`]`).test(listed)),
    ).toEqual([]);
  });
});
