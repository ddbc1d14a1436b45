import { appendFileSync } from "node:fs";
import { LIMITS } from "../../base/limits.ts";
import { quote } from "../../base/problems.ts";
import { documentTooLarge } from "../../job-kit/documents.ts";
import { Gauge } from "../bulk.ts";
import { checkNames, define, literal } from "../records.ts";
import type { Column, Records } from "../records.ts";
import type { Session } from "../session.ts";
import type { Wanted } from "./database.ts";
import { inGroups } from "./fit.ts";

/** A column of a server's result. `type` is DuckDB's, but a DECIMAL has its size apart. A BLOB comes in hex. */
export interface Heading {
  name: string;
  type: string;
  /** Of a DECIMAL, if the server declares it. */
  size?: { digits: number; places: number };
  spelledAs?: Column["spelledAs"];
}

/** What is stored for a server's number of no declared scale. PostgreSQL's division gives 20 places. */
export const UNDECLARED_DECIMAL = "DECIMAL(38,20)";
const MOST_PLACES = 20;

/** The subject of the error for rows that do not fit into an output. */
export const RESULT = "The result, which `to` could take,";

const BATCH_CHARACTERS = 1 << 20;
const MOST_DIGITS = 38;
const SHORT_DIGITS = 18;

/** Takes a server's rows as text to a file, and gives them to DuckDB. */
export class Spool {
  private readonly path: string;
  private readonly gauge = new Gauge();
  private batch = "";
  private total = 0;
  private longest = 0;

  constructor(
    private readonly session: Session,
    private readonly wanted: Wanted,
  ) {
    this.path = session.files.scratch();
  }

  add(row: readonly (string | null)[]): void {
    if (this.wanted === "none") return;
    const line = JSON.stringify(row);
    this.batch += `${line}\n`;
    this.total += line.length;
    this.gauge.add(line.length);
    if (line.length > BATCH_CHARACTERS) this.longest = Math.max(this.longest, Buffer.byteLength(line));
    // This is only to stop early. The exact size is checked when the document is made.
    if (this.wanted === "document" && this.total > 3 * LIMITS.documentBytes) throw documentTooLarge(RESULT);
    if (this.batch.length > BATCH_CHARACTERS) this.flush();
  }

  async records(headings: readonly Heading[]): Promise<Records> {
    this.flush();
    checkNames(
      headings.map(({ name }) => name),
      "The result",
    );
    await this.session.engine.expect(this.gauge.bulk(headings.length));
    const size = Math.max(this.longest + 2, 1 << 24);
    const from = `read_json(${literal(this.path)}, format = 'newline_delimited', records = false, compression = 'uncompressed', hive_partitioning = false, columns = {cells: 'VARCHAR[]'}, maximum_object_size = ${size})`;
    const found: Findings = {};
    for (const group of inGroups(headings.map((heading, i) => measuresOf(heading, i)).filter((each) => each.length)))
      Object.assign(found, ...(await this.session.engine.rows(`SELECT ${group.flat().join(", ")} FROM ${from}`)));
    const columns = headings.map((heading, i) => columnOf(heading, i, found));
    this.session.uncertainColumns.push(...columns.filter(({ typeWarning }) => typeWarning));
    const list = columns.map((column, i) => define(column, valueIn(column, cell(i)), cell(i)));
    return { sql: `SELECT ${list.join(", ")} FROM ${from}`, columns };
  }

  /** While this blocks, nothing is read from the server. That is what keeps the memory bounded. */
  private flush(): void {
    appendFileSync(this.path, this.batch);
    this.batch = "";
  }
}

type Findings = Record<string, string | number | null>;

const cell = (i: number): string => `cells[${i + 1}]`;

/** Servers have values that DuckDB's types lack: NaN as a numeric, the date 0000-00-00, the time 838:59:59. */
const isStrayTime = (text: string, type: string): string =>
  `(try_cast(${text} AS ${type}) IS NULL OR starts_with(${text}, '0000') OR ends_with(${text}, 'BC'))`;

const isOpen = ({ size }: Heading): boolean =>
  !size || (size.digits + size.places > MOST_DIGITS && size.places > MOST_PLACES);

function measuresOf(heading: Heading, i: number): string[] {
  const stray = (test: string): string => `min(if(${test}, ${cell(i)}, NULL)) AS stray${i}`;
  if (/^(DATE|TIME)/.test(heading.type)) return [stray(isStrayTime(cell(i), heading.type))];
  if (heading.type !== "DECIMAL") return [];
  const fraction = `split_part(${cell(i)}, '.', 2)`;
  return [
    stray(`${cell(i)} IN ('NaN', 'Infinity', '-Infinity')`),
    `max(strlen(split_part(ltrim(${cell(i)}, '-0'), '.', 1)))::INTEGER AS digits${i}`,
    // With a declared scale, the zeros at the end are the column's and not the value's.
    ...(isOpen(heading)
      ? [`max(strlen(${heading.size ? `rtrim(${fraction}, '0')` : fraction}))::INTEGER AS places${i}`]
      : []),
  ];
}

const decimal = (digits: number, places: number): string =>
  `DECIMAL(${digits + places > SHORT_DIGITS ? MOST_DIGITS : SHORT_DIGITS},${places})`;

/**
 * A column is stored with the type that the server declares. The values choose only how DuckDB holds this batch: with
 * the places that an open scale needs, or as text if one of them is a stray.
 */
function columnOf(heading: Heading, i: number, found: Findings): Column {
  const { name, type, size } = heading;
  const isDecimal = type === "DECIMAL";
  const fixed = isDecimal && size && !isOpen(heading) ? size : undefined;
  const steadyType = !isDecimal ? type : fixed ? decimal(fixed.digits, fixed.places) : UNDECLARED_DECIMAL;
  const asText = (reason: string): Column => ({
    ...{ name, type: "VARCHAR", steadyType },
    typeWarning: `The column ${quote(name)} is read as text, since it holds ${reason}.`,
  });
  const stray = found[`stray${i}`];
  if (typeof stray === "string") return asText(quote(stray));
  if (!isDecimal) return { name, type, spelledAs: heading.spelledAs };
  const [digits, places] = [Number(found[`digits${i}`] ?? 0), fixed?.places ?? Number(found[`places${i}`] ?? 0)];
  if (digits + places > MOST_DIGITS) return asText(`numbers of more than ${MOST_DIGITS} digits`);
  if (fixed) return { name, type: steadyType };
  return { name, type: decimal(Math.max(digits, 1), places), hasText: true, isScaleOpen: true, steadyType };
}

function valueIn({ type, steadyType }: Column, text: string): string {
  if (type === "BLOB") return `unhex(ltrim(${text}, '\\x'))`;
  // The other values of a stray's column are written as in any batch.
  if (type === "VARCHAR" && steadyType && !steadyType.startsWith("DECIMAL"))
    return `if(${isStrayTime(text, steadyType)}, ${text}, try_cast(${text} AS ${steadyType})::VARCHAR)`;
  return `${text}::${type}`;
}
