import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { EMPTY_TYPE, isNumeric, literal } from "../records.ts";
import type { Column } from "../records.ts";
import type { Field } from "../schema.ts";
import { isNumberShape, isoText, MINUS_SIGN, SPACES, TIME_PATTERNS } from "./profile.ts";
import type { Shape, Sighting } from "./profile.ts";
import { ambiguity, has, separatorOf, shownBy, total } from "./separators.ts";
import type { NumberStyle, Separator } from "./separators.ts";

// Chooses how a column of text becomes values. DuckDB's casts round, drop leading zeros and cut off times without a
// word, so a text is cast only if it fits a pattern under which nothing is lost.

/** Each function takes SQL for a text that is not empty, and gives SQL. */
export interface Reading {
  column: Column;
  /** What it takes, in words. */
  expects: string;
  /** Absent for a column of text. */
  parse?: {
    fits: (text: string) => string;
    value: (text: string) => string;
    /** The text to write: as it was, but with a decimal point and no grouping. */
    written: (text: string) => string;
    /** A cheap test that DuckDB's own `cast` of the text lost nothing. If it fails, `fits` decides. */
    isExact?: (text: string, cast: string) => string;
  };
}

const SHAPES: Record<Separator, readonly Shape[]> = {
  ".": [
    "whole",
    "point",
    "pointOrThousand",
    "commaOrThousand",
    "groupedPoint",
    "commaGroups",
    "exponent",
    "spacedPoint",
    "spaceGroups",
  ],
  ",": [
    "whole",
    "comma",
    "pointOrThousand",
    "commaOrThousand",
    "groupedComma",
    "pointGroups",
    "spacedComma",
    "spaceGroups",
  ],
};
const FRACTIONS: Record<Separator, readonly Shape[]> = {
  ".": ["point", "pointOrThousand", "groupedPoint", "spacedPoint"],
  ",": ["comma", "commaOrThousand", "groupedComma", "spacedComma"],
};
const MOST_DIGITS = 38;
/** DuckDB is much quicker up to here. */
const SHORT_DIGITS = 18;

const allAre = (seen: readonly Sighting[], shapes: readonly Shape[]): boolean =>
  seen.every(({ shape }) => shapes.includes(shape));
const matches = (text: string, pattern: string): string => `regexp_full_match(${text}, ${literal(` *(${pattern}) *`)})`;
const trimmed = (text: string): string => `trim(${text})`;

interface NumberForm {
  separator: Separator;
  /** Absent for a float. */
  size?: { digits: number; places: number };
  isGrouped: boolean;
  /** It has spaces between thousands, or a minus sign that is no hyphen. Each row then costs more. */
  isTypeset: boolean;
  /** The user has said that it is a number, so 007 is 7, and 7.00 a whole one. */
  isDeclared: boolean;
  /** It is a decimal even in a batch of whole numbers. */
  isDecimal?: boolean;
}

const isTypesetIn = (seen: readonly Sighting[]): boolean =>
  has(seen, "spacedPoint", "spacedComma", "spaceGroups") || seen.some(({ hasMinusSign }) => hasMinusSign);

function numberReading(name: string, form: NumberForm): Reading {
  const { separator, size, isGrouped, isTypeset, isDeclared, isDecimal } = form;
  const [mark, group] = separator === "." ? ["\\.", ","] : [",", "\\."];
  const { digits = 0, places = 0 } = size ?? {};
  const precision = digits + places <= SHORT_DIGITS ? SHORT_DIGITS : MOST_DIGITS;
  const type = !size
    ? "DOUBLE"
    : places === 0 && precision === SHORT_DIGITS && !isDecimal
      ? "BIGINT"
      : `DECIMAL(${precision},${places})`;
  const whole = `${isDeclared ? "[+-]?" : "-?"}(${isDeclared ? "\\d+" : "0|[1-9]\\d*"}${isGrouped ? `|[1-9]\\d{0,2}(${group}\\d{3})+` : ""})`;
  const decimals = [...(places > 0 ? [`\\d{1,${places}}`] : []), ...(isDeclared ? ["0*"] : [])].join("");
  const fraction = !size ? `${mark}\\d+` : decimals && mark + decimals;
  const pattern = `(${whole}${fraction && `(${fraction})?|-?${fraction}`})${size ? "" : "([eE][+-]?\\d+)?"}`;
  const plain = (text: string): string =>
    isTypeset ? `translate(${text}, '${MINUS_SIGN}${SPACES}', '-${String(group.at(-1)).repeat(SPACES.length)}')` : text;
  const written = (text: string): string => {
    const bare = isGrouped ? `replace(${plain(trimmed(text))}, '${group.at(-1)}', '')` : plain(trimmed(text));
    return separator === "," ? `replace(${bare}, ',', '.')` : bare;
  };
  const value = (text: string): string => `try_cast(${written(text)} AS ${type})`;
  const isExact = (text: string, cast: string): string => `${cast}::VARCHAR = ${text}`;
  return {
    column: { name, type, hasText: true },
    expects: !size ? "a number" : places === 0 ? "a whole number" : `a number with at most ${places} decimal places`,
    parse: {
      fits: (text) => `${matches(isTypeset ? plain(trimmed(text)) : text, pattern)} AND isfinite(${value(text)})`,
      value,
      written,
      isExact: size && separator === "." ? isExact : undefined,
    },
  };
}

