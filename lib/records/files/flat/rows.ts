import { appendFile } from "node:fs/promises";
import { JobFailure } from "../../../job-kit/failure.ts";
import { literal, MARK } from "../../records.ts";
import type { DataPolicy, Field } from "../../schema.ts";
import type { Session } from "../../session.ts";
import { withNumbers } from "../../values/number-texts.ts";
import type { Sighting } from "../../values/profile.ts";
import { declaredReading, inferReading } from "../../values/readings.ts";
import { styleOf } from "../../values/separators.ts";
import { numbered, numberIn, restored, startsQuoted } from "../lines.ts";
import { applyPolicy, FENCE, textColumn } from "../text-table.ts";
import type { Read, TypedText } from "../text-table.ts";
import { quoteOf } from "./cells.ts";
import { readCopy } from "./layout.ts";
import type { FlatFile, Layout } from "./layout.ts";

// The rows of a flat file as SQL, for each of the ways to read it.

export interface FlatSource extends FlatFile {
  fields?: readonly Field[];
  dataPolicy?: DataPolicy;
  keepsCells?: boolean;
}

/** A file with its layout found. `fields` are in the order of its columns. */
export interface Flat extends Layout {
  file: FlatSource;
  fields?: readonly Field[];
}

/** The number of a line that is put after the last. If it is not read as a row, a quote was left open. */
const END = 0;

/** A file in UTF-8 with nothing above its header, or above its data. */
export interface PlainFile {
  path: string;
  hasHeader: boolean;
  /** The number that its first line has in the user's file. */
  firstLine: number;
}

export function chooseTypes({ names, fields, delimiter, file }: Flat, profile: readonly Sighting[][]): TypedText[] {
  const style = styleOf(profile, delimiter, file.decimalSeparator);
  return names.map((name, i) => {
    const [field, seen = []] = [fields?.[i], profile[i]];
    if (field) return { field, reading: declaredReading(field, seen, style) };
    const reading = inferReading(name, seen, style);
    const cells = file.keepsCells ? { takesComma: style.takesComma } : undefined;
    return { reading: { ...reading, column: { ...withNumbers(reading.column, seen, style), cells } } };
  });
}

const cleaned = ({ trims }: Flat, cell: string): string => `nullif(${trims ? `trim(${cell})` : cell}, '')`;

/** The rows of a numbered copy that hold anything, as `applyPolicy` wants them. */
export function rowsOfCopy(flat: Flat, copy: readonly string[], onErrors: string): string {
  const { names, file, delimiter, widest } = flat;
  const cells = Array.from({ length: Math.max(widest, names.length) + 1 }, (_, i) => `c${i + 1}`);
  const [own, beyond] = [cells.slice(0, names.length), cells.slice(names.length)];
  const joined = `concat_ws(${literal(delimiter)}, ${cells.join(", ")})`;
  const holdsAny = (some: string[]): string => `regexp_matches(concat(${some.join(", ")}), '[^\\s\ufdd1\ufdd2]')`;
  const isFaulty = `${own.at(-1)} IS NULL OR (${beyond[0]} IS NOT NULL AND ${holdsAny(beyond)})`;
  const miscount = `'It should have ${names.length} fields, but has ' || list_count([${cells.join(", ")}]) || '.'`;
  return `
    SELECT ${numberIn("c0")} AS line, if(${isFaulty}, if(starts_with(c1, '\`\`\`'), '${FENCE}', ${miscount}), NULL) AS fault,
      if(${isFaulty}, ${restored(joined, file, delimiter)}, NULL) AS record,
      ${own.map((cell, i) => `${cleaned(flat, restored(cell, file, delimiter))} AS ${textColumn(i)}`).join(", ")}
    FROM ${readCopy(copy, file, delimiter, cells.length, onErrors)} WHERE c1 >= '!' AND c1 < '~' OR c1 IS NULL OR ${startsQuoted("c0")} OR ${holdsAny(cells)}${file.keepEmptyRows ? ` OR ${own.at(-1)} IS NOT NULL` : ""}`;
}

