import { isUtf8 } from "node:buffer";
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { LIMITS } from "../../base/limits.ts";
import { Gauge, isBulky, largerOf, NO_BULK } from "../bulk.ts";
import type { Bulk } from "../bulk.ts";
import type { Session } from "../session.ts";
import { notText } from "./lines.ts";
import type { TextFile } from "./lines.ts";
import { SiftThreads } from "./sift-threads.ts";
import type { Run } from "./sift-threads.ts";

// Looks at every row of a file in a fraction of the time that DuckDB takes to read it. The first rows are taken apart
// one by one. What they show becomes one regular expression, for the rows that would show nothing new, and from then on
// only a row that fails it is taken apart. DuckDB can then read the file with no checks, or a copy without its bad rows.

/** A record that the pattern did not let by. */
export interface OddRow {
  line: number;
  /** Its place in the file, in bytes. */
  start: number;
  end: number;
  /** With its line break, if it has one. */
  text: string;
}

/** What a format knows. Its texts have one character for each byte, except that of an `OddRow`. */
export interface Sieve {
  /** Where the record ends that starts at `start`, or -1. The text ends in a line break. */
  endOf(text: string, start: number): number;
  /** False if the file must be read thoroughly. */
  learn(row: OddRow): boolean;
  /** For a whole record and its line break. */
  pattern(): string;
  /** Whether the pattern lets records of several lines by. */
  readonly spansLines: boolean;
}

export interface Sifted {
  bulk: Bulk;
  /** The records that the pattern let by, and where the last of them ends. */
  passed: number;
  passedTo: number;
  hasByteOrderMark: boolean;
  /** The last record that the sieve was given has no end, and the rest of the file was not looked at. */
  isCutShort: boolean;
  /** The record size for which DuckDB should make its buffers. Large ones are quicker, but wasted on a small file. */
  roomBytes: number;
}

/** Strings up to this size are cheap to make and to drop. */
const WINDOW_BYTES = 64 << 10;
const BLOCK_BYTES = 4 << 20;
/** Below this, a thread would take longer to start than it saves. */
const LEAST_THREADED_BYTES = 32 << 20;
/** A regular expression could run out of stack on a longer record. */
const MOST_ROW_BYTES = 1 << 20;
const FIRST = { rows: 200, bytes: 32 << 10 };
const ROWS_FOR_A_NEW_PATTERN = 64;
/** Wider records make the pattern too slow to compile. */
export const MOST_SIFTED_COLUMNS = 100;
const LINE_FEED = 10;

const BYTE_ORDER_MARK = "\xef\xbb\xbf";

