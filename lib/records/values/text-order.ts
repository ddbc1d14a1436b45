import { quote } from "../../base/problems.ts";
import type { Engine } from "../engine.ts";
import { textOf } from "../records.ts";
import type { Column, Records } from "../records.ts";
import { MINUS_SIGN, PLACEHOLDER, SPACES, TIME_PATTERNS } from "./profile.ts";

// Tells whether the order of a text is the one that its values mean. A reader may have seen only a sample, so the
// values are looked at again when they are about to be ranked.

const SIGN = `[-+${MINUS_SIGN}]?`;
const DIGITS = `(\\d*[.,]?\\d+|\\d{1,3}([.,'${SPACES}]\\d{3})+([.,]\\d+)?)`;
const GAP = `[${SPACES}]*`;
/** As in $9, US$9, CHF 9 and kr. 9. Other capitals before a number make a code, such as INV 9. */
const CURRENCY = `([A-Z]{0,3}\\p{Sc}|${Intl.supportedValuesOf("currency").join("|")}|kr\\.?|Rs\\.?)`;
/** Without a space, a letter after a number makes a code, such as 12b. */
const UNIT = `(${GAP}(%|°[CF]?|${CURRENCY})|[${SPACES}]\\pL{1,3}[²³.]?)`;
const AMOUNT = `${SIGN}${CURRENCY}${GAP}${SIGN}${DIGITS}|${SIGN}${DIGITS}${UNIT}`;
const MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\\pL{0,6}\\.?";
const CLOCK = "\\d\\d?:\\d\\d(:\\d\\d(\\.\\d+)?)?";

/** A value is of the first kind that it fits. Any other is a word. */
const KINDS = {
  phone: "\\+\\d{7,}",
  number: `${SIGN}${DIGITS}([eE][+-]\\d+)?`,
  /** These are in order as text if they all have one form, as 09:30 and 10:15 do. */
  measure: `${AMOUNT}|${CLOCK}|${TIME_PATTERNS.instant}|\\d{4}[-/.]\\d\\d?[-/.]\\d\\d?([T ]${CLOCK})?`,
  /** These never are. Accountants write a loss as (9.00) or 9.00-. */
  loss: `(${CURRENCY}${GAP})?\\((${AMOUNT}|${DIGITS})\\)|${DIGITS}-`,
  date: `(\\pL{3,9}, )?(\\d\\d?/\\d\\d?/\\d\\d|(\\d\\d?[-./]\\d\\d?[-./]|\\d\\d?/)(19|20)\\d\\d|(\\d\\d?[- ])?${MONTH}[- ](\\d\\d?,? )?(\\d\\d)?\\d\\d)(,? \\d\\d?:.*)?|${CLOCK} ?(?i:[ap]m)`,
  /** Such as A-17 or 10001-1234. */
  code: "[A-Z\\d]+([-_/][A-Z\\d]+)*",
};

interface Found {
  kind: keyof typeof KINDS | "missing" | "word";
  /** Roughly how many different values it has. */
  variety: number;
  hasOneForm: boolean;
  example: string;
}

const SAMPLE_ROWS = 10_000;
const FEW_WORDS = 2;

const isRanked = ({ kind }: Found): boolean => ["number", "measure", "loss", "date"].includes(kind);
const isName = ({ kind }: Found): boolean => ["word", "code", "phone"].includes(kind);
const varietyOf = (found: readonly Found[]): number => found.reduce((sum, { variety }) => sum + variety, 0);

/** Empty if the values may be ranked as text. With only a `typeWarning`, they have an order if numbers are put first. */
export type Misorder = Pick<Column, "typeWarning" | "disorder">;

export const mayMisorder = ({ type, isInferred, typeWarning, disorder }: Column): boolean =>
  (typeWarning ?? disorder) !== undefined || (type === "VARCHAR" && isInferred === true);

export async function misorderOf(
  engine: Engine,
  { sql }: Pick<Records, "sql">,
  column: Column,
  text = textOf(column),
): Promise<Misorder> {
  if (column.isAmbiguous || column.disorder) return { disorder: column.disorder ?? column.typeWarning };
  const texts = `SELECT trim(${text}) AS x FROM (${sql})`;
  // Names show early what they are, which saves a second reading of the whole source.
  const early = await kindsIn(engine, `${texts} LIMIT ${SAMPLE_ROWS}`);
  if (!early.some(isRanked) && varietyOf(early.filter(isName)) > FEW_WORDS) return {};
  const found = await kindsIn(engine, texts);
  const ranked = found.filter(isRanked);
  // However often `pending` stands among amounts, it is one word. A few numbers among many names are names.
  if (ranked.length === 0 || varietyOf(ranked) < varietyOf(found.filter(isName))) return {};

  const reason = ({ example }: Found): string =>
    `The column ${quote(column.name)} is read as text, since it holds ${quote(example)}.`;
  const unordered = ranked.find(({ kind, hasOneForm }) => kind !== "number" && !(kind === "measure" && hasOneForm));
  if (unordered) {
    const isTime = unordered.kind === "date" || /\d[-/:]\d|\.\d\d?\.\d/.test(unordered.example);
    const remedy = isTime ? "Convert it, or declare a date with a `format`." : "Convert it to a plain number.";
    return { disorder: `${reason(unordered)} ${remedy}` };
  }
  const stray =
    found.find(({ kind }) => kind === "missing" || kind === "word") ??
    ranked[1] ??
    ranked.find(({ hasOneForm }) => !hasOneForm);
  return stray
    ? { typeWarning: column.typeWarning ?? `${reason(stray)} Mend that, or declare the column's type.` }
    : {};
}

function kindsIn(engine: Engine, texts: string): Promise<Found[]> {
  const tests = Object.entries(KINDS).map(
    ([kind, pattern]) => `WHEN regexp_full_match(x, '${pattern.replaceAll("'", "''")}') THEN '${kind}'`,
  );
  // The fraction of a second may have any length.
  const form = `regexp_replace(translate(x, '123456789', '000000000'), '(:00)\\.0+', '\\1')`;
  return engine.rows<Found>(`
    SELECT kind, approx_count_distinct(x)::DOUBLE AS variety, min(left(x, 60)) AS example,
      min(form) = max(form) AND NOT regexp_matches(min(form), '^\\D*[-${MINUS_SIGN}]') AS hasOneForm
    FROM (
      SELECT *, if(kind IN ('number', 'measure'), ${form}, '') AS form
      FROM (
        SELECT x, CASE WHEN regexp_matches(x, '\\d') THEN CASE ${tests.join(" ")} ELSE 'word' END
          WHEN regexp_full_match(x, '${PLACEHOLDER}') THEN 'missing' ELSE 'word' END AS kind
        FROM (${texts}) WHERE x <> ''))
    GROUP BY kind ORDER BY kind`);
}
