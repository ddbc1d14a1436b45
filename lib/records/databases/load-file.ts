import { createReadStream } from "node:fs";
import { literal } from "../records.ts";
import type { Session } from "../session.ts";
import type { Filling } from "./database.ts";
import { fittedText, inGroups } from "./fit.ts";
import type { Row } from "./server.ts";

// The records on their way to a server, as CSV in which each value has quotes and NULL has none.

const CHUNK_BYTES = 256 * 1024;

/** Writes one file for each group of columns. `rows` must give the same order each time. */
export async function writeLoadFiles(session: Session, rows: string, fillings: readonly Filling[]): Promise<string[]> {
  const paths: string[] = [];
  for (const group of inGroups(fillings)) {
    const path = session.files.scratch();
    await session.engine.run(`
      COPY (SELECT ${group.map((filling, i) => `${fittedText(filling)} AS c${i}`).join(", ")} FROM (${rows}))
      TO ${literal(path)} (FORMAT csv, COMPRESSION 'none', FORCE_QUOTE *, HEADER false)`);
    paths.push(path);
  }
  return paths;
}

/** The rows of those files, side by side, a few at a time. */
export async function* loadedRows([first, ...others]: readonly string[]): AsyncGenerator<Row[]> {
  const readers = others.map((path) => ({ batches: rowsIn(path), waiting: [] as Row[] }));
  try {
    for await (const rows of rowsIn(first as string))
      if (readers.length === 0) yield rows;
      else
        for (const row of rows) {
          for (const reader of readers) {
            if (reader.waiting.length === 0) reader.waiting = ((await reader.batches.next()).value as Row[]).reverse();
            row.push(...(reader.waiting.pop() as Row));
          }
          yield [row.splice(0)];
        }
  } finally {
    for (const { batches } of readers) await batches.return(undefined);
  }
}

export const csvLine = (row: Row): string =>
  `${row.map((cell) => (cell === null ? "" : `"${cell.replaceAll('"', '""')}"`)).join(",")}\n`;

async function* rowsIn(path: string): AsyncGenerator<Row[]> {
  const row: Row = [];
  let cell: string | null = null;
  let [isQuoted, hasJustClosed] = [false, false];
  const chunks = createReadStream(path, { encoding: "utf8", highWaterMark: CHUNK_BYTES }) as AsyncIterable<string>;
  for await (const chunk of chunks) {
    const rows: Row[] = [];
    for (let at = 0; at < chunk.length;) {
      if (isQuoted) {
        const end = chunk.indexOf('"', at);
        cell = (cell ?? "") + chunk.slice(at, end < 0 ? undefined : end);
        if (end < 0) break;
        [at, isQuoted, hasJustClosed] = [end + 1, false, true];
        continue;
      }
      const mark = chunk[at++];
      if (mark === '"') {
        cell = hasJustClosed ? `${cell}"` : "";
        isQuoted = true;
      } else {
        row.push(cell);
        cell = null;
        if (mark === "\n") rows.push(row.splice(0));
      }
      hasJustClosed = false;
    }
    if (rows.length > 0) yield rows;
  }
}
