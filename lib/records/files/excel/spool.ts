import { appendFile } from "node:fs/promises";
import { Gauge } from "../../bulk.ts";
import { literal } from "../../records.ts";
import type { Session } from "../../session.ts";

/** DuckDB ends a batch of rows at the end of a file, so small files keep the batches of large records small. */
const PART_CHARACTERS = 8 << 20;
const HELD_CHARACTERS = 1 << 18;
const LEAST_LINE_BYTES = 1 << 20;
/** The most that UTF-8 takes for one unit of a string. */
const BYTES_PER_CHARACTER = 3;

/** Takes rows of text to DuckDB, through scratch files. */
export class Spool {
  private readonly gauge = new Gauge();
  private readonly parts: string[] = [];
  private held = "";
  private written = Infinity;

  constructor(
    private readonly session: Session,
    /** SQL for the names of the columns. There are at least two, so that no row is a blank line. */
    private readonly names: readonly string[],
  ) {}

  /** Undefined is NULL. Says whether it is time to `flush`. */
  add(texts: readonly (string | undefined)[]): boolean {
    let line = "";
    for (let i = 0; i < this.names.length; i++) {
      const text = texts[i];
      if (i > 0) line += ",";
      if (text !== undefined) line += `"${text.includes('"') ? text.replaceAll('"', '""') : text}"`;
    }
    this.gauge.add(line.length);
    return (this.held += `${line}\n`).length > HELD_CHARACTERS;
  }

  async flush(): Promise<void> {
    if (this.written > PART_CHARACTERS) {
      this.parts.push(this.session.files.scratch());
      this.written = 0;
    }
    await appendFile(this.parts.at(-1) as string, this.held);
    this.written += this.held.length;
    this.held = "";
  }

  /** A query for the rows. */
  async finish(): Promise<string> {
    const { names, parts, session } = this;
    await this.flush();
    const bulk = this.gauge.bulk(names.length);
    await session.engine.expect(bulk);
    const lineBytes = Math.max(BYTES_PER_CHARACTER * bulk.longest + 2, LEAST_LINE_BYTES);
    const columns = names.map((_, i) => `c${i}: 'VARCHAR'`).join(", ");
    const options = `auto_detect = false, hive_partitioning = false, compression = 'none', header = false, columns = {${columns}},
      delim = ',', quote = '"', escape = '"', new_line = '\\n', allow_quoted_nulls = false,
      max_line_size = ${lineBytes}, buffer_size = ${lineBytes + LEAST_LINE_BYTES}`;
    return `SELECT ${names.map((name, i) => `c${i} AS ${name}`).join(", ")} FROM read_csv([${parts.map(literal).join(", ")}], ${options})`;
  }
}
