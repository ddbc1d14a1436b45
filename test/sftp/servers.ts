import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir, userInfo } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, vi } from "vitest";
import { SftpFile } from "../../lib/job-kit/files/sftp/file.ts";
import { SftpSession } from "../../lib/job-kit/files/sftp/session.ts";
import { folderWith } from "../support/pipelines.ts";
import { runJob, servicesIn } from "../support/records.ts";

const user = userInfo().username;

export const keygen = (...args) => execFileSync("ssh-keygen", args, { encoding: "utf8" }).trim();
const LONG_AGO = new Date("2020-01-01T00:00:00Z");

export async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

/** OpenSSH on a loopback port, for all the tests of a file. It lets in only their user, with their key. `flags` go to its SFTP server. */
export function openSsh(flags = "") {
  const sshd = { folder: "", port: 0, log: "" };
  const read = (name) => readFileSync(join(sshd.folder, name), "utf8");
  let child;
  beforeAll(async () => {
    const folder = (sshd.folder = realpathSync(mkdtempSync(join(tmpdir(), "stepyard-sshd-"))));
    const types = ["ed25519", "ecdsa", "rsa"];
    for (const type of types) keygen("-q", "-t", type, "-N", "", "-f", join(folder, type));
    keygen("-q", "-t", "ed25519", "-N", "", "-f", join(folder, "client"));
    const spare = createServer();
    sshd.port = await listening(spare);
    await once(spare.close(), "close");
    const settings = [
      `ListenAddress 127.0.0.1:${sshd.port}`,
      ...types.map((type) => `HostKey ${join(folder, type)}`),
      `AuthorizedKeysFile ${join(folder, "client.pub")}`,
      `ForceCommand internal-sftp -d ${folder} ${flags}`,
      ...["Subsystem sftp internal-sftp", "DisableForwarding yes", "PasswordAuthentication no"],
      ...["PidFile none", "StrictModes no", "UsePAM no", "LogLevel VERBOSE", "RekeyLimit 4M"],
    ];
    writeFileSync(join(folder, "config"), settings.join("\n"));
    // Under root it wants this empty folder, which Debian makes only when it starts its own service.
    if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true });
    child = spawn("/usr/sbin/sshd", ["-D", "-e", "-f", join(folder, "config")]);
    child.stderr.on("data", (text) => (sshd.log += text));
    await vi.waitFor(() => expect(sshd.log).toContain("Server listening"), 60_000);
  });
  afterAll(() => {
    child?.kill();
    rmSync(sshd.folder, { recursive: true, force: true });
  });

  /** A folder of its own on the server, as the connection `acme`. Its files are old, unless they are `put` later. */
  function site(files = {}, { secret = read("client"), ...settings } = {}) {
    const root = mkdtempSync(join(sshd.folder, "root-"));
    const path = (name) => join(root, name);
    const put = (more, time?) => {
      for (const [name, content] of Object.entries(more)) {
        mkdirSync(dirname(path(name)), { recursive: true });
        writeFileSync(path(name), content);
        if (time) utimesSync(path(name), time, time);
      }
    };
    put(files, LONG_AGO);
    const sftp = { host: "127.0.0.1", port: sshd.port, user, secret: "login", hostKey: read("ed25519.pub"), root };
    return {
      ...clientOf({ ...sftp, ...settings }, secret),
      ...{ root, path, put },
      text: (name) => readFileSync(path(name), "utf8"),
      names: () => readdirSync(root, { recursive: true }).sort(),
    };
  }
  return Object.assign(sshd, { read, site });
}

export function clientOf(sftp, secret) {
  const grants = { connections: { acme: { sftp } }, secrets: { login: secret } };
  const folder = folderWith();
  let count = 0;
  const run = (type, settings, more = {}) => runJob(type, settings, { grants, folder, ...more });
  /** What one job has of the server. */
  function session({ signal = new AbortController().signal, silenceMs } = {}) {
    const own = new SftpSession("acme", "test", { services: servicesIn(folder, grants), signal }, silenceMs);
    onTestFinished(() => own.close());
    const at = (name) => new SftpFile(own, name);
    const scratch = () => join(folder, `scratch-${++count}`);
    return {
      at,
      close: () => own.close(),
      async fetch(name) {
        const path = scratch();
        const tag = await at(name).fetch(path);
        return { tag, bytes: tag === null ? undefined : readFileSync(path) };
      },
      stage(name, content, seen?) {
        const path = scratch();
        writeFileSync(path, content);
        return at(name).stage(path, seen);
      },
      async list(name, start = "") {
        const entries = [];
        for await (const entry of at(name).list(start)) entries.push(entry);
        return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
      },
    };
  }
  return { sftp, folder, run, session };
}

/** Stands before a server. `after(bytes, act)` acts once, when that many more have passed either way. */
export async function relayTo(port) {
  const sockets = [];
  let trap;
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port, host: "127.0.0.1", noDelay: true });
    sockets.push(near, far);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ])
      from
        .on("error", () => undefined)
        .on("close", () => to.destroy())
        .on("data", (chunk) => {
          const sprung = trap && (trap.bytes -= chunk.length) < 0 ? trap : undefined;
          if (sprung) trap = void sprung.act();
          if (!from.isPaused()) to.write(chunk);
        });
  });
  const cut = () => sockets.forEach((socket) => socket.destroy());
  onTestFinished(() => void (cut(), server.close()));
  return {
    port: await listening(server),
    after: (bytes, act) => void (trap = { bytes, act }),
    cut,
    stall: () => sockets.forEach((socket) => socket.pause()),
  };
}
