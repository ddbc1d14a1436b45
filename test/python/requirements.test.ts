import { execFileSync } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import { machine as processor } from "node:os";
import { join } from "node:path";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { Files } from "../../lib/aws/files.ts";
import { Objects } from "../../lib/aws/objects.ts";
import { digest } from "../../lib/base/digest.ts";
import { PYTHON_VERSION } from "../../lib/jobs/python/interpreter.ts";
import { fetchOrBuild } from "../../lib/jobs/python/shared-environment.ts";
import { loopbackOptions } from "../../lib/local/aws/transport.ts";
import { LOCAL_SITE } from "../../lib/local/site.ts";
import { servedProject } from "../support/code.ts";
import { folderWith, pipelineOf, reportOf } from "../support/pipelines.ts";
import { rolesOf } from "../support/policies.ts";
import { runJob } from "../support/records.ts";
import { standInS3 } from "../support/s3.ts";
import { synth } from "../support/stack.ts";
import { makeWheel } from "../support/wheels.ts";

const which = (program) => execFileSync("bash", ["-c", `command -v ${program}`], { encoding: "utf8" }).trim();
const [UV, PATH] = [which("uv"), process.env.PATH];
const PATH_WITHOUT_UV = PATH.split(":")
  .filter((each) => !existsSync(join(each, "uv")))
  .join(":");
const SCRIPT = 'import greet, os; open(os.environ["STEPYARD_OUTPUT"], "w").write(str(greet.VERSION))';
const greet = (folder, version, value = version) =>
  makeWheel(folder, "greet", `${version}.0`, {
    "greet.py": `VERSION = ${value}\ndef main(): print(VERSION)`,
    [`greet-${version}.0.dist-info/entry_points.txt`]: "[console_scripts]\ngreet = greet:main\n",
  });

let machine;
/** uv itself does the work, behind a script that counts its installs. */
const countingUv = () =>
  `#!/bin/sh\n[ "$1" = pip ] && echo >> ${machine}/builds && sleep "\${SLOW_BUILD:-0}"\nexec ${UV} "$@"\n`;
const builds = () => readFileSync(join(machine, "builds")).length;
const step = (settings, more = {}) => ({ id: "a", type: "python", with: { script: SCRIPT, ...settings }, ...more });
const run = async (folder, settings, more?) => (await reportOf(pipelineOf([step(settings)], more), { folder })).steps.a;

beforeEach(() => {
  machine = folderWith({ builds: "", "bin/uv": "" });
  writeFileSync(join(machine, "bin/uv"), countingUv());
  chmodSync(join(machine, "bin/uv"), 0o755);
  for (const version of [1, 2]) greet(join(machine, "wheels"), version);
  const wheels = join(machine, "wheels");
  const variables = { UV_OFFLINE: "1", UV_FIND_LINKS: wheels };
  for (const [name, value] of Object.entries({ ...variables, XDG_CACHE_HOME: machine, PATH: `${machine}/bin:${PATH}` }))
    vi.stubEnv(name, value);
});

test.for([
  [["greet<2"], {}],
  ["requirements.txt", { "requirements.txt": "\ufeff# pinned\r\ngreet==1.0\r\n" }],
  ["requirements.txt", { "requirements.txt": Buffer.from("\ufeffgreet==1.0\r\n", "utf16le") }],
  [
    "needs/all.txt",
    { "needs/all.txt": "-r base.txt\n-c ../limits.txt", "needs/base.txt": "greet", "limits.txt": "greet<2" },
  ],
  ["pyproject.toml", { "pyproject.toml": '[project]\nname = "mine"\nversion = "1"\ndependencies = ["greet==1.0"]' }],
])("%j is installed", async ([requirements, files]) => {
  const code = Object.keys(files);
  expect(await run(folderWith(files), { requirements }, { code })).toMatchObject({ status: "OK", output: 1 });
});

test("an environment is built once for 40 items, and again only when what it is built from changes", async () => {
  const folder = folderWith({ "requirements.txt": "-r base.txt", "base.txt": "greet==1.0", "lib/a.py": "" });
  const settings = { requirements: "requirements.txt" };
  const code = ["base.txt", "lib"];
  const each = step(settings, { forEach: { items: "[1..40]", concurrency: 40 } });
  expect((await reportOf(pipelineOf([each], { code }), { folder })).steps.a.output).toEqual(Array(40).fill(1));
  writeFileSync(join(folder, "lib/a.py"), "changed = True");
  expect([(await run(folder, settings, { code })).output, builds()]).toEqual([1, 1]);
  writeFileSync(join(folder, "base.txt"), "greet==2.0");
  expect([(await run(folder, settings, { code })).output, builds()]).toEqual([2, 2]);
});

