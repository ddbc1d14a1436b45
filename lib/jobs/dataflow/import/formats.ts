import { quote } from "../../../base/problems.ts";
import { ident, literal } from "../../../records/records.ts";
import type { Field } from "../../../records/schema.ts";
import { isNumber, isWhole } from "./metadata.ts";
import type { CloverField } from "./metadata.ts";
import { undecided } from "./remarks.ts";

// How Clover reads and writes a field as text, by Java's patterns for dates and numbers.

const TIME_LETTERS = new Map(
  Object.entries({
    ...{ yyyy: "%Y", yy: "%y", MMMM: "%B", MMM: "%b", MM: "%m", M: "%-m", dd: "%d", d: "%-d", EEEE: "%A", EEE: "%a" },
    ...{ HH: "%H", H: "%-H", hh: "%I", h: "%-I", mm: "%M", m: "%-M", ss: "%S", s: "%-S", SSS: "%g", a: "%p" },
  }),
);
const NUMBER_PATTERN = /^(?<grouped>#*,(?=[#0]{3}(\.|$)))?#*(?<zeros>0*)(\.(?=[#0])(?<fixed>0*)(?<optional>#*))?$/;
/** Beyond these, Java pads a float's shortest digits with zeros where DuckDB goes on with its exact value. */
const MOST_FLOAT_PLACES = 6;

function refuse({ name, settings }: CloverField, setting: keyof CloverField["settings"]): never {
  return undecided(
    `The ${setting} ${quote(settings[setting] ?? "")} of the field ${quote(name)} has no exact counterpart. Treat the field as a string, and convert it in a MAP.`,
  );
}

const isEnglish = ({ settings: { locale = "en" } }: CloverField): boolean =>
  /^en([._](US|GB|AU|CA|IE|NZ))?$/i.test(locale);

/** In the codes of strftime. */
function timeFormatOf(field: CloverField): string {
  const { format = "yyyy-MM-dd", timeZone } = field.settings;
  if (timeZone && !/^(Etc\/)?(UTC|GMT)$/.test(timeZone)) refuse(field, "timeZone");
  // Joda has another rule for the century.
  const pattern = format.replace(/^java:|^joda:(?!.*(?<!y)yy(?!y))/i, "");
  const parts = [...pattern.matchAll(/''|'((?:[^']|'')*)'|([A-Za-z])\2*|[^]/g)].map(([all, text, letter]) =>
    letter
      ? (TIME_LETTERS.get(all) ?? refuse(field, "format"))
      : (text ?? all).replaceAll("''", "'").replaceAll("%", "%%"),
  );
  if (!isEnglish(field) && parts.some((part) => /^%[AaBbp]$/.test(part))) refuse(field, "locale");
  return parts.join("");
}

/** For a source whose values have types. */
export function typedField({ name, kind, scale, settings }: CloverField): Field {
  const type = kind === "long" ? "integer" : kind === "date" ? "timestamp" : kind;
  return { name, type, scale, nullable: settings.nullable?.toLowerCase() === "false" ? false : undefined };
}

/** For a flat file that is read. */
export function parsedField(field: CloverField): Field {
  const { format } = field.settings;
  if (field.kind === "date") {
    const codes = timeFormatOf(field);
    // Java takes a missing year to be 1970, and DuckDB 1900.
    if (!/%[Yy]/.test(codes)) refuse(field, "format");
    return { ...typedField(field), type: /%-?[HIMSg]/.test(codes) ? "timestamp" : "date", format: codes };
  }
  if (isNumber(field) && !isEnglish(field)) refuse(field, "locale");
  if (format && !format.startsWith("excel:") && !(isNumber(field) && NUMBER_PATTERN.test(format)))
    refuse(field, "format");
  return typedField(field);
}

/** To Java, the digits of `SSS` count milliseconds, so `.5` is 0.005 seconds and not 0.5. */
const endsInMilliseconds = ({ format = "" }: Field): boolean => /[.,:]%g$/.test(format);

