import type { Field } from "../schema.ts";
import { isNumberShape, PLACEHOLDER } from "./profile.ts";
import type { Sighting } from "./profile.ts";
import type { Separator } from "./separators.ts";
import { HOUR, kindOf, LEAP_YEAR, MONTH_DAYS, REAL_DAY, REAL_TIME, Tally } from "./tally.ts";

// Patterns for the values that would add nothing to a column's profile but their count. They are matched against the
// bytes of UTF-8. No value may match two alternatives, or a row that fails would be tried in every combination.

/** How a value stands in a file. */
export interface Syntax {
  /** Any text that is not empty. Absent where only numbers can stand. */
  any?: string;
  /** What follows a value. */
  end: string;
  hasComma: boolean;
}

const OFFSET = "(?:Z|[+-](?:0\\d|1[0-4])(?::?[0-5]\\d)?)";
/** Every number of the profile, and some texts that are none. */
const NUMBER_LIKE =
  "(?:[+-]|\\xe2\\x88\\x92)?(?:\\d*[.,]?\\d+(?:[eE][+-]?\\d+)?|\\d{1,3}(?:(?:[., ]|\\xc2\\xa0|\\xe2\\x80\\xaf)\\d{3})+(?:[.,]\\d+)?)";
/** Beyond this length a text that starts like a number is none that any type holds, and is not worth the search. */
const MOST_NUMBER_BYTES = 80;
const SHORT_DIGITS = 18;

export const inAnyCase = (pattern: string): string =>
  pattern.replace(/\\.|[a-z]/g, (each) => (each.length > 1 ? each : `[${each}${each.toUpperCase()}]`));
export const escaped = (text: string): string =>
  Buffer.from(text)
    .toString("latin1")
    .replace(/\W/g, (each) => `\\x${each.charCodeAt(0).toString(16).padStart(2, "0")}`);

const unsigned = (digits: number): string => `(?:[1-9]\\d{0,${digits - 1}}|0)`;
/** The profile counts a sign among the digits. */
const signed = (digits: number): string =>
  digits > 1 ? `(?:${unsigned(digits)}|-${unsigned(digits - 1)})` : unsigned(digits);

function patternOf(sighting: Sighting): string | undefined {
  const { digits, places } = sighting;
  const [mark, group] = /comma/i.test(sighting.shape) ? [",", "\\."] : ["\\.", ","];
  const thousand = `-?[1-9]\\d{0,2}${mark}\\d{3}`;
  const fraction = `${mark}\\d{1,${places}}`;
  switch (kindOf(sighting)) {
    case "whole":
      // No integer is written as -0.
      return digits > 1 ? `(?:[1-9]\\d{0,${digits - 1}}|0|-[1-9]\\d{0,${digits - 2}})` : "\\d";
    case "whole code":
      return `(?:0\\d{1,${digits - 1}}|\\+\\d{1,${digits - 1}})`;
    case "point":
    case "comma":
      return digits > 0 ? `${places < 3 ? "" : `(?!${thousand}(?!\\d))`}${signed(digits)}${fraction}` : undefined;
    case "pointOrThousand":
    case "commaOrThousand":
      return `(?=[-\\d]{1,${digits}}${mark})${thousand}`;
    case "groupedPoint":
    case "groupedComma":
      return `(?=[-\\d${group}]{1,${digits}}${mark})-?[1-9]\\d{0,2}(?:${group}\\d{3})+${fraction}`;
    case "exponent":
      return `(?![-+.\\deE]{${digits + 1}})-?\\d(?:\\.\\d{1,16}[eE][+-]?|[eE][+-])\\d{1,3}`;
    case "date":
      return `(?!0)${REAL_DAY}`;
    case "timestamp":
      return `(?!0)${REAL_TIME}`;
    case "instant":
      return `(?!0)${REAL_TIME}${OFFSET}`;
    case "boolean":
      return inAnyCase("true|false");
    case "placeholder":
      return inAnyCase(PLACEHOLDER.replace("(?i)", ""));
    default:
      return undefined;
  }
}

/** The values of a column, of which only some are looked at. The others are known to match `pattern`. */
export class KnownValues extends Tally {
  /** The kinds that a pattern has let by, and of which there may be more than were counted. */
  readonly uncounted = new Set<string>();

