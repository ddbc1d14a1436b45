import { stat } from "node:fs/promises";
import { JobFailure } from "../../../job-kit/failure.ts";
import { valueOf } from "../../records.ts";
import type { Session } from "../../session.ts";
import { profileOf } from "../../values/profile.ts";
import { inferReading } from "../../values/readings.ts";
import { styleOf } from "../../values/separators.ts";
import { encodingIn, hasOwnDelimiter, writeLines } from "../lines.ts";
import type { Line } from "../lines.ts";
import { writeNumbered } from "../numbered-copy.ts";
import { fieldsFor, noRejects, textColumn, typed, WRONG_GUESS } from "../text-table.ts";
import type { Read, TypedText } from "../text-table.ts";
import { mayEndInTotal, withTotalMarked } from "../total-row.ts";
import { quoteOf } from "./cells.ts";
import { csvOptions, findLayout, prepared } from "./layout.ts";
import { chooseTypes, judged, rowsOfCopy, scanOf, splitRows } from "./rows.ts";
import type { Flat, FlatSource, PlainFile } from "./rows.ts";
import { readBySifting } from "./sifting.ts";

// There are three ways to read a flat file, which give the same records. Each is slower than the one before it, and
// takes the files that that one cannot: by a guess, by sifting, and thoroughly.

/** To sift so much takes no longer than to make a guess, and cannot make the job start again. */
const MOST_UNGUESSED_BYTES = 4 << 20;

export async function readFlatFile(session: Session, file: FlatSource): Promise<Read> {
  const layout = await findLayout(session, file);
  const declared = file.fields?.map(({ name }) => name);
  if (layout.names.length === 0 && !declared)
    throw new JobFailure("InvalidFile", `${file.name} is empty, so its columns are not known.`);
  if (layout.unitsLine && !declared)
    throw new JobFailure(
      "AmbiguousFile",
      `${file.name}, line ${layout.unitsLine}: It seems to hold units, and not a record. Remove it, or declare the fields. ` +
        "With the columns declared as numbers, `dataPolicy: lenient` drops it.",
    );
  const names = declared && (file.header === false || layout.names.length === 0) ? declared : layout.names;
  const flat = { ...layout, names, file, fields: file.fields && fieldsFor(names, file.fields, file.name) };
  if (layout.passedOver > 0)
    session.tools.log(`Lines passed over above the table in ${file.name}: ${layout.passedOver}.\n`);
  let made: Promise<PlainFile> | undefined;
  const plain = (): Promise<PlainFile> => (made ??= plainFile(session, flat));
  const isLarge = !flat.isWhole && (await stat(file.path)).size > MOST_UNGUESSED_BYTES;
  const isGuessed = isLarge && !session.isThorough && !hasOwnDelimiter(file) && file.quoteChar !== "both";
  return (
    (isGuessed ? await readByGuess(session, flat, await plain()) : undefined) ??
    (await readBySifting(session, flat, plain)) ??
    readThoroughly(session, flat)
  );
}

/** The file, if DuckDB can read it as it stands. Else a copy of its data in UTF-8. */
async function plainFile({ files, tools }: Session, { file, isBare, dataFrom }: Flat): Promise<PlainFile> {
  if (isBare && (await encodingIn(file)) === "utf-8")
    return { path: file.path, hasHeader: file.header !== false, firstLine: 1 };
  const path = files.scratch();
  const dataIn = (lines: Line[]): string =>
    lines.reduce(
      (all, { number, text, after }) => (number < dataFrom ? all : all + (number > dataFrom ? after : "") + text),
      "",
    );
  await writeLines(file, path, tools.signal, dataIn);
  return { path, hasHeader: false, firstLine: dataFrom };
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
  let table = await splitRows(session, flat, copy);

  const texts = names.map((_, i) => textColumn(i));
  const findTypes = async (): Promise<TypedText[]> =>
    chooseTypes(flat, await profileOf(engine, `${table} WHERE fault IS NULL`, texts));
  let types = await findTypes();
  const marked = flat.fields ? undefined : await withTotalMarked(engine, table, types);
  if (marked) {
    table = marked;
    types = await findTypes();
  }
  return judged(session, flat, table, types);
}

/** Reads the file in the same scan as the work that follows. Undefined if its beginning or its end is uncertain. */
async function readByGuess(session: Session, flat: Flat, { path, hasHeader }: PlainFile): Promise<Read | undefined> {
  const { engine, request } = session;
  const { file, names, delimiter, head } = flat;
  const texts = names.map((_, i) => textColumn(i));
  if (await mayEndInTotal(path)) return undefined;
  const scan = scanOf(flat, path, `${csvOptions(file, delimiter, names.length)}, header = ${hasHeader}`);
  session.hasGuessed = true;

  const profile = await profileOf(engine.aside, `(${rowsOfCopy(flat, [head], "ignore_errors = true")})`, texts);
  const filled = profile.map((seen) => seen.reduce((sum, { count }) => sum + count, 0));
  const isUnseen = (i: number): boolean => (profile[i] ?? []).every(({ isPlaceholder }) => isPlaceholder);
  const unseen = texts.filter((_, i) => isUnseen(i) && flat.fields?.[i]?.type !== "string");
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
    rejects: noRejects(file.dataPolicy),
  };
}
