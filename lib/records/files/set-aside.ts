import { createReadStream, createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { Session } from "../session.ts";
import type { OddRow } from "./sift.ts";

/** Of the rows that are kept in memory, each counted with what its object takes. */
const MOST_HELD = { bytes: 64 << 20, each: 150 };

/** The rows that DuckDB must not read as they stand, or must judge first. */
export class SetAside {
  /** Rows whose form is bad, unless DuckDB is more tolerant. */
  readonly malformed: OddRow[] = [];
  /** Rows with a value that may not fit its field. */
  readonly suspect: OddRow[] = [];
  /** Rows with another text, which is empty for those that are left out. */
  readonly changed: OddRow[] = [];
  private bytes = 0;

  /** False if there are too many. */
  add(list: "malformed" | "suspect" | "changed", row: OddRow): boolean {
    this[list].push(row);
    this.bytes += row.text.length + MOST_HELD.each;
    return this.bytes <= MOST_HELD.bytes;
  }

  get doubtful(): OddRow[] {
    return [...this.malformed, ...this.suspect].sort((a, b) => a.start - b.start);
  }

  /** The file if it needs no change. Else a copy, which also lacks the rows `without`. */
  async copy(
    { files, tools }: Session,
    path: string,
    without: readonly OddRow[],
    convert?: (bytes: Buffer) => Buffer,
  ): Promise<string> {
    const dropped = [...this.malformed, ...without].map((row) => ({ ...row, text: "" }));
    const byStart = new Map([...this.changed, ...dropped].map((row) => [row.start, row]));
    if (byStart.size === 0 && !convert) return path;
    const edits = [...byStart.values()].sort((a, b) => b.start - a.start);
    async function* edited(): AsyncGenerator<Buffer> {
      let [position, keptFrom] = [0, 0];
      for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 }) as AsyncIterable<Buffer>) {
        const pieces: Buffer[] = [];
        const rest = (to: number): Buffer => chunk.subarray(Math.max(keptFrom - position, 0), to - position);
        for (let edit = edits.at(-1); edit && edit.start < position + chunk.length; edit = edits.at(-1)) {
          pieces.push(rest(edit.start), Buffer.from(edit.text));
          keptFrom = edit.end;
          edits.pop();
        }
        const last = rest(position + chunk.length);
        const bytes = pieces.length > 0 ? Buffer.concat([...pieces, last]) : last;
        position += chunk.length;
        yield convert ? convert(bytes) : bytes;
      }
    }
    const copy = files.scratch();
    await pipeline(edited, createWriteStream(copy, { highWaterMark: 2 << 20 }), { signal: tools.signal });
    return copy;
  }

  /** The suspect rows that are among the `rejects`, a query with the column `line`. */
  async rejected({ engine }: Session, rejects?: { sql: string }): Promise<OddRow[]> {
    if (!rejects || this.suspect.length === 0) return [];
    const rows = await engine.rows<{ line: string }>(`SELECT line FROM (${rejects.sql})`);
    const lines = new Set(rows.map(({ line }) => Number(line)));
    return this.suspect.filter(({ line }) => lines.has(line));
  }
}