function sizeOf(seen: readonly Sighting[], separator: Separator): { digits: number; places: number } {
  const isFraction = ({ shape }: Sighting): boolean => FRACTIONS[separator].includes(shape);
  const numbers = seen.filter(({ shape }) => SHAPES[separator].includes(shape));
  return {
    digits: Math.max(1, ...numbers.map((each) => each.digits + (isFraction(each) ? 0 : each.places))),
    places: Math.max(0, ...numbers.filter(isFraction).map(({ places }) => places)),
  };
}

function patternReading(name: string, type: string, pattern: string, expects: string, form = trimmed): Reading {
  const value = (text: string): string => `try_cast(${form(text)} AS ${type})`;
  const isPlain = (text: string): string => {
    if (type === "DATE") return `${text} LIKE '2___-__-__' AND NOT ends_with(${text}, ' ')`;
    if (type === "BOOLEAN") return `(${text} = 'true' OR ${text} = 'false')`;
    return `regexp_full_match(${text}, ${literal(pattern)})`;
  };
  return {
    column: { name, type, hasText: true },
    expects,
    parse: {
      fits: (text) => `${matches(text, pattern)} AND ${value(text)} IS NOT NULL`,
      value,
      written: trimmed,
      isExact: (text, cast) => `${cast} IS NOT NULL AND ${isPlain(text)}`,
    },
  };
}

const asTime = (text: string): string => isoText(trimmed(text));
const dateReading = (name: string): Reading =>
  patternReading(name, "DATE", TIME_PATTERNS.date, "a date like 2026-03-01");

/** For times that DuckDB would write as they stand, that is a quicker test than the pattern. */
function asDuckDbWrites({ parse, ...reading }: Reading, [commonest]: readonly Sighting[]): Reading {
  if (!parse || !/^.{10} .{8}$/.test(commonest?.example ?? "") || reading.column.type !== "TIMESTAMP")
    return { ...reading, parse };
  const isExact = (text: string, cast: string): string => `strlen(${text}) = 19 AND ${cast}::VARCHAR = ${text}`;
  return { ...reading, parse: { ...parse, isExact } };
}

/** A time with no offset is taken as UTC where it stands among times that have one. */
function timeReading(name: string, shapes: readonly (keyof typeof TIME_PATTERNS)[]): Reading {
  const type = shapes.includes("instant") ? "TIMESTAMP WITH TIME ZONE" : "TIMESTAMP";
  return patternReading(
    name,
    type,
    shapes.map((shape) => TIME_PATTERNS[shape]).join("|"),
    "a time like 2026-03-01 14:30:00",
    asTime,
  );
}

export const textReading = (name: string, more?: Partial<Column>): Reading => ({
  column: { name, type: "VARCHAR", ...more },
  expects: "text",
});

const withTraits = (reading: Reading, traits: Partial<Column>): Reading => ({
  ...reading,
  column: { ...reading.column, ...traits },
});

export function inferReading(name: string, seen: readonly Sighting[], style: NumberStyle): Reading {
  const reading = readingThatFits(name, seen, style);
  const isMostlyWords = 2 * total(seen.filter(({ shape }) => isNumberShape(shape))) < total(seen);
  return withTraits(reading, {
    isInferred: true,
    ...(isNumeric(reading.column) && { isScaleOpen: true }),
    ...(reading.column.typeWarning && { isMostlyWords }),
  });
}

