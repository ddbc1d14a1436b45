import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { Engine } from "../engine.ts";
import { carry, columnNamed, define, isNumeric, textOf, valueOf } from "../records.ts";
import type { Column, Records } from "../records.ts";
import { checkSpellings } from "../values/spellings.ts";

/** The key's columns. Throws unless each record has a key, and its own. */
export async function checkedKey(engine: Engine, records: Records, names: readonly string[] = []): Promise<Column[]> {
  if (names.length === 0) throw new JobFailure("InvalidKey", "An upsert needs a `key`.");
  const key = [...new Set(names.map((name) => columnNamed(records, name, "The source")))];
  for (const column of key) await checkSpellings(engine, [{ records, column, where: "the source" }]);
  const isEmpty = key.map((column) => `${valueOf(column)} IS NULL`).join(" OR ");
  const [fault] = await engine.rows<{ empty: boolean; text: string; n: string }>(`
    SELECT bool_or(${isEmpty}) AS empty, min(concat_ws(', ', ${key.map((column) => textOf(column)).join(", ")})) AS text, count(*) AS n
    FROM (${records.sql}) GROUP BY ${key.map((column) => valueOf(column)).join(", ")}
    HAVING count(*) > 1 OR bool_or(${isEmpty}) ORDER BY 1 DESC, 2 LIMIT 1`);
  if (!fault) return key;
  const what = key.map(({ name }) => name).join(", ");
  throw fault.empty
    ? new JobFailure("EmptyKey", `The key (${what}) is empty in a record of the source, which so cannot be matched.`)
    : new JobFailure(
        "RepeatedKey",
        `The source has ${fault.n} records with the key (${what}) ${quote(fault.text)}. Keep one.`,
      );
}

/** For a target that is being created. An undeclared key such as 1.10 may be a code, which only text keeps apart from 1.1. */
export function withKeyAsWritten(records: Records, key: readonly Column[]): Records {
  const mayBeCode = (column: Column): boolean =>
    key.includes(column) && column.isInferred === true && isNumeric(column) && !/INT|,0\)/.test(column.type);
  if (!records.columns.some(mayBeCode)) return records;
  const asText = ({ name }: Column): Column => ({ name, type: "VARCHAR" });
  const list = records.columns.map((each) => (mayBeCode(each) ? define(asText(each), textOf(each)) : carry(each)));
  return {
    sql: `SELECT ${list.join(", ")} FROM (${records.sql})`,
    columns: records.columns.map((each) => (mayBeCode(each) ? asText(each) : each)),
  };
}
