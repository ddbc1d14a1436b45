import { arrayFromJson, isJsonList, partsOf } from "../../databases/postgres-literals.ts";
import { canonicalText, microsOf } from "../interpret.ts";
import { marked } from "../json-reader.ts";
import { isTemporal, MARK, textOf, valueOf } from "../records.ts";
import type { Column } from "../records.ts";
import { numberKey } from "../spellings.ts";

// Each gives SQL that is the same for all spellings of a value. A text that spells no such value stays as it is.

const fits = (text: string, pattern: string): string => `regexp_full_match(${text}, '${pattern}')`;
/** A cast would cut it to microseconds. */
const hasNanos = (text: string): string => `regexp_matches(${text}, '\\.\\d{6}\\d*[1-9]')`;

/** Works out `sql` once, however often `use` names it. */
function withValue(sql: string, name: string, use: (value: string) => string): string {
  return `list_transform([${sql}], lambda stepyard_${name}: ${use(`stepyard_${name}`)})[1]`;
}

/** 1.5e+3 is 1500, and 1e-30 has all its zeros. */
function inDigits(text: string): string {
  return withValue(`string_split(${numberKey(text)} || 'e1', 'e')`, "parts", (parts) => {
    const [digits, size] = [`ltrim(${parts}[1], '-')`, `${parts}[2]::INTEGER`];
    return `if(${parts}[1] LIKE '-%', '-', '') || CASE WHEN ${size} <= 0 THEN '0.' || repeat('0', -${size}) || ${digits}
      WHEN ${size} >= strlen(${digits}) THEN rpad(${digits}, ${size}, '0')
      ELSE left(${digits}, ${size}) || '.' || substr(${digits}, ${size} + 1) END`;
  });
}

/** Numbers, times and booleans. 12E4 may be a code. */
export function value(text: string): string {
  const bare = `if(${fits(text, "(?i) *([-.\\d][-+.:\\dtze ]*|true|false) *")}, trim(${text}), ${text})`;
  return withValue(
    bare,
    "value",
    (it) =>
      `CASE WHEN ${fits(it, "-?\\d(\\.\\d+[eE][+-]?|[eE][+-])\\d{1,3}|-?\\.\\d+|-0")} THEN ${inDigits(it)} ELSE ${canonicalText(it)} END`,
  );
}

/** The same, for a text that stands beside a number. */
export function number(text: string): string {
  return `CASE WHEN ${fits(text, "-?(0|[1-9]\\d*)\\.\\d*[1-9]|-?[1-9]\\d*")} THEN ${text}
    WHEN ${fits(text, "(?i)-?(nan|inf|infinity)")} THEN replace(${text}::DOUBLE::VARCHAR, '-nan', 'nan')
    WHEN ${fits(text, " *-?(0|[1-9]\\d*)(\\.\\d*)?([eE][+-]?\\d{1,3})? *")} THEN ${inDigits(`trim(${text})`)}
    ELSE ${value(text)} END`;
}

/** For DuckDB's text of a decimal with a scale, which has no 0 before the point if it has no room for one. */
export const decimal = (text: string): string => `rtrim(rtrim(regexp_replace(${text}, '^(-?)\\.', '\\10.'), '0'), '.')`;

/** An amount such as -$1,234.50 or 1.234,50 €. A currency has fewer than three places, or else more than one mark. */
export function money(text: string): string {
  const amount = `regexp_replace(regexp_extract(${text}, '\\d.*\\d|\\d'), '[.,](\\d\\d?)$', '_\\1')`;
  const digits = `replace(regexp_replace(${amount}, '[^\\d_]', '', 'g'), '_', '.')`;
  const signed = `if(regexp_matches(${text}, '[-(]'), '-', '') || ${digits}`;
  return `if(${fits(text, "[^\\d]*\\d[\\d.,\\pZ]*[^\\d]*")}, ${inDigits(`(${signed})`)}, ${text})`;
}