function readingThatFits(name: string, seen: readonly Sighting[], style: NumberStyle): Reading {
  if (seen.length === 0)
    return {
      column: { name, type: EMPTY_TYPE },
      expects: "nothing",
      parse: { fits: () => "false", value: () => "NULL", written: trimmed },
    };
  if (allAre(seen, ["boolean"])) return patternReading(name, "BOOLEAN", "(?i:true|false)", "true or false");
  if (allAre(seen, ["date"])) return dateReading(name);
  if (allAre(seen, ["date", "timestamp"])) return asDuckDbWrites(timeReading(name, ["date", "timestamp"]), seen);
  if (allAre(seen, ["instant"])) return timeReading(name, ["instant"]);

  const numbers = seen.filter(({ shape }) => isNumberShape(shape));
  const telling = seen.filter(({ isPlaceholder }) => !isPlaceholder);
  const [commonest] = telling;
  if (commonest?.isYearLast)
    return textReading(name, {
      disorder: `The column ${quote(name)} is read as text, since it holds ${quote(commonest.example)}. Declare it as a date with a \`format\`.`,
    });
  if (numbers.length === 0 || 2 * total(numbers) < total(telling)) return textReading(name);
  const separator = separatorOf(numbers, style);
  if (!separator) return textReading(name, { typeWarning: ambiguity(name, seen), isAmbiguous: true });
  const size = sizeOf(seen, separator);
  const isList =
    (has(seen, "spaceGroups") || (!style.given && has(seen, "commaGroups", "pointGroups"))) &&
    !shownBy(seen, style.takesComma);
  const stray =
    seen.find(
      ({ shape, isCode }) => isCode || !SHAPES[separator].includes(shape) || (isList && shape.endsWith("Groups")),
    ) ??
    (size.digits + size.places > MOST_DIGITS ||
    (has(seen, "exponent") && seen.some(({ shape, digits }) => shape === "whole" && digits > 15))
      ? seen[0]
      : undefined);
  if (stray)
    return textReading(name, {
      typeWarning: `The column ${quote(name)} is read as text, since it holds ${quote(stray.example)}. Mend that, or declare the column's type.`,
    });
  const isGrouped = !allAre(
    seen,
    separator === "." ? ["whole", "point", "pointOrThousand", "exponent"] : ["whole", "comma", "commaOrThousand"],
  );
  return numberReading(name, {
    separator,
    size: has(seen, "exponent") ? undefined : size,
    isGrouped,
    isTypeset: isTypesetIn(seen),
    isDeclared: false,
  });
}

export function declaredReading(
  { name, type, scale, format }: Field,
  seen: readonly Sighting[],
  style: NumberStyle,
): Reading {
  if (type === "string") return textReading(name);
  if (type === "boolean") return patternReading(name, "BOOLEAN", "(?i:true|false|t|f|yes|no|y|n|0|1)", "true or false");
  if (type === "date" || type === "timestamp") {
    if (format) return formatReading(name, type, format);
    return type === "date"
      ? dateReading(name)
      : withTraits(timeReading(name, ["date", "timestamp", ...(has(seen, "instant") ? ["instant" as const] : [])]), {
          steadyType: "TIMESTAMP",
        });
  }
  const separator = separatorOf(seen, { ...style, takesComma: true });
  if (!separator) throw new JobFailure("AmbiguousFile", ambiguity(name, seen));
  const found = sizeOf(seen, separator);
  const places =
    type === "integer" ? 0 : (scale ?? Math.min(found.places, MOST_DIGITS - Math.min(found.digits, SHORT_DIGITS)));
  const reading = numberReading(name, {
    separator,
    size: type === "number" ? undefined : { ...found, places },
    isGrouped: true,
    isTypeset: isTypesetIn(seen),
    isDeclared: true,
    isDecimal: type === "decimal",
  });
  if (type === "integer") return withTraits(reading, { steadyType: "BIGINT" });
  if (type === "decimal" && scale !== undefined) return withTraits(reading, { steadyType: `DECIMAL(38,${scale})` });
  return type === "decimal" ? { ...withTraits(reading, { isScaleOpen: true }), expects: "a number" } : reading;
}

/** Its values are written in the ISO form, unless the writer's metadata has a format too. */
function formatReading(name: string, kind: "date" | "timestamp", format: string): Reading {
  const type = kind === "date" ? "DATE" : /%[zZ]/.test(format) ? "TIMESTAMP WITH TIME ZONE" : "TIMESTAMP";
  const time = (text: string): string => `try_strptime(${trimmed(text)}, ${literal(format)})`;
  const value = (text: string): string => `${time(text)}::${type}`;
  // %Y takes the 26 of 01/03/26 as the year 26.
  const fits = (text: string): string => `${value(text)} = ${time(text)} AND year(${time(text)}) >= 100`;
  return {
    column: { name, type },
    expects: `a ${kind} of the form ${format}`,
    parse: { fits, value, written: trimmed },
  };
}