  /** It matches no empty text. */
  pattern({ any, end, hasComma }: Syntax): string {
    const { seen } = this;
    const hasWords = any !== undefined && seen.some((each) => each.shape === "other" && !each.isPlaceholder);
    const patterns = seen.flatMap((each) => {
      if ((hasWords && !isNumberShape(each.shape)) || (!hasComma && /comma|grouped/i.test(each.shape))) return [];
      const pattern = patternOf(each);
      if (pattern) this.uncounted.add(kindOf(each));
      return pattern ?? [];
    });
    if (hasWords) {
      for (const each of seen) if (!isNumberShape(each.shape)) this.uncounted.add(kindOf(each));
      const isShort = `(?![\\d.,]{${MOST_NUMBER_BYTES}})`;
      patterns.push(`(?!(?=[-+.\\d \\xe2])${isShort} *${NUMBER_LIKE} *${end})${any}`);
    }
    return `(?:${patterns.join("|") || "(?!)"})`;
  }
}

/**
 * The positions of the columns whose `verdict` could rest on how many of the `passed` rows hold which kind of value.
 * Only those need to be counted in full.
 */
export function undecided(
  profile: readonly Sighting[][],
  uncounted: readonly ReadonlySet<string>[],
  passed: number,
  verdict: (profile: readonly Sighting[][]) => string,
): number[] {
  if (passed === 0) return [];
  const usual = verdict(profile);
  return profile.flatMap((seen, i) => {
    const sways = (each: Sighting): boolean =>
      uncounted[i]?.has(kindOf(each)) === true &&
      verdict(profile.with(i, new Tally([...seen, { ...each, count: passed }]).seen)) !== usual;
    return seen.length > 1 && seen.some(sways) ? [i] : [];
  });
}

/** A pattern for values that fit the field for certain, though others may too. Undefined if all do. */
export function surelyFitting(field: Field, separator: Separator): string | undefined {
  const { type, scale, format, nullable } = field;
  const number = (digits: number, places: number): string =>
    `-?\\d{1,${digits}}${places > 0 ? `(?:${escaped(separator)}\\d{1,${places}})?` : ""}`;
  switch (type) {
    case "string":
      return nullable === false ? "(?! |\\xc2\\xa0|\\xe1\\x9a\\x80|\\xe2[\\x80\\x81]|\\xe3\\x80\\x80)[^]+?" : undefined;
    case "boolean":
      return inAnyCase("true|false|t|f|yes|no|y|n|0|1");
    case "integer":
      return number(SHORT_DIGITS, 0);
    case "decimal":
      return number(Math.min(SHORT_DIGITS, 38 - (scale ?? 0)), scale ?? SHORT_DIGITS);
    case "number":
      return number(SHORT_DIGITS, 2 * SHORT_DIGITS);
    default:
      if (format) return inFormat(format, type);
      return type === "date" ? REAL_DAY : `${REAL_DAY}|(?!0)${REAL_TIME}${OFFSET}?`;
  }
}

/** Only formats of numbers with something between them are understood. */
function inFormat(format: string, type: Field["type"]): string {
  const codes = type === "date" ? "dmY" : "dmYHMS";
  const isKnown = new RegExp(`^(%[${codes}][-./:T ]?)+$`).test(format) && !/%(.).*%\1/.test(format);
  if (!isKnown || ![..."dmY"].every((code) => format.includes(code))) return "(?!)";
  const days = [...MONTH_DAYS.map((each) => ["[12]\\d{3}", ...each]), [`(?=[12])${LEAP_YEAR}`, "02", "29"]];
  const patterns = days.map(([Y, m, d]) => {
    const parts: Record<string, string | undefined> = { Y, m, d, H: HOUR, M: "[0-5]\\d", S: "[0-5]\\d" };
    return format.replace(/%(.)|./g, (each, code?: string) => (code ? (parts[code] as string) : escaped(each)));
  });
  return patterns.join("|");
}

/** Whether a value is sure to fit its field. An empty one is NULL. */
export function fitTest(field: Field | undefined, separator: Separator): (value: string) => boolean {
  const source = field && surelyFitting(field, separator);
  if (!source) return () => true;
  const pattern = new RegExp(`^(?:${source})$`);
  return (value) => (value === "" ? field.nullable !== false : pattern.test(Buffer.from(value).toString("latin1")));
}

/** A pattern for the values that are known, and are sure to fit. It matches an empty text if the field may be NULL. */
export function knownFitting(
  values: KnownValues,
  syntax: Syntax,
  field: Field | undefined,
  separator: Separator,
): string {
  const sure = field && surelyFitting(field, separator);
  // A text need only start well, and its end may be far.
  const test = !sure ? "" : field.type === "string" ? `(?=${sure})` : `(?=(?:${sure})${syntax.end})`;
  return `(?:${test}${values.pattern(syntax)})${field?.nullable === false || !syntax.any ? "" : "?"}`;
}
