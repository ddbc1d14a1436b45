import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import {
  appendFileSync,
  chmodSync,
  lstatSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { describe, expect, test } from "vitest";
import { companionOf } from "../../lib/job-kit/files/sftp/draft.ts";
import { isRefusal } from "../../lib/records/databases/receipts.ts";
import { openSsh, relayTo } from "./servers.ts";

const sshd = openSsh();
const plain = openSsh("-P posix-rename");
const stubborn = openSsh("-P posix-rename,rename");
// Root may do anything to a file, so it is the server that denies.
const closed = openSsh("-P open,opendir");
const MIB = 2 ** 20;
const LARGE = randomBytes(9 * MIB + 1);
const failureOf = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  );
const saying = (name, message) => ({ name, message: expect.stringMatching(message) });

async function relayed(files, server = sshd) {
  const relay = await relayTo(server.port);
  return { relay, site: server.site(files, { port: relay.port }) };
}

describe("a download", () => {
  test("has the bytes that were uploaded, at any size and under any name", async () => {
    const site = sshd.site();
    const job = site.session();
    for (const size of [0, 1, 31 * 1024 - 1, 31 * 1024, 31 * 1024 + 1, 64 * 31 * 1024, LARGE.length]) {
      const [name, bytes] = [`a b/${size}/é+%20*'".bin`, LARGE.subarray(0, size)];
      await (await job.stage(name, bytes)).commit();
      expect(readFileSync(site.path(name)).equals(bytes)).toBe(true);
      utimesSync(site.path(name), 1e9, 1e9);
      expect((await job.fetch(name)).bytes.equals(bytes)).toBe(true);
    }
  });

  test("tells a missing file from one that cannot be read", async () => {
    const site = sshd.site({ "in/a": "1" });
    execFileSync("mkfifo", [site.path("pipe")]);
    const job = site.session();
    for (const name of ["b", "no/such/b", "in", "in/a/b"]) expect((await job.fetch(name)).tag).toBeNull();
    await expect(closed.site({ closed: "1" }).session().fetch("closed")).rejects.toMatchObject(
      saying("InvalidFile", /acme\/closed .*Permission denied/),
    );
    await expect(job.fetch("pipe")).rejects.toMatchObject(saying("InvalidFile", /device/));
  });

  test.for([
    ["grows", (path) => appendFileSync(path, "more")],
    ["shrinks", (path) => truncateSync(path, 5 * MIB)],
    ["is written over", (path) => writeFileSync(path, "other", { flag: "r+" })],
    ["is moved away", (path) => renameSync(path, `${path}.done`)],
  ])("fails if the file %s meanwhile", async ([, change]) => {
    const { relay, site } = await relayed({});
    // It is new, so a change in the same second would not show in its time.
    site.put({ a: LARGE });
    relay.after(MIB, () => change(site.path("a")));
    await expect(site.session().fetch("a")).rejects.toMatchObject({ name: "FileChanged" });
  });

  test("fails if the connection is lost, and the next makes a new one", async () => {
    const { relay, site } = await relayed({ a: LARGE });
    const job = site.session();
    relay.after(MIB, relay.cut);
    await expect(job.fetch("a")).rejects.toMatchObject(saying("InvalidFile", /was lost/));
    expect((await job.fetch("a")).bytes.equals(LARGE)).toBe(true);
  });

  test("gives up on a server that falls silent", async () => {
    const { relay, site } = await relayed({ a: LARGE });
    relay.after(MIB, relay.stall);
    await expect(site.session({ silenceMs: 4000 }).fetch("a")).rejects.toThrow("did not answer for 4 seconds");
  });

  test("can be stopped while the server is silent", async () => {
    const { relay, site } = await relayed({ a: LARGE });
    const stop = new AbortController();
    relay.after(MIB, () => (relay.stall(), stop.abort(new Error("Enough"))));
    await expect(site.session({ signal: stop.signal, silenceMs: 1e6 }).fetch("a")).rejects.toThrow("Enough");
  });
});

