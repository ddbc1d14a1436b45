import { statSync } from "node:fs";
import { open } from "node:fs/promises";
import { setTimeout as pause } from "node:timers/promises";
import { QueryFailure } from "../../engine.ts";
import { literal, textOf } from "../../records.ts";
import type { Session } from "../../session.ts";
import type { Filling } from "../database.ts";
import { fittedText, inGroups } from "../fit.ts";
import { loadedRows, writeLoadFiles } from "../load-file.ts";

// The records on their way to COPY, as CSV in which an empty text has quotes and NULL has none.

export interface Load {
  /** Gives the number of records, once DuckDB has found that all of them fit. */
  written: Promise<number>;
  /** Waits until there is something to send. */
  begun(): Promise<void>;
  /** These may come before `written` has settled. They fail if it does. */
  chunks(): AsyncIterable<Buffer | string>;
  /** The greatest or least whole number that a column was given. */
  furthest(filling: Filling, end: "max" | "min"): Promise<string | undefined>;
}

const CHUNK_BYTES = 1 << 20;
const USUAL_LINE_BYTES = 16 << 20;
const POLL_MS = 5;
/** The server reads a value quicker without quotes. Others get them, since a bare \. would end the data. */
const BARE_KINDS = ["exact", "float", "double", "date", "timestamp", "time", "boolean"];

const isBinary = ({ tableColumn }: Filling): boolean => tableColumn.kind === "binary";

/** Unless the columns make several groups, it reads `rows` with one statement. */
export async function startLoad(session: Session, rows: string, fillings: readonly Filling[]): Promise<Load> {
  return inGroups(fillings).length > 1 ? wideLoad(session, rows, fillings) : growingLoad(session, rows, fillings);
}

async function furthestOf({ engine }: Session, end: string, text: string, from: string): Promise<string | undefined> {
  const [found] = await engine.rows<{ id: string | null }>(
    `SELECT ${end}(try_cast(${text} AS BIGINT)) AS id FROM ${from}`,
  );
  return found?.id ?? undefined;
}

async function wideLoad(session: Session, rows: string, fillings: readonly Filling[]): Promise<Load> {
  const paths = await writeLoadFiles(session, rows, fillings);
  const starts = fillings.map((filling) => (isBinary(filling) ? '"\\x' : '"'));
  const field = (cell: string | null, i: number): string =>
    cell === null ? "" : `${starts[i]}${cell.replaceAll('"', '""')}"`;
  return {
    written: Promise.resolve(await session.engine.count({ sql: rows })),
    begun: () => Promise.resolve(),
    async *chunks(): AsyncGenerator<string> {
      for await (const batch of loadedRows(paths)) yield batch.map((row) => `${row.map(field).join(",")}\n`).join("");
    },
    furthest: ({ column }, end) => furthestOf(session, end, textOf(column), `(${rows})`),
  };
}

function growingLoad(session: Session, rows: string, fillings: readonly Filling[]): Load {
  const path = session.files.scratch();
  const list = fillings.map((each, i) => `${isBinary(each) ? "'\\x' || " : ""}${fittedText(each)} AS c${i}`);
  const quoted = fillings.flatMap(({ tableColumn }, i) => (BARE_KINDS.includes(tableColumn.kind) ? [] : [`c${i}`]));
  const written = session.engine.run(`
    COPY (SELECT ${list.join(", ")} FROM (${rows})) TO ${literal(path)}
    (FORMAT csv, COMPRESSION 'none', HEADER false, USE_TMP_FILE false${quoted.length > 0 ? `, FORCE_QUOTE (${quoted.join(", ")})` : ""})`);
  let isOver = false;
  void written.catch(() => undefined).then(() => (isOver = true));

  async function begun(): Promise<void> {
    while (!isOver && !statSync(path, { throwIfNoEntry: false })?.size) await pause(POLL_MS);
    if (isOver) await written;
  }

  async function* chunks(): AsyncGenerator<Buffer> {
    const file = await open(path);
    try {
      for (let position = 0; ;) {
        const wasOver = isOver;
        if (wasOver) await written;
        const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(CHUNK_BYTES), 0, CHUNK_BYTES, position);
        // DuckDB may write its blocks out of order. A gap reads as zeros, which no value that fits has.
        const gap = wasOver ? -1 : buffer.subarray(0, bytesRead).indexOf(0);
        const length = gap < 0 ? bytesRead : gap;
        position += length;
        if (length > 0) yield buffer.subarray(0, length);
        else if (wasOver) return;
        else await pause(POLL_MS);
      }
    } finally {
      await file.close();
    }
  }

  /** DuckDB takes a buffer as large as the longest line that it must allow for, and that is not known. */
  async function furthest(filling: Filling, end: string, lineBytes = USUAL_LINE_BYTES): Promise<string | undefined> {
    const from = `read_csv(${literal(path)}, auto_detect = false, header = false, parallel = false, hive_partitioning = false,
      compression = 'none', delim = ',', quote = '"', escape = '"', new_line = '\\n', max_line_size = ${lineBytes},
      buffer_size = ${lineBytes}, columns = {${fillings.map((_, i) => `c${i}: 'VARCHAR'`).join(", ")}})`;
    try {
      return await furthestOf(session, end, `c${fillings.indexOf(filling)}`, from);
    } catch (error) {
      if (!(error instanceof QueryFailure) || lineBytes > statSync(path).size) throw error;
      return furthest(filling, end, 4 * lineBytes);
    }
  }

  return { written, begun, chunks, furthest };
}
