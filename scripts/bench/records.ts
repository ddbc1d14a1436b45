import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Report } from "../../lib/core/messages/report.ts";
import { measureCommand } from "./command.ts";
import { figure, heading, median } from "./figures.ts";

const ROWS = 5_000_000;
const ROUNDS = 15;
const MOST_RATIO = 1.2;
const MOST_MEGABYTES = 1000;

/** Each column's type, and how it is made. */
const COLUMNS = [
  ["order_id", "integer", "i"],
  ["customer_id", "integer", "hash(i) % 100000"],
  ["amount", "decimal", "(hash(7 * i) % 50000 / 100)::DECIMAL(10, 2)"],
  ["day", "date", "DATE '2026-01-01' + (i % 365)::INTEGER"],
  ["status", "string", "['new', 'paid', 'shipped'][1 + i % 3]"],
  ["note", "string", "'note ' || hash(3 * i) % 1000000"],
] as const;

function byHand(sql: string): number {
  return Number(measureCommand({}, [sql], "scripts/bench/query.mjs").stdout);
}

/** The step's own time, from the report. Memory is that of the whole command, with the embedded runtime. */
function asStep(type: string, settings: object): { ms: number; megabytes: number } {
  // The runtime makes its clients during a run's first step, whatever that does.
  const first = { id: "first", type: "transform", with: { expr: "1" } };
  const pipeline = {
    name: "bench",
    island: "bench",
    steps: [first, { id: "work", type, with: settings, needs: "first" }],
  };
  const { stdout, megabytes } = measureCommand({ "pipeline.json": pipeline }, ["run", "pipeline.json", "--json"]);
  const { startedAt = "", endedAt = "" } = (JSON.parse(stdout) as Report).steps.work ?? {};
  return { ms: Date.parse(endedAt) - Date.parse(startedAt), megabytes };
}

function makeFiles(folder: string, rows: number): void {
  const list = COLUMNS.map(([name, , sql]) => `${sql} AS "${name}"`);
  byHand(`
    COPY (SELECT ${list.join(", ")} FROM range(${rows}) t(i)) TO '${folder}/orders.csv';
    COPY (SELECT i AS customer_id, 'Customer ' || i AS name, 'region-' || i % 50 AS region FROM range(100000) t(i)) TO '${folder}/customers.csv'`);
}

function graphIn(folder: string, metadata?: string): object {
  return {
    nodes: [
      { id: "orders", type: "FLAT_FILE_READER", fileURL: `${folder}/orders.csv` },
      { id: "customers", type: "FLAT_FILE_READER", fileURL: `${folder}/customers.csv` },
      { id: "big", type: "FILTER", where: "amount > 100" },
      { id: "join", type: "JOIN", key: "customer_id" },
      { id: "sum", type: "AGGREGATE", by: "region", set: { orders: "count(*)", total: "sum(amount)" } },
      { id: "write", type: "FLAT_FILE_WRITER", fileURL: `${folder}/graph.csv` },
    ],
    edges: [
      { from: "orders", to: "big", metadata },
      { from: "big", to: "join:0" },
      { from: "customers", to: "join:1" },
      { from: "join", to: "sum" },
      { from: "sum", to: "write" },
    ],
    metadata: metadata && { [metadata]: COLUMNS.map(([name, type]) => ({ name, type })) },
  };
}

function queryIn(folder: string): string {
  return `COPY (
    SELECT region, count(*) AS orders, sum(amount) AS total
    FROM read_csv('${folder}/orders.csv', types = {amount: 'DECIMAL(18,2)'}) JOIN '${folder}/customers.csv' USING (customer_id)
    WHERE amount > 100 GROUP BY region ORDER BY region) TO '${folder}/query.csv'`;
}

function compare(label: string, folder: string, { isDeclared = false, rounds = ROUNDS } = {}): void {
  const pairs = Array.from({ length: rounds }, () => ({
    query: byHand(queryIn(folder)),
    ...asStep("dataflow", graphIn(folder, isDeclared ? "order" : undefined)),
  }));
  const [graph, query] = ["graph.csv", "query.csv"].map((name) => readFileSync(join(folder, name), "utf8"));
  if (graph !== query) throw new Error("The graph and the query give different results.");
  const [ms, handMs] = [median(pairs.map((each) => each.ms)), median(pairs.map((each) => each.query))];
  const megabytes = Math.max(...pairs.map((each) => each.megabytes));
  // A shared machine's speed drifts, so each graph is compared with the query that ran just before it.
  const ratio = median(pairs.map((each) => each.ms / each.query));
  const text = `${ms} ms against ${handMs.toFixed(0)} ms: ${ratio.toFixed(2)} times; ${megabytes.toFixed(0)} MB`;
  // Declared fields are checked even if nothing uses them, which is more work than the query does.
  figure(label, text, (isDeclared || ratio <= MOST_RATIO) && megabytes < MOST_MEGABYTES);
}

function measure(label: string, type: string, settings: object): void {
  const { ms, megabytes } = asStep(type, settings);
  figure(label, `${ms} ms, ${megabytes.toFixed(0)} MB`, megabytes < MOST_MEGABYTES);
}

function benchChecks(from: string): void {
  const checks = [
    { type: "range", column: "amount", min: 0 },
    { type: "notNull", column: "customer_id" },
    { type: "acceptedValues", column: "status", values: ["new", "paid", "shipped"] },
    { type: "pattern", column: "note", pattern: "note \\d+" },
    { type: "rowCount", min: 1 },
    { type: "sql", condition: "amount < 1000" },
  ];
  measure("one check", "quality", { from, checks: checks.slice(0, 1) });
  measure("six checks", "quality", { from, checks });
  measure("a check of uniqueness", "quality", { from, checks: [{ type: "unique", column: "order_id" }] });
}

export function benchRecords(): void {
  const folder = mkdtempSync(join(tmpdir(), "stepyard-bench-"));
  const from = `${folder}/orders.csv`;
  const graph = "filter, join, aggregate";
  try {
    heading("Record work on 5 million rows");
    makeFiles(folder, ROWS);
    compare(graph, folder);
    compare("the same with metadata", folder, { isDeclared: true, rounds: 3 });
    benchChecks(from);

    heading("Record work on 50 million rows");
    makeFiles(folder, 10 * ROWS);
    compare(graph, folder, { rounds: 3 });
    benchChecks(from);
    const nodes = [
      { id: "a", type: "FLAT_FILE_READER", fileURL: from },
      { id: "b", type: "SORT", by: "amount" },
      { id: "c", type: "FLAT_FILE_WRITER", fileURL: `${folder}/sorted.csv` },
    ];
    measure("sort", "dataflow", {
      nodes,
      edges: [
        { from: "a", to: "b" },
        { from: "b", to: "c" },
      ],
    });
  } finally {
    rmSync(folder, { recursive: true });
  }
}