/** Of a network or a device. */
export const address = (text: string): string =>
  `if(${fits(text, "(?i)[\\da-f]{2}([-:][\\da-f]{2})+")}, replace(lower(${text}), '-', ':'), regexp_replace(lower(${text}), '^([\\d.]+)/32$|^(.*:.*)/128$', '\\1\\2'))`;

/** A value of one of DuckDB's types. A server's time may be beyond them, as 838:59:59 is. */
export function cast(text: string, type: string): string {
  const isOther = type.startsWith("TIME") ? `NOT ${fits(text, " *\\d\\d?:.*")}` : "false";
  const rest = `regexp_replace(${text}, '(:\\d\\d)\\.0+$|(:\\d\\d\\.\\d*[1-9])0+$', '\\1\\2')`;
  return `coalesce(if(${isOther} OR ${hasNanos(text)}, NULL, try_cast(${text} AS ${type})::VARCHAR), ${rest})`;
}

/** A time with no offset is in `zone`. */
export function instant(column: Column, zone: string): string {
  const text = isTemporal(column) ? `${valueOf(column)}::VARCHAR` : `nullif(trim(${textOf(column)}), '')`;
  if (isTemporal(column) && column.type !== "TIMESTAMP_NS")
    return `coalesce('@' || (${microsOf(column, zone)}), ${text})`;
  const nanos = `rtrim(regexp_extract(${text}, '\\.\\d{6}(\\d+)', 1), '0')`;
  const isTime = `regexp_matches(${text}, '^\\d{4}') AND NOT regexp_matches(${text}, '^0000| BC$')`;
  const other = `if(${isTime}, try(epoch_us(${text}::TIMESTAMPTZ)), NULL)`;
  const micros = isTemporal(column) ? other : `coalesce(${microsOf(column, zone)}, ${other})`;
  return `coalesce('@' || ${micros} || if(${nanos} = '', '', '.' || ${nanos}), ${text})`;
}

/** As a database takes a text for a binary column. */
export const bytes = (text: string): string =>
  `CASE WHEN ${fits(text, "\\\\x([0-9a-f]{2})*")} THEN unhex(substr(${text}, 3))
    ELSE coalesce(if(contains(${text}, '\\x'), try_cast(${text} AS BLOB), NULL), encode(${text})) END`;

export const unquoted = (text: string): string =>
  `CASE WHEN starts_with(ltrim(${text}), '"') AND json_valid(${text}) THEN nullif(${text} ->> '$', '') ELSE ${text} END`;

/** Sorts keys, and drops spaces and escapes. Numbers go through as marked strings, since DuckDB would round them. */
export function json(text: string): string {
  const [digits, rest] = [`split_part(stepyard_part, '"', 1)`, `substr(stepyard_part, instr(stepyard_part, '"') + 1)`];
  const respelled = `lambda stepyard_part, stepyard_place: if(stepyard_place = 1, stepyard_part, ${numberKey(digits)} || ${rest})`;
  return withValue(text, "json", (it) => {
    const parts = `string_split(json_normalize(${marked(it)})::VARCHAR, '"${MARK}')`;
    return `CASE WHEN json_valid(${it}) THEN '${MARK}' || array_to_string(list_transform(${parts}, ${respelled}), '') ELSE ${it} END`;
  });
}

/** A JSON list or an array of PostgreSQL, as its braces and its items. */
export function items(text: string): string {
  return withValue(`coalesce(if(${isJsonList(text)}, ${arrayFromJson(text)}, NULL), ${text})`, "array", (array) => {
    const shape = `regexp_replace(${array}, '"([^"\\\\]|\\\\.)*"|[^{},]', '', 'gs')`;
    const item = `CASE stepyard_item WHEN 't' THEN 'true' WHEN 'f' THEN 'false' ELSE ${value("stepyard_item")} END`;
    const list = `list_transform(${partsOf(array, "array")}, lambda stepyard_item: ${item})`;
    const isArray = `${fits(array, "(?s)\\{.*\\}")} AND (${array} = '{}' OR NOT json_valid(${array}))`;
    return `if(${isArray}, ${shape} || to_json(${list})::VARCHAR, ${array})`;
  });
}
