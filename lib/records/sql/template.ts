import { quote } from "../../base/problems.ts";
import { parseTemplate } from "../../core/definition/params/template.ts";

// Puts parameters into SQL. The text around `${name}` says whether it stands for a value, part of a string or part of
// a name, and the value is quoted to match. The value has no say in that.

export type Dialect = "duckdb" | "postgres" | "redshift" | "athena" | "mysql" | "spark";

/** A value that cannot be written safely where it stands. */
export class UnsafeValue extends Error {
  override readonly name = "UnsafeValue";
}

/** Stands for a parameter while the text is cut into tokens. No statement may hold this character. */
const HOLE = "\0";

const PLAIN = (mark: string): string => `${mark}[^${mark}]*(?:${mark}${mark}[^${mark}]*)*${mark}?`;
const ESCAPING = (mark: string): string =>
  `${mark}[^${mark}\\\\]*(?:(?:\\\\[^]|${mark}${mark})[^${mark}\\\\]*)*${mark}?`;
const DOLLARS = "(?<tag>\\$(?:[\\p{L}_][\\p{L}\\d_]*)?\\$)[^]*?(?:\\k<tag>|$)";
const NEVER = "(?!)";
const LINE_COMMENT = "--[^\\r\\n]*";

interface Grammar {
  /** Strings in which a backslash is itself, those in which it escapes, and those that have no escapes at all. */
  plain?: string;
  escaping?: string;
  raw?: string;
  lineComment?: string;
  nestsComments?: boolean;
  /** Opens a comment whose text the server runs. */
  versioned?: RegExp;
  nameMark: '"' | "`";
  /** Whether a name without quotes is read in lower case, and one with quotes as it is. */
  foldsNames?: boolean;
}

const POSTGRES: Grammar = {
  plain: PLAIN("'"),
  escaping: `[eE]${ESCAPING("'")}`,
  raw: DOLLARS,
  nestsComments: true,
  nameMark: '"',
};
const BOTH_QUOTES = `${ESCAPING("'")}|${ESCAPING('"')}`;

const GRAMMARS: Record<Dialect, Grammar> = {
  duckdb: POSTGRES,
  postgres: { ...POSTGRES, foldsNames: true },
  redshift: { escaping: `[eE]?${ESCAPING("'")}`, raw: DOLLARS, nestsComments: true, nameMark: '"', foldsNames: true },
  athena: { plain: PLAIN("'"), nameMark: '"' },
  // No server has the version 999999, with which mariadb-dump speaks to its own client.
  mysql: {
    escaping: BOTH_QUOTES,
    lineComment: "(?:--(?=\\s|$)|#)[^\\n]*",
    versioned: /^\/\*M?!(?!9{6})(\d{5,6})?/,
    nameMark: "`",
  },
  spark: { escaping: BOTH_QUOTES, raw: `[rR](?:'[^']*'?|"[^"]*"?)`, nestsComments: true, nameMark: "`" },
};

export interface Token {
  kind: "plain" | "escaping" | "raw" | "comment" | "name" | "word" | "space" | "other";
  text: string;
  /** It is in a comment that MySQL runs. */
  isVersioned?: boolean;
}

/**
 * Cuts SQL into strings, comments, quoted names, words, spaces and single other characters. Of a comment that MySQL
 * runs, only the marks at its ends count as comments.
 */
export function* tokensOf(sql: string, dialect: Dialect): Generator<Token> {
  const {
    plain = NEVER,
    escaping = NEVER,
    raw = NEVER,
    lineComment = LINE_COMMENT,
    nestsComments,
    versioned,
    nameMark,
  } = GRAMMARS[dialect];
  const patterns: Record<Token["kind"], string> = {
    escaping,
    plain,
    raw,
    comment: `${lineComment}|/\\*`,
    name: dialect === "athena" ? `${PLAIN('"')}|${PLAIN("`")}` : PLAIN(nameMark),
    word: `[\\w${HOLE}\\P{ASCII}][\\w$${HOLE}\\P{ASCII}]*`,
    space: "[ \\t-\\r]+",
    other: "[^]",
  };
  const kinds = Object.keys(patterns) as Token["kind"][];
  const next = new RegExp(kinds.map((kind) => `(?<${kind}>${patterns[kind]})`).join("|"), "uy");
  let isVersioned = false;
  for (let match; (match = next.exec(sql));) {
    const { groups, index } = match;
    let kind = kinds.find((each) => groups?.[each] !== undefined) ?? "other";
    if (match[0] === "/*") {
      const [opening] = versioned?.exec(sql.slice(index, index + 10)) ?? [];
      next.lastIndex = opening ? index + opening.length : endOfComment(sql, next.lastIndex, nestsComments);
      isVersioned ||= opening !== undefined;
    } else if (isVersioned && sql.startsWith("*/", index)) {
      [kind, next.lastIndex, isVersioned] = ["comment", index + 2, false];
    }
    yield { kind, text: sql.slice(index, next.lastIndex), ...(isVersioned && { isVersioned }) };
  }
}

function endOfComment(sql: string, from: number, nests = false): number {
  const marks = nests ? /\/\*|\*\//g : /\*\//g;
  marks.lastIndex = from;
  for (let depth = 1; depth > 0;) {
    const mark = marks.exec(sql);
    if (!mark) return sql.length;
    depth += mark[0] === "/*" ? 1 : -1;
  }
  return marks.lastIndex;
}

export const isCode = ({ kind }: Token): boolean => kind !== "space" && kind !== "comment";

