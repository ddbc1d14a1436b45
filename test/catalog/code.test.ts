import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readCases } from "../../lib/testing/case-file.ts";
import { runCase } from "../../lib/testing/run-case.ts";
import { packedIn, pushed, servedProject } from "../support/code.ts";
import { folderWith, pipelineOf, shell } from "../support/pipelines.ts";
import { simulatedService } from "../support/service.ts";
import { SLOW } from "../support/suites.ts";

const HOUR = 3600;
const fromFile = (id, file, needs?) => ({ id, type: "shell", with: { file }, needs });
const SAY = '. lib/word.sh; echo "\\"$word\\"" > "$STEPYARD_OUTPUT"';
const definition = pipelineOf([fromFile("say", "say.sh")], { code: "lib" });
const filesSaying = (word) => ({ "say.sh": SAY, "lib/word.sh": `word=${word}` });

async function setUp(options?, mocks = {}) {
  const service = await simulatedService({ options, mocks });
  const run = async (started) => (await service.pass(60), service.report(started));
  const stored = async () => {
    const keys = [];
    for await (const key of service.runtime.services.aws.objects.list("code/")) keys.push(key.split("/").at(-1));
    return keys;
  };
  const sweepAfter = (seconds) => service.pass(seconds).then(service.sweep).then(stored);
  return { ...service, run, stored, sweepAfter, push: (files, own = definition) => pushed(service, files, own) };
}

test("push, change a file, push and roll back: each run has the code of its version", SLOW, async () => {
  // Larger than a request to the API may be.
  const cwd = folderWith({ ...filesSaying("one"), "lib/large": Buffer.alloc(7 * 2 ** 20), "case.json": definition });
  const { command, call, start, ended } = await servedProject(cwd);
  const said = async (request?) => (await ended((await start("case", request)).id)).output;

  expect((await command("push", ".", "--dry-run")).stdout).not.toContain("uploaded");
  expect((await command("push", ".")).stdout).toMatch(/^uploaded +3 files of case.json\ncreated +case@1/);
  expect((await command("push", ".")).stdout).toMatch(/^unchanged +case@1/);
  writeFileSync(join(cwd, "lib/word.sh"), "word=two");
  expect(await said()).toBe("one");
  expect((await command("push", ".")).stdout).toMatch(/updated +case@2/);
  expect([await said(), await said({ version: 1 })]).toEqual(["two", "one"]);
  const { diff } = (await call("GET", "/v1/pipelines/case/diff?from=1&to=2")).body;
  expect(diff.match(/^\+ {4}\S+/gm)).toEqual(["+    lib/word.sh:"]);

  expect((await call("POST", "/v1/pipelines/case/versions/1/rollback")).body.version).toBe(3);
  expect(await said()).toBe("one");
  expect((await command("push", ".")).stdout).toMatch(/^updated +case@4/);
  expect((await call("PUT", `/v1/uploads/test/${"0".repeat(64)}`, "other")).status).toBe(400);
});

test("a catalog job's changed file is a new version of it, and of the pipeline that uses it", SLOW, async () => {
  const job = { name: "say", island: "test", module: "m", code: "lib", type: "shell", with: { file: "say.sh" } };
  const cwd = folderWith({
    ...filesSaying("one"),
    "say.json": job,
    "case.json": pipelineOf([{ id: "a", job: "say" }]),
  });
  const { command, start, ended } = await servedProject(cwd);
  const push = async () => JSON.parse((await command("push", ".", "--json")).stdout).map(({ action }) => action);

  expect([await push(), await push()]).toEqual([
    ["created", "created"],
    ["unchanged", "unchanged"],
  ]);
  writeFileSync(join(cwd, "lib/word.sh"), "word=two");
  expect(await push()).toEqual(["updated", "updated"]);
  expect((await ended((await start("case")).id)).output).toBe("two");
});

test("a rerun keeps its version's code, and on a newer one repeats the steps whose own file has changed", async () => {
  const { publish, push, start, run, post } = await setUp();
  const steps = pipelineOf([fromFile("say", "say.sh"), fromFile("other", "other.sh")], { code: "lib" });
  await publish(await push({ ...filesSaying("one"), "other.sh": "true" }, steps));
  const { id } = await run(await start());
  await publish(await push({ ...filesSaying("two"), "other.sh": "echo", "lib/new": "" }, steps));

  expect((await run(await post(`/v1/runs/${id}/rerun`, { from: "say" }))).steps.say.output).toBe("one");
  expect(await post(`/v1/runs/${id}/rerun`, { version: 2, dryRun: true })).toMatchObject({
    repeat: [{ step: "other", reason: 'Its file "other.sh" has changed' }],
    keep: [{ step: "say" }],
    changedFiles: ["lib/new", "lib/word.sh", "other.sh"],
  });
});

test.each(["./req.txt", ["-r req.txt"]])(
  "in a rerun, what the requirements %j refer to is the step's own",
  async (requirements) => {
    const { publish, push, start, run, post } = await setUp({}, { "case/own": {} });
    const python = (id, more) => ({ id, type: "python", with: { script: "pass", ...more } });
    const steps = pipelineOf([python("own", { requirements })], { code: "*.txt" });
    const files = (version) => ({
      "req.txt": "-r base.txt",
      "base.txt": `--no-index\nnone==${version}`,
      "notes.txt": version,
    });
    await publish(await push(files("1"), steps));
    const { id } = await run(await start());
    await publish(await push(files("2"), steps));
    expect((await post(`/v1/runs/${id}/rerun`, { version: 2, dryRun: true })).repeat).toEqual([
      { step: "own", reason: 'Its file "base.txt" has changed' },
    ]);
  },
);

