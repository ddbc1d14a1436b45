import type * as Buffers from "node:buffer";
import { once } from "node:events";
import type * as Fs from "node:fs";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { BATCH_ROWS } from "../bulk.ts";
import type { Bulk } from "../bulk.ts";

// Other threads try the pattern on the blocks ahead. They stop at the first row that fails it, and leave the rest.

export interface Block {
  handle: number;
  /** The block has the lines that start after `from`, and no later than `to`. */
  from: number;
  to: number;
  /** For rows of one line. */
  pattern: string;
}

/** The rows from the start of a block that match the pattern. */
export interface Run extends Bulk {
  start: number;
  end: number;
  rows: number;
}

/** With the main one, as many as DuckDB has. */
const MOST_THREADS = 3;

/** A thread is given this function's source, so that it needs no file in a bundle. It can use nothing outside itself. */
function runOf(
  fs: typeof Fs,
  { isUtf8 }: typeof Buffers,
  batchRows: number,
  { handle, from, to, pattern }: Block,
): Run {
  const buffer = Buffer.allocUnsafe(64 << 10);
  const row = new RegExp(pattern, "y");
  const start = from + buffer.subarray(0, fs.readSync(handle, buffer, 0, buffer.length, from)).indexOf(10) + 1;
  let [end, rows, longest, batch, heaviest] = [start, 0, 0, 0, 0];
  for (let isMatch = start > from; isMatch && end <= to;) {
    const read = buffer.subarray(0, fs.readSync(handle, buffer, 0, buffer.length, end));
    const bytes = read.subarray(0, read.indexOf(10, to - end) + 1 || read.lastIndexOf(10) + 1);
    const text = bytes.toString("latin1");
    if (!isUtf8(bytes) || bytes.includes(0) || (bytes.includes(0xef) && text.includes("\xef\xb7"))) break;
    let at = 0;
    for (row.lastIndex = 0; row.test(text); at = row.lastIndex) {
      batch = (rows++ % batchRows === 0 ? 0 : batch) + row.lastIndex - at;
      heaviest = Math.max(heaviest, batch);
      longest = Math.max(longest, row.lastIndex - at);
    }
    end += at;
    isMatch = at > 0 && at === text.length;
  }
  return { start, end, rows, longest, typical: heaviest / batchRows, columns: 0 };
}

const PROGRAM = `
  const { parentPort } = require("node:worker_threads");
  const runOf = ${runOf.toString()};
  parentPort.on("message", (block) => parentPort.postMessage(runOf(require("node:fs"), require("node:buffer"), ${BATCH_ROWS}, block)));`;

export class SiftThreads {
  private readonly workers = Array.from(
    { length: Math.min(availableParallelism() - 1, MOST_THREADS) },
    () => new Worker(PROGRAM, { eval: true, execArgv: [] }),
  );

  /** Gives each thread a block of so many bytes, one after another. */
  runs({ from, ...block }: Omit<Block, "to">, bytes: number): Promise<Run[]> {
    return Promise.all(
      this.workers.map(async (worker, i) => {
        worker.postMessage({ ...block, from: from + i * bytes, to: from + (i + 1) * bytes });
        return ((await once(worker, "message")) as [Run])[0];
      }),
    );
  }

  async close(): Promise<void> {
    await Promise.all(this.workers.map((worker) => worker.terminate()));
  }
}