function breaksIn(text: string, start: number, end: number): number {
  let count = 1;
  for (let at = text.indexOf("\n", start); at < end - 1; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** The file is in UTF-8, and starts at `line`. Undefined if it must be read thoroughly. */
export async function sift(session: Session, file: TextFile, sieve: Sieve, line = 1): Promise<Sifted | undefined> {
  const handle = openSync(file.path, "r");
  let threads: SiftThreads | undefined;
  try {
    const stats = fstatSync(handle);
    session.reliesOn(file, stats);
    if (stats.size >= LEAST_THREADED_BYTES) threads = new SiftThreads();
    const sifter = new Sifter(file, handle, sieve, line);
    for (sifter.siftPast(BLOCK_BYTES); sifter.state === "reading"; await setImmediate()) {
      session.tools.signal.throwIfAborted();
      const [from, pattern] = [sifter.position + BLOCK_BYTES, sifter.source];
      const ahead = pattern && !sieve.spansLines ? threads?.runs({ handle, from, pattern }, BLOCK_BYTES) : undefined;
      sifter.siftPast(from);
      for (const run of (await ahead) ?? []) {
        sifter.siftPast(run.start - 1);
        sifter.skip(run);
      }
    }
    const { passed, passedTo, hasByteOrderMark } = sifter;
    const bulk = largerOf(sifter.gauge.bulk(0), sifter.skipped);
    if (sifter.state === "unfit" || isBulky(bulk)) return undefined;
    const roomBytes = Math.min(Math.max(stats.size, WINDOW_BYTES), LIMITS.recordBytes);
    return { bulk, passed, passedTo, hasByteOrderMark, roomBytes, isCutShort: sifter.state === "cutShort" };
  } finally {
    await threads?.close();
    closeSync(handle);
  }
}

class Sifter {
  state: "reading" | "done" | "cutShort" | "unfit" = "reading";
  /** The start of the next record. */
  position = 0;
  readonly gauge = new Gauge();
  skipped = NO_BULK;
  passed = 0;
  passedTo = 0;
  hasByteOrderMark = false;
  source = "";
  private pattern = /(?!)/y;
  private learned = 0;
  private nextPatternAt = FIRST.rows;
  private readonly window = Buffer.allocUnsafe(WINDOW_BYTES);

  constructor(
    private readonly file: TextFile,
    private readonly handle: number,
    private readonly sieve: Sieve,
    private line: number,
  ) {}

  /** Goes on to the end of the record that has the byte at `last`. */
  siftPast(last: number): void {
    for (let buffer = this.window; this.state === "reading" && this.position <= last;) {
      const { position } = this;
      const read = buffer.subarray(0, readSync(this.handle, buffer, 0, buffer.length, position));
      const isLast = read.length < buffer.length;
      const cut = buffer === this.window ? read.indexOf(LINE_FEED, last - position) + 1 : 0;
      const bytes = isLast ? read : read.subarray(0, cut || read.lastIndexOf(LINE_FEED) + 1);
      const text = bytes.toString("latin1");
      if (!isUtf8(bytes) || bytes.includes(0) || (bytes.includes(0xef) && /\xef\xb7[\x90-\x92]/.test(text)))
        throw notText(this.file, "utf-8", bytes.includes(0));
      // A quote that is still open after so much is never closed.
      const isAll = isLast || buffer.length > LIMITS.recordBytes;
      this.take(bytes, isLast && text && !text.endsWith("\n") ? `${text}\n` : text, isAll);
      if (this.state !== "reading") return;
      if (isLast) this.state = "done";
      else if (this.position > position) buffer = this.window;
      else if (isAll) this.state = "unfit";
      else buffer = Buffer.allocUnsafe(4 * buffer.length);
    }
  }

  /** A run that starts anywhere else has started inside a record, or has been overtaken. */
  skip(run: Run): void {
    if (run.start !== this.position || run.rows === 0) return;
    this.position = this.passedTo = run.end;
    this.passed += run.rows;
    this.line += run.rows;
    this.skipped = largerOf(this.skipped, run);
  }

  private take(bytes: Buffer, text: string, isAll: boolean): void {
    const { position, sieve } = this;
    let at = position === 0 && text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.length : 0;
    this.hasByteOrderMark ||= at > 0;
    while (at < text.length && this.state === "reading") {
      const from = at;
      if (text.length <= MOST_ROW_BYTES) at = this.pass(text, at);
      if (at > from) this.passedTo = position + at;
      if (at === text.length) break;
      let end = sieve.endOf(text, at);
      if (end < 0 && (!isAll || (at > 0 && bytes.length > LIMITS.recordBytes))) break;
      // Of a record with no end, the first line shows the fault. Nothing after it can be read.
      if (end < 0) [end, this.state] = [text.indexOf("\n", at) + 1, "cutShort"];
      const [start, stop] = [position + at, position + Math.min(end, bytes.length)];
      const row = { line: this.line, start, end: stop, text: bytes.toString("utf8", at, end) };
      // A lone CR is a line break, which is not looked for here.
      if (end - at > MOST_ROW_BYTES || /\r(?!\n)/.test(row.text) || !sieve.learn(row)) this.state = "unfit";
      this.line += breaksIn(text, at, end);
      this.gauge.add(end - at);
      at = end;
      if (++this.learned >= this.nextPatternAt && stop >= FIRST.bytes && this.state === "reading") this.renew();
    }
    this.position += at;
  }

  private pass(text: string, start: number): number {
    const { pattern, gauge } = this;
    const { spansLines } = this.sieve;
    let [at, rows, lines] = [start, 0, 0];
    for (pattern.lastIndex = at; pattern.test(text); at = pattern.lastIndex, rows++) {
      gauge.add(pattern.lastIndex - at);
      lines += spansLines ? breaksIn(text, at, pattern.lastIndex) : 1;
    }
    this.passed += rows;
    this.line += lines;
    return at;
  }

  /** The waits grow, so that rows which no pattern lets by do not cause one compilation after another. */
  private renew(): void {
    const source = this.sieve.pattern();
    if (source !== this.source) [this.source, this.pattern] = [source, new RegExp(source, "y")];
    this.nextPatternAt = this.learned + Math.max(ROWS_FOR_A_NEW_PATTERN, this.learned >> 2);
  }
}
