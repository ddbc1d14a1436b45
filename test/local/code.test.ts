import { chmodSync, symlinkSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { LIMITS } from "../../lib/base/limits.ts";
import { CONFIG_FILE } from "../../lib/environment/config.ts";
import { archiveOf, filesInArchive } from "../../lib/job-kit/code/archive.ts";
import { packedIn } from "../support/code.ts";
import { folderWith, pipelineOf, problemsOf, reportOf, shell } from "../support/pipelines.ts";
import { SLOW } from "../support/suites.ts";

const naming = (code, steps = [shell("a", "true")]) => pipelineOf(steps, { code });
const chosen = async (folder, code) => Object.keys((await packedIn(folder, naming(code))).pinned.files);
const empty = (...paths) => Object.fromEntries(paths.map((path) => [path, ""]));

describe("the files of a definition", () => {
  const files = empty(
    "src/a.py",
    "src/deep/b.py",
    "src/tests/t.py",
    "sql/q.sql",
    "sql/old/r.sql",
    "[id].txt",
    "größe.txt",
  );

  test.for([
    ["src", ["src/a.py", "src/deep/b.py", "src/tests/t.py"]],
    [["./sql/"], ["sql/old/r.sql", "sql/q.sql"]],
    [["sql/*.sql"], ["sql/q.sql"]],
    [
      ["**/*.sql", "sql/q.sql"],
      ["sql/old/r.sql", "sql/q.sql"],
    ],
    [["src", "!src/tests", "!**/b.py"], ["src/a.py"]],
    [["s*/{deep,old}"], ["sql/old/r.sql", "src/deep/b.py"]],
    [
      ["[id].txt", "größe.txt"],
      ["[id].txt", "größe.txt"],
    ],
    [["."], Object.keys(files).sort()],
  ])("%j names %j", async ([code, paths]) => {
    expect(await chosen(folderWith(files), code)).toEqual(paths);
  });

  test("leave out what is hidden or ignored, and links that leave the folder", async () => {
    const top = folderWith({
      ".git/info/exclude": "*.bak",
      ".gitignore": "\ufeff*.log\r\nbuild/\r\n",
      "p/src/.gitignore": "!kept.log\n/local.py",
      ...empty("outside.txt", "p/.env", "p/lib/x.py", "p/src/a.py", "p/src/a.bak", "p/src/a.log", "p/src/kept.log"),
      ...empty("p/src/local.py", "p/src/build/x.py", "p/src/.cache/x.py", "p/src/__pycache__/a.pyc"),
    });
    const links = {
      out: "../../outside.txt",
      env: "../.env",
      log: "a.log",
      up: "..",
      loop: "loop",
      gone: "none",
      lib: "../lib",
      b: "a.py",
    };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(top, "p/src", name));

    expect(await chosen(join(top, "p"), "src")).toEqual(["src/a.py", "src/b", "src/kept.log", "src/lib/x.py"]);
    for (const [name, reason] of [
      ["out", "leaves the folder"],
      ["env", "is hidden"],
      ["a.log", "ignored by git"],
      ["no.py", "does not exist"],
      ["*.rb", "matches no file"],
    ])
      await expect(chosen(join(top, "p"), `src/${name}`)).rejects.toThrow(reason);
  });

  test("are there in a folder that its repository ignores", async () => {
    const top = folderWith({
      ".git/HEAD": "",
      ".gitignore": "vendor\n*.pem",
      "vendor/.gitignore": "*",
      ...empty("vendor/p/a.py", "vendor/p/k.pem"),
    });
    expect(await chosen(join(top, "vendor/p"), ".")).toEqual(["a.py"]);
  });

  test("follow every other rule there, from the rule's own folder", async () => {
    const top = folderWith({
      ".gitignore": "/*\n*.pem",
      "project/.gitignore": "/p/login.json\n/data",
      ...empty(".git/HEAD", "project/p/k.pem", "project/p/login.json", "project/p/data/rates.csv"),
    });
    expect(await chosen(join(top, "project/p"), ".")).toEqual(["data/rates.csv"]);
  });

  test.runIf(process.platform === "linux")("are refused if a name is not UTF-8", async () => {
    const folder = folderWith(empty("a.py"));
    writeFileSync(Buffer.concat([Buffer.from(`${folder}/caf`), Buffer.from([0xe9])]), "");
    await expect(chosen(folder, ".")).rejects.toThrow("is not UTF-8");
  });

  test("leave out what a project ignores before it is a repository, and what its user ignores everywhere", async () => {
    const project = folderWith({ ".gitignore": "*.pem", ...empty(CONFIG_FILE, "p/a.py", "p/k.pem") });
    expect(await chosen(join(project, "p"), ".")).toEqual(["a.py"]);
    const home = folderWith({ "git/ignore": "*.key" });
    for (const name of ["HOME", "XDG_CONFIG_HOME"]) vi.stubEnv(name, home);
    expect(await chosen(folderWith(empty(".git/HEAD", "a.py", "b.key")), ".")).toEqual(["a.py"]);
  });

  test("are the same if scripts were saved on Windows, but data keeps its bytes", async () => {
    const definition = naming(".", [{ id: "a", type: "shell", with: { file: "main" } }]);
    const hashes = async (save) => {
      const texts = { main: "a=é\n", "lib.sh": "b=1\n", tool: "#!/bin/sh\n", "a.csv": "1\n" };
      const folder = folderWith(Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, save(text)])));
      return (await packedIn(folder, definition)).pinned.files;
    };
    const [clean, windows] = [await hashes(String), await hashes((text) => `\ufeff${text.replace("\n", "\r\n")}`)];
    expect(Object.keys(clean).filter((name) => clean[name] !== windows[name])).toEqual(["a.csv"]);
  });

  test("give an archive that depends only on names, contents and run bits", async () => {
    const long = `${"é".repeat(100)}/${"n".repeat(200)}`;
    const contents = { "run.sh": "true", [long]: Buffer.from([0, 255, 13, 10]), none: "" };
    const [one, other] = [folderWith(contents), folderWith(contents)];
    const archiveIn = async (folder) => (await packedIn(folder, naming("."))).pinned.archive;
    utimesSync(join(other, "run.sh"), 1, 1);
    chmodSync(join(other, "none"), 0o600);
    expect(await archiveIn(other)).toBe(await archiveIn(one));
    chmodSync(join(other, "run.sh"), 0o700);
    expect(await archiveIn(other)).not.toBe(await archiveIn(one));

    const back = await filesInArchive((await packedIn(other, naming("."))).content);
    expect(back.map(({ path, content, isExecutable }) => [path, [...content], isExecutable])).toEqual([
      ["none", [], false],
      ["run.sh", [...Buffer.from("true")], true],
      [long, [0, 255, 13, 10], false],
    ]);
  });

  test("are refused past the limit, before any is read", async () => {
    const folder = folderWith(empty("big"));
    truncateSync(join(folder, "big"), 2 ** 40);
    await expect(chosen(folder, "big")).rejects.toThrow('With "big", the code is larger than the limit of 50 MiB');
  });

  test("are refused past the limit on their number", SLOW, async () => {
    const folder = folderWith(empty(...Array.from({ length: LIMITS.codeFiles + 1 }, (_, i) => `f${i}`)));
    await expect(chosen(folder, ".")).rejects.toThrow("limit of 2000 files");
  });

  test.for(["../x", "/etc/x", "a/../../x", "a\\b", "${name}.sh"])("cannot be %s", (file) => {
    expect(problemsOf(pipelineOf([{ id: "a", type: "shell", with: { file } }]))).toMatchObject([
      { path: "steps[0].with.file" },
    ]);
  });

  test("an archive that would write outside its folder is refused", async () => {
    const archive = await archiveOf([{ path: "a/../../x", content: Buffer.alloc(0), isExecutable: false }]);
    await expect(filesInArchive(archive)).rejects.toThrow("not a file inside its folder");
  });
});

