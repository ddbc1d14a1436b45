import { quote } from "../../base/problems.ts";
import { cellOf, isNumeric, literal, valueOf } from "../../records/records.ts";
import type { Column } from "../../records/records.ts";
import { canonicalOf, canonicalText, digitsOf, plainText } from "../../records/values/interpret.ts";
import { MINUS_SIGN, SPACES } from "../../records/values/profile.ts";
import type { Masking } from "./rules.ts";
import { MaskFailure } from "./safe-errors.ts";

// The text that is hashed for a value. Users store hashes and join on them, so it must never change: not with the
// other rows of a batch, and not from one release to the next.

const WHOLE = "(0|[1-9]\\d*)";
const groups = (mark: string): string => `[1-9]\\d{0,2}(${mark}\\d{3})+`;
const fits = (text: string, ...patterns: string[]): string => `regexp_full_match(${text}, '-?(${patterns.join("|")})')`;

/** SQL for it. With `normalise`, every column is taken for numbers and times where it looks like them. */
export async function hashedText(masking: Masking, column: Column, normalise: boolean): Promise<string> {
  const { session, source, records } = masking;
  const isDeclared = source.fields !== undefined;
  if (!normalise && isDeclared && column.type === "VARCHAR") return valueOf(column);
  const isText = column.isInferred || (["VARCHAR", "JSON"].includes(column.type) && !column.steadyType);
  // Hashes that users have stored were made with no regard for the few numbers of such a column.
  if (normalise && column.isMostlyWords)
    return canonicalOf(session, source, records, { ...column, typeWarning: undefined });
  if (normalise || isDeclared || !isText) return canonicalOf(session, source, records, column);

  const text = `trim(${column.cells ? cellOf(column) : plainText(column)})`;
  const number = numberIn(masking, column, text);
  const hashed = number ? `coalesce(${number}, ${canonicalText(text)})` : canonicalText(text);
  await checkMeaning(masking, column, text, hashed);
  return hashed;
}

/** SQL for the number that a text of a file spells whatever stands around it, or NULL. */
function numberIn({ source }: Masking, column: Column, cell: string): string | undefined {
  if ("connection" in source || (column.type === "VARCHAR" && !column.isInferred)) return undefined;
  const given = source.decimalSeparator;
  const text = `replace(${cell}, '${MINUS_SIGN}', '-')`;
  const without = (marks: string): string => `regexp_replace(${text}, '[${marks}${SPACES}]', '', 'g')`;
  const withPoint = [
    `(${WHOLE}|${groups(",")}|${groups(`[${SPACES}]`)})?\\.\\d+`,
    given ? groups(",") : `${groups(",")},\\d{3}`,
  ];
  const withComma = [
    `(${groups("\\.")}|${groups(`[${SPACES}]`)}),\\d+`,
    // With no decimalSeparator, 1,234 may be a thousand, and between commas 1,5 may be a list.
    ...(given ? [`${WHOLE},\\d+`, groups("\\.")] : []),
    ...(column.cells?.takesComma ? [`(0|[1-9]\\d{3,}),\\d+|${WHOLE},(\\d\\d?|\\d{4,})`] : []),
  ];
  const float = `try_cast(${text} AS DOUBLE)`;
  const forms = [
    `WHEN ${fits(text, WHOLE)} THEN if(${text} = '-0', '0', ${text})`,
    given !== "," && `WHEN ${fits(text, ...withPoint)} THEN ${trimmedNumber(without(","))}`,
    given !== "." && `WHEN ${fits(text, ...withComma)} THEN ${trimmedNumber(`replace(${without(".")}, ',', '.')`)}`,
    given !== "," &&
      `WHEN ${fits(text, "\\d(\\.\\d{1,16}[eE][+-]?|[eE][+-])\\d{1,3}")} AND isfinite(${float})
        THEN ${canonicalText(digitsOf({ sql: float, type: "DOUBLE" }))}`,
  ];
  const isString = column.type === "JSON" ? ` OR starts_with(${valueOf(column)}, '"')` : "";
  return `CASE WHEN NOT regexp_matches(${cell}, '^[-${MINUS_SIGN}.\\d]')${isString} THEN NULL ${forms.filter(Boolean).join(" ")} END`;
}

const trimmedNumber = (text: string): string =>
  `regexp_replace(regexp_replace(regexp_replace(${text}, '^(-?)\\.', '\\10.'), '\\.0*$|(\\.\\d*[1-9])0+$', '\\1'), '^-0$', '0')`;

/** Fails where only a declared type could say what the values are. */
async function checkMeaning(
  { session: { engine }, records }: Masking,
  column: Column,
  text: string,
  hashed: string,
): Promise<void> {
  const refusal = (what: string, remedy: string): MaskFailure =>
    new MaskFailure("AmbiguousKey", `The column ${quote(column.name)} holds ${what}. ${remedy}`);
  const isMisread = isNumeric(column) ? `try_cast(hashed AS ${column.type}) IS DISTINCT FROM value` : "false";
  const numbers = `(
    SELECT ${text} AS text, ${hashed} AS hashed, ${valueOf(column)} AS value FROM (${records.sql})
    WHERE regexp_matches(${text}, ${literal(`^[-${MINUS_SIGN}.\\d][-+.,eE\\d${SPACES}]*$`)}))`;
  const [found] = await engine.rows<{ isMisread: boolean | null; isRespelled: boolean | null }>(
    `SELECT bool_or(${isMisread}) AS isMisread, bool_or(text <> hashed) AS isRespelled FROM ${numbers}`,
  );
  if (found?.isMisread)
    throw refusal(
      "a value like 1,234 or 1.234, whose hash would depend on the other rows",
      "Set the source's `decimalSeparator`, or declare the column's type in `fields`.",
    );
  const clashes = `SELECT hashed FROM ${numbers} GROUP BY hashed HAVING min(text) <> max(text) LIMIT 1`;
  if (found?.isRespelled && (await engine.count({ sql: clashes })) > 0)
    throw refusal(
      "two spellings of one number, like 1.1 and 1.10, which may be two codes",
      "Declare its type in `fields`: string hashes each as it is written, and decimal gives them one hash.",
    );
}
