import { randomBytes, randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { S3 } from "@aws-sdk/client-s3";
import pLimit from "p-limit";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { Files } from "../../lib/aws/files.ts";
import { loopbackOptions } from "../../lib/local/aws/transport.ts";
import { folderWith } from "../support/pipelines.ts";
import { runJob } from "../support/records.ts";
import { startMoto } from "./moto.ts";

// Real jobs and the real client, on an S3 that someone else wrote.

const Bucket = "acme";
const rows = (...ids) => `id,day\n${ids.map((id) => `${id},2026-03-0${1 + (id % 2)}\n`).join("")}`;
let moto, s3, options;

beforeAll(async () => {
  moto = await startMoto();
  // moto leaves the count of parts off a multipart object's checksum, so the SDK would take it for that of the content.
  options = { ...loopbackOptions("us-east-1", moto.endpoint), responseChecksumValidation: "WHEN_REQUIRED" };
  s3 = new S3({ ...options, forcePathStyle: true });
  await s3.createBucket({ Bucket });
}, 1_200_000);

afterAll(() => moto?.stop());

/** A prefix of its own, as the bucket `lake`. */
async function lakeWith(initial = {}) {
  const [Prefix, folder, files] = [`${randomUUID()}/`, folderWith(), new Files(options)];
  const at = (key) => ({ Bucket, Key: Prefix + key });
  const put = (objects) => pLimit(4).map(Object.entries(objects), ([key, Body]) => s3.putObject({ ...at(key), Body }));
  await put(initial);
  const grants = { buckets: { lake: `s3://${Bucket}/${Prefix}` }, hasLocalFiles: false, aws: { files } };
  const run = (type, settings) => runJob(type, settings, { folder, grants });
  const job = async (type, settings) => {
    const { error, output } = await run(type, settings);
    expect(error).toBeUndefined();
    return output;
  };
  const query = async (t, sql) => (await job("sql", { tables: { t }, query: sql })).rows;
  return {
    ...{ at, put, run, files, folder, query },
    sync: (settings) => job("sync", settings),
    ids: async (t) => (await query(t, "SELECT id::INTEGER AS id FROM t ORDER BY 1")).map(({ id }) => id),
    bytes: async (key) => Buffer.from(await (await s3.getObject(at(key))).Body.transformToByteArray()),
    keys: async (start = "") =>
      ((await s3.listObjectsV2({ Bucket, Prefix: Prefix + start })).Contents ?? []).map(({ Key }) =>
        Key.slice(Prefix.length),
      ),
    uploads: async () => (await s3.listMultipartUploads({ Bucket, Prefix })).Uploads ?? [],
    /** Someone else writes, after the job has read and before its first upload or deletion. */
    overtake(method, objects) {
      const own = files[method].bind(files);
      const spy = vi.spyOn(files, method).mockImplementationOnce(async (...args) => (await put(objects), own(...args)));
      onTestFinished(() => spy.mockRestore());
    },
  };
}

describe("a pattern", () => {
  test("finds files on every page of a listing", async () => {
    const all = Array.from({ length: 1050 }, (_, i) => i);
    const lake = await lakeWith(Object.fromEntries(all.map((i) => [`in/${String(i).padStart(4, "0")}.csv`, rows(i)])));
    await lake.put({ "in/z/late.csv": rows(5000) });
    const wanted = all.filter((i) => i % 100 === 49);
    await lake.sync({ from: "s3://lake/in/*49.csv", to: "s3://lake/all.csv" });
    expect(String(await lake.bytes("all.csv"))).toBe(rows(...wanted));
    expect(await lake.ids("s3://lake/in/**/*49.csv")).toEqual(wanted);
    const names = [];
    for await (const { key } of lake.files.list(Bucket, lake.at("in/").Key, true, new AbortController().signal))
      names.push(key);
    expect([names.length, new Set(names).size]).toEqual([1051, 1051]);
    expect(await lake.ids("s3://lake/in/*/*.csv")).toEqual([5000]);
  }, 300_000);

  test("with ** goes to any depth, past folder markers and hidden names", async () => {
    const { ids } = await lakeWith({
      "in/a.csv": rows(1),
      "in/x/": Buffer.alloc(0),
      "in/x/y/b.csv": rows(2),
      "in/.tmp/c.csv": rows(3),
      "inbox/d.csv": rows(4),
    });
    expect([await ids("s3://lake/in/**/*.csv"), await ids("s3://lake/in*/*.csv")]).toEqual([
      [1, 2],
      [1, 4],
    ]);
  });

  // There is no < or &, which moto does not escape in the XML of its errors.
  const ODD = ["a b", "a+b", "a%20b", "100%", "é漢😀", "a=b#c"];
  test.for(["in/*/*.csv", "in/**/*.csv"])(
    "%s keeps odd keys as they are, also when they are moved",
    async (pattern) => {
      const names = ODD.map((name) => `${name}/${name}.csv`);
      const { sync, ids, keys } = await lakeWith(Object.fromEntries(names.map((name, i) => [`in/${name}`, rows(i)])));
      await sync({ from: `s3://lake/${pattern}`, to: "s3://lake/o +%é.csv", moveTo: "s3://lake/done" });
      expect(await ids("s3://lake/o +%é.csv")).toEqual([0, 1, 2, 3, 4, 5]);
      expect([await keys("in/"), (await keys("done/")).sort()]).toEqual([
        [],
        names.map((name) => `done/${name}`).sort(),
      ]);
    },
  );
});

describe("an upload", () => {
  test("of over 16 MiB goes in parts, and comes back whole", async () => {
    const text = `id,text\n${Array.from({ length: 18_000 }, (_, i) => `${i},x${randomBytes(500).toString("hex")}\n`).join("")}`;
    const { sync, bytes, at, uploads } = await lakeWith({ "in.csv": text });
    await sync({ from: "s3://lake/in.csv", to: "s3://lake/out.csv" });
    await sync({ from: "s3://lake/out.csv", to: "s3://lake/again.csv" });
    expect((await s3.headObject(at("out.csv"))).ETag).toMatch(/-2"$/);
    expect((await bytes("again.csv")).equals(Buffer.from(text))).toBe(true);
    expect(await uploads()).toEqual([]);
  });

  test("shows nothing before its commit, and can be empty", async () => {
    const { files, at, folder, keys, uploads } = await lakeWith();
    const [path, { signal }] = [join(folder, "empty"), new AbortController()];
    writeFileSync(path, "");
    const [kept, dropped] = [await files.stage(at("a"), path, signal), await files.stage(at("b"), path, signal)];
    expect([await keys(), (await uploads()).length]).toEqual([[], 2]);
    await Promise.all([kept.commit(), dropped.discard()]);
    expect([await keys(), await uploads()]).toEqual([["a"], []]);
    expect(await files.download(at("a"), `${path}.back`, signal)).toEqual(expect.any(String));
    expect(readFileSync(`${path}.back`)).toHaveLength(0);
  });

  test("is compressed as its name says, also in an append", async () => {
    const { sync, bytes } = await lakeWith({ "a.csv.gz": gzipSync(rows(1)), "b.csv": rows(2) });
    for (const name of ["a.csv.gz", "b.csv"])
      await sync({ from: `s3://lake/${name}`, to: "s3://lake/all.csv.gz", mode: "append" });
    expect(String(gunzipSync(await bytes("all.csv.gz")))).toBe(rows(1, 2));
  });
});

describe("a job that loses a race", () => {
  const append = { from: "s3://lake/in.csv", to: "s3://lake/all.csv", mode: "append" };

  test("to create a file fails, and leaves the winner's", async () => {
    const { run, overtake, ids, uploads, sync } = await lakeWith({ "in.csv": rows(1) });
    overtake("stage", { "all.csv": rows(2) });
    expect((await run("sync", append)).error?.name).toBe("FileChanged");
    expect([await ids(append.to), await uploads()]).toEqual([[2], []]);
    await sync(append);
    expect(await ids(append.to)).toEqual([1, 2]);
  });

  // moto 5.1.22 ignores If-Match on CompleteMultipartUpload. So it is asked about the same condition in a call that has it.
  test("to change a file sends a condition that fails then, and only then", async () => {
    const { run, overtake, files, at } = await lakeWith({ "in.csv": rows(1), "all.csv": rows(2) });
    const verdicts = [];
    files.client.middlewareStack.add((next, { commandName }) => async (call) => {
      const { Key, IfMatch } = call.input;
      if (commandName === "CompleteMultipartUploadCommand" && Key === at("all.csv").Key)
        verdicts.push((await s3.headObject({ Bucket, Key, IfMatch }).catch((error) => error)).$metadata.httpStatusCode);
      return next(call);
    });
    for (let i = 0; i < 2; i++) await run("sync", append);
    overtake("stage", { "all.csv": rows(3) });
    await run("sync", append);
    expect(verdicts).toEqual([200, 200, 412]);
  });

  test("to move a file leaves the new one for the next run", async () => {
    const { run, sync, overtake, ids, keys } = await lakeWith({ "in/a.csv": rows(1) });
    const settings = { from: "s3://lake/in/*.csv", to: "s3://lake/all.csv", moveTo: "s3://lake/done" };
    overtake("remove", { "in/a.csv": rows(2) });
    expect((await run("sync", settings)).error).toMatchObject({
      name: "MoveError",
      message: expect.stringContaining("changed"),
    });
    await sync(settings);
    expect([await ids(settings.to), await keys("in/"), (await keys("done/")).length]).toEqual([[1, 2], [], 2]);
  });
});

test("onlyNew loads each file once, and downloads none that it knows", async () => {
  const { sync, put, ids, files } = await lakeWith({
    "in/a.csv.gz": gzipSync(rows(1)),
    "in/b.csv.gz": gzipSync(rows(2)),
  });
  const settings = { from: "s3://lake/in/*.csv.gz", to: "s3://lake/all.parquet", onlyNew: true };
  expect((await sync(settings)).fileCount).toBe(2);
  await put({ "in/a.csv.gz": gzipSync(rows(1)), "in/b.csv.gz": gzipSync(rows(3)) });
  const download = vi.spyOn(files, "download");
  expect((await sync(settings)).files).toEqual(["s3://lake/in/b.csv.gz"]);
  expect(download.mock.calls.flatMap(([{ Key }]) => Key.match(/in\/.*/) ?? [])).toEqual(["in/b.csv.gz"]);
  expect(await ids(settings.to)).toEqual([1, 2, 3]);
});

describe("partitions", () => {
  test("are filled from a feed, and a backfill replaces only its own", async () => {
    const { sync, put, ids, keys } = await lakeWith({ "in/a.csv": rows(1, 2), "fix.csv": rows(5) });
    const to = { file: "s3://lake/orders", format: "parquet", partitionBy: ["day"] };
    const load = { from: "s3://lake/in/*.csv", to, moveTo: "s3://lake/done" };
    await sync(load);
    await put({ "in/a.csv": rows(1, 2), "in/b.csv": rows(3, 4) });
    await sync(load);
    expect([await ids(to.file), await keys("in/"), await keys("done/")]).toEqual([
      [1, 2, 3, 4],
      [],
      ["done/a.csv", "done/b.csv"],
    ]);
    for (let i = 0; i < 2; i++) await sync({ from: "s3://lake/fix.csv", to, mode: "replacePartitions" });
    expect(await ids(to.file)).toEqual([2, 4, 5]);
    expect(await keys("orders/day=2026-03-02/")).toHaveLength(1);
  });

  test("keep values that need escapes in a key", async () => {
    const values = ["a b", "a+b", "a/b", "a%2Fb", "é=漢"];
    const { sync, query } = await lakeWith({
      "in.csv": `id,shop\n${values.map((value, i) => `${i},${value}\n`).join("")}`,
    });
    const to = { file: "s3://lake/orders", partitionBy: ["shop"] };
    for (let i = 0; i < 2; i++) await sync({ from: "s3://lake/in.csv", to, mode: "replacePartitions" });
    expect((await query(to.file, "FROM t ORDER BY id")).map(({ shop }) => shop)).toEqual(values);
  });
});
