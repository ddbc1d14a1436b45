import { mkdtempSync, rmSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { RealClock } from "../../lib/local/clock.ts";
import { startRuntime } from "../../lib/local/runtime.ts";
import type { RuntimeOptions } from "../../lib/local/runtime.ts";
import { startServer } from "../../lib/local/server.ts";
import { figure, heading, median } from "./figures.ts";

const TOKEN = "bench";
const RUNS = 500;
const AT_ONCE = 50;
const STORED = [1000, 10_000];

interface Reply {
  id: string;
  status: string;
  output: unknown;
  endedAt?: string;
  items: unknown[];
}

type Call = (path: string, body?: object) => Promise<Reply>;

const step = (id: string, expr: string, needs?: string[]): object => ({ id, type: "transform", with: { expr }, needs });
const diamond = [step("a", "n"), step("b", "$ * 2", ["a"]), step("c", "$ + 1", ["a"]), step("d", "b + c", ["b", "c"])];

async function inBatches<T>(from: number, to: number, work: (n: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (let first = from; first < to; first += AT_ONCE)
    results.push(...(await Promise.all(Array.from({ length: AT_ONCE }, (_, i) => work(first + i)))));
  return results;
}

async function ended(call: Call, id: string): Promise<Reply> {
  for (; ; await pause(500)) {
    const report = await call(`/runs/${id}`);
    if (report.endedAt) return report;
  }
}

async function benchRuns(call: Call): Promise<void> {
  await call("/pipelines", { name: "diamond", island: "bench", steps: diamond });
  await call("/pipelines/diamond/versions", {});
  const began = performance.now();
  const started = await inBatches(0, RUNS, (n) => call("/pipelines/diamond/runs", { input: { n } }));
  let right = 0;
  for (const [n, { id }] of started.entries()) {
    const { status, output } = await ended(call, id);
    if (status === "OK" && output === 3 * n + 1) right++;
  }
  const seconds = ((performance.now() - began) / 1000).toFixed(0);
  figure(`${RUNS} runs, ${AT_ONCE} at a time`, `${right} ended with the right output, in ${seconds} s`, right === RUNS);
}

/** One run waits and all others are skipped, which is the quickest way to store real runs. */
async function benchPages(call: Call, read: { calls: number; bytes: number }): Promise<void> {
  await call("/pipelines", { name: "many", island: "bench", overlap: "skip", steps: [{ id: "a", type: "approval" }] });
  await call("/pipelines/many/versions", {});
  const costs: number[] = [];
  for (const [i, count] of STORED.entries()) {
    await inBatches(STORED[i - 1] ?? 0, count, () => call("/pipelines/many/runs", {}));
    const times: number[] = [];
    for (let tries = 0; tries < 41; tries++) {
      Object.assign(read, { calls: 0, bytes: 0 });
      const began = performance.now();
      if ((await call("/pipelines/many/runs")).items.length !== 50) throw new Error("The page is not full.");
      times.push(performance.now() - began);
    }
    costs.push(read.bytes);
    const text = `${read.calls} calls, ${(read.bytes / 1024).toFixed(1)} KiB read, ${median(times).toFixed(1)} ms`;
    figure(`A page of 50, of ${count} runs`, text, read.bytes <= 1.05 * (costs[0] ?? 0));
  }
}

export async function benchService(): Promise<void> {
  heading("The REST API over HTTP, with its data on disk");
  const folder = mkdtempSync(join(tmpdir(), "stepyard-bench-"));
  const read = { calls: 0, bytes: 0 };
  const aroundService: RuntimeOptions["aroundService"] = (_, respond) => async (request) => {
    const response = await respond(request);
    read.calls++;
    read.bytes += response.body.length;
    return response;
  };
  const runtime = await startRuntime({ clock: new RealClock(), folder, data: join(folder, "data"), aroundService });
  const server = await startServer(runtime, 0, TOKEN);
  const call: Call = async (path, body) => {
    const response = await fetch(`http://127.0.0.1:${(server.address() as AddressInfo).port}/v1${path}`, {
      headers: { authorization: `Bearer ${TOKEN}` },
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return (await response.json()) as Reply;
  };
  try {
    await benchRuns(call);
    await benchPages(call, read);
  } finally {
    server.close();
    await runtime.halt();
    rmSync(folder, { recursive: true });
  }
}
