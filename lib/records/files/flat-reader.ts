import { appendFile } from "node:fs/promises";
import { JobFailure } from "../../job-kit/failure.ts";
import { literal, MARK, valueOf } from "../records.ts";
import { encodingOf } from "../schema.ts";
import type { DataPolicy, Field } from "../schema.ts";
import type { Session } from "../session.ts";
import { withNumbers } from "../values/number-texts.ts";
import { profileOf } from "../values/profile.ts";
import type { Sighting } from "../values/profile.ts";
import { declaredReading, inferReading } from "../values/readings.ts";
import { styleOf } from "../values/separators.ts";
import { csvOptions, findLayout, prepared, quoteOf, readCopy } from "./flat-layout.ts";
import type { FlatFile, Layout } from "./flat-layout.ts";
import { hasOwnDelimiter, numbered, numberIn, restored, startsQuoted, writeLines } from "./lines.ts";
import type { Line } from "./lines.ts";
import { writeNumbered } from "./numbered-copy.ts";
import { applyPolicy, fieldsFor, NO_REJECTS, textColumn, typed, WRONG_GUESS } from "./text-table.ts";
import type { Read, TypedText } from "./text-table.ts";
import { mayEndInTotal, withTotalMarked } from "./total-row.ts";

interface Source extends FlatFile {
  fields?: readonly Field[];
  dataPolicy?: DataPolicy;
  keepsCells?: boolean;
}

/** A file with its layout found. `fields` are in the order of its columns. */
interface Flat extends Layout {
  file: Source;
  fields?: readonly Field[];
}

/** The number of a line that is put after the last. If it is not read as a row, a quote was left open. */
const END = 0;

export async function readFlatFile(session: Session, file: Source): Promise<Read> {
  const layout = await findLayout(session, file);
  const declared = file.fields?.map(({ name }) => name);
  if (layout.names.length === 0 && !declared)
    throw new JobFailure("InvalidFile", `${file.name} is empty, so its columns are not known.`);
  const names = declared && (file.header === false || layout.names.length === 0) ? declared : layout.names;
  const flat = { ...layout, names, file, fields: file.fields && fieldsFor(names, file.fields, file.name) };
  if (layout.passedOver > 0)
    session.tools.log(`Lines passed over above the table in ${file.name}: ${layout.passedOver}.\n`);
  const isGuessed = !flat.isWhole && !session.isThorough && !hasOwnDelimiter(file) && file.quoteChar !== "both";
  return (isGuessed ? await readByGuess(session, flat) : undefined) ?? readThoroughly(session, flat);
}

/** The file, if DuckDB can read it as it stands. Else a copy of its data in UTF-8. */
async function plainFile(
  { files, tools }: Session,
  { file, isBare, dataFrom }: Flat,
): Promise<{ path: string; hasHeader: boolean }> {
  if (isBare && encodingOf(file.charset) === "utf-8") return { path: file.path, hasHeader: file.header !== false };
  const path = files.scratch();
  const dataIn = (lines: Line[]): string =>
    lines.reduce(
      (all, { number, text, after }) => (number < dataFrom ? all : all + (number > dataFrom ? after : "") + text),
      "",
    );
  await writeLines(file, path, tools.signal, dataIn);
  return { path, hasHeader: false };
}

