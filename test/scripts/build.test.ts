import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SLOW } from "../support/suites.ts";

const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());

/** esbuild writes the path of each file that it inlines as a comment. */
const packagesIn = (file) =>
  [...readFileSync(file, "utf8").matchAll(/^\/\/ (?:.*\/)?node_modules\/((?:@[^/]+\/)?[^/]+)\//gm)].map(
    ([, name]) => name,
  );

test("the construct holds no client of the AWS SDK, and none of the server", () => {
  const packages = packagesIn("dist/cdk.mjs");
  expect(packages).toContain("yaml");
  expect(packages.filter((name) => /^@(aws-sdk|smithy)\//.test(name))).toEqual([]);
  expect(readFileSync("dist/cdk.mjs", "utf8")).not.toMatch(
    /@aws-sdk|^\/\/ (functions|lib\/(store|catalog|runs|api))\//m,
  );
});

test("the notices name each package that is inlined", () => {
  const inlined = new Set(
    filesUnder("dist")
      .filter((file) => /\.m?js$/.test(file))
      .flatMap(packagesIn),
  );
  const notices = readFileSync("dist/THIRD-PARTY-NOTICES.txt", "utf8");
  expect(inlined.size).toBeGreaterThan(50);
  expect([...inlined, "react-dom"].filter((name) => !notices.includes(`\n${name} `))).toEqual([]);
  expect(readFileSync("dist/console/THIRD-PARTY-NOTICES.txt", "utf8")).toMatch(
    /^react-dom [\d.]+ \(MIT\)[^]*Permission is hereby granted/m,
  );
});

test("what a synthesis builds leaves dist/ alone", SLOW, () => {
  const stamps = () => filesUnder("dist").map((file) => [file, statSync(file).mtimeMs]);
  const before = stamps();
  const [build, run] = JSON.parse(readFileSync("cdk.json", "utf8")).app.split(" && ");
  execFileSync("bash", ["-c", build]);
  expect(stamps()).toEqual(before);
  for (const file of [run.split(" ").at(-1), ".synth/dist/functions/api.mjs", ".synth/dist/console/index.html"])
    expect(existsSync(file), file).toBe(true);
});

test("no file lies loose in lib/", () => {
  expect(readdirSync("lib", { withFileTypes: true }).filter((entry) => !entry.isDirectory())).toEqual([]);
});