test("a wheel in the code that changes under the same name is installed anew", async () => {
  const folder = folderWith();
  const requirements = ["./vendor/greet-3.0-py3-none-any.whl"];
  for (const value of [30, 31]) {
    greet(join(folder, "vendor"), 3, value);
    expect(await run(folder, { requirements }, { code: "vendor" })).toMatchObject({ output: value });
  }
});

test("a package's commands are on the PATH", async () => {
  const script = "import os; os.system('greet > $STEPYARD_OUTPUT')";
  expect((await run(folderWith(), { script, requirements: ["greet"] })).output).toBe(2);
});

test("a failed build shows uv's message, and leaves nothing that a later one would take", async () => {
  const folder = folderWith();
  const { error } = await run(folder, { requirements: ["greet==3.0"] });
  expect(error).toMatchObject({
    name: "RequirementsError",
    message: expect.stringMatching(/No solution found.*greet==3/s),
  });
  expect(readdirSync(join(machine, "stepyard/environments"))).toEqual([]);
  greet(join(machine, "wheels"), 3);
  expect((await run(folder, { requirements: ["greet==3.0"] })).output).toBe(3);
});

test("a step that is stopped while it builds does not fail those that wait for it", async () => {
  vi.stubEnv("SLOW_BUILD", "1");
  const [settings, stop] = [{ script: SCRIPT, requirements: ["greet"] }, new AbortController()];
  const first = runJob("python", settings, { signal: stop.signal });
  await vi.waitFor(() => expect(builds()).toBe(1), { timeout: 20_000 });
  const second = runJob("python", settings);
  await new Promise((resolve) => setTimeout(resolve, 200));
  stop.abort();
  expect([(await first).error.name, (await second).output]).toEqual(["Stopped", 2]);
});

test("a machine with no uv is told so", async () => {
  vi.stubEnv("PATH", PATH_WITHOUT_UV);
  expect((await run(folderWith(), { requirements: ["greet"] })).error.message).toMatch(/^There is no uv on PATH/);
});

