import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { basename, join } from "node:path";
import ssh2 from "ssh2";
import { describe, expect, onTestFinished, test } from "vitest";
import { folderWith } from "../support/pipelines.ts";
import { clientOf, keygen, listening, openSsh } from "./servers.ts";

const sshd = openSsh();
const printOf = (name, ...flags) => keygen("-l", ...flags, "-f", join(sshd.folder, `${name}.pub`));
const fingerprintOf = (name) => printOf(name).split(" ")[1];
const readWith = async (settings) => String((await sshd.site({ a: "1" }, settings).session().fetch("a")).bytes);
const errorWith = (settings) => readWith(settings).then(expect.unreachable, (error) => error);

describe("a host key", () => {
  test.for(["ed25519", "ecdsa", "rsa"])("of the type %s is pinned in any of its forms", async (type) => {
    const scan = (...flags) =>
      execFileSync("ssh-keyscan", [...flags, "-t", type, "-p", `${sshd.port}`, "127.0.0.1"], { stdio: "pipe" });
    const forms = [
      fingerprintOf(type),
      printOf(type),
      sshd.read(`${type}.pub`),
      `# 127.0.0.1 SSH-2.0\r\n${scan()}`.replace(/\n$/, "\r\n"),
      String(scan("-H")),
      keygen("-e", "-f", join(sshd.folder, `${type}.pub`)),
      [sshd.read("client.pub"), sshd.read(`${type}.pub`)],
    ];
    for (const hostKey of forms) expect(await readWith({ hostKey })).toBe("1");
  });

  test("whose type is known takes one handshake", async () => {
    const from = sshd.log.length;
    await readWith({ hostKey: printOf("rsa") });
    expect(sshd.log.slice(from).match(/Connection from/g)).toHaveLength(1);
  });

  test("that does not match is refused with those that the server has", async () => {
    const { name, message } = await errorWith({ hostKey: fingerprintOf("client") });
    expect(name).toBe("HostKeyMismatch");
    for (const type of ["ed25519", "ecdsa", "rsa"]) expect(message).toContain(fingerprintOf(type));
  });
});

describe("a private key", () => {
  function newKey(passphrase, ...flags) {
    const path = join(folderWith(), "key");
    keygen("-q", "-a", "1", "-N", passphrase, ...flags, "-f", path);
    appendFileSync(join(sshd.folder, "client.pub"), readFileSync(`${path}.pub`));
    return readFileSync(path, "utf8");
  }
  const pastings = (key) => [
    key,
    `\uFEFF${key.replaceAll("\n", "\r\n")}`,
    key.replaceAll("\n", "\\n"),
    key.replaceAll("\n", " "),
    JSON.stringify(key.replaceAll("\n", "\r\n")),
    Buffer.from(key).toString("base64"),
  ];

  test.for(["-t ed25519", "-t rsa -b 2048", "-t ecdsa -m PEM", "-t rsa -b 2048 -m PKCS8", "-t ecdsa -m PKCS8"])(
    "made with %s works however it was pasted",
    async (flags) => {
      const key = newKey("", ...flags.split(" "));
      for (const secret of [...pastings(key), `{\n  "Username": "x",\n  "PrivateKey": "${key}"\n}`])
        expect(await readWith({ secret })).toBe("1");
    },
  );

  test.for(["-t ed25519", "-t rsa -b 2048 -m PEM", "-t ecdsa -m PKCS8"])(
    "made with %s takes its passphrase",
    async (flags) => {
      const key = newKey("open sesame", ...flags.split(" "));
      for (const private_key of pastings(key))
        expect(await readWith({ secret: JSON.stringify({ private_key, passphrase: "open sesame" }) })).toBe("1");
      expect((await errorWith({ secret: key })).message).toContain("holds an encrypted key");
      const secret = JSON.stringify({ privateKey: key, passphrase: "wrong" });
      expect((await errorWith({ secret })).message).toContain("does not open");
    },
  );

  test("that is damaged is refused without being quoted or sent", async () => {
    const key = sshd.read("client");
    const lines = key.split("\n");
    const from = sshd.log.length;
    const damaged = [
      key.slice(0, 200),
      lines.slice(1, -2).join("\n"),
      lines.toSpliced(2, 2).join("\n"),
      sshd.read("rsa.pub"),
    ];
    for (const secret of [...damaged, `{"privateKey": "${key}`, '{"user": "a"}', '{"password": 1234}']) {
      const { name, message } = await errorWith({ secret });
      expect([name, message]).toEqual(["InvalidConnection", expect.stringMatching(/^The secret login /)]);
      expect(message).not.toMatch(/[\w+/]{20}|1234/);
    }
    expect(sshd.log.slice(from)).not.toContain("Connection from");
  });

  test("that the server does not know is named by its fingerprint, and tried once", async () => {
    const job = sshd.site({}, { secret: sshd.read("ecdsa") }).session();
    const from = sshd.log.length;
    for (const name of ["a", "b"])
      await expect(job.fetch(name)).rejects.toMatchObject({
        name: "LoginRefused",
        message: expect.stringContaining(fingerprintOf("ecdsa")),
      });
    expect(sshd.log.slice(from).match(/Connection from/g)).toHaveLength(1);
  });
});

