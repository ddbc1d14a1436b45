import { appendFileSync, mkdtempSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { measureCommand } from "./command.ts";
import { figure, heading, median } from "./figures.ts";

const SIZES = [
  { rows: 2_000_000, rounds: 3, mostRatio: 2 },
  { rows: 10_000_000, rounds: 1, mostRatio: 1.5 },
];
const MOST_LATE_RATIO = 3;
const MOST_MEGABYTES = 1000;

const ORDERS = `i AS id, 'Customer ' || hash(i) % 100000 || if(i % 7 = 0, ', Ltd', '') AS name,
  (hash(7 * i) % 5000000 / 100)::DECIMAL(10, 2) AS amount, DATE '2026-01-01' + (i % 365)::INTEGER AS day,
  TIMESTAMP '2026-01-01' + to_seconds((hash(3 * i) % 31536000)::BIGINT) AS created_at,
  ['new', 'paid', 'shipped'][1 + i % 3] AS status, i % 2 = 0 AS is_gift,
  if(i % 5 = 0, 'note ' || hash(5 * i) % 1000000, NULL) AS note`;

/** A last row, and how the job takes it. */
interface Late {
  row: string;
  dataPolicy?: string;
  fails?: boolean;
}

function lateRows(rows: number): Record<string, Record<string, Late>> {
  return {
    csv: {
      "a bad row, strict": { row: "1,2", fails: true },
      "a bad row, lenient": { row: "1,2", dataPolicy: "lenient" },
      "the id 007": { row: "007,A,1.25,2026-03-01,2026-03-01 10:00:00,new,true," },
      "a third decimal place": { row: "1,A,1.255,2026-03-01,2026-03-01 10:00:00,new,true," },
      "an empty row": { row: ",,,,,,," },
      "a totals row, lenient": { row: `Total,,${rows * 25_000},,,,,`, dataPolicy: "lenient" },
    },
    jsonl: {
      "a bad row, strict": { row: '{"id":', fails: true },
      "a bad row, lenient": { row: '{"id":', dataPolicy: "lenient" },
      "the id 007": { row: '{"id":"007"}' },
      "a third decimal place": { row: '{"id":1,"amount":1.255}' },
      "a new key": { row: '{"id":1,"coupon":"X"}' },
    },
  };
}

const byHand = (sql: string): number => measureCommand({}, [sql], "scripts/bench/query.mjs").ms;

/** Each run has a folder of its own, so the target is new. */
function sync(
  file: string,
  rows: number,
  { dataPolicy, fails }: Partial<Late> = {},
): { ms: number; megabytes: number } {
  const step = { id: "work", type: "sync", with: { from: { file, dataPolicy }, to: "orders.parquet" } };
  const files = { "pipeline.json": { name: "bench", island: "bench", steps: [step] } };
  const start = performance.now();
  try {
    const result = measureCommand(files, ["run", "pipeline.json", "--json"]);
    const count = Number(/"rowCount": ?(\d+)/.exec(result.stdout)?.[1]);
    if (fails || !(count >= rows)) throw new Error(`The job should not have written ${count} rows.`);
    return result;
  } catch (error) {
    if (!fails || !/, line \d{7,}: /.test((error as Error).message)) throw error;
    return { ms: performance.now() - start, megabytes: 0 };
  }
}

const seconds = (ms: number): string => `${(ms / 1000).toFixed(2)} s`;

/** Gives the time of the job. */
function compare(label: string, file: string, { rows, rounds, mostRatio }: (typeof SIZES)[number]): number {
  const pairs = Array.from({ length: rounds }, () => ({
    query: byHand(`COPY (FROM '${file}') TO 'orders.parquet'`),
    ...sync(file, rows),
  }));
  const [ms, query] = [median(pairs.map((each) => each.ms)), median(pairs.map((each) => each.query))];
  const ratio = median(pairs.map((each) => each.ms / each.query));
  const megabytes = Math.max(...pairs.map((each) => each.megabytes));
  const text = `${seconds(ms)} against ${seconds(query)}: ${ratio.toFixed(2)} times; ${megabytes.toFixed(0)} MB`;
  figure(label, text, ratio <= mostRatio && megabytes < MOST_MEGABYTES);
  return ms;
}

export function benchSyncFiles(): void {
  benchSmallFiles();
  const folder = mkdtempSync(join(tmpdir(), "stepyard-bench-"));
  try {
    for (const size of SIZES) {
      heading(`Files to Parquet, ${size.rows / 1e6} million rows`);
      for (const [format, lates] of Object.entries(lateRows(size.rows))) {
        const file = join(folder, `orders.${format}`);
        byHand(`COPY (SELECT ${ORDERS} FROM range(${size.rows}) t(i)) TO '${file}'`);
        const [clean, bytes] = [compare(format, file, size), statSync(file).size];
        for (const [label, late] of size === SIZES[0] ? Object.entries(lates) : []) {
          appendFileSync(file, `${late.row}\n`);
          const { ms, megabytes } = sync(file, size.rows, late);
          const text = `${seconds(ms)}: ${(ms / clean).toFixed(2)} times the clean file`;
          figure(`  ending in ${label}`, text, ms / clean <= MOST_LATE_RATIO && megabytes < MOST_MEGABYTES);
          truncateSync(file, bytes);
        }
        rmSync(file);
      }
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Ten times the files should take no more than ten times as long. */
function benchSmallFiles(): void {
  heading("Small gzipped files of 100 rows to Parquet");
  const timeOf = (count: number): number => {
    const folder = mkdtempSync(join(tmpdir(), "stepyard-bench-"));
    try {
      for (let i = 0; i < count; i++) {
        const rows = Array.from({ length: 100 }, (_, j) => `${100 * i + j},Customer ${j},${j}.25,2026-03-01\n`);
        writeFileSync(join(folder, `orders-${i}.csv.gz`), gzipSync(`id,name,amount,day\n${rows.join("")}`));
      }
      return sync(join(folder, "orders-*.csv.gz"), 100 * count).ms;
    } finally {
      rmSync(folder, { recursive: true });
    }
  };
  const [few, many] = [timeOf(100), timeOf(1000)];
  figure("100 files", seconds(few));
  figure("1,000 files", `${seconds(many)}: ${(many / few).toFixed(1)} times`, many <= 10 * few);
}
