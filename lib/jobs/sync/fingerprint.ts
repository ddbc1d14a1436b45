import * as z from "zod";
import { formatOfSource } from "../../records/http/read-url.ts";
import { ident, isNumeric, isTemporal, textOf, valueOf } from "../../records/records.ts";
import type { Column } from "../../records/records.ts";
import type { Source } from "../../records/schema.ts";
import type { Session } from "../../records/session.ts";

// A fingerprint has a cell for each column, so that it can still be compared after columns have come and gone:
//
//   MEANING~SPELLING^PADDING
//
// Each part is a hash, and the last two are left out where they add nothing. 1.5 and 1.50 have one meaning.
// Ledgers store these. So they rest on no other module's way to spell a value, and a change needs a new format.

/** A column holds `text`, a `value` of a known type, or a file's text whose type is `inferred`. */
export const layoutSchema = z.array(z.object({ name: z.string(), kind: z.enum(["text", "value", "inferred"]) }));
export type Layout = z.output<typeof layoutSchema>;

export async function layoutOf(session: Session, source: Source, columns: readonly Column[]): Promise<Layout> {
  const isInferred =
    !("connection" in source) && !source.fields && (await formatOfSource(session, source)) !== "parquet";
  return columns.map(({ name, type, typeWarning }) => ({
    name: name.toLowerCase(),
    kind: type === "VARCHAR" && !typeWarning ? "text" : isInferred ? "inferred" : "value",
  }));
}

/** How closely two cells are compared. */
export type Level = "meaning" | "spelling" | "exact";

export function partOf(cell: string, level: Level): string {
  if (level === "exact") return cell;
  return level === "spelling" ? `split_part(${cell}, '^', 1)` : `split_part(split_part(${cell}, '^', 1), '~', 1)`;
}

const fits = (text: string, pattern: string): string => `regexp_full_match(${text}, '${pattern}')`;

const plainNumber = (text: string): string =>
  `if(contains(${text}, '.'), regexp_replace(rtrim(rtrim(${text}, '0'), '.'), '^-0$', '0'), ${text})`;

const plainTime = (time: string): string => `replace(${time}::VARCHAR || '|', ' 00:00:00|', '|')[:-2]`;

/** The same text has the same meaning, whether its column was taken for numbers, for times or for text. */
function meaningOfText(text: string): string {
  const digits = `try_cast(${text} AS DECIMAL(38,20))`;
  return `CASE
    WHEN ${text} >= ':' THEN CASE lower(${text}) WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE ${text} END
    WHEN ${fits(text, "-?(0|[1-9]\\d*)(\\.\\d+)?")} THEN ${plainNumber(text)}
    WHEN ${fits(text, "\\d{4}-\\d\\d-\\d\\d[ T]\\d\\d:.*")}
      THEN coalesce(${plainTime(`try_cast(regexp_replace(${text}, '^(.{16})([Z+-])', '\\1:00\\2') AS TIMESTAMPTZ)::TIMESTAMP`)}, ${text})
    WHEN ${fits(text, "-?[1-9]\\d{0,2}([, ]\\d{3})+(\\.\\d+)?")} THEN ${plainNumber(`translate(${text}, ', ', '')`)}
    WHEN ${fits(text, "-?(0|[1-9]\\d*|[1-9]\\d{0,2}([. ]\\d{3})+),\\d+")} THEN ${plainNumber(`translate(${text}, ',. ', '.')`)}
    WHEN ${fits(text, "-?\\d+(\\.\\d+)?[eE][+-]?\\d+")} AND abs(${digits}) >= 0.0000000001 THEN ${plainNumber(`${digits}::VARCHAR`)}
    ELSE ${text} END`;
}

/** SQL for the text that a value was written as, if that says more than the value. */
function writtenOf(column: Column): string | undefined {
  const text = textOf(column);
  if (column.type === "JSON") return `if(starts_with(${text}, '"'), ${text} ->> '$', ${text})`;
  return column.hasText || column.type === "VARCHAR" ? text : undefined;
}

function meaningOf(column: Column, trimmed?: string): string {
  const value = valueOf(column);
  if (column.type === "BLOB") return `'\\x' || lower(hex(${value}))`;
  if (column.type === "BOOLEAN") return `${value}::INTEGER::VARCHAR`;
  if (column.type === "DATE" || /^\w+INT(EGER)?$|^INTEGER$/.test(column.type)) return `${value}::VARCHAR`;
  if (isTemporal(column)) return plainTime(`try_cast(${value} AS TIMESTAMP)`);
  if (/^(FLOAT|DOUBLE)$/.test(column.type)) {
    // Widened to a double, the float 0.1 shows as 0.10000000149011612.
    const short = `try_cast(${value} AS FLOAT)`;
    const text = `if(${short}::DOUBLE = ${value} AND ${value} <> trunc(${value}), ${short}::VARCHAR, ${value}::DOUBLE::VARCHAR)`;
    return meaningOfText(text);
  }
  if (isNumeric(column)) return plainNumber(`${value}::VARCHAR`);
  return meaningOfText(trimmed ?? `${value}::VARCHAR`);
}

/** DuckDB's query for the `kept` columns of the rows, and their fingerprints as `cells`. */
export function printed(rows: string, kept: string, columns: readonly Column[]): string {
  const parts = columns.map((column, i) => {
    const [meaning, written, trimmed] = ["m", "w", "t"].map((each) => ident(`\ufdd0${each}${i}`)) as [
      string,
      string,
      string,
    ];
    const text = writtenOf(column);
    const mark = (sign: string, own: string, plain: string): string =>
      `CASE WHEN ${own} IS DISTINCT FROM ${plain} THEN '${sign}' || left(md5(${own}), 6) END`;
    return {
      texts: text ? [`${text} AS ${written}`, `trim(${text}) AS ${trimmed}`] : [],
      // A flat file cannot tell an empty text from NULL.
      meaning: `nullif(${meaningOf(column, text && trimmed)}, '') AS ${meaning}`,
      cell: [
        `coalesce(left(md5(${meaning}), 16), '-')`,
        ...(text ? [mark("~", trimmed, meaning), mark("^", written, trimmed)] : []),
      ].join(", "),
    };
  });
  const texts = `SELECT ${["*", ...parts.flatMap((part) => part.texts)].join(", ")} FROM (${rows})`;
  const meanings = `SELECT *, ${parts.map(({ meaning }) => meaning).join(", ")} FROM (${texts})`;
  return `SELECT ${kept}, concat(${parts.map(({ cell }) => cell).join(", ' ', ")}) AS cells FROM (${meanings})`;
}