describe("a step", () => {
  const fromFile = (id, type, file, more = {}) => ({ id, type, with: { file }, ...more });

  test("gets a fresh copy of exactly the code, at each attempt", async () => {
    const folder = folderWith({
      "bin/tool": "#!/bin/sh\necho tool",
      "other.txt": "",
      "main.sh": "find . -type f | sort; bin/tool; rm bin/tool; touch left; false",
    });
    chmodSync(join(folder, "bin/tool"), 0o755);
    const { steps } = await reportOf(naming("bin", [fromFile("a", "shell", "./main.sh", { retry: { count: 1 } })]), {
      folder,
    });
    expect(steps.a).toMatchObject({ attempts: 2, logs: "./bin/tool\n./main.sh\ntool\n" });
  });

  test("of a catalog job has the job's files, and a child has its own", async () => {
    const list = 'ls | xargs printf \'"%s"\' > "$STEPYARD_OUTPUT"';
    const folder = folderWith({
      ...empty("of-job", "of-child", "of-parent"),
      "job.json": { name: "list", island: "test", module: "m", code: "of-job", type: "shell", with: { script: list } },
      "kid.json": pipelineOf([shell("a", list)], { name: "kid", code: "of-child", output: "$steps.a.output" }),
    });
    const steps = [
      shell("own", list),
      { id: "job", job: "list" },
      { id: "kid", type: "pipeline", with: { pipeline: "kid" } },
    ];
    expect((await reportOf(naming("of-parent", steps), { folder })).output).toEqual({
      own: "of-parent",
      job: "of-job",
      kid: "of-child",
    });
  });

  test("runs a SQL file as editors save it, with quoted parameters", async () => {
    const folder = folderWith({ "q.sql": "\ufeff-- größe\r\nSELECT ${name} AS name;\r\n" });
    const pipeline = pipelineOf([fromFile("q", "sql", "q.sql")], { params: { name: "O'Neil" } });
    expect(await reportOf(pipeline, { folder })).toMatchObject({
      output: { rows: [{ name: "O'Neil" }] },
      warnings: [],
    });

    await expect(reportOf({ ...pipeline, params: {} }, { folder })).rejects.toThrow(/with\.file.*no parameter "name"/);
    writeFileSync(join(folder, "q.sql"), Buffer.from("SELECT 1", "utf16le"));
    await expect(reportOf(pipeline, { folder })).rejects.toThrow('"q.sql" is not UTF-8');
  });

  test("takes either its text or a file", () => {
    const problems = (type, settings) => problemsOf(pipelineOf([{ id: "a", type, with: settings }]));
    expect(problems("shell", { script: "true", file: "a.sh" })).toMatchObject([
      { message: expect.stringMatching(/^Both/) },
    ]);
    expect(problems("sql", {})).toMatchObject([{ path: "steps[0].with.query" }]);
  });
});
