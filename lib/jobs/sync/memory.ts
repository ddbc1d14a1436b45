import { createReadStream, createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import * as z from "zod";
import { JobFailure } from "../../job-kit/failure.ts";
import { literal } from "../../records/records.ts";
import type { Session } from "../../records/session.ts";
import { layoutSchema } from "./fingerprint.ts";

// A feed's entries in ledger format 2. Each has its content in `watermark`:
//
//   seen            content
//   ''              the watermark, with its column in `watermark_column`
//   'origin'        what the feed was read from, as JSON
//   'state N'       the pieces of the state's JSON
//   'records N'     remembered records, `value|last|layout|cells;` each
//
// Format 1 has the first, and one entry for each remembered record, with a fingerprint in `seen`. recall.ts reads it.

const FORMAT = 2;
/** With the longest record after it, a piece still fits into MySQL's TEXT. */
const PIECE = 4000;

const stateSchema = z.object({
  /** Records below it are not read. All copied ones at or above it are remembered. */
  floor: z.string().nullable(),
  /** The decimal places of the values, if they are numbers. */
  scale: z.number(),
  /** At each time, the source had given out all values up to this one. The oldest comes first. */
  /** The milestones of window.ts, under their stored name. */
  checkpoints: z.array(z.object({ time: z.number(), value: z.string() })),
  layouts: z.array(layoutSchema),
  /** For an API that is told the floor: how it writes the watermark's times. */
  timeForm: z.enum(["date", "local", "instant"]).optional(),
});
export type State = z.output<typeof stateSchema>;

export const NEW_STATE: State = { floor: null, scale: 0, checkpoints: [], layouts: [] };

/** Each text is a hash, since a query or a name may hold a secret. */
const originSchema = z.object({
  isNamed: z.boolean(),
  template: z.string(),
  step: z.string(),
  connection: z.string().optional(),
  isQuery: z.boolean().optional(),
});
export type Origin = z.output<typeof originSchema>;

export interface Head {
  id: string;
  column: string;
  mark: string | null;
  /** Absent in format 1. */
  origin?: Origin;
}

export interface Memory extends State {
  /**
   * DuckDB's query for the remembered records: the watermark's `value`, the index of a `layout`, and the `cells` of a
   * fingerprint. A row with `last` in place of those two stands for the records with all numbers from `value` to it.
   */
  records: string;
}

export const NO_RECORDS =
  "SELECT NULL::VARCHAR AS value, NULL::VARCHAR AS last, NULL::INTEGER AS layout, NULL::VARCHAR AS cells WHERE false";

export async function headsIn({ engine }: Session, entries: string): Promise<Head[]> {
  const rows = await engine.rows<Omit<Head, "origin"> & { origin: string | null }>(`
    SELECT feed AS id, max(watermark_column) AS column, max(watermark) FILTER (seen = '') AS mark,
      max(watermark) FILTER (seen = 'origin') AS origin
    FROM (${entries}) GROUP BY feed ORDER BY feed`);
  return rows.map(({ origin, ...head }) => ({
    ...head,
    origin: origin === null ? undefined : originSchema.parse(JSON.parse(origin)),
  }));
}

export async function memoryIn({ engine }: Session, entries: string): Promise<Memory> {
  const pieces = await engine.rows<{ watermark: string }>(`FROM (${entries}) WHERE seen LIKE 'state %' ORDER BY seen`);
  const stored = JSON.parse(pieces.map(({ watermark }) => watermark).join("")) as { format: number };
  if (stored.format !== FORMAT)
    throw new JobFailure("InvalidWatermark", "A later release of Stepyard wrote the target's watermark. Upgrade.");
  const part = (i: number): string => `nullif(split_part(line, '|', ${i}), '')`;
  return {
    ...stateSchema.parse(stored),
    records: `
      SELECT ${part(1)} AS value, ${part(2)} AS last, ${part(3)}::INTEGER AS layout, ${part(4)} AS cells
      FROM (SELECT unnest(string_split(watermark, ';')) AS line FROM (${entries}) WHERE seen LIKE 'records %')`,
  };
}

/** DuckDB's query for the feed's entries. */
export async function entriesOf(
  session: Session,
  head: Required<Head>,
  { records, ...state }: Memory,
): Promise<string> {
  const pieces = JSON.stringify({ format: FORMAT, ...state }).match(new RegExp(`[^]{1,${PIECE}}`, "gu")) ?? [];
  const rows = [
    `('', ${literal(head.column)}, ${head.mark === null ? "NULL" : literal(head.mark)})`,
    `('origin', NULL, ${literal(JSON.stringify(head.origin))})`,
    ...pieces.map((piece, i) => `('state ${String(i).padStart(6, "0")}', NULL, ${literal(piece)})`),
  ];
  return `
    SELECT '${head.id}' AS feed, * FROM (VALUES ${rows.join(", ")}) v(seen, watermark_column, watermark)
    UNION ALL SELECT '${head.id}', 'records ' || n, NULL, piece FROM ${await packed(session, records)}`;
}

/** A database takes a few long rows much faster than many short ones. DuckDB's string_agg would hold all in memory. */
async function packed({ engine, files, tools }: Session, records: string): Promise<string> {
  const [lines, pieces] = [files.scratch(), files.scratch()];
  await engine.run(`
    COPY (SELECT concat(value, '|', last, '|', layout, '|', cells) FROM (${records}))
    TO ${literal(lines)} (FORMAT csv, COMPRESSION 'none', QUOTE '', ESCAPE '', HEADER false)`);
  async function* pack(chunks: AsyncIterable<string>): AsyncGenerator<string> {
    let [rest, count] = ["", 0];
    const piece = (end: number): string => {
      const text = `${++count},${rest.slice(0, end).replaceAll("\n", ";")}\n`;
      rest = rest.slice(end + 1);
      return text;
    };
    for await (const chunk of chunks) {
      rest += chunk;
      for (let end; (end = rest.indexOf("\n", PIECE)) >= 0;) yield piece(end);
    }
    if (rest) yield piece(rest.length - 1);
  }
  await pipeline(createReadStream(lines, "latin1"), pack, createWriteStream(pieces), { signal: tools.signal });
  return `read_csv(${literal(pieces)}, auto_detect = false, header = false, delim = ',', quote = '', compression = 'none',
    hive_partitioning = false, columns = {n: 'VARCHAR', piece: 'VARCHAR'})`;
}
