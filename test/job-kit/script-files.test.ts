import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { Files } from "../../lib/aws/files.ts";
import { CONFIG_FILE } from "../../lib/environment/config.ts";
import { secretVariable } from "../../lib/local/aws/outside.ts";
import { loopbackOptions } from "../../lib/local/aws/transport.ts";
import { folderWith, pipelineOf, problemsOf, reportOf } from "../support/pipelines.ts";
import { runJob } from "../support/records.ts";
import { standInS3 } from "../support/s3.ts";
import { SLOW } from "../support/suites.ts";

const island = { buckets: { lake: "lake" }, connections: { db: { secret: "login" }, file: { duckdb: "a.duckdb" } } };
const project = (files = {}) =>
  folderWith({ [CONFIG_FILE]: { environments: { local: { islands: { test: island } } } }, ...files });

async function run(folder, settings, more = {}) {
  const pipeline = pipelineOf([{ id: "a", type: "shell", with: settings }], { params: { day: "1" }, ...more });
  return (await reportOf(pipeline, { folder })).steps.a;
}

describe("inputs and outputs", () => {
  test("are copied around the script, which cannot change the originals", async () => {
    const folder = project({ "lake/in/1.csv": "a\r\n" });
    const settings = {
      script: "cat in/a.csv again > out/b.csv; echo spoilt > again",
      inputs: { "in/a.csv": "s3://lake/in/${day}.csv", again: "lake/in/1.csv" },
      outputs: { "out/b.csv": "s3://lake/out/${day}.csv" },
    };
    const read = (path) => readFileSync(join(folder, "lake", path), "utf8");

    expect((await run(folder, settings)).status).toBe("OK");
    expect([read("in/1.csv"), read("out/1.csv")]).toEqual(["a\r\n", "a\r\na\r\n"]);
    writeFileSync(join(folder, "lake/in/1.csv"), "b");
    await run(folder, settings);
    expect(read("out/1.csv")).toBe("bb");
    expect(readdirSync(folder).sort()).toEqual(["lake", CONFIG_FILE]);
  });

  const outputs = { a: "s3://lake/a", b: "s3://lake/b" };
  test.for([
    ["ScriptError", { script: "touch a b; false", outputs }],
    ["MissingOutput", { script: "touch a", outputs }],
    ["MissingOutput", { script: "touch a; mkdir b", outputs }],
    ["MissingOutput", { script: "touch a; ln -s /etc/passwd b", outputs }],
    ["InvalidJson", { script: 'touch a b; echo { > "$STEPYARD_OUTPUT"', outputs }],
    ["FileNotFound", { script: "touch a b", outputs, inputs: { c: "s3://lake/c" } }],
    ["BucketNotGranted", { script: "touch a b", outputs: { ...outputs, b: "s3://other/b" } }],
    ["InvalidFile", { script: "touch a b", outputs: { ...outputs, b: "lake/a" } }],
    ["InvalidFile", { script: "touch a b", outputs: { ...outputs, b: "lake" } }],
    ["InvalidFile", { script: "touch a b", outputs: { ...outputs, b: "lake/${day}/b" } }, { params: { day: ".." } }],
    ["InvalidFile", { script: "touch a", outputs }, { code: "b" }],
  ])("%s leaves every target as it was: %j", async ([name, settings, more]) => {
    const folder = project({ "lake/a": "old", b: "stale" });
    expect((await run(folder, settings, more)).error.name).toBe(name);
    expect(readdirSync(join(folder, "lake"))).toEqual(["a"]);
    expect(readFileSync(join(folder, "lake/a"), "utf8")).toBe("old");
  });

  test.runIf(process.platform === "linux").for([
    ["", ""],
    ["", "2>/dev/null"],
    ["timeout 90", "2>/dev/null"],
    ["setsid", "2>/dev/null"],
  ])("are not cut short by the end of the script: %j", SLOW, async ([prefix, rest]) => {
    const folder = project({ "lake/a": "old" });
    const writer = (seconds) => ({
      script: `${prefix} bash -c 'echo 1; sleep ${seconds}; echo 2' > a ${rest} &`,
      outputs: { a: "lake/a" },
    });
    expect((await run(folder, writer(60))).error.message).toContain("left a process running");
    expect(readFileSync(join(folder, "lake/a"), "utf8")).toBe("old");
    expect((await run(folder, writer(0.2))).status).toBe("OK");
    expect(readFileSync(join(folder, "lake/a"), "utf8")).toBe("1\n2\n");
  });

  const inPlace = (script, more = {}) => ({
    id: "a",
    type: "shell",
    with: { script, inputs: { a: "lake/a" }, outputs: { a: "s3://lake/a" } },
    ...more,
  });

  test("lose no change that another step or program makes to the same file", async () => {
    const folder = project({ "lake/a": "" });
    const lines = () => readFileSync(join(folder, "lake/a"), "utf8").split("\n").filter(Boolean).sort();
    const each = inPlace('sleep 0.1; { cat "$STEPYARD_INPUT"; echo; } >> a', { forEach: { items: "[1, 2, 3]" } });
    expect((await reportOf(pipelineOf([each]), { folder })).status).toBe("OK");
    expect(lines()).toEqual(["1", "2", "3"]);
    const { steps } = await reportOf(pipelineOf([inPlace(`echo 4 >> '${folder}/lake/a'; echo 5 >> a`)]), { folder });
    expect([steps.a.error.name, lines()]).toEqual(["FileChanged", ["1", "2", "3", "4"]]);
  });

  test.for([
    ["InvalidVerdict", "true", { kind: "quality" }],
    ["DocumentTooLarge", `printf '"%020000d"' 0 > "$STEPYARD_OUTPUT"`, { sensitive: true }],
  ])("are not copied by a step that goes on to fail with %s", async ([name, script, more]) => {
    const folder = project({ "lake/a": "old" });
    const { steps } = await reportOf(pipelineOf([inPlace(`echo new > a; ${script}`, more)]), { folder });
    expect([steps.a.error.name, readFileSync(join(folder, "lake/a"), "utf8")]).toEqual([name, "old"]);
  });

  test.for(["../a", "/a", "a/", "./a", "${day}"])("cannot be named %s", (name) => {
    const step = { id: "a", type: "shell", with: { script: "true", inputs: { [name]: "x" } } };
    expect(problemsOf(pipelineOf([step]))).toMatchObject([{ message: expect.stringContaining("working directory") }]);
  });

  test("travel to and from S3", async () => {
    const s3 = await standInS3({ "acme/sales/in": "1\n" });
    const onAws = {
      hasLocalFiles: false,
      aws: { files: new Files(loopbackOptions("eu-west-1", s3.endpoint)) },
      buckets: { lake: "s3://acme/sales" },
    };
    const settings = {
      script: "cat b >> a",
      inputs: { a: "s3://lake/in", b: "s3://lake/in" },
      outputs: { a: "s3://lake/in" },
    };

    expect(await runJob("shell", settings, { grants: onAws })).toMatchObject({ output: {} });
    expect(s3.objects.get("acme/sales/in").toString()).toBe("1\n1\n");
  });
});