/** The texts of a plain file. */
export function scanOf(flat: Flat, path: string, options: string): string {
  const cells = flat.names.map((_, i) => `${flat.trims ? cleaned(flat, `c${i}`) : `c${i}`} AS ${textColumn(i)}`);
  return `(SELECT ${cells.join(", ")} FROM read_csv(${literal(path)}, ${options}))`;
}

/** Gives a table of all rows of a numbered copy, with the faults of their form. */
export async function splitRows(session: Session, flat: Flat, copy: readonly string[]): Promise<string> {
  const { engine } = session;
  const { file, delimiter } = flat;
  await appendFile(copy.at(-1) as string, numbered([{ number: END, text: "end", after: "\n" }], file, delimiter));

  const [errors, scans] = [engine.newName(), engine.newName()];
  const split = await engine.hold(
    rowsOfCopy(flat, copy, `rejects_table = ${literal(errors)}, rejects_scan = ${literal(scans)}`),
  );
  return withUnsplit(session, flat, `(${split})`, errors);
}

/** Applies the file's policy to a table that `splitRows` gave. */
export function judged(session: Session, flat: Flat, table: string, types: readonly TypedText[]): Promise<Read> {
  const { file, delimiter, names } = flat;
  const cells = names.map((_, i) => rewritten(flat, textColumn(i)));
  const record = `coalesce(record, concat_ws(${literal(delimiter)}, ${cells.join(", ")}))`;
  return applyPolicy(session, file.name, table, types, record, file.dataPolicy);
}

function rewritten({ file, delimiter }: Flat, text: string): string {
  const [mark, twice] = [literal(quoteOf(file)), literal(quoteOf(file).repeat(2))];
  return `if(contains(${text}, ${literal(delimiter)}), ${mark} || replace(${text}, ${mark}, ${twice}) || ${mark}, coalesce(${text}, ''))`;
}

/** Adds the rows that DuckDB could not split. */
async function withUnsplit(
  { engine }: Session,
  { file, delimiter, names }: Flat,
  table: string,
  errors: string,
): Promise<string> {
  const rows = `(SELECT DISTINCT ON (file_id, line) ${numberIn("csv_line")} AS number, trim(csv_line, e'\\n') AS text, error_type::VARCHAR AS kind FROM ${errors} ORDER BY file_id, line, kind DESC)`;
  // No policy can say how many rows an open quote has swallowed.
  const [open] = await engine.rows<{ number: string }>(
    `FROM ${rows} WHERE kind <> 'TOO MANY COLUMNS' AND contains(text, e'\\n${MARK}') ORDER BY number LIMIT 1`,
  );
  const ends = await engine.count({ sql: `FROM ${table} WHERE line = ${END}` });
  if (open || ends === 0) {
    const [last] = open ? [open] : await engine.rows<{ number: string }>(`SELECT max(line) AS number FROM ${table}`);
    throw new JobFailure("BadRecord", `${file.name}, line ${last?.number}: A quote is opened and not closed.`);
  }
  const text = `substr(text, instr(text, ${literal(delimiter)}) + length(${literal(delimiter)}))`;
  const unsplit = await engine.hold(`
    SELECT number AS line, CASE kind WHEN 'TOO MANY COLUMNS' THEN 'It should have ${names.length} fields, but has more.'
      WHEN 'UNQUOTED VALUE' THEN 'A quote is not closed at the end of its field.' ELSE 'It is too long.' END AS fault, ${restored(text, file, delimiter)} AS record
    FROM ${rows} WHERE trim(replace(${text}, ${literal(delimiter)}, '')) <> ''`);
  const others = (await engine.count({ sql: unsplit })) > 0 ? ` UNION ALL BY NAME ${unsplit}` : "";
  return `(FROM ${table} WHERE line <> ${END}${others})`;
}
