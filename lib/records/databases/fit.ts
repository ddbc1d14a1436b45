import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { QueryFailure } from "../engine.ts";
import {
  carry,
  cellOf,
  define,
  EMPTY_TYPE,
  isNumeric,
  isTemporal,
  literal,
  MARK,
  storedType,
  textOf,
  valueOf,
} from "../records.ts";
import type { Column, Records } from "../records.ts";
import type { Container, Filling, TableColumn } from "./database.ts";
import { arrayFromJson, intervalPattern, isJsonList, partsOf } from "./postgres/literals.ts";

// Every database rounds or cuts some values without a word. So each value is held against its column before it is sent.

const MISFIT = "cannot hold the value";
const NUMBER = "[+-]?(\\d+\\.?\\d*|\\.\\d+)([eE][+-]?\\d{1,4})?";
/** A server's own texts for dates that DuckDB has no value for, or would write in another way. */
const FOREIGN_DATE = "^0000|^\\d{4}-(00|\\d\\d-00)|^\\d{6,}-| BC$";
/** DuckDB gives each step of an expression its own buffer, so the checks of 1,000 columns at once would fill its memory. */
const COLUMNS_AT_ONCE = 100;

const matches = (text: string, pattern: string): string => `regexp_full_match(${text}, ${literal(pattern)})`;
/** DuckDB would take the year 0 for 1 BC, and the BC after a time for the name of a zone. */
const isBeforeYearOne = (text: string): string => `regexp_matches(${text}, '^0000| BC *$')`;
const significant = (text: string): string => `trim(regexp_replace(${text}, '[eE].*|\\D', '', 'g'), '0')`;

/** The decimal places that a number needs, which are fewer than none for 1200. */
function placesOf(text: string): string {
  const exponent = `coalesce(try_cast(regexp_extract(${text}, '[eE](.*)', 1) AS INTEGER), 0)`;
  const zeros = `strlen(regexp_extract(replace(${text}, '.', ''), '^[^eE]*?(0*)([eE]|$)', 1))`;
  return `strlen(regexp_extract(${text}, '\\.(\\d*)', 1)) - ${zeros} - ${exponent}`;
}

/** SQL for the text to send, and for the tests that a value must pass. */
type Form = [text: string, ...tests: string[]];

function asMoney(column: Column, { places = 2, hasDecimalComma }: TableColumn, [number, ...tests]: Form): Form {
  const [mark, group] = hasDecimalComma ? [",", "\\."] : ["\\.", ","];
  if (isNumeric(column)) return [hasDecimalComma ? `replace(${number}, '.', ',')` : number, ...tests];
  const amount = `\\d+([${group}\\pZ]\\d{3})*(${mark}\\d{0,${places}}0*)?`;
  return [number, matches(number, `[^\\d.,]*${amount}([^\\d.,]\\D*)?`)];
}