describe("a connection", () => {
  const password = "p@ss/wörd#1";
  const connections = { DATABASE_URL: "db" };

  test.for([
    [
      { engine: "postgres", host: "localhost", dbname: "d w" },
      /^postgresql:\/\/me:[^@]+@localhost:5432\/d%20w\?sslmode=disable$/,
    ],
    [
      { engine: "aurora-postgresql", host: "db.example", ca: "PEM" },
      /@db.example:5432\/\?sslmode=verify-full&sslrootcert=.+pem$/,
    ],
    [{ engine: "mariadb", host: "::1", port: 1, sslmode: "require" }, /^mysql:.*@\[::1\]:1\/\?ssl-mode=REQUIRED$/],
  ])("is a URL with the TLS that a data job would use: %j", async ([login, form]) => {
    vi.stubEnv(secretVariable("login"), JSON.stringify({ ...login, username: "me", password }));
    const folder = project();
    const step = await run(folder, { script: 'printf %s "$DATABASE_URL" | tee url', connections });
    const url = readFileSync(join(folder, "url"), "utf8");

    expect(url).toMatch(form);
    expect(decodeURIComponent(new URL(url).password)).toBe(password);
    expect(step).toMatchObject({ status: "OK", logs: "***" });
  });

  test("cannot leak its password into a log, an error or an output", async () => {
    vi.stubEnv(secretVariable("login"), `postgres://me:${encodeURIComponent(password)}@localhost/d`);
    const folder = project({ password });
    const inputs = { password: "password" };
    const failed = await run(folder, { script: "cat password >&2; false", inputs, connections });
    expect(failed).toMatchObject({ logs: "***", error: { message: "The script ended with status 1: ***" } });

    const script = 'touch a; echo "\\"$(cat password)\\"" > "$STEPYARD_OUTPUT"';
    expect((await run(folder, { script, inputs, connections, outputs: { a: "a" } })).error.name).toBe("SecretInOutput");
    expect(existsSync(join(folder, "a"))).toBe(false);
  });

  test.for([
    ["file", "InvalidConnection"],
    ["other", "UnknownConnection"],
  ])("%s has no URL", async ([name, error]) => {
    expect((await run(project(), { script: "true", connections: { URL: name } })).error.name).toBe(error);
  });
});
