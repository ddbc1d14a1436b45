import { appendFile } from "node:fs/promises";
import { Gauge } from "../bulk.ts";
import type { Session } from "../session.ts";
import { linesOf, numbered } from "./lines.ts";
import type { Line, TextFile } from "./lines.ts";

/** DuckDB ends a batch of rows at the end of a file, so small files keep the batches of large records small. */
const PART_CHARACTERS = 8 << 20;

export interface Dialect {
  delimiter: string;
  /** Empty if quotes are plain text. */
  mark: string;
}

/** Follows the quotes from line to line, to know where records end and how long they are. */
export class RecordGauge extends Gauge {
  isInQuotes = false;
  private bytes = 0;

  constructor(private readonly dialect: Dialect) {
    super();
  }

  addLine(text: string): void {
    const { delimiter, mark } = this.dialect;
    let closedAt = -2;
    for (let at = mark ? text.indexOf(mark) : -1; at >= 0; at = text.indexOf(mark, at + 1)) {
      if (this.isInQuotes) [this.isInQuotes, closedAt] = [false, at];
      else {
        let start = at;
        while (text[start - 1] === " " && !text.endsWith(delimiter, start)) start--;
        this.isInQuotes = closedAt === at - 1 || start === 0 || text.endsWith(delimiter, start);
      }
    }
    this.bytes += Buffer.byteLength(text) + 1;
    if (!this.isInQuotes) this.endRecord();
  }

  endRecord(): void {
    if (this.bytes > 0) this.add(this.bytes);
    this.bytes = 0;
  }
}

/** Writes the numbered copy of a file, in parts that end where records do. Gives their paths, at least one. */
export async function writeNumbered(
  { engine, files, tools }: Session,
  file: TextFile,
  dialect: Dialect,
  change: (lines: Line[]) => Line[],
): Promise<string[]> {
  const gauge = new RecordGauge(dialect);
  const parts: string[] = [];
  let size = Infinity;
  const write = async (lines: Line[], mayStartPart: boolean): Promise<void> => {
    if (mayStartPart && size > PART_CHARACTERS) {
      parts.push(files.scratch());
      size = 0;
    }
    const text = numbered(lines, file, dialect.delimiter);
    size += text.length;
    await appendFile(parts.at(-1) as string, text);
  };
  await write([], true);
  for await (const batch of linesOf(file)) {
    tools.signal.throwIfAborted();
    const lines = change(batch);
    let firstStart = lines.length;
    for (const [i, { text }] of lines.entries()) {
      if (!gauge.isInQuotes) firstStart = Math.min(firstStart, i);
      gauge.addLine(text);
    }
    if (firstStart > 0) await write(lines.slice(0, firstStart), false);
    if (firstStart < lines.length) await write(lines.slice(firstStart), true);
  }
  await engine.expect(gauge.bulk(0));
  return parts;
}