function asNumber(column: Column, { kind, places }: TableColumn): Form {
  if (column.type === "BOOLEAN") return [`${valueOf(column)}::INTEGER::VARCHAR`];
  const text = isNumeric(column) ? textOf(column) : `trim(${textOf(column)})`;
  const tests: string[] = [];
  // The code 007 is not the number 7.
  if (!isNumeric(column))
    tests.push(`${matches(text, `${NUMBER}|(?i:nan|-?inf(inity)?)`)} AND NOT regexp_matches(${text}, '^(\\+|-?0\\d)')`);
  const own = /INT/.test(column.type) ? 0 : Number(/^DECIMAL\(\d+,(\d+)/.exec(column.type)?.[1] ?? Infinity);
  if (places !== undefined && own > places) tests.push(`${significant(text)} = '' OR ${placesOf(text)} <= ${places}`);
  const float = kind.toUpperCase();
  if (kind !== "exact" && column.type !== float)
    tests.push(`${significant(`try_cast(${text} AS ${float})::VARCHAR`)} = ${significant(text)}`);
  // PostgreSQL does not take 7.00 as an integer.
  return [kind === "exact" && places === 0 && own > 0 ? `regexp_replace(${text}, '\\.0*$', '')` : text, ...tests];
}

/** A time with an offset is sent in UTC, which is the zone of every connection. A server would drop the offset. */
function asTime(column: Column, { kind, places = 6, hasZone }: TableColumn): Form {
  const written = isTemporal(column) ? `${valueOf(column)}::VARCHAR` : `trim(${textOf(column)})`;
  const isPrecise = `NOT regexp_matches(${written}, ':\\d\\d\\.\\d{${places}}\\d*[1-9]')`;
  const clock = `-?\\d+:[0-5]\\d(:[0-5]\\d(\\.\\d+)?)?${hasZone ? "(Z| ?[+-][\\d:]+)?" : ""}`;
  if (kind === "time") return [written, matches(written, clock), isPrecise];
  if (column.type === "DATE") return [written];
  if (column.type === "TIMESTAMP_NS" && kind === "timestamp") return [written, isPrecise];
  const isForeign = `regexp_matches(${written}, ${literal(FOREIGN_DATE)})`;
  const instant = isTemporal(column)
    ? `${valueOf(column)}::TIMESTAMP`
    : `if(regexp_matches(${written}, '^(\\d{4}|-?infinity)'), try_cast(${written} AS TIMESTAMPTZ)::TIMESTAMP, NULL)`;
  const text = `${instant}::${kind === "date" ? "DATE::" : ""}VARCHAR`;
  const isWhole = kind === "date" ? `${instant}::DATE = ${instant}` : `${instant} IS NOT NULL`;
  if (isTemporal(column)) return [text, isWhole, isPrecise];
  // It goes as it is, so it must have nothing for the server to drop.
  const dropped = kind === "date" ? " [\\d:.+-]*[1-9]" : hasZone ? "$^" : ":.*[+-][\\d:]*[1-9]";
  const isKept = `NOT regexp_matches(${written}, ${literal(dropped)})`;
  return [`if(${isForeign}, ${written}, ${text})`, `if(${isForeign}, ${isKept}, ${isWhole})`, isPrecise];
}

/**
 * Text files hold bytes as \x00ff5c41. DuckDB and older exports write \x00\xFF\x5CA, where \x00AB is three bytes. So
 * capital letters after the first byte could mean either, and are refused.
 */
function asBytes(column: Column, { isPadded, length }: TableColumn): Form {
  const text = textOf(column);
  const isEscaped = `NOT ${matches(text, "\\\\x[0-9a-fA-F]{2}([0-9a-fA-F]{2})+")} AND try_cast(${text} AS BLOB)::VARCHAR = ${text}`;
  const hex =
    column.type === "BLOB"
      ? `hex(${valueOf(column)})`
      : `CASE WHEN NOT contains(${text}, '\\x') THEN hex(encode(${text})) WHEN ${matches(text, "\\\\x([0-9a-f]{2})*")} THEN substr(${text}, 3)
          WHEN ${isEscaped} THEN hex(try_cast(${text} AS BLOB)) END`;
  const isKnown = column.type === "BLOB" ? [] : [`${hex} IS NOT NULL`];
  return [hex, ...isKnown, ...(isPadded ? [`strlen(${hex}) = ${2 * (length ?? 1)}`] : [])];
}

/** A number that was not read from text, such as MySQL's BIT, is the value of the bits and not their spelling. */
function asBits(column: Column, { length, isPadded }: TableColumn): Form {
  if (column.type === "BOOLEAN") return [`${valueOf(column)}::INTEGER::VARCHAR`];
  if (!/INT(EGER)?$/.test(column.type) || column.hasText) return [textOf(column)];
  const bits = `bin(${valueOf(column)})`;
  return [
    isPadded ? `lpad(${bits}, greatest(${length}, strlen(${bits}))::INTEGER, '0')` : bits,
    `${valueOf(column)} >= 0`,
  ];
}

/** SQL for whether the server would keep each of the values inside a text. It reads them itself, so none is converted. */
function holdsParts(text: string, { shape, parts }: Container, depth: number): string {
  const column = { name: `${MARK}part${depth}`, type: "VARCHAR" };
  const part = valueOf(column);
  const checks = parts.flatMap((tableColumn, i) => {
    const tests = tableColumn.container
      ? [holdsParts(part, tableColumn.container, depth + 1)]
      : testsOfPart(column, tableColumn);
    if (tests.length === 0) return [];
    const list = shape === "record" ? `[${partsOf(text, shape)}[${i + 1}]]` : partsOf(text, shape);
    return [
      `len(list_filter(${list}, lambda ${part}: ${part} IS NOT NULL AND NOT coalesce(${all(tests)}, false))) = 0`,
    ];
  });
  return all(checks);
}

function testsOfPart(column: Column, tableColumn: TableColumn): string[] {
  const part = valueOf(column);
  if (tableColumn.kind === "binary") return [matches(part, "\\\\x([0-9a-f]{2})*|[^\\\\]*")];
  const hasOffset = `regexp_matches(${part}, ':.*([+-][\\d:]*[1-9]| [A-Za-z/_]{3,})')`;
  const dropsOffset = (tableColumn.kind === "timestamp" || tableColumn.kind === "date") && !tableColumn.hasZone;
  const [, ...tests] = checkedForm(column, { ...tableColumn, refusesZeroByte: false });
  return dropsOffset ? [...tests, `NOT ${hasOffset}`] : tests;
}

function asContainer(column: Column, container: Container): Form {
  const given = sentText(column);
  // An item of a JSON list that is a text could be a JSON value of its own, or the spelling of one.
  const takesList = container.shape === "array" && container.parts[0]?.kind !== "json";
  const text = takesList ? `if(${isJsonList(given)}, ${arrayFromJson(given)}, ${given})` : given;
  const holds = `list_transform([${text}], lambda whole: whole IS NOT NULL AND ${holdsParts("whole", container, 0)})[1]`;
  return [text, holds];
}

export const isNested = ({ type }: Pick<Column, "type">): boolean => /\]$|^(STRUCT|MAP)\(/.test(type);

const all = (tests: readonly string[]): string => ["true", ...tests].map((test) => `(${test})`).join(" AND ");

/** As JSON, a FLOAT in a list would gain digits, and bytes would be in DuckDB's own form. */
export function sentText(column: Column): string {
  const value = valueOf(column);
  if (/^FLOAT\[\d*\]$/.test(column.type)) return `to_json(${value}::VARCHAR[]::DOUBLE[])::VARCHAR`;
  if (column.type === "BLOB[]") return `to_json(list_transform(${value}, lambda x: '\\x' || lower(hex(x))))::VARCHAR`;
  return isNested(column) ? `to_json(${value})::VARCHAR` : textOf(column);
}

function formOf(column: Column, tableColumn: TableColumn): Form {
  const { kind, length, isPadded } = tableColumn;
  if (column.type === EMPTY_TYPE) return ["NULL::VARCHAR"];
  if (tableColumn.container) return asContainer(column, tableColumn.container);
  if (tableColumn.isMoney) return asMoney(column, tableColumn, asNumber(column, tableColumn));
  if (kind === "exact" || kind === "float" || kind === "double") return asNumber(column, tableColumn);
  if (kind === "date" || kind === "timestamp" || kind === "time") return asTime(column, tableColumn);
  if (kind === "binary") return asBytes(column, tableColumn);
  if (kind === "bits") return asBits(column, tableColumn);
  const text = kind === "text" && column.cells && column.hasText ? cellOf(column) : sentText(column);
  if (kind === "boolean")
    return [`try_cast(${text} AS BOOLEAN)::INTEGER::VARCHAR`, `try_cast(${text} AS BOOLEAN) IS NOT NULL`];
  return [
    text,
    ...(length === undefined ? [] : [`${tableColumn.countsBytes ? "strlen" : "length"}(${text}) <= ${length}`]),
    ...(isPadded ? [`${text} NOT LIKE '% '`] : []),
  ];
}

/** It may be meant as a JSON string, or as the JSON that it spells. Only an object or a list is taken for the latter. */
const isStringForJson = ({ isJsonString }: Column, { type }: TableColumn): boolean =>
  isJsonString === true && /^jsonb?$/i.test(type);

function checkedForm(column: Column, tableColumn: TableColumn): Form {
  const [text, ...tests] = formOf(column, tableColumn);
  if (tableColumn.pattern !== undefined) tests.push(matches(text, tableColumn.pattern));
  if (tableColumn.refusesZeroByte) tests.push(`NOT contains(${text}, chr(0))`);
  if (isStringForJson(column, tableColumn)) tests.push(`regexp_matches(${text}, '^\\s*[\\[{]')`);
  // PostgreSQL's bits come as a text such as 10, which MySQL would take for ten.
  if (/^bit\(/.test(tableColumn.type) && tableColumn.kind === "exact" && column.type === "VARCHAR")
    tests.push(`NOT ${matches(text, "[01]{2,}")}`);
  return [text, ...tests];
}

function misfit({ column, tableColumn }: Filling): string {
  const start = `The column ${quote(tableColumn.name)}, of the type ${tableColumn.type}, ${MISFIT} `;
  const shown = `coalesce('"' || replace(left(${textOf(column)}, 60), chr(0), '\\0') || '"', 'NULL')`;
  const usual = literal(remedyFor(column, tableColumn));
  const ifZero = "'Remove the character U+0000, or load the value into a binary column.'";
  const remedy = tableColumn.refusesZeroByte ? `if(contains(${textOf(column)}, chr(0)), ${ifZero}, ${usual})` : usual;
  return `error(${literal(start)} || ${shown} || ' unchanged. ' || ${remedy})`;
}

function remedyFor(column: Column, tableColumn: TableColumn): string {
  if (isStringForJson(column, tableColumn))
    return "It is a string in the source. Use to_json in a sql job to keep it one, or declare the field as a string to store what it spells.";
  if (column.steadyType && (column.typeWarning || column.isScaleOpen) && !column.isInferred)
    return "Cast, round or replace it in the source's query, or declare the field as a string.";
  if (tableColumn.kind === "binary" && column.type !== "BLOB")
    return "Write bytes as \\x and pairs of hex digits in lower case.";
  return "Widen the column, or convert the value first.";
}

/** SQL for the value as text, or in hex if the table column is binary. It fails the query if the table column would change the value. */
export function fittedText(filling: Filling): string {
  const { column, tableColumn } = filling;
  const [text, ...tests] = checkedForm(column, tableColumn);
  const ifNull = tableColumn.refusesNull ? misfit(filling) : "NULL";
  return `CASE WHEN ${valueOf(column)} IS NULL THEN ${ifNull} WHEN ${all(tests)} THEN ${text} ELSE ${misfit(filling)} END`;
}

/** For a copy to JSON Lines, whose null is read as NULL. */
export function withoutJsonNull(records: Records): Records {
  if (!records.columns.some(({ type }) => type === "JSON")) return records;
  const list = records.columns.map((column) => {
    if (column.type !== "JSON") return carry(column);
    const value = valueOf(column);
    const fault = `The column ${quote(column.name)} of a JSON Lines file ${MISFIT} null of JSON apart from NULL. Replace it in the source's query, or copy to Parquet.`;
    const isNull = matches(`${value}::VARCHAR`, "\\s*null\\s*");
    return define(column, `CASE WHEN ${isNull} THEN error(${literal(fault)}) ELSE ${value} END`, textOf(column));
  });
  return { ...records, sql: `SELECT ${list.join(", ")} FROM (${records.sql})` };
}

export function inGroups<T>(columns: readonly T[]): T[][] {
  return Array.from({ length: Math.ceil(columns.length / COLUMNS_AT_ONCE) }, (_, i) =>
    columns.slice(i * COLUMNS_AT_ONCE, (i + 1) * COLUMNS_AT_ONCE),
  );
}

/** The same, for a table column of one of DuckDB's own types. */
export function fittedValue(filling: Filling): string {
  const { column, tableColumn } = filling;
  const [value, cast] = [valueOf(column), (sql: string): string => `try_cast(${sql} AS ${tableColumn.type})`];
  if (column.type === tableColumn.type) return value;
  if (tableColumn.kind === "binary") return `unhex(${fittedText(filling)})`;
  const isAlike = isNested(column) && isNested(tableColumn);
  const fitted = cast(isAlike ? value : fittedText(filling));
  const tests = [isAlike ? `try_cast(${fitted} AS ${column.type}) = ${value}` : `${fitted} IS NOT NULL`];
  // A cast from text rounds the numbers and cuts the times inside a list or a struct.
  if (isNested(tableColumn) && !isAlike) tests.push(`${digitsIn(`${fitted}::VARCHAR`)} = ${digitsIn(textOf(column))}`);
  if (isTemporal(tableColumn) && column.type === "VARCHAR") tests.push(`NOT ${isBeforeYearOne(value)}`);
  return `CASE WHEN ${value} IS NULL OR ${all(tests)} THEN ${fitted} ELSE ${misfit(filling)} END`;
}

const digitsIn = (text: string): string =>
  `list_sort(regexp_extract_all(regexp_replace(${text}, '\\\\u\\w{4}|(\\d)[eE][+-]?\\d+', '\\1', 'g'), '[1-9]'))`;

/** The records with their declared types. A value that the type lacks, such as NaN, fails a query that uses its column. */
export function steady(records: Records): Records {
  const isStray = ({ type, steadyType }: Column): boolean => type === "VARCHAR" && steadyType !== undefined;
  if (!records.columns.some(isStray)) return records;
  const typed = (column: Column): Column => ({ name: column.name, type: storedType(column) });
  const list = records.columns.map((column) =>
    isStray(column)
      ? define(typed(column), fittedValue({ column, tableColumn: tableColumnOf(column) }))
      : carry(column),
  );
  return {
    sql: `SELECT ${list.join(", ")} FROM (${records.sql})`,
    columns: records.columns.map((column) => (isStray(column) ? typed(column) : column)),
  };
}

const SECOND_PLACES: Record<string, number> = { TIMESTAMP_S: 0, TIMESTAMP_MS: 3, TIMESTAMP_NS: 9 };

export function tableColumnOf(column: Column): TableColumn {
  const [name, type] = [column.name, storedType(column)];
  if (type === "FLOAT" || type === "DOUBLE") return { name, type, kind: type === "FLOAT" ? "float" : "double" };
  if (isNumeric(column) || type === "BIGNUM")
    return { name, type, kind: "exact", places: Number(/,(\d+)/.exec(type)?.[1] ?? 0) };
  if (isTemporal(column))
    return { name, type, kind: type === "DATE" ? "date" : "timestamp", places: SECOND_PLACES[type] };
  if (type === "INTERVAL") return { name, type, kind: "other", pattern: intervalPattern("second", 6) };
  if (type === "TIME WITH TIME ZONE") return { name, type, kind: "time", hasZone: true };
  const kinds: Record<string, TableColumn["kind"]> = {
    TIME: "time",
    BLOB: "binary",
    BOOLEAN: "boolean",
    VARCHAR: "text",
  };
  return { name, type, kind: kinds[type] ?? "other" };
}

/** For `catch`: a value that does not fit is no fault of anyone's SQL. */
export function namedMisfit(error: unknown): never {
  const isMisfit = error instanceof QueryFailure && error.message.includes(MISFIT);
  throw isMisfit ? new JobFailure("ValueDoesNotFit", error.message, { cause: error }) : error;
}
