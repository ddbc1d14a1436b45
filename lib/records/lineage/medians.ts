import { isQuery, wordsOf } from "../databases/statements.ts";
import type { Engine } from "../engine.ts";
import { ident } from "../records.ts";
import { isCode, tokensOf } from "../sql/template.ts";

// DuckDB cuts a median of decimals to their places, so that of 1.5 and 2.0 is 1.7. The places of an undeclared column
// are only those of its batch. Its median is therefore taken of floats, as that of whole numbers is.

export const INTERPOLATES = /^(median|mad|quantile_cont)$/;

const BEFORE_ARGUMENT =
  /(^| )((median|mad|quantile_cont) \(( distinct)?|percentile_cont \( [^()]* \) within group \( order by)$/;
const AFTER_ARGUMENT = /^(,|\)|asc|desc|nulls|order)$/;

export function withFloatMedians(sql: string): string {
  const words: string[] = [];
  /** The depth of each argument that is being wrapped. */
  const open: number[] = [];
  let [result, depth] = ["", 0];
  for (const token of tokensOf(sql, "duckdb")) {
    const word = token.text.toLowerCase();
    if (isCode(token)) {
      if (word !== "distinct" && word !== ")" && BEFORE_ARGUMENT.test(words.slice(-40).join(" "))) {
        open.push(depth);
        result += "CAST(";
      } else if (open.at(-1) === depth && AFTER_ARGUMENT.test(word)) {
        open.pop();
        result += " AS DOUBLE) ";
      }
      depth += /^[([{]$/.test(word) ? 1 : /^[)\]}]$/.test(word) ? -1 : 0;
      words.push(word);
    }
    result += token.text;
  }
  return result;
}

/** A column with no alias is named after its expression, and keeps the name of the one that the user wrote. */
export async function withNamesOf(engine: Engine, written: string, mended: string): Promise<string> {
  if (mended === written || !isQuery(written, "duckdb") || wordsOf(written, "duckdb").includes("pivot")) return mended;
  const names = (await engine.describe(written)).map(({ name }) => ident(name));
  return `FROM (${mended}\n) AS result(${names.join(", ")})`;
}
