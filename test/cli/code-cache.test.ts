import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CodeCache } from "../../lib/cli/code-cache.ts";
import { folderWith } from "../support/pipelines.ts";

function installation(cacheFolder = "cache") {
  const folder = folderWith({ "part.js": "6 * 7", "other.js": "1", file: "" });
  const run = (name = "part.js") => {
    const cache = new CodeCache(folder, () => join(folder, cacheFolder));
    const script = cache.compile(join(folder, name));
    const result = script.runInThisContext();
    cache.save();
    return { result, isCached: script.cachedDataRejected === false };
  };
  return { folder, run, cacheFile: () => join(folder, "cache", readdirSync(join(folder, "cache"))[0]) };
}

test("compiled code is kept in one private file, also that of parts which a later run does not load", () => {
  const { folder, run, cacheFile } = installation();
  expect(run()).toEqual({ result: 42, isCached: false });
  run("other.js");
  expect(run()).toEqual({ result: 42, isCached: true });
  expect(readdirSync(join(folder, "cache"))).toHaveLength(1);
  expect(statSync(cacheFile()).mode & 0o777).toBe(0o600);
});

test("a changed source of the same length is compiled again", () => {
  const { folder, run } = installation();
  run();
  writeFileSync(join(folder, "part.js"), "6 * 8");
  expect(run()).toEqual({ result: 48, isCached: false });
});

test("a damaged cache is replaced", () => {
  const { run, cacheFile } = installation();
  run();
  const bytes = readFileSync(cacheFile());
  bytes[bytes.length - 20] ^= 1;
  writeFileSync(cacheFile(), bytes);
  expect([run(), run()]).toEqual([false, true].map((isCached) => ({ result: 42, isCached })));
});

test("a folder that cannot be made is no fault", () => {
  const { run } = installation("file/cache");
  expect([run().result, run().result]).toEqual([42, 42]);
});
