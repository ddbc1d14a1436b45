import { writeFile } from "node:fs/promises";
import { LIMITS } from "../../base/limits.ts";
import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { NO_BULK } from "../bulk.ts";
import { checkNames, literal, MARK } from "../records.ts";
import type { DataPolicy, Field } from "../schema.ts";
import type { Session } from "../session.ts";
import { isNumberShape, profileOf } from "../values/profile.ts";
import type { Sighting } from "../values/profile.ts";
import { declaredReading, inferReading, textReading } from "../values/readings.ts";
import type { Reading } from "../values/readings.ts";
import { csvOptions } from "./flat-layout.ts";
import { numberIn } from "./lines.ts";
import type { TextFile } from "./lines.ts";
import { writeNumbered } from "./numbered-copy.ts";
import { applyPolicy, fieldsFor, textColumn } from "./text-table.ts";
import type { Read } from "./text-table.ts";

// DuckDB reads a JSON number as a float. So each is first made a string with a mark, which keeps its digits.

export interface JsonOptions {
  fields?: readonly Field[];
  dataPolicy?: DataPolicy;
  /** One more column, the last, which holds each record's whole text. */
  lineColumn?: string;
}

/** JSON names its columns only in its records. Work that can do without them catches this. */
export class NoRecords extends JobFailure {
  constructor(name: string) {
    super("InvalidFile", `${name} holds no records, so its columns are not known. Declare its fields.`);
  }
}

const UP_TO_A_NUMBER = `((?:"(?:[^"\\\\]|\\\\.)*"|[^"\\d-])*)(-?\\d[\\d.eE+-]*)`;
/** To look a key up takes as long as the record is wide. From here on, a record with all keys in order is read through. */
const MANY_KEYS = 200;
const STYLE = { given: ".", takesComma: false } as const;
/** No JSON text holds it. */
const DELIMITER = "\x01";

/** The last match must not begin inside a string, so a number is added for it to end on, and then cut off. */
export const marked = (json: string): string =>
  `left(regexp_replace(${json} || ' 0', '${UP_TO_A_NUMBER}', '\\1"${MARK}\\2"', 'g'), -5)`;
const unmarked = (json: string): string => `regexp_replace(${json}, '"${MARK}([^"]*)"', '\\1', 'g')`;
const pointerTo = (...keys: string[]): string =>
  literal(keys.map((key) => `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`).join(""));

export async function readJsonLines(session: Session, file: TextFile & JsonOptions): Promise<Read> {
  const copy = await writeNumbered(session, file, { delimiter: DELIMITER, mark: "" }, (lines) =>
    lines
      .filter(({ text }) => text.trim() !== "")
      .map((line) => ({ ...line, text: line.text.replaceAll(DELIMITER, "\ufffd\x02") })),
  );
  const rows = `
    SELECT ${numberIn("c0")} AS line, if(json_valid(c1), ${marked("c1")}, c1) AS json
    FROM read_csv([${copy.map(literal).join(", ")}], ${csvOptions({ quotedStrings: false }, DELIMITER, 2, true)}, header = false)`;
  return fromObjects(session, file.name, rows, file);
}

/** The list at `path` in a JSON document. A lone object is one record. */
export async function readDocument(
  session: Session,
  name: string,
  text: string,
  path: readonly string[],
  options: JsonOptions,
): Promise<Read> {
  const file = session.files.scratch();
  await writeFile(file, text);
  const list = await session.engine.table(
    `SELECT json_extract(${marked("content")}, ${pointerTo(...path)}) AS list FROM read_text(${literal(file)})`,
  );
  if (await session.engine.count({ sql: `FROM ${list} WHERE list IS NULL` }))
    throw new JobFailure("InvalidInput", `${name} has no field ${quote(path.join("."))}.`);
  const items = `SELECT if(json_type(list) = 'ARRAY', json_extract(list, '$[*]'), [list]) AS items FROM ${list}`;
  return fromObjects(
    session,
    name,
    `SELECT generate_subscripts(items, 1) AS line, unnest(items)::VARCHAR AS json FROM (${items})`,
    options,
  );
}

interface Key {
  name: string;
  /** Of its values that are not null: each first character, where a number's is the mark. */
  starts: string[];
}

