import type { Engine } from "../engine.ts";

// Says what the values of text columns look like, so that a type can be chosen which loses nothing.

const GROUPS = (mark: string): string => `[1-9]\\d{0,2}(${mark}\\d{3})+`;
/** Where the decimal mark is a comma, thousands are often set apart by one of these. */
export const SPACES = " \u00a0\u202f";
export const MINUS_SIGN = "\u2212";
const DAY = "\\d{4}-\\d\\d-\\d\\d";
const TIME = `${DAY}[T ]\\d\\d:\\d\\d(:\\d\\d(\\.\\d{1,6})?)?`;

export const TIME_PATTERNS = { date: DAY, timestamp: TIME, instant: `${TIME}(Z|[+-]\\d\\d(:?\\d\\d)?)` };

export const PLACEHOLDER = "(?i)#?n[/.]?a\\.?|null|none|nil|nan|unknown|missing|tbd|[-?.\u2013\u2014]{1,3}|\\\\N";

/** 31/01/2026, 1.2.2026, 31-Jan-2026 or Jan 31, 2026, perhaps with a time. */
export const YEAR_LAST =
  "(\\d\\d?(-\\d\\d?-|\\.\\d\\d?\\.|/\\d\\d?/|[- ]\\p{L}{3,9}[- ])|\\p{L}{3,9} \\d\\d?, )(19|20)\\d\\d( \\d\\d?:.*)?";

/** A value has the first shape that it fits. */
export const NUMBERS = {
  whole: "\\d+",
  /** 1.234 and 1,234 may each be a fraction or a thousand. */
  pointOrThousand: "[1-9]\\d{0,2}\\.\\d{3}",
  commaOrThousand: "[1-9]\\d{0,2},\\d{3}",
  point: "\\d*\\.\\d+",
  comma: "\\d+,\\d+",
  groupedPoint: `${GROUPS(",")}\\.\\d+`,
  groupedComma: `${GROUPS("\\.")},\\d+`,
  spacedPoint: `${GROUPS(`[${SPACES}]`)}\\.\\d+`,
  spacedComma: `${GROUPS(`[${SPACES}]`)},\\d+`,
  /** These alone may as well be lists, addresses or phone numbers. */
  spaceGroups: GROUPS(`[${SPACES}]`),
  commaGroups: GROUPS(","),
  pointGroups: GROUPS("\\."),
  /** Without a point or a sign, 12E4 is more likely a code. */
  exponent: "\\d(\\.\\d{1,16}[eE][+-]?|[eE][+-])\\d{1,3}",
};

export type Shape = keyof typeof NUMBERS | keyof typeof TIME_PATTERNS | "boolean" | "other";

/** The values of one column that have one shape. */
export interface Sighting {
  shape: Shape;
  /** A number with a plus or a leading zero, which a numeric type would drop. */
  isCode: boolean;
  /** Such as n/a, which stands for a missing value and so says nothing of the others. */
  isPlaceholder: boolean;
  /** A date in a form that only a declared `format` can read. */
  isYearLast: boolean;
  /** Whether any of them starts with the minus sign of typesetters. */
  hasMinusSign: boolean;
  count: number;
  /** The most characters before the last separator, and after it. */
  digits: number;
  places: number;
  example: string;
}

export const isNumberShape = (shape: Shape): boolean => shape in NUMBERS;

/** For each expression, what its values in `from` look like. A column of nothing has no sightings. */
export async function profileOf(
  engine: Pick<Engine, "rows">,
  from: string,
  texts: readonly string[],
): Promise<Sighting[][]> {
  if (texts.length === 0) return [];
  const numbers = Object.entries(NUMBERS).map(
    ([shape, pattern]) => `WHEN regexp_full_match(x, '[+-]?${pattern}') THEN '${shape}'`,
  );
  const times = Object.entries(TIME_PATTERNS).map(
    ([shape, pattern]) =>
      `WHEN regexp_full_match(x, '${pattern}') THEN if(try_cast(${isoText("x")} AS TIMESTAMP) IS NULL, 'other', '${shape}')`,
  );
  const rows = await engine.rows<Sighting & { i: number }>(`
    SELECT i, shape, isCode, isPlaceholder, isYearLast, bool_or(hasMinusSign) AS hasMinusSign, count(*)::DOUBLE AS count, max(strlen(x) - places - sign(places))::INTEGER AS digits,
      max(places)::INTEGER AS places, min(left(x, 60)) AS example
    FROM (
      SELECT *, shape <> 'other' AND (x[1] = '+' OR regexp_matches(x, '^-?0\\d')) AS isCode,
        shape = 'other' AND strlen(x) < 10 AND regexp_full_match(x, '${PLACEHOLDER}') AS isPlaceholder,
        shape = 'other' AND regexp_full_match(x, '${YEAR_LAST}') AS isYearLast,
        if(shape IN ('other', 'whole', 'commaGroups', 'pointGroups'), 0, strlen(regexp_extract(x, '[.,](\\d+)$', 1))) AS places
      FROM (
        SELECT i, x, hasMinusSign, CASE
          WHEN NOT regexp_matches(x, '^[-+.\\d]') THEN if(strlen(x) < 6 AND lower(x) IN ('true', 'false'), 'boolean', 'other')
          ${[...numbers, ...times].join(" ")} ELSE 'other' END AS shape
        FROM (
          SELECT i, starts_with(cell, '${MINUS_SIGN}') AS hasMinusSign, if(hasMinusSign AND NOT contains(cell, '-'), '-' || cell[2:], cell) AS x
          FROM (SELECT unnest(range(${texts.length}))::INTEGER AS i, trim(unnest([${texts.join(", ")}])) AS cell FROM ${from}))
        WHERE x <> ''))
    GROUP BY i, shape, isCode, isPlaceholder, isYearLast ORDER BY count DESC, example`);
  const profile = texts.map((): Sighting[] => []);
  for (const row of rows) profile[row.i]?.push(row);
  return profile;
}

/** DuckDB wants seconds before an offset. */
export function isoText(sql: string): string {
  return `regexp_replace(${sql}, '^(.{16})([Z+-])', '\\1:00\\2')`;
}
