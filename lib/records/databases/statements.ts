import { JobFailure } from "../../job-kit/failure.ts";
import { isCode, splitStatements, tokensOf } from "../sql/template.ts";
import type { Vendor } from "./database.ts";

// Tells what kind of statement a text is, from its words.

/** In lower case, without spaces and comments. */
export function wordsOf(sql: string, vendor: Vendor): string[] {
  return [...tokensOf(sql, vendor)].filter(isCode).map(({ text }) => text.toLowerCase());
}

const QUERY_STARTS = ["select", "with", "values", "table", "("];
const DUCKDB_STARTS = ["from", "pivot", "unpivot", "describe", "show", "summarize"];
const CHANGE = /(?:^| )[()] (?:insert into|delete from|merge into|update (?:\S+ ){1,5}set) /;

export function isQuery(sql: string, vendor: Vendor): boolean {
  // A string may hold any words.
  const words = wordsOf(sql, vendor).map((word) => (/\s/.test(word) ? "''" : word));
  const starts = vendor === "duckdb" ? [...QUERY_STARTS, ...DUCKDB_STARTS] : QUERY_STARTS;
  return starts.includes(words[0] ?? "") && !CHANGE.test(words.join(" "));
}

/** The one query that a source holds, in a form that can stand in brackets. */
export function onlyQuery(sql: string, vendor: Vendor): string {
  const [query, second] = splitStatements(sql, vendor);
  if (vendor === "duckdb") checkAllowed(sql);
  let depth = 0;
  const escapes = wordsOf(sql, vendor).some((word) => (depth += word === "(" ? 1 : word === ")" ? -1 : 0) < 0);
  if (query !== undefined && second === undefined && !escapes && isQuery(query, vendor)) return `${query}\n`;
  throw new JobFailure("InvalidQuery", "A source's query must be one SELECT. Put other statements in a sql job.");
}

const WRAPPING = /^(explain (analy[sz]e )?(\( (?!select |from |with )[^()]*\) )?|prepare \S+ (\( .*? \) )?as )+/;
/** DuckDB locks all other settings. The engine itself changes these as it goes. */
const SETS_LIMIT =
  /^(?:set|reset|pragma) (?:global |session |local )?["']?(memory_limit|max_memory|(?:worker_)?threads|enable_caching_operators)["']? /;
const OPENS_FILE =
  /^(copy(?! from database )|export|import|attach(?! (?:database )?(?:if not exists )?':memory:')) |\bwith .* (?:as|materialized) (?:\( )+(copy) /;

/** The statement that an EXPLAIN or a PREPARE holds. */
export function innermost(sql: string): string {
  const tokens = [...tokensOf(sql, "duckdb")];
  const code = tokens.filter(isCode);
  const head = code.map(({ kind, text }) => (kind === "word" || kind === "other" ? text.toLowerCase() : "_")).join(" ");
  const [wrapping] = WRAPPING.exec(head) ?? [];
  if (!wrapping) return sql;
  const first = code[wrapping.trim().split(" ").length];
  return tokens
    .slice(first ? tokens.indexOf(first) : tokens.length)
    .map(({ text }) => text)
    .join("");
}

export const FILE_ADVICE = "To read a file, write FROM 'orders.csv', or name it in `tables`. To write one, use `to`.";

/**
 * Refuses what DuckDB's own lock lets through. It may write any file that it may read, and would do so at once, whether
 * or not the job then fails.
 */
export function checkAllowed(sql: string): void {
  // DuckDB takes these for spaces too.
  const plain = sql.replace(/[\p{Zs}\u200b-\u200f\u2060\ufeff]/gu, " ");
  for (const statement of splitStatements(plain, "duckdb")) {
    const words = wordsOf(innermost(statement), "duckdb").map((word) => (/\s/.test(word) ? "''" : word));
    const [, first, inner] = OPENS_FILE.exec(`${words.join(" ")} `) ?? [];
    const [, setting] = SETS_LIMIT.exec(`${words.join(" ")} `) ?? [];
    if (setting)
      throw new JobFailure("SqlError", `SQL cannot change ${setting}, which the job sets to fit its memory.`);
    const verb = (first ?? inner)?.toUpperCase();
    if (verb) throw new JobFailure("SqlError", `SQL cannot open files by itself, as ${verb} does. ${FILE_ADVICE}`);
  }
}

/** Whether a subquery may refer to the records around it. */
export function mayCorrelate(sql: string): boolean {
  const words = wordsOf(sql, "duckdb");
  const standsAlone = /^(from|join|as|materialized|union|all|except|intersect|name|;|)$/;
  return words.some(
    (word, i) =>
      word === "(" && /^(select|from|with)$/.test(words[i + 1] ?? "") && !standsAlone.test(words[i - 1] ?? ""),
  );
}

const BEGIN = /^(begin( work| transaction)?|start transaction)$/;
const COMMIT = /^(commit|end)( work| transaction)?$/;
const ENDS_TRANSACTION = /^(commit|end|abort|prepare transaction|start transaction|rollback(?!( \w+)? to ))\b/;

/** A BEGIN and a COMMIT around the script say what happens anyway. Any others would break the job's transaction. */
export function inOneTransaction(statements: readonly string[], vendor: Vendor): string[] {
  const textOf = (statement: string): string => wordsOf(statement, vendor).join(" ");
  const inner = statements.filter(
    (statement, i) =>
      !(i === 0 && BEGIN.test(textOf(statement))) && !(i === statements.length - 1 && COMMIT.test(textOf(statement))),
  );
  if (inner.map(textOf).some((text) => BEGIN.test(text) || ENDS_TRANSACTION.test(text)))
    throw new JobFailure(
      "InvalidQuery",
      "The script begins or ends a transaction of its own, but it runs in the job's. Set `transaction: false` to allow that.",
    );
  return inner;
}