function chooseTypes({ names, fields, delimiter, file }: Flat, profile: readonly Sighting[][]): TypedText[] {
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
function rowsOfCopy(flat: Flat, copy: readonly string[], onErrors: string): string {
  const { names, file, delimiter, widest } = flat;
  const cells = Array.from({ length: Math.max(widest, names.length) + 1 }, (_, i) => `c${i + 1}`);
  const [own, beyond] = [cells.slice(0, names.length), cells.slice(names.length)];
  const joined = `concat_ws(${literal(delimiter)}, ${cells.join(", ")})`;
  const holdsAny = (some: string[]): string => `regexp_matches(concat(${some.join(", ")}), '[^\\s\ufdd1\ufdd2]')`;
  const isFaulty = `${own.at(-1)} IS NULL OR (${beyond[0]} IS NOT NULL AND ${holdsAny(beyond)})`;
  const count = `list_count([${cells.join(", ")}])`;
  return `
    SELECT ${numberIn("c0")} AS line, if(${isFaulty}, 'It should have ${names.length} fields, but has ' || ${count} || '.', NULL) AS fault,
      if(${isFaulty}, ${restored(joined, file, delimiter)}, NULL) AS record,
      ${own.map((cell, i) => `${cleaned(flat, restored(cell, file, delimiter))} AS ${textColumn(i)}`).join(", ")}
    FROM ${readCopy(copy, file, delimiter, cells.length, onErrors)} WHERE c1 >= '!' AND c1 < '~' OR c1 IS NULL OR ${startsQuoted("c0")} OR ${holdsAny(cells)}${file.keepEmptyRows ? ` OR ${own.at(-1)} IS NOT NULL` : ""}`;
}

async function readThoroughly(session: Session, flat: Flat): Promise<Read> {
  const { engine } = session;
  const { file, delimiter, dataFrom, names } = flat;
  const dataOf = (lines: Line[]): Line[] =>
    prepared(
      lines.filter(({ number }) => number >= dataFrom),
      file,
      delimiter,
    );
  const copy = flat.isWhole
    ? [flat.head]
    : await writeNumbered(session, file, { delimiter, mark: quoteOf(file) }, dataOf);
  await appendFile(copy.at(-1) as string, numbered([{ number: END, text: "end", after: "\n" }], file, delimiter));

  const [errors, scans] = [engine.newName(), engine.newName()];
  const split = await engine.hold(
    rowsOfCopy(flat, copy, `rejects_table = ${literal(errors)}, rejects_scan = ${literal(scans)}`),
  );
  let table = await withUnsplit(session, flat, `(${split})`, errors);

  const texts = names.map((_, i) => textColumn(i));
  const findTypes = async (): Promise<TypedText[]> =>
    chooseTypes(flat, await profileOf(engine, `${table} WHERE fault IS NULL`, texts));
  let types = await findTypes();
  const marked = flat.fields ? undefined : await withTotalMarked(engine, table, types);
  if (marked) {
    table = marked;
    types = await findTypes();
  }
  const record = `coalesce(record, concat_ws(${literal(delimiter)}, ${texts.map((text) => rewritten(flat, text)).join(", ")}))`;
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

/** Reads the file in the same scan as the work that follows. Undefined if its beginning or its end is uncertain. */
async function readByGuess(session: Session, flat: Flat): Promise<Read | undefined> {
  const { engine, request } = session;
  const { file, names, delimiter, head } = flat;
  const texts = names.map((_, i) => textColumn(i));
  const cells = texts.map((text, i) => `${flat.trims ? cleaned(flat, `c${i}`) : `c${i}`} AS ${text}`);
  const { path, hasHeader } = await plainFile(session, flat);
  if (await mayEndInTotal(path)) return undefined;
  const scan = `(SELECT ${cells.join(", ")} FROM read_csv(${literal(path)}, ${csvOptions(file, delimiter, names.length)}, header = ${hasHeader}))`;
  session.hasGuessed = true;

  const profile = await profileOf(engine.aside, `(${rowsOfCopy(flat, [head], "ignore_errors = true")})`, texts);
  const filled = profile.map((seen) => seen.reduce((sum, { count }) => sum + count, 0));
  const unseen = texts.filter((_, i) => filled[i] === 0 && flat.fields?.[i]?.type !== "string");
  const later = await profileOf(engine, scan, unseen);
  const whole = profile.map((seen, i) => later[unseen.indexOf(textColumn(i))] ?? seen);
  if (
    names.some(
      (name, i) =>
        inferReading(name, whole[i] ?? [], styleOf(whole, delimiter, file.decimalSeparator)).column.isAmbiguous,
    )
  )
    return undefined;
  const types = chooseTypes(flat, whole);

  // A row of empty fields must be left out, but each column that is looked at takes time. So one column that the
  // beginning always fills stands for all, and best one that the job reads anyway.
  const settings = JSON.stringify(request.with);
  const full = names.flatMap((name, i) => (filled[i] === Math.max(...filled) ? [{ name, text: textColumn(i) }] : []));
  const used = full.find(({ name }) => new RegExp(`\\b${name.replace(/\W/g, ".")}\\b`).test(settings));
  const witness = used?.text ?? textColumn(filled.indexOf(Math.max(...filled)));
  const rows = `(FROM ${scan} WHERE CASE WHEN ${witness} >= '!' THEN true WHEN trim(${witness}) <> '' THEN true ELSE ${WRONG_GUESS} END)`;
  const records = typed(rows, types, true);

  // A bad value in a declared field fails the job even if nothing uses the field.
  const checks = types.flatMap(({ field, reading: { column, parse } }) => {
    if (field?.nullable === false)
      return [
        `(${parse ? "" : "nullif(trim"}(${valueOf(column)})${parse ? "" : ", '')"} IS NOT NULL OR ${WRONG_GUESS})`,
      ];
    return field && parse ? [`coalesce(${valueOf(column)} = ${valueOf(column)}, true)`] : [];
  });
  return {
    records: checks.length > 0 ? { ...records, sql: `FROM (${records.sql}) WHERE ${checks.join(" AND ")}` } : records,
    // A bad row would show the guess to be wrong.
    rejects: (file.dataPolicy ?? "strict") === "strict" ? undefined : NO_REJECTS,
  };
}