describe.for([
  ["with", sshd],
  ["without", plain],
])("a write %s posix-rename", ([, server]) => {
  test("shows only at its commit, and keeps the file's mode", async () => {
    const site = server.site({ a: "old" });
    chmodSync(site.path("a"), 0o660);
    const staged = await site.session().stage("a", "new");
    expect([site.text("a"), site.names()]).toEqual(["old", [expect.stringMatching(/^\.stepyard-/), "a"]]);
    await staged.commit();
    expect([site.text("a"), site.names(), statSync(site.path("a")).mode & 0o777]).toEqual(["new", ["a"], 0o660]);
  });

  test.for([[{}], [{ a: "old" }]])("is lost by all but one of the jobs that read %j", async ([files]) => {
    const site = server.site(files);
    const stage = async (content) => {
      const job = site.session();
      return job.stage("a", content, (await job.fetch("a")).tag);
    };
    const contents = ["one", "two", "six", "ten"];
    const staged = await Promise.all(contents.map(stage));
    const ends = await Promise.allSettled(staged.map((each) => each.commit()));
    await Promise.all(staged.map((each) => each.discard()));
    expect(contents.filter((_, i) => ends[i].status === "fulfilled")).toEqual([site.text("a")]);
    expect(ends.flatMap(({ reason }) => (reason ? [[reason.name, isRefusal(reason)]] : []))).toEqual(
      Array(3).fill(["FileChanged", true]),
    );
    expect(site.names()).toEqual(["a"]);
  });

  test("never loses the old content or hides a doubt, wherever its commit is cut off", async () => {
    const { relay, site } = await relayed({}, server);
    const lock = companionOf("a", "lock");
    let locksLeft = 0;
    for (let bytes = 0, error = true; error; bytes += 110) {
      site.put({ a: "old" }, new Date(1e12));
      const job = site.session();
      const staged = await job.stage("a", "newer", (await job.fetch("a")).tag);
      relay.after(bytes, relay.cut);
      error = await staged.commit().catch((thrown) => thrown);
      relay.after(Infinity);
      await staged.discard();
      await job.close();
      expect(!error ? ["newer"] : isRefusal(error) ? ["old"] : ["old", "newer"]).toContain(site.text("a"));
      locksLeft += Number(site.names().includes(lock));
      rmSync(site.path(lock), { force: true });
      expect(site.names()).toEqual(["a"]);
    }
    // Only where it is not known whose it is: the cut came as it was taken, or as it was given up.
    expect(locksLeft).toBeLessThanOrEqual(2);
  });
});

describe("a write", () => {
  test.for(["discard", "cut", "stop"])("leaves no file or folder behind after a %s", async (how) => {
    const { relay, site } = await relayed({ "kept/a": "old" });
    const stop = new AbortController();
    const job = site.session({ signal: stop.signal });
    relay.after(MIB, { cut: relay.cut, stop: () => stop.abort(), discard: () => undefined }[how]);
    const staging = job.stage("kept/new/deep/b", LARGE);
    await (how === "discard" ? (await staging).discard() : failureOf(staging));
    await job.close();
    expect(site.names()).toEqual(["kept", "kept/a"]);
  });

  test("names what is in its way", async () => {
    const site = closed.site({ "in/a": "1" });
    const job = site.session();
    await expect(job.stage("in/b", "")).rejects.toMatchObject(saying("WriteError", /in\/b .*Permission denied/));
    await expect(job.stage("in/a/b", "")).rejects.toThrow('"a" is a file');
    await expect(job.stage("in", "")).rejects.toThrow("is a folder");
  });

  test("that the server will not rename is a refusal, and changes nothing", async () => {
    const site = stubborn.site({ a: "old" });
    for (const name of ["a", "b"]) {
      const staged = await site.session().stage(name, "new");
      expect(isRefusal(await failureOf(staged.commit()))).toBe(true);
      await staged.discard();
    }
    expect([site.names(), site.text("a")]).toEqual([["a"], "old"]);
  });

  test("takes over the lock of a job that was killed", async () => {
    const site = sshd.site({ a: "old", [companionOf("a", "lock")]: "" });
    const job = site.session();
    await (await job.stage("a", "new", (await job.fetch("a")).tag)).commit();
    expect([site.names(), site.text("a")]).toEqual([["a"], "new"]);
  });

  test("that was killed with the old file aside does not make that pass for missing", async () => {
    const old = companionOf("a", "old");
    const site = plain.site({ [old]: "old" });
    const job = site.session();
    for (const use of [() => job.fetch("a"), () => job.list("")]) await expect(use()).rejects.toThrow(`rename ${old}`);
    site.put({ a: "new" });
    expect(await job.list("")).toMatchObject([{ name: "a" }]);
  });
});