/** What the reader declares. `asJavaReads` parses what this leaves as text. */
export const asRead = (field: Field): Field =>
  endsInMilliseconds(field) ? { name: field.name, type: "string", nullable: field.nullable } : field;

/**
 * SQL for the time that Java would have read, if DuckDB reads another. Java puts a year of two digits in the hundred
 * years that end 20 years from now, and with `hh` but no AM or PM it takes 12 for midnight.
 */
export function asJavaReads(field: Field): string | undefined {
  const { name, type, format = "" } = field;
  const isText = endsInMilliseconds(field);
  const padded = `regexp_replace(regexp_replace(nullif(trim(${ident(name)}), ''), '\\d+$', '00\\0'), '0*(\\d{3})$', '\\1')`;
  const read = isText ? `strptime(${padded}, ${literal(format)})` : ident(name);
  const hasHalfDay = /%-?I/.test(format) && !format.includes("%p");
  const time = hasHalfDay ? `if(hour(${read}) = 12, ${read} - INTERVAL 12 HOUR, ${read})` : read;
  if (!format.includes("%y")) return hasHalfDay || isText ? time : undefined;
  return `if(${time} >= current_date + INTERVAL 20 YEAR, ${time} - INTERVAL 100 YEAR, ${time})::${type.toUpperCase()}`;
}

/** SQL for the text that Clover writes to a flat file. Undefined if Stepyard writes the column so by itself. */
export function writtenText(field: CloverField): string | undefined {
  const { kind, name, scale, settings } = field;
  const value = ident(name);
  const format = settings.format?.startsWith("excel:") && kind !== "date" ? undefined : settings.format;
  if (kind === "string") return undefined;
  if (kind === "date") return `strftime(${value}, ${literal(timeFormatOf(field))})`;
  if (kind === "boolean") return format ? refuse(field, "format") : `${value}::VARCHAR`;
  // With a locale and no pattern, Java groups the thousands and rounds to three places.
  if (!isEnglish(field) || (settings.locale && !format)) refuse(field, "locale");
  if (format) return numberText(field, format);
  if (kind === "number") return `replace(regexp_replace(${value}::VARCHAR, '-?nan', 'NaN'), 'inf', 'Infinity')`;
  if (kind !== "decimal") return `${value}::VARCHAR`;
  return scale === undefined ? undefined : `${value}::DECIMAL(38,${scale})::VARCHAR`;
}

function numberText(field: CloverField, pattern: string): string {
  const {
    grouped,
    zeros = "",
    fixed = "",
    optional = "",
  } = NUMBER_PATTERN.exec(pattern)?.groups ?? refuse(field, "format");
  const [value, places] = [ident(field.name), fixed.length + optional.length];
  const isFloat = field.kind === "number";
  const isExact = isFloat ? places <= MOST_FLOAT_PLACES : isWhole(field) || (field.scale ?? Infinity) <= places;
  if (!isExact || (grouped && zeros.length > 1)) refuse(field, "format");

  // Java's signs for these depend on its version.
  const finite = `if(NOT isfinite(${value}), error(${literal(`The field ${field.name} is infinite or NaN.`)}), ${value})`;
  let text = isFloat ? `printf('%.${places}f', ${finite})` : `${value}::DECIMAL(38,${places})::VARCHAR`;
  const replace = (from: string, to: string): string => (text = `regexp_replace(${text}, '${from}', '${to}')`);
  if (optional) replace(`${fixed ? "" : "\\.?"}0{1,${optional.length}}$`, "");
  if (zeros.length > 1) {
    replace("\\d", `${zeros}\\0`);
    replace(`^(-?)0*(\\d{${zeros.length},})`, "\\1\\2");
  }
  if (zeros === "" && fixed) replace("^(-?)0\\.", "\\1.");
  if (!grouped) return text;
  const thousands = `reverse(regexp_replace(reverse(regexp_extract(${text}, '^-?(\\d*)', 1)), '(\\d{3})\\B', '\\1,', 'g'))`;
  return `regexp_replace(${text}, '^(-?)\\d*', '\\1' || ${thousands})`;
}