describe("on AWS, where each attempt has its own machine", () => {
  async function bucket(objects = {}) {
    const { template } = synth(LOCAL_SITE, { islands: { test: {} } });
    const { resolve, allows } = rolesOf(template, LOCAL_SITE);
    const role = resolve(Object.values(template.findResources("AWS::CodeBuild::Project"))[0].Properties.ServiceRole);
    const s3 = await standInS3(objects, { allows: (need) => allows(role, need) });
    const options = loopbackOptions("eu-west-1", s3.endpoint);
    const grants = {
      hasLocalFiles: false,
      aws: { objects: new Objects(options, "stepyard"), files: new Files(options) },
    };
    return { ...s3, grants };
  }

  /** Stands in for the releases of uv and of Python. Each archive holds a script that runs this machine's own program. */
  async function releases({ sum = undefined } = {}) {
    const python = execFileSync("python3", ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" }).trim();
    const wrapper = `#!/bin/sh\nexec ${python} "$@"\n`;
    const source = folderWith({
      "uv/uv": countingUv(),
      "python/bin/python3": wrapper,
      [`python/bin/python${PYTHON_VERSION}`]: wrapper,
      [`python/lib/python${PYTHON_VERSION}/_sysconfigdata__linux.py`]:
        "# system configuration generated and used by the sysconfig module\nbuild_time_vars = {}\n",
    });
    execFileSync("chmod", ["-R", "+x", source]);
    const archiveOf = (name) => execFileSync("tar", ["-cz", "-C", source, name]);
    const [uv, requests] = [archiveOf("uv"), []];
    const server = createServer(({ url }, response) => {
      requests.push(url);
      response.end(url.endsWith(".sha256") ? `${sum ?? digest(uv, 64)}  uv.tar.gz` : uv);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close().closeAllConnections());
    vi.stubEnv("UV_INSTALLER_GITHUB_BASE_URL", `http://127.0.0.1:${server.address().port}`);

    const [major, minor] = PYTHON_VERSION.split(".").map(Number);
    const platform = { arch: { family: processor(), variant: null }, os: "linux", libc: "gnu" };
    const build = { name: "cpython", ...platform, major, minor, patch: 0, url: `file://${source}/python.tar.gz` };
    writeFileSync(join(source, "python.tar.gz"), archiveOf("python"));
    writeFileSync(join(source, "list.json"), JSON.stringify({ build }));
    vi.stubEnv("UV_PYTHON_DOWNLOADS_JSON_URL", join(source, "list.json"));
    return requests;
  }

  test("a function with neither uv nor Python fetches each once, and keeps what it has built read-only", async () => {
    const requests = await releases();
    const { grants } = await bucket();
    const bin = folderWith();
    for (const program of ["bash", "cat", "chmod", "sleep", "realpath", "dirname"])
      symlinkSync(which(program), join(bin, program));
    const sandboxes = [folderWith(), folderWith()];
    onTestFinished(() => void execFileSync("/bin/chmod", ["-R", "u+w", ...sandboxes]));
    vi.stubEnv("PATH", bin);
    const inFunction = (sandbox) =>
      runJob("python", { script: SCRIPT, requirements: ["greet"] }, { grants: { ...grants, sandbox } });

    for (const sandbox of [...sandboxes, sandboxes[1]])
      expect(await inFunction(sandbox)).toMatchObject({ error: undefined, output: 2 });
    expect([requests.length, builds()]).toEqual([2, 1]);
    const kept = join(sandboxes[1], "environments");
    expect(readdirSync(kept).map((name) => statSync(join(kept, name, "bin")).mode & 0o222)).toEqual([0, 0]);
  });

  test("a download of uv that does not match its checksum is not run", async () => {
    await releases({ sum: "0".repeat(64) });
    const { grants } = await bucket();
    vi.stubEnv("PATH", PATH_WITHOUT_UV);
    const { error } = await runJob("python", { script: SCRIPT, requirements: ["greet"] }, { grants });
    expect([error.message, builds()]).toEqual([expect.stringContaining("does not match its checksum"), 0]);
  });

  test("one of 40 builds, and the others take its archive, with the job role's rights", async () => {
    const { grants } = await bucket();
    const tools = () => ({ services: grants, signal: new AbortController().signal, log: String, redact: String });
    let count = 0;
    const got = await Promise.all(
      Array.from({ length: 40 }, async () => {
        const folder = folderWith();
        const target = join(folder, "environment");
        const build = async () => cpSync(folderWith({ builder: String(++count) }), target, { recursive: true });
        await fetchOrBuild({ island: "test", key: "k", target, folder, build }, tools());
        return readFileSync(join(target, "builder"), "utf8");
      }),
    );
    expect(got).toEqual(Array(40).fill("1"));
  });

  test("the runner fetches uv, takes over from a builder that died, and the next machine needs no build", async () => {
    await releases();
    vi.stubEnv("PATH", PATH_WITHOUT_UV);
    const { grants, objects } = await bucket();
    const onNewMachine = () => {
      vi.stubEnv("XDG_CACHE_HOME", folderWith());
      return runJob("python", { script: SCRIPT, requirements: ["greet"] }, { grants });
    };

    expect([await onNewMachine(), await onNewMachine(), builds()]).toMatchObject([{ output: 2 }, { output: 2 }, 1]);
    for (const name of objects.keys())
      if (name.includes("/exchange/")) objects.set(name, Buffer.from(String(Date.now() + 1500)));
      else objects.delete(name);
    expect([await onNewMachine(), builds()]).toMatchObject([{ output: 2 }, 2]);
  });
});

test("the example: push, change a module, push and roll back", async () => {
  makeWheel(join(machine, "wheels"), "humanize", "4.12.1", { "humanize.py": 'def ordinal(n): return f"{n}."' });
  const cwd = folderWith();
  cpSync("examples/ratings", cwd, { recursive: true });
  const { command, call } = await servedProject(cwd);
  const best = async () => {
    const { stdout } = await command("start", "rank-films", "--wait", "--json");
    const { version, steps } = JSON.parse(stdout);
    return [version, steps.rank.output.best, readFileSync(join(cwd, "out/top.txt"), "utf8").split("\n")[0]];
  };

  expect((await command("run", "rank/pipeline.yaml")).status).toBe(0);
  await command("push", ".");
  expect(await best()).toEqual([1, "The General", "1. The General"]);
  writeFileSync(
    join(cwd, "rank/ranking/score.py"),
    'def score(film): return float(film["stars"]) * int(film["votes"])',
  );
  await command("push", ".");
  rmSync(join(cwd, "rank"), { recursive: true });
  expect(await best()).toEqual([2, "Metropolis", "1. Metropolis"]);
  await call("POST", "/v1/pipelines/rank-films/versions/1/rollback");
  expect(await best()).toEqual([3, "The General", "1. The General"]);
  expect(builds()).toBe(1);
});