test("a file is deleted only as it was read", async () => {
  const site = sshd.site({ a: "1", b: "1" });
  const job = site.session();
  const { tag } = await job.fetch("a");
  site.put({ b: "2" });
  await job.at("a").remove(tag);
  await job.at("a").remove(tag);
  await expect(job.at("b").remove(tag)).rejects.toMatchObject({ name: "FileChanged" });
  expect(site.names()).toEqual(["b"]);
});

describe("a listing", () => {
  test("has every entry, and a version only for a file that has settled", async () => {
    const many = Object.fromEntries(Array.from({ length: 350 }, (_, i) => [`in/old-${i}`, "1"]));
    const site = sshd.site({ ...many, "in/sub/a": "", "in/.stepyard-1.part": "" });
    site.put({ "in/new": "1" });
    site.put({ "in/next": "1" }, new Date(Date.now() + 86_400_000));
    const job = site.session();
    const entries = await job.list("in");
    expect(entries).toHaveLength(353);
    expect(entries.filter(({ version }) => !version).map(({ name }) => name)).toEqual(["new", "next", "sub"]);
    const [before] = await job.list("in", "old-349");
    site.put({ "in/old-349": "2" }, new Date(before.modified + 1000));
    expect((await job.list("in", "old-349"))[0].version).not.toBe(before.version);
    expect([await job.list("none"), await job.list("in/new")]).toEqual([[], []]);
  });

  test("fails for a folder that is closed", async () => {
    const site = closed.site({ "in/a": "" });
    await expect(site.session().list("in")).rejects.toThrow("cannot be listed");
  });
});

describe("links", () => {
  test("are followed", async () => {
    const site = sshd.site({ "a/file": "1", "b/other": "2" });
    const links = { "a/same": "file", "a/lost": "none", "a/up": "..", "a/b": "../b", "b/a": "../a" };
    for (const [name, goal] of Object.entries(links)) symlinkSync(goal, site.path(name));
    const job = site.session();
    const shown = async (folder) => (await job.list(folder)).map(({ name, isFolder }) => name + (isFolder ? "/" : ""));
    expect([await shown("a"), await shown("a/b")]).toEqual([
      ["b/", "file", "lost", "same", "up/"],
      ["a/", "other"],
    ]);

    await (await job.stage("a/same", "new")).commit();
    expect([site.text("a/file"), lstatSync(site.path("a/same")).isSymbolicLink()]).toEqual(["new", true]);
    await job.at("a/same").remove();
    expect(await shown("a")).toEqual(["b/", "file", "lost", "up/"]);
  });

  test("do not lead out of the root", async () => {
    const [site, other] = [sshd.site(), sshd.site({ a: "theirs" })];
    symlinkSync(other.root, site.path("out"));
    symlinkSync(other.path("a"), site.path("a"));
    const job = site.session();
    const uses = [
      job.fetch("a"),
      job.fetch("out/a"),
      job.stage("out/new/b", ""),
      job.at("out/a").remove(),
      job.list("out"),
    ];
    for (const { message } of await Promise.all(uses.map(failureOf))) expect(message).toContain("leads out of");
    expect(other.names()).toEqual(["a"]);
  });
});