test("a definition is not saved without the files that it names", async () => {
  const { call, push } = await setUp();
  const good = await push(filesSaying("one"));
  const refusal = async (body, url = "/v1/pipelines") =>
    (await call("POST", url, body)).body.errors.map(({ code, path }) => `${code} ${path}`);

  expect(await refusal(definition)).toEqual(["unpushed-code steps[0].with.file", "unpushed-code code"]);
  expect(await refusal({ ...good, code: ["lib", "more"] })).toEqual(["unpushed-code code"]);
  expect(await refusal({ ...good, steps: [fromFile("a", "constructor")] })).toEqual([
    "unpushed-code steps[0].with.file",
  ]);
  expect(await refusal({ ...good, island: "other" })).toEqual(["unpushed-code pinned"]);
  const job = { name: "j", island: "test", module: "m", type: "shell", with: { file: "a.sh" } };
  expect(await refusal(job, "/v1/jobs")).toEqual(["unpushed-code with.file"]);
});

test("an archive that is not what was pushed does not run", async () => {
  const { publish, push, start, run, runtime } = await setUp();
  const [own, other] = [await push(filesSaying("genuine")), await packedIn(folderWith(filesSaying("x")), definition)];
  await publish(own);
  await runtime.services.aws.objects.put(`code/test/${own.pinned.archive}`, other.content);
  expect((await run(await start())).steps.say.error.name).toBe("InvalidCode");
});

test("a run that has code can be saved as a test, which passes with no files", async () => {
  const { publish, push, start, run, get } = await setUp();
  await publish(await push(filesSaying("one")));
  const { id } = await run(await start());
  const [saved] = await readCases(join(folderWith({ "a.test.yaml": await get(`/v1/runs/${id}/test`) }), "a.test.yaml"));
  expect(await runCase(saved)).toMatchObject({ passed: true, actual: { status: "OK" } });
});

test("on AWS, the upload goes to a URL that is signed for that content alone", async () => {
  const { post, runtime } = await setUp();
  runtime.services.hasLocalFiles = false;
  const { upload } = await post("/v1/code", { island: "test", archive: "ab".repeat(32), bytes: 1024 });
  const { pathname, searchParams } = new URL(upload.url);
  expect(pathname).toBe(`/stepyard/code/test/${"ab".repeat(32)}`);
  expect(searchParams.get("X-Amz-SignedHeaders")).toBe("content-length;host;x-amz-checksum-sha256");
  expect([...searchParams.keys()].filter((key) => /checksum/i.test(key))).toEqual([]);
  expect(upload.headers).toEqual({ "x-amz-checksum-sha256": Buffer.alloc(32, 0xab).toString("base64") });
});

test("a version that an earlier release stored still runs its code", async () => {
  const data = folderWith();
  cpSync("test/fixtures/code/data", data, { recursive: true });
  const { start, run } = await setUp({ data });
  expect((await run(await start())).output).toEqual({ say: "stored", ask: { rowCount: 1, rows: [{ n: 42 }] } });
});

describe("the sweep", () => {
  test("removes an archive when the last pipeline or job that shares it has gone", async () => {
    const { publish, push, call, post, sweepAfter } = await setUp();
    const shared = await push(filesSaying("one"));
    await push(filesSaying("never published"));
    await publish(shared);
    await publish({ ...shared, name: "twin" });
    await publish(pipelineOf([shell("a", "true")], { name: "twin" }));
    await post("/v1/jobs", {
      name: "j",
      island: "test",
      module: "m",
      code: "lib",
      pinned: shared.pinned,
      type: "shell",
      with: { script: "true" },
    });

    expect(await sweepAfter(HOUR / 2)).toHaveLength(2);
    for (const owner of ["pipelines/case", "pipelines/twin", "jobs/j"]) {
      expect(await sweepAfter(2 * HOUR)).toEqual([shared.pinned.archive]);
      expect((await call("DELETE", `/v1/${owner}`)).status).toBe(200);
    }
    expect(await sweepAfter(2 * HOUR)).toEqual([]);
  });

  test("spares the code of a draft, and of a trial until it ends", async () => {
    const { push, call, post, sweepAfter } = await setUp();
    const { headers } = await call(
      "POST",
      "/v1/pipelines",
      await push(filesSaying("one"), { ...definition, steps: [{ id: "ask", type: "approval" }] }),
    );
    expect(await sweepAfter(25 * HOUR)).toHaveLength(1);
    const { id } = await post("/v1/pipelines/case/trials");
    await call("PUT", "/v1/pipelines/case", pipelineOf([shell("a", "true")]), { "if-match": headers.ETag });
    expect(await sweepAfter(25 * HOUR)).toHaveLength(1);
    await post(`/v1/runs/${id}/cancel`);
    expect(await sweepAfter(25 * HOUR)).toEqual([]);
  });

  test("never leaves a version without its code, wherever a push falls among its calls", SLOW, async () => {
    const outcomes = new Set();
    for (let position = 0, isReached = true; isReached; position++) {
      let interrupt;
      const aroundService = (_, respond) => async (request) => {
        if (/CODE|code\//.test(request.path + request.body.toString())) await interrupt?.();
        return respond(request);
      };
      const { push, call, sweepAfter } = await setUp({ aroundService });
      const own = await push(filesSaying("one"));
      let [calls, status] = [0, undefined];
      interrupt = async () => {
        if (calls++ !== position) return;
        interrupt = undefined;
        ({ status } = await call("POST", "/v1/pipelines", own));
      };
      const left = await sweepAfter(2 * HOUR);
      isReached = status !== undefined;
      expect(left, `at call ${position}`).toHaveLength(status === 201 ? 1 : 0);
      outcomes.add(status);
    }
    expect(outcomes).toEqual(new Set([201, 409, 422, undefined]));
  });
});
