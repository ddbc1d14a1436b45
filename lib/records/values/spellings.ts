import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { Engine } from "../engine.ts";
import { isNumeric, textOf } from "../records.ts";
import type { Column, Records } from "../records.ts";

// 1.1 and 1.10 are one price but two section numbers. Only a declared type says which is meant.

/** One column of a key, in one set of records. */
export interface KeySide {
  records: Pick<Records, "sql">;
  column: Column;
  /** For the message, such as "the source" or a file's name. */
  where: string;
  /** Its records would be overwritten. Its numbers may have been codes once, so they count even if they have a type. */
  isTarget?: boolean;
}

/** 007, +39 and 12E4 are codes in any column, so they spell no number. */
const NUMBER = "-?((0|[1-9]\\d*)(\\.\\d+)?|\\.\\d+|[1-9](\\.\\d+)?[eE][+-]?\\d{1,3})";
/** Of two spellings of one number, at least one is like this. */
const UNUSUAL = "\\.\\d*0$|^-?\\.|\\d[eE]|^-0$";

/** SQL for a text that is the same for all spellings of a number, however many digits it has. */
export function numberKey(text: string): string {
  const mantissa = `regexp_extract(${text}, '[\\d.]+')`;
  const digits = `replace(${mantissa}, '.', '')`;
  const exponent = `coalesce(try_cast(regexp_extract(${text}, '[eE](.+)', 1) AS INTEGER), 0)`;
  const size = `${exponent} + strlen(ltrim(${digits}, '0')) - strlen(split_part(${mantissa}, '.', 2))`;
  return `if(trim(${digits}, '0') = '', '0', concat(if(starts_with(${text}, '-'), '-', ''), trim(${digits}, '0'), 'e', ${size}))`;
}

/**
 * Fails if an undeclared column has two spellings of one number, on one side or across the sides. The sides are
 * columns that are compared with each other. Where one is text by its type, all are taken as written.
 */
export async function checkSpellings(engine: Engine, sides: readonly KeySide[]): Promise<void> {
  if (sides.some(({ column }) => column.type === "VARCHAR" && !column.isInferred)) return;
  const isOpen = ({ column }: KeySide): boolean =>
    column.isInferred === true && (isNumeric(column) || ["VARCHAR", "JSON"].includes(column.type));
  if (!sides.some(isOpen)) return;
  const judged = sides.filter((side) => isOpen(side) || (side.isTarget && isNumeric(side.column)));
  if (judged.every(({ column }) => /INT/.test(column.type))) return;
  const texts = judged
    .map(
      (side, i) =>
        `SELECT ${i} AS side, ${isOpen(side)} AS isOpen, ${textOf(side.column)} AS text FROM (${side.records.sql})`,
    )
    .join(" UNION ALL ");
  const numbers = `FROM (${texts}) WHERE regexp_full_match(text, '${NUMBER}')`;
  if ((await engine.count({ sql: `${numbers} AND regexp_matches(text, '${UNUSUAL}') LIMIT 1` })) === 0) return;
  // A type such as DOUBLE adds a fraction to a whole number, which is no spelling of anyone's.
  const [clash] = await engine.rows<{ a: string; b: string; sideA: number; sideB: number }>(`
    SELECT min(text) AS a, max(text) AS b, arg_min(side, text) AS sideA, arg_max(side, text) AS sideB
    FROM (${numbers}) GROUP BY ${numberKey("text")}
    HAVING a <> b AND bool_or(isOpen AND NOT regexp_full_match(text, '0|-?[1-9]\\d*')) ORDER BY a LIMIT 1`);
  if (!clash) return;
  const [a, b] = [judged[clash.sideA], judged[clash.sideB]] as [KeySide, KeySide];
  const found =
    a === b
      ? `${quote(clash.a)} and ${quote(clash.b)} in ${a.where}`
      : `${quote(clash.a)} in ${a.where} and ${quote(clash.b)} in ${b.where}`;
  throw new JobFailure(
    "AmbiguousKey",
    `The column ${quote((isOpen(a) ? a : b).column.name)} holds ${found}, which may be one number or two codes. ` +
      "Declare its type in `fields`: string keeps them apart, and decimal makes them one.",
  );
}