/** The statements of a script, without their semicolons. Those with only comments are left out. */
export function splitStatements(sql: string, dialect: Dialect): string[] {
  const statements: Token[][] = [[]];
  for (const token of tokensOf(sql, dialect)) {
    if (token.text === ";") statements.push([]);
    else statements.at(-1)?.push(token);
  }
  return statements
    .filter((tokens) => tokens.some(isCode))
    .map((tokens) =>
      tokens
        .map(({ text }) => text)
        .join("")
        .trim(),
    );
}

export function quoteName(name: string, dialect: Dialect): string {
  const { nameMark } = GRAMMARS[dialect];
  return nameMark + name.replaceAll(nameMark, nameMark + nameMark) + nameMark;
}

/** Doubling a quote is safe whether or not the server reads backslashes. Spark alone reads it as two strings. */
function inString(value: string, mark: string, isEscaping: boolean, dialect: Dialect): string {
  const text = isEscaping ? value.replaceAll("\\", "\\\\") : value;
  return text.replaceAll(mark, dialect === "spark" ? `\\${mark}` : mark + mark);
}

export function quoteString(value: string, dialect: Dialect): string {
  return `'${inString(value, "'", GRAMMARS[dialect].plain === undefined, dialect)}'`;
}

const BEFORE_TABLE = ["from", "join", "into", "update", "table", "view", "schema", "exists", "truncate"];
/** Inside these, and after DISTINCT, FROM is followed by a value. */
const WITH_VALUE_AFTER_FROM = ["extract", "substring", "trim", "overlay"];
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?$/;

/** Throws UnsafeValue for a value that the position has no way to quote. */
export function fillSql(template: string, values: Readonly<Record<string, string>>, dialect: Dialect): string {
  const parts = parseTemplate(template);
  const names = parts.flatMap((part) => (typeof part === "object" && "param" in part ? [part.param] : [])).reverse();
  if (template.includes(HOLE)) throw new UnsafeValue("The statement holds a NUL character.");
  const tokens = [...tokensOf(parts.map((part) => (typeof part === "string" ? part : HOLE)).join(""), dialect)];
  const filled = (text: string, write: (value: string) => string | undefined): string =>
    text.replaceAll(HOLE, () => {
      const name = names.pop() as string;
      const value = values[name] as string;
      const written = isReadAgain(value, dialect) ? undefined : write(value);
      if (written !== undefined) return written;
      throw new UnsafeValue(`The value ${quote(value)} of the parameter ${name} cannot be put safely where it stands.`);
    });

  const earlier: string[] = [];
  const callers: string[] = [];
  const isName = ({ text }: Token, i: number): boolean => {
    const [beforeLast = "", last = ""] = [earlier.at(-2), earlier.at(-1)];
    if (text.replaceAll(HOLE, "") !== "") return /^\D/.test(text) && /[^\d\0]/.test(text);
    if (last === "." || tokens[i + 1]?.text === ".") return true;
    if (last === "from" && (beforeLast === "distinct" || WITH_VALUE_AFTER_FROM.includes(callers.at(-1) ?? "")))
      return false;
    return BEFORE_TABLE.includes(last);
  };
  const write = (token: Token, i: number): string => {
    const { kind, text } = token;
    if (!text.includes(HOLE)) return text;
    if (kind === "comment") return filled(text, () => "_");
    // A server that is too old for such a comment looks for its end, and sees no quotes.
    if (token.isVersioned) {
      const written = write({ kind, text }, i);
      if (!/\*\/|\/\*/.test(written)) return written;
      throw new UnsafeValue(`${quote(written)} cannot be put safely in a /*! comment.`);
    }
    // Such a string may be the body of a function, and so is code itself.
    if (kind === "raw") return filled(text, (value) => (/^(?!.*--)\w([\w.:-]*\w)?$/.test(value) ? value : undefined));
    if (kind === "name") {
      const mark = text[0] as string;
      return filled(text, (value) => value.replaceAll(mark, mark + mark));
    }
    if (kind !== "word") {
      const mark = /['"]/.exec(text)?.[0] as string;
      // After a backslash of the statement's own, the value's first character would be read as an escape.
      const isAfterEscape = kind === "escaping" && text.replaceAll("\\\\", "").includes(`\\${HOLE}`);
      return filled(text, (value) => (isAfterEscape ? undefined : inString(value, mark, kind === "escaping", dialect)));
    }
    const whole = filled(text, (value) => value);
    if (isName(token, i)) return nameOf(whole, dialect, earlier[0]);
    if (NUMBER.test(whole)) return whole.startsWith("-") ? `(${whole})` : whole;
    return /^(true|false)$/.test(whole) ? whole : quoteString(whole, dialect);
  };
  return tokens
    .map((token, i) => {
      const written = write(token, i);
      if (token.text === "(") callers.push(earlier.at(-1) ?? "");
      if (token.text === ")") callers.pop();
      if (token.text === ";") earlier.length = 0;
      else if (isCode(token)) earlier.push(token.text.toLowerCase());
      return written;
    })
    .join("");
}

/** Spark and Hive put variables of their own into a statement. Athena reads some statements with Hive's escapes. */
function isReadAgain(value: string, dialect: Dialect): boolean {
  return (
    value.includes(HOLE) ||
    (dialect === "spark" && /\$\{|\$$|^\{/.test(value)) ||
    (dialect === "athena" && value.includes("\\"))
  );
}

/** Always in quotes, so that no value makes a keyword. */
function nameOf(name: string, dialect: Dialect, firstWord = ""): string {
  // Athena hands these statements to Hive, which has other quotes.
  if (dialect === "athena" && ["alter", "drop", "msck", "describe"].includes(firstWord))
    return quoteName(name, "spark");
  return quoteName(
    GRAMMARS[dialect].foldsNames ? name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()) : name,
    dialect,
  );
}
