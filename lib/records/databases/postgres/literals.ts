import { literal } from "../../records.ts";
import type { Container } from "../database.ts";

// DuckDB's SQL that builds and takes apart PostgreSQL's texts for arrays, ranges and composite values.

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;

const everyMatch = (text: string, pattern: string, group = 0): string =>
  `regexp_extract_all(${text}, ${literal(pattern)}, ${group}, 's')`;

function unquoted(list: string, empty: string): string {
  const inner = String.raw`regexp_replace(if(x[1] = '"', x[2:-2], x), '\\(.)|"(")', '\1\2', 'gs')`;
  return `list_transform(${list}, lambda x: if(upper(x) = '${empty}', NULL, ${inner}))`;
}

/** The texts of the values inside a container, as a list. */
export function partsOf(text: string, shape: Container["shape"]): string {
  if (shape === "numbers") return everyMatch(text, String.raw`-?\d*\.?\d+(?:[eE][+-]?\d+)?`);
  if (shape === "multirange") return everyMatch(text, String.raw`[\[(](?:${QUOTED}|[^\])"])*[\])]`);
  if (shape === "array") {
    const withoutBounds = String.raw`regexp_replace(${text}, '^\s*\[[^{]*=', '')`;
    return unquoted(everyMatch(withoutBounds, String.raw`${QUOTED}|[^{},"\s](?:[^{},"]*[^{},"\s])?`), "NULL");
  }
  const inner = String.raw`regexp_extract(${text}, '^\s*[\[(](.*)[\])]\s*$', 1, 's')`;
  return unquoted(everyMatch(`${inner} || ','`, String.raw`((?:${QUOTED}|\\.|[^,"\\])*),`, 1), "");
}

export const isJsonList = (text: string): string => `(starts_with(ltrim(${text}), '[') AND json_valid(${text}))`;

/** A JSON list as an array, or NULL if it holds an object. It goes token by token, so numbers keep their digits. */
export function arrayFromJson(text: string): string {
  const escaped = String.raw`replace(replace(x ->> '$', '\', '\\'), '"', '\"')`;
  const token = `if(x[1] = '"', '"' || ${escaped} || '"', translate(x, '[]', '{}'))`;
  const array = `array_to_string(list_transform(${everyMatch(text, `${QUOTED}|[^"]+`)}, lambda x: ${token}), '')`;
  return `if(contains(regexp_replace(${text}, ${literal(QUOTED)}, '', 'g'), '{'), NULL, ${array})`;
}

/** From the largest. */
const UNITS = [
  ["year", "y(ears?|rs?)?"],
  ["month", "mon(th)?s?"],
  ["day", "d(ays?)?|w(eeks?)?"],
  ["hour", "h(ours?|rs?)?"],
  ["minute", "m(in(ute)?s?)?"],
] as const;

/** The intervals that a column such as `interval day to hour` or `interval(3)` keeps whole. */
export function intervalPattern(smallestUnit: string, places: number): string {
  const last = UNITS.findIndex(([unit]) => unit === smallestUnit);
  const fraction = String.raw`(\.\d{0,${places}}0*)?`;
  const isFull = last < 0;
  const [hours, minutes] = [isFull || last >= 3 ? "\\d+" : "0+", isFull || last >= 4 ? "\\d+" : "0+"];
  const clock = `${hours}:${minutes}(:${isFull ? `\\d+${fraction}` : "0+(\\.0*)?"})?`;
  const whole = (isFull ? UNITS : UNITS.slice(0, last + 1)).map(([, names]) => `\\d+ *(${names})`);
  // The server turns a part of a day or an hour into smaller units, but rounds a part of a month or a year.
  const seconds = [
    `\\d+${fraction} *(s(ec(ond)?s?)?)?`,
    String.raw`\d+\.\d{1,${places + 1}} *(${UNITS.slice(2)
      .map(([, names]) => names)
      .join("|")})`,
    ...(places >= 3 ? ["\\d+ *(ms|milliseconds?)"] : []),
    ...(places >= 6 ? ["\\d+ *(us|microseconds?)"] : []),
  ];
  const term = `[+-]?(${[clock, ...whole, ...(isFull ? seconds : ["\\d+"]), ...(last === 0 ? [] : ["\\d+-\\d+"])].join("|")})`;
  const isoUnits = ["Y", "M", "[WD]"];
  const isoDate = `(-?\\d+(${isoUnits.slice(0, isFull ? undefined : last + 1).join("|")}))*`;
  const isoTime = `(T(-?${hours}H)?(-?${minutes}M)?(-?${isFull ? `\\d+${fraction}` : "0+"}S)?)?`;
  return `(?i)[@ ]*(${term}([ ,]+${term})*( ago)?|P${isoDate}${isoTime}|-?infinity) *`;
}
