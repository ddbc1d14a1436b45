import { ident, isNumeric, isTemporal, textOf, valueOf } from "../records.ts";
import type { Records } from "../records.ts";
import { microsOfText, plainText } from "../values/interpret.ts";
import { flatText } from "../values/number-texts.ts";
import type { MixedColumn } from "../values/number-texts.ts";
import { profileOf } from "../values/profile.ts";
import { declaredReading } from "../values/readings.ts";
import type { Separator } from "../values/separators.ts";
import { checkSpellings, numberKey } from "../values/spellings.ts";
import type { KeyPair, Merge } from "./merge.ts";

// A text file has no types, and what its column would be inferred as changes with its other rows. So each of its keys is
// read by itself, as the type of the source's key.

const isPlainWhole = (text: string): string => `coalesce(try_cast(${text} AS BIGINT)::VARCHAR = ${text}, false)`;

/** `text` is SQL for the key's text in `old`. */
export async function keyInText(
  merge: Merge,
  column: MixedColumn,
  old: Records,
  text: string,
  separator: Separator,
): Promise<KeyPair> {
  const { session, name, fresh } = merge;
  const { engine } = session;
  const own = column.numbers ? flatText(column) : textOf(column);
  const checked = async (written: string): Promise<KeyPair> => {
    const records = { sql: `SELECT ${written} AS ${ident(column.name)} FROM (${old.sql})` };
    await checkSpellings(engine, [
      { records: fresh, column, where: "the source" },
      { records, column: { name: column.name, type: "VARCHAR", isInferred: true }, where: name },
    ]);
    return { old: written, fresh: own };
  };
  if (isTemporal(column))
    return {
      old: `coalesce((${microsOfText(`trim(${text})`, "UTC")})::VARCHAR, ${text})`,
      fresh: `coalesce(epoch_us(${valueOf(column)})::VARCHAR, ${own})`,
    };
  if (column.type === "BOOLEAN") return { old: `try_cast(trim(${text}) AS BOOLEAN)`, fresh: valueOf(column) };
  if (column.type === "JSON")
    return { ...(await checked(text)), fresh: column.isInferred ? flatText(column, separator) : plainText(column) };
  if (!isNumeric(column) && !column.numbers) return checked(text);

  const oddOnes = (sql: string, each: string): string =>
    `(SELECT ${each} AS text FROM (${sql}) WHERE ${each} IS NOT NULL AND NOT ${isPlainWhole(each)})`;
  const odd = `FROM ${oddOnes(old.sql, text)} UNION ALL FROM ${oddOnes(fresh.sql, own)} LIMIT 1`;
  if ((await engine.count({ sql: odd })) === 0) return { old: text, fresh: own };

  const [seen = []] = await profileOf(engine, oddOnes(old.sql, text), ["text"]);
  const { parse } = declaredReading({ name: column.name, type: "number" }, seen, {
    given: separator,
    takesComma: true,
  });
  // Only a declaration makes the code 007 the number 7.
  const isCode = column.hasText && !column.isInferred ? "false" : `regexp_matches(${text}, '^ *(\\+|-?0\\d)')`;
  const isNumber = `${parse?.fits(text)} AND NOT ${isCode}`;
  if (column.isInferred) return checked(`CASE WHEN ${isNumber} THEN ${parse?.written(text)} ELSE ${text} END`);
  return {
    old: `CASE WHEN ${isNumber} THEN ${numberKey(`${parse?.written(text)}`)} ELSE '?' || ${text} END`,
    fresh: `CASE WHEN isfinite(${valueOf(column)}) THEN ${numberKey(own)} ELSE '?' || ${own} END`,
  };
}
