import { MINUS_SIGN, NUMBERS, PLACEHOLDER, TIME_PATTERNS, YEAR_LAST } from "./profile.ts";
import type { Shape, Sighting } from "./profile.ts";

// What `profileOf` does in SQL, for values that are at hand. A statement would take longer than a small file's values.

/** The days of any year, as patterns for a month and a day. */
export const MONTH_DAYS = [
  ["(?:0[1-9]|1[0-2])", "(?:0[1-9]|1\\d|2[0-8])"],
  ["(?:0[13-9]|1[0-2])", "(?:29|30)"],
  ["(?:0[13578]|1[02])", "31"],
] as const;
export const HOUR = "(?:[01]\\d|2[0-3])";
export const LEAP_YEAR = "(?:\\d\\d(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00)";
export const REAL_DAY = `(?:\\d\\d\\d\\d-(?:${MONTH_DAYS.map((each) => each.join("-")).join("|")})|${LEAP_YEAR}-02-29)`;
export const REAL_TIME = `${REAL_DAY}[T ]${HOUR}:[0-5]\\d(?::[0-5]\\d(?:\\.\\d{1,6})?)?`;

/** DuckDB also takes the midnight at the end of a day. */
const IS_REAL = new RegExp(`^(?:${REAL_DAY}|(?:${REAL_TIME}|${REAL_DAY}[T ]24:00(?::00(?:\\.0+)?)?)(?:[Z+-].*)?)$`);
const whole = (pattern: string): RegExp => new RegExp(`^(?:${pattern})$`);
const NUMBER_SHAPES = Object.entries(NUMBERS).map(([shape, each]) => [shape as Shape, whole(`[+-]?${each}`)] as const);
const TIME_SHAPES = Object.entries(TIME_PATTERNS).map(([shape, each]) => [shape as Shape, whole(each)] as const);
const IS_PLACEHOLDER = new RegExp(`^(?:${PLACEHOLDER.replace("(?i)", "")})$`, "i");
const IS_YEAR_LAST = new RegExp(`^(?:${YEAR_LAST})$`, "u");
const WITHOUT_PLACES: readonly Shape[] = ["other", "whole", "commaGroups", "pointGroups"];
const EXAMPLE_CHARACTERS = 60;

function shapeOf(text: string): Shape {
  if (!/^[-+.\d]/.test(text)) return /^(true|false)$/i.test(text) ? "boolean" : "other";
  if (text[4] === "-" && text[7] === "-")
    return (IS_REAL.test(text) && TIME_SHAPES.find(([, pattern]) => pattern.test(text))?.[0]) || "other";
  return NUMBER_SHAPES.find(([, pattern]) => pattern.test(text))?.[0] ?? "other";
}

/** As DuckDB's `trim`, which leaves tabs and line breaks. */
function trimmed(text: string): string {
  const isSpace = (at: number): boolean => text.charCodeAt(at) === 32 || /\p{Zs}/u.test(text.charAt(at));
  let [start, end] = [0, text.length];
  while (start < end && isSpace(start)) start++;
  while (start < end && isSpace(end - 1)) end--;
  return text.slice(start, end);
}

export class Tally {
  private readonly sightings = new Map<string, Sighting>();

  constructor(seen: readonly Sighting[] = []) {
    for (const each of seen) this.merge({ ...each });
  }

  add(value: string): this {
    const cell = trimmed(value);
    if (cell === "") return this;
    const hasMinusSign = cell.startsWith(MINUS_SIGN);
    const text = hasMinusSign && !cell.includes("-") ? `-${cell.slice(1)}` : cell;
    const [shape, bytes] = [shapeOf(text), Buffer.byteLength(text)];
    const places = WITHOUT_PLACES.includes(shape) ? 0 : (/[.,](\d+)$/.exec(text)?.[1]?.length ?? 0);
    this.merge({
      shape,
      isCode: shape !== "other" && /^(\+|-?0\d)/.test(text),
      isPlaceholder: shape === "other" && bytes < 10 && IS_PLACEHOLDER.test(text),
      isYearLast: shape === "other" && IS_YEAR_LAST.test(text),
      hasMinusSign,
      count: 1,
      digits: bytes - places - Math.sign(places),
      places,
      example:
        text.length <= EXAMPLE_CHARACTERS
          ? text
          : [...text.slice(0, 2 * EXAMPLE_CHARACTERS)].slice(0, EXAMPLE_CHARACTERS).join(""),
    });
    return this;
  }

  /** The commonest first. */
  get seen(): Sighting[] {
    return [...this.sightings.values()]
      .map((each) => ({ ...each }))
      .sort((a, b) => b.count - a.count || (a.example < b.example ? -1 : 1));
  }

  private merge(more: Sighting): void {
    const kind = kindOf(more);
    const known = this.sightings.get(kind);
    if (!known) return void this.sightings.set(kind, more);
    known.count += more.count;
    known.hasMinusSign ||= more.hasMinusSign;
    known.digits = Math.max(known.digits, more.digits);
    known.places = Math.max(known.places, more.places);
    if (more.example < known.example) known.example = more.example;
  }
}

/** A column has one sighting of each kind. */
export const kindOf = ({ shape, isCode, isPlaceholder, isYearLast }: Sighting): string =>
  isPlaceholder ? "placeholder" : isYearLast ? "year last" : isCode ? `${shape} code` : shape;
