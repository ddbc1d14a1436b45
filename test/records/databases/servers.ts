import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import mysql from "mysql2/promise";
import pg from "pg";

// Starts a PostgreSQL and a MariaDB on loopback, in a temporary folder, for as long as the tests run.

const PASSWORD = "s3cret/p@ss word";
const NOBODY = 65534;
const run = promisify(execFile);

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export default async function start({ provide }) {
  if (!existsSync("/usr/lib/postgresql") || !existsSync("/usr/sbin/mariadbd"))
    throw new Error("These tests need Debian's packages postgresql and mariadb-server.");
  const version = Math.max(...readdirSync("/usr/lib/postgresql").map(Number));
  const folder = mkdtempSync(join(tmpdir(), "stepyard-databases-"));
  // PostgreSQL refuses to run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) chownSync(folder, NOBODY, NOBODY);
  const options = { ...user, cwd: folder };
  const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  const servers = [];

  async function serve(program, args, connect) {
    const child = spawn(program, args, { ...options, stdio: ["ignore", "ignore", "pipe"] });
    servers.push(child);
    let log = "";
    child.stderr.on("data", (text) => (log = (log + text).slice(-4000)));
    for (let tries = 0; ; tries++) {
      try {
        return await connect();
      } catch (error) {
        if (child.exitCode !== null || tries > 600)
          throw new Error(`${program} did not start: ${log}`, { cause: error });
        await sleep(100);
      }
    }
  }

  async function postgres() {
    const [bin, port] = [`/usr/lib/postgresql/${version}/bin`, await freePort()];
    writeFileSync(join(folder, "password"), PASSWORD);
    const init = "-D pg -U tester --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync";
    await run(`${bin}/initdb`, init.split(" "), options);
    // The last four are defaults that a job must not depend on.
    const settings = [
      ...[`port=${port}`, "listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off"],
      ...["ssl=on", `ssl_cert_file=${cert}`, `ssl_key_file=${key}`],
      ...["TimeZone=Asia/Tokyo", "DateStyle=German", "standard_conforming_strings=off", "bytea_output=escape"],
    ];
    await serve(`${bin}/postgres`, ["-D", "pg", ...settings.flatMap((each) => ["-c", each])], async () => {
      const client = new pg.Client({
        host: "127.0.0.1",
        port,
        user: "tester",
        password: PASSWORD,
        database: "postgres",
      });
      await client.connect();
      await client.end();
    });
    return `postgres://tester:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}/postgres`;
  }

  async function mariadb() {
    const [port, socketPath] = [await freePort(), join(folder, "maria.sock")];
    const common = ["--no-defaults", `--datadir=${join(folder, "maria")}`, "--innodb-log-file-size=16M"];
    await run("mariadb-install-db", [...common, "--auth-root-authentication-method=normal", "--skip-test-db"], options);
    const settings = [
      ...[`--port=${port}`, "--bind-address=127.0.0.1", `--socket=${socketPath}`, "--innodb-flush-log-at-trx-commit=0"],
      ...[`--ssl-cert=${cert}`, `--ssl-key=${key}`, "--skip-name-resolve"],
      // With a binary log, as on RDS, a savepoint releases fewer locks.
      ...["--log-bin=changes", "--log-bin-trust-function-creators=1"],
      ...["--default-time-zone=+09:00", "--sql-mode=NO_BACKSLASH_ESCAPES,ANSI_QUOTES", "--local-infile=1"],
    ];
    const root = await serve("/usr/sbin/mariadbd", [...common, ...settings], () =>
      mysql.createConnection({ socketPath, user: "root", multipleStatements: true }),
    );
    await root.query(`
      CREATE DATABASE shop CHARACTER SET utf8mb4;
      CREATE USER tester@'127.0.0.1' IDENTIFIED BY '${PASSWORD}'; GRANT ALL ON *.* TO tester@'127.0.0.1'`);
    await root.end();
    return `mysql://tester:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}/shop`;
  }

  async function stop() {
    const running = servers.filter((child) => child.exitCode === null && child.signalCode === null);
    for (const child of running) child.kill(child.spawnfile.endsWith("postgres") ? "SIGINT" : "SIGTERM");
    await Promise.all(running.map((child) => once(child, "exit")));
    rmSync(folder, { recursive: true, force: true });
  }

  try {
    const request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
    await run("openssl", [...request.split(" "), "-keyout", key, "-out", cert], options);
    chmodSync(key, 0o600);
    const started = await Promise.allSettled([postgres(), mariadb()]);
    for (const each of started) if (each.status === "rejected") throw each.reason;
    provide("servers", { postgres: started[0].value, mysql: started[1].value, cert, password: PASSWORD });
  } catch (error) {
    await stop();
    throw error;
  }
  return stop;
}
