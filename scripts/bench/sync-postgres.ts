import { execFileSync } from "node:child_process";
import { chownSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Report } from "../../lib/core/messages/report.ts";
import { measureCommand } from "./command.ts";
import { figure, heading, median, timed } from "./figures.ts";

// This needs Debian's package postgresql. It starts a server of its own, on loopback.

const SIZES = [
  { rows: 2_000_000, rounds: 3, mostRatio: 2 },
  { rows: 10_000_000, rounds: 1, mostRatio: 1.5 },
];
const MOST_MEGABYTES = 1000;
const NOBODY = 65534;
const FREE_PORT = `const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(String(s.address().port)); s.close(); })`;

const ordersOf = (rows: number): string => `
  SELECT i AS id, 'Customer ' || i * 7919 % 100000 || CASE WHEN i % 20 = 0 THEN ', Ltd' ELSE '' END AS customer,
    (i * 7907 % 5000000 / 100.0)::numeric(12, 2) AS amount, date '2026-01-01' + (i % 365)::integer AS day,
    timestamp '2026-01-01' + i * interval '1.25 s' AS created, i % 3 = 0 AS paid,
    CASE WHEN i % 4 = 0 THEN 'note ' || i END AS note
  FROM generate_series(1, ${rows}::bigint) i`;

function withServer(work: (psql: (...commands: string[]) => string, folder: string) => void): void {
  const bin = `/usr/lib/postgresql/${Math.max(...readdirSync("/usr/lib/postgresql").map(Number))}/bin`;
  const folder = mkdtempSync(join(tmpdir(), "stepyard-bench-"));
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) chownSync(folder, NOBODY, NOBODY);
  const control = (program: string, ...args: string[]): unknown =>
    execFileSync(`${bin}/${program}`, ["-D", "pg", ...args], { ...user, cwd: folder, stdio: "ignore" });
  const port = execFileSync(process.execPath, ["-e", FREE_PORT], { encoding: "utf8" }).trim();
  const url = `postgres://bench:bench@127.0.0.1:${port}/postgres`;
  const psql = (...commands: string[]): string =>
    execFileSync(`${bin}/psql`, ["-XqAt", "-v", "ON_ERROR_STOP=1", url, ...commands.flatMap((each) => ["-c", each])], {
      encoding: "utf8",
    });
  try {
    control("initdb", ..."-U bench -A trust -E UTF8 --no-locale --no-sync".split(" "));
    // Checkpoints and vacuums would fall into one side's time by chance.
    const settings = `port=${port} listen_addresses=127.0.0.1 unix_socket_directories= fsync=off autovacuum=off max_wal_size=4GB`;
    control("pg_ctl", "-l", "log", "-o", settings.replace(/^| /g, " -c "), "start");
    try {
      process.env.STEPYARD_SECRET_DB = url;
      work(psql, folder);
    } finally {
      control("pg_ctl", "-m", "immediate", "stop");
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function sync(settings: object, rows: number): { ms: number; megabytes: number } {
  const pipeline = { name: "bench", island: "bench", steps: [{ id: "copy", type: "sync", with: settings }] };
  const { stdout, ...measured } = measureCommand({ "pipeline.json": pipeline }, ["run", "pipeline.json", "--json"]);
  const { rowCount } = (JSON.parse(stdout) as Report).output as { rowCount: number };
  if (rowCount !== rows) throw new Error(`sync has copied ${rowCount} rows of ${rows}.`);
  return measured;
}

export function benchSyncPostgres(): void {
  withServer((psql, folder) => {
    const [file, plainFile] = [join(folder, "orders.csv"), join(folder, "plain.csv")];
    const sumOf = (table: string): string => psql(`SELECT sum(hash_record(t)) FROM ${table} t`);
    const exporting = (query: string): object => ({ from: { connection: "db", query }, to: file });
    // The first run after a build compiles the command.
    sync(exporting(ordersOf(1)), 1);

    for (const { rows, rounds, mostRatio } of SIZES) {
      heading(`sync and psql's \\copy, on ${rows / 1e6} million rows`);
      psql(`CREATE TABLE orders AS ${ordersOf(rows)}`, "VACUUM ANALYZE orders", "CREATE TABLE loaded (LIKE orders)");
      const compare = (label: string, command: string, settings: object, clear: () => unknown): void => {
        const pairs = Array.from({ length: rounds }, () => {
          clear();
          const plainMs = timed(() => psql(command));
          clear();
          return { plainMs, ...sync(settings, rows) };
        });
        const [ms, plainMs] = [median(pairs.map((each) => each.ms)), median(pairs.map((each) => each.plainMs))];
        const ratio = median(pairs.map((each) => each.ms / each.plainMs));
        const megabytes = Math.max(...pairs.map((each) => each.megabytes));
        const text = `${ms.toFixed(0)} ms against ${plainMs.toFixed(0)} ms: ${ratio.toFixed(2)} times; ${megabytes.toFixed(0)} MB`;
        figure(label, text, ratio <= mostRatio && megabytes < MOST_MEGABYTES);
      };
      compare(
        "PostgreSQL to CSV",
        `\\copy orders TO '${plainFile}' CSV HEADER`,
        { from: { connection: "db", table: "orders" }, to: file },
        () => [file, plainFile].forEach((each) => rmSync(each, { force: true })),
      );
      compare(
        "CSV to PostgreSQL",
        `\\copy loaded FROM '${file}' CSV HEADER`,
        { from: file, to: { connection: "db", table: "loaded" } },
        () => psql("TRUNCATE loaded", "CHECKPOINT"),
      );
      if (sumOf("loaded") !== sumOf("orders")) throw new Error("The rows have not come back as they were.");
      psql("DROP TABLE orders, loaded");
    }
  });
}