async function fromObjects(
  session: Session,
  name: string,
  rows: string,
  { fields, dataPolicy, lineColumn }: JsonOptions,
): Promise<Read> {
  const { engine } = session;
  const objects = await engine.hold(`
    SELECT line, json, CASE WHEN NOT json_valid(json) THEN 'It is not JSON.' WHEN json_type(json) <> 'OBJECT' THEN 'It is not a JSON object.' END AS fault
    FROM (${rows})`);
  const keys = await engine.rows<Key>(`
    SELECT name, coalesce(list(DISTINCT CASE WHEN starts_with(value, '"${MARK}') THEN '${MARK}' WHEN value[1] = 'f' THEN 't' ELSE value[1] END) FILTER (value <> 'null'), []) AS starts
    FROM (SELECT line, generate_subscripts(names, 1) AS ordinal, unnest(names) AS name, unnest(list_transform(json_extract(json, '$.*'), lambda part: left(part::VARCHAR, 4))) AS value
      FROM (SELECT line, json, json_keys(json) AS names FROM (${objects}) WHERE fault IS NULL))
    GROUP BY name ORDER BY min((line, ordinal)) LIMIT ${LIMITS.columns + 1}`);
  if (keys.length > LIMITS.columns)
    throw new JobFailure("InvalidFile", `${name} has more than the limit of ${LIMITS.columns} keys.`);
  // JSON leaves out what is empty, so a declared field may be in no record.
  const absent = (fields ?? []).filter(
    (field) => !keys.some((key) => key.name.toLowerCase() === field.name.toLowerCase()),
  );
  keys.push(...absent.map((field) => ({ name: field.name, starts: [] })));
  if (keys.length === 0 && (await engine.count({ sql: objects })) === 0) throw new NoRecords(name);
  const names = keys.map((key) => key.name);
  checkNames(names, name);
  await engine.expect({ ...NO_BULK, columns: names.length });
  const declared = fields && fieldsFor(names, fields, name);

  const texts = keys.map(({ starts }, i) => {
    const isScalar = starts.every((start) => !"{[".includes(start)) && (starts.length < 2 || declared);
    const text = isScalar
      ? `ltrim(scalars[${i + 1}], '${MARK}')`
      : unmarked(`nullif(parts[${i + 1}]::VARCHAR, 'null')`);
    return `${text} AS ${textColumn(i)}`;
  });
  const extracted = (extract: string): string => {
    const byKey = `${extract}(if(fault IS NULL, json, '{}'), [${names.map((key) => pointerTo(key)).join(", ")}]::VARCHAR[])`;
    if (names.length < MANY_KEYS) return byKey;
    const hasAll = `json_keys(if(fault IS NULL, json, '{}')) = [${names.map(literal).join(", ")}]`;
    return `if(${hasAll}, ${extract}(json, '$.*'), ${byKey})`;
  };
  const parts = `${extracted("json_extract")} AS parts, ${extracted("json_extract_string")} AS scalars`;
  if (lineColumn) texts.push(`${unmarked("json")} AS ${textColumn(keys.length)}`);
  // Only a policy that sets bad records aside needs their text.
  const json = (dataPolicy ?? "strict") === "strict" ? "NULL::VARCHAR AS json" : "json";
  const table = `(${await engine.hold(
    `SELECT ${["line, fault", json, ...texts].join(", ")} FROM (SELECT *, ${parts} FROM (${objects}))`,
  )})`;
  await engine.release(objects);
  const profile = await profileOf(
    engine,
    table,
    names.map((_, i) => textColumn(i)),
  );
  const types = keys.map((key, i) => {
    const [field, seen = []] = [declared?.[i], profile[i]];
    const reading = field ? declaredReading(field, seen, STYLE) : readingOf(key, seen);
    if (!field && key.starts.join() === '"') reading.column.isJsonString = true;
    return { field, reading };
  });
  if (lineColumn) types.push({ field: undefined, reading: textReading(lineColumn) });
  const read = await applyPolicy(session, name, table, types, unmarked("json"), dataPolicy);
  if (names.length === 0)
    throw new JobFailure(
      "InvalidFile",
      `${name} holds no record with a key, so its columns are not known. Declare its fields.`,
    );
  return read;
}

/** A JSON string stays text unless it is a date or a time. Nested and mixed values stay JSON. */
function readingOf({ name, starts }: Key, seen: readonly Sighting[]): Reading {
  const [start, other] = starts;
  const asJson = textReading(name, { type: "JSON" });
  if (other !== undefined && starts.includes(MARK)) {
    const disorder = `The column ${quote(name)} holds both numbers and other values. Mend that, or declare the column's type.`;
    return textReading(name, { type: "JSON", disorder, isInferred: true });
  }
  if (other !== undefined) return textReading(name, { type: "JSON", isInferred: true });
  if (start === "{" || start === "[") return asJson;
  const missing = seen.find(({ isPlaceholder }) => isPlaceholder);
  const rest = seen.filter((each) => each !== missing);
  if (missing && rest.length > 0 && rest.every(({ shape, isCode }) => isNumberShape(shape) && !isCode)) {
    const disorder = `The column ${quote(name)} holds numbers as strings, and ${quote(missing.example)}. Mend that, or declare the column's type.`;
    return textReading(name, { disorder });
  }
  if (start === '"' && (seen.length === 0 || seen.some(({ shape }) => shape === "boolean" || isNumberShape(shape))))
    return textReading(name);
  const reading = inferReading(name, seen, STYLE);
  return reading.parse ? reading : start === MARK ? asJson : textReading(name, { disorder: reading.column.disorder });
}