// OpenSSH takes passwords only for accounts of the system, so these use ssh2's server.
describe("a password", () => {
  const PASSWORD = " p{ss\\n wörd ";

  async function serverWith(authenticate, secret, hostKey = sshd.read("ed25519.pub")) {
    const tried = [];
    const server = new ssh2.Server({ hostKeys: [sshd.read("ed25519")] }, (client) =>
      client
        .on("error", () => undefined)
        .on("authentication", (context) => (tried.push(context.method), authenticate(context)))
        .on("session", (accept) =>
          accept().on("sftp", (start) => {
            const sftp = start();
            sftp.on("REALPATH", (id, path) => sftp.name(id, [{ filename: join("/", path) }]));
            sftp.on("STAT", (id, path) =>
              path === "/echo" ? sftp.status(id, 3, `No: ${PASSWORD}`) : sftp.status(id, 2),
            );
          }),
        ),
    );
    onTestFinished(() => void server.close());
    const sftp = { host: "127.0.0.1", port: await listening(server), user: "feeds", secret: "login", hostKey };
    return { tried, job: clientOf(sftp, secret).session() };
  }
  const byPassword = (context) => (context.password === PASSWORD ? context.accept() : context.reject(["password"]));
  const byPrompt = (context) =>
    context.method === "keyboard-interactive"
      ? context.prompt([{ prompt: "Password:", echo: false }], ([answer]) =>
          answer === PASSWORD ? context.accept() : context.reject(["keyboard-interactive"]),
        )
      : context.reject(["keyboard-interactive"]);

  test.for([
    ["password", byPassword],
    ["keyboard-interactive", byPrompt],
  ])("is sent as it is by %s", async ([method, authenticate]) => {
    for (const secret of [PASSWORD, `${PASSWORD}\r\n`, JSON.stringify({ password: PASSWORD })]) {
      const { job, tried } = await serverWith(authenticate, secret);
      expect([(await job.fetch("a")).tag, tried]).toEqual([null, ["none", method]]);
    }
    const { job, tried } = await serverWith(authenticate, "not the password");
    await expect(job.fetch("a")).rejects.toMatchObject({ name: "LoginRefused" });
    expect(tried).toEqual(["none", method]);
  });

  test("may be wanted after a key", async () => {
    const both = (context) => {
      if (context.method === "none") context.reject(["publickey"]);
      else if (context.method === "password") byPassword(context);
      else if (context.signature) context.reject(["password"], true);
      else context.accept();
    };
    const { job, tried } = await serverWith(
      both,
      JSON.stringify({ privateKey: sshd.read("client"), password: PASSWORD }),
    );
    expect([(await job.fetch("a")).tag, tried]).toEqual([null, ["none", "publickey", "publickey", "password"]]);
  });

  test("never reaches a server with another host key", async () => {
    for (const hostKey of [sshd.read("client.pub"), sshd.read("rsa.pub"), fingerprintOf("client")]) {
      const { job, tried } = await serverWith(byPassword, PASSWORD, hostKey);
      await expect(job.fetch("a")).rejects.toThrow(`It showed: ssh-ed25519 ${fingerprintOf("ed25519")}.`);
      expect(tried).toEqual([]);
    }
  });

  test("is taken out of what the server says", async () => {
    const { job } = await serverWith(byPassword, PASSWORD);
    await expect(job.fetch("echo")).rejects.toThrow(/The server said: No: +\*\*\* *$/);
  });
});

test("a server that hangs up or never greets is named", async () => {
  for (const [greet, reason] of [
    [(socket) => socket.destroy(), /acme \(127.0.0.1, port \d+\) cannot be used/],
    [(socket) => socket.resume(), /did not answer within 1 seconds/],
  ]) {
    const server = createServer(greet);
    onTestFinished(() => void server.close());
    const job = sshd.site({}, { port: await listening(server) }).session({ silenceMs: 1000 });
    await expect(job.fetch("a")).rejects.toMatchObject({
      name: "ConnectionError",
      message: expect.stringMatching(reason),
    });
  }
});

test("paths start at the login's folder, or at a root that must exist", async () => {
  const own = basename(sshd.site({ a: "2" }).root);
  const read = async (root, file) => String((await sshd.site({}, { root }).session().fetch(file)).bytes);
  expect([await read(undefined, `${own}/a`), await read(`${own}/`, "a"), await read(`~/${own}`, "a")]).toEqual([
    "2",
    "2",
    "2",
  ]);
  expect(await read("/", `${sshd.folder.slice(1)}/${own}/a`)).toBe("2");
  await expect(read("none", "a")).rejects.toThrow('has no folder "none"');
});
