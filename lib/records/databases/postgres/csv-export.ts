import { appendFileSync } from "node:fs";
import type { FieldDef } from "pg";
import { NOT_TEXT } from "../../records.ts";
import { quoteString } from "../../sql/template.ts";
import { headingOf } from "./types.ts";

// PostgreSQL's own CSV, made to have the very bytes that files/flat/writer.ts gives for the same rows. Both quote a value only
// if it holds the delimiter, a quote or a line break. What differs is mended here.

/** Stands for a value whose text the server cannot give. A user's text that holds it only costs the quick way. */
const UNSURE = "\x01\x02";
const REFUSED = [UNSURE, ...NOT_TEXT].map((each) => Buffer.from(each));
const [TEXT, VARCHAR] = [25, 1043];
const BATCH_BYTES = 1 << 20;
const SPACE = 0x20;

const text = (value: string): string => quoteString(value, "postgres");

/**
 * Both write the nearest of the shortest texts, but they differ where two are as near. That takes a text of 16 digits,
 * and an exact value of at most 18, which is a multiple of 2^-26. From 1e15 on, only the server writes an exponent.
 */
function doubleText(value: string): string {
  const scaled = `${value} * ${2 ** 26}`;
  return `CASE WHEN abs(${value}) < 1e15 THEN CASE
      WHEN ${scaled} <> trunc(${scaled}) THEN ${value}::text WHEN ${value} = trunc(${value}) THEN ${value}::text || '.0'
      WHEN length(${value}::text) <= 16 THEN ${value}::text ELSE ${text(UNSURE)} END
    WHEN ${value} = 'NaN' THEN 'nan' WHEN ${value} = 'Infinity' THEN 'inf' WHEN ${value} = '-Infinity' THEN '-inf'
    WHEN ${value} IS NOT NULL THEN ${text(UNSURE)} END`;
}

/** SQL for a value that the server writes as DuckDB would. */
function cellOf(field: FieldDef, value: string): string | undefined {
  const { type, size } = headingOf(field);
  // DuckDB gives many a FLOAT one more digit, and may leave out a decimal's zero before the point.
  if (type === "FLOAT" || size?.digits === 0) return undefined;
  if (type === "BOOLEAN") return `${value}::text`;
  if (type === "DOUBLE") return doubleText(value);
  if (type !== "VARCHAR") return value;
  // The server would quote an empty text. Unlike a cast, concat gives the text that a client gets.
  const sent = [TEXT, VARCHAR].includes(field.dataTypeID) ? value : `concat(${value})`;
  return `nullif(${sent} COLLATE "C", '')`;
}

/** Undefined if the server cannot write a column as DuckDB would. */
export function exportOf(query: string, fields: readonly FieldDef[], delimiter: string): string | undefined {
  const names = fields.map((_, i) => `c${i}`);
  const cells = fields.map((field, i) => cellOf(field, `c${i}`));
  if (cells.includes(undefined)) return undefined;
  // Without a LIMIT, the planner would share the work on the cells among processes, which shuffles the rows.
  const rows = `SELECT * FROM (${query}\n) q LIMIT 9223372036854775807`;
  return `COPY (SELECT ${cells.join(", ")} FROM (${rows}) q(${names.join(", ")})) TO STDOUT (FORMAT csv, DELIMITER ${text(delimiter)})`;
}

/** Adds the lines of that statement to a file. The protocol sends each row as one message. */
export class ExportedLines {
  private readonly batch = Buffer.allocUnsafe(BATCH_BYTES);
  private readonly delimiterByte: number;
  private readonly blankRow: RegExp;
  private length = 0;
  private isGood = true;

  constructor(
    private readonly path: string,
    delimiter: string,
  ) {
    const bare = delimiter === "\t" ? "[ \\f]*" : "[ \\f\\t]*";
    this.delimiterByte = delimiter.charCodeAt(0);
    this.blankRow = new RegExp(`^(${bare})((?:[${delimiter}](?:${bare}|"[ \\f\\t\\r\\n]*"))*\\n)$`);
  }

  add(sent: Buffer): void {
    const first = sent[0] as number;
    // A row of blank fields is a record only if it starts with a quote.
    const blank = (first <= SPACE || first === this.delimiterByte) && this.blankRow.exec(sent.toString("latin1"));
    const line = blank ? Buffer.from(`"${blank[1]}"${blank[2]}`) : sent;
    if (this.length + line.length > BATCH_BYTES) this.flush();
    if (line.length > BATCH_BYTES) return this.write(line);
    this.batch.set(line, this.length);
    this.length += line.length;
  }

  /** Gives whether the file is right. If not, a value needs DuckDB, to be written or to be refused. */
  end(): boolean {
    this.flush();
    return this.isGood;
  }

  private flush(): void {
    this.write(this.batch.subarray(0, this.length));
    this.length = 0;
  }

  /** While this blocks, nothing is read from the server. That is what keeps the memory bounded. */
  private write(lines: Buffer): void {
    this.isGood &&= !REFUSED.some((each) => lines.includes(each));
    if (this.isGood) appendFileSync(this.path, lines);
  }
}
