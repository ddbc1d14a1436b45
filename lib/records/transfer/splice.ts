import { closeSync, createReadStream, createWriteStream, openSync, readSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { linesOf } from "../files/lines.ts";
import { AS_IT_IS, EMPTY_TYPE, ident, literal } from "../records.ts";
import type { Column } from "../records.ts";
import type { Session } from "../session.ts";

// DuckDB runs out of memory when it joins or sorts large records. So it joins only their positions, and the records
// themselves are paired here, one at a time.

/** Rows in a scratch file, each a line with a JSON list of texts. */
interface Listed {
  path: string;
  columns: Column[];
  /** Where each line starts, and then where the file ends. */
  starts: number[];
}

const LINE_FEED = 10;
const BLOCK_BYTES = 256 << 10;

async function listed({ engine, files }: Session, sql: string): Promise<Listed> {
  const [path, columns] = [files.scratch(), await engine.describe(sql)];
  const texts = columns.map(({ name }) => `${ident(name)}::VARCHAR`);
  await engine.run(
    `COPY (SELECT to_json([${texts.join(", ")}]) FROM (${sql})) TO ${literal(path)} (${AS_IT_IS}, HEADER false)`,
  );
  const starts = [0];
  let offset = 0;
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 }) as AsyncIterable<Buffer>) {
    for (let at = chunk.indexOf(LINE_FEED); at >= 0; at = chunk.indexOf(LINE_FEED, at + 1))
      starts.push(offset + at + 1);
    offset += chunk.length;
  }
  return { path, columns, starts };
}

/** Reads rows in any order, and a block at a time while they are asked for in their own. */
class RowReader {
  private readonly handle: number;
  private block = Buffer.alloc(0);
  private blockStart = 0;
  private lastEnd = 0;

  constructor(private readonly rows: Listed) {
    this.handle = openSync(rows.path, "r");
  }

  /** The row's bytes as Latin-1, which saves decoding them. */
  at(position = ""): string {
    if (position === "") return "null";
    const [start = 0, end = 0] = this.rows.starts.slice(Number(position) - 1, Number(position) + 1);
    if (start < this.blockStart || end > this.blockStart + this.block.length) {
      const block = Buffer.allocUnsafe(Math.max(end - start, start === this.lastEnd ? BLOCK_BYTES : 0));
      this.block = block.subarray(0, readSync(this.handle, block, 0, block.length, start));
      this.blockStart = start;
    }
    this.lastEnd = end;
    return this.block.toString("latin1", start - this.blockStart, end - this.blockStart - 1);
  }

  close(): void {
    closeSync(this.handle);
  }
}

/** What to select from, and for each side the names of its columns with SQL for their values. */
interface Splice extends Record<"o" | "n", { name: string; sql: string }[]> {
  from: string;
}

/**
 * `positions` is a query for pairs of row numbers, from 1, either of which may be NULL. Gives a query with a row for each
 * pair, in which the structs `o` and `n` hold the columns of those rows of `old` and `fresh`.
 */
export async function spliced(session: Session, old: string, fresh: string, positions: string): Promise<string> {
  const { from, ...sides } = await splice(session, old, fresh, positions);
  const structs = Object.entries(sides).map(
    ([side, columns]) => `{${columns.map(({ name, sql }) => `${literal(name)}: ${sql}`).join(", ")}} AS ${side}`,
  );
  return `SELECT ${structs.join(", ")} FROM ${from}`;
}

/** The same with no structs, for sides whose columns have different names. A wide struct is slow to take apart. */
export async function splicedFlat(session: Session, old: string, fresh: string, positions: string): Promise<string> {
  const { from, o, n } = await splice(session, old, fresh, positions);
  return `SELECT ${[...o, ...n].map(({ name, sql }) => `${sql} AS ${ident(name)}`).join(", ")} FROM ${from}`;
}

async function splice(session: Session, old: string, fresh: string, positions: string): Promise<Splice> {
  const { engine, files, tools } = session;
  const [pairsFile, path] = [files.scratch(), files.scratch()];
  await engine.run(`COPY (${positions}) TO ${literal(pairsFile)} (${AS_IT_IS}, HEADER false)`);
  const sides = { o: await listed(session, old), n: await listed(session, fresh) };
  const [oldRows, freshRows] = [new RowReader(sides.o), new RowReader(sides.n)];
  let longest = 1 << 24;
  async function* pairs(): AsyncGenerator<string> {
    let batch = "";
    for await (const lines of linesOf({ path: pairsFile, name: pairsFile }))
      for (const { text } of lines) {
        const [o, n] = text.split(",");
        const pair = `{"o":${oldRows.at(o)},"n":${freshRows.at(n)}}\n`;
        longest = Math.max(longest, pair.length);
        batch += pair;
        if (batch.length < BLOCK_BYTES) continue;
        yield batch;
        batch = "";
      }
    yield batch;
  }
  try {
    await pipeline(pairs, createWriteStream(path, "latin1"), { signal: tools.signal });
  } finally {
    oldRows.close();
    freshRows.close();
  }
  const valuesOf = (side: "o" | "n"): Splice["o"] =>
    sides[side].columns.map(({ name, type }, i) => ({
      name,
      sql: `${type === EMPTY_TYPE ? "NULL" : `${side}[${i + 1}]`}::${type}`,
    }));
  const from = `read_json(${literal(path)}, format = 'newline_delimited', compression = 'uncompressed',
    hive_partitioning = false, columns = {o: 'VARCHAR[]', n: 'VARCHAR[]'}, maximum_object_size = ${longest + 1024})`;
  return { from, o: valuesOf("o"), n: valuesOf("n") };
}
