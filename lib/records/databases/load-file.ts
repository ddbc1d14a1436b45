import { createReadStream } from "node:fs";
import { AS_IT_IS, literal } from "../records.ts";
import type { Session } from "../session.ts";
import type { Filling } from "./database.ts";
import { fittedText, inGroups } from "./fit.ts";
import type { Row } from "./server.ts";

// The records on their way to a server, as a JSON list of texts on each line.

const CHUNK_BYTES = 256 * 1024;

/** Writes one file for each group of columns. `rows` must give the same order each time. */
export async function writeLoadFiles(session: Session, rows: string, fillings: readonly Filling[]): Promise<string[]> {
  const paths: string[] = [];
  for (const group of inGroups(fillings)) {
    const path = session.files.scratch();
    await session.engine.run(`
      COPY (SELECT to_json([${group.map(fittedText).join(", ")}]::VARCHAR[]) FROM (${rows}))
      TO ${literal(path)} (${AS_IT_IS}, HEADER false)`);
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

async function* rowsIn(path: string): AsyncGenerator<Row[]> {
  let rest = "";
  const chunks = createReadStream(path, { encoding: "utf8", highWaterMark: CHUNK_BYTES }) as AsyncIterable<string>;
  for await (const chunk of chunks) {
    const lines = chunk.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() as string;
    if (lines.length > 0) yield lines.map((line) => JSON.parse(line) as Row);
  }
}
