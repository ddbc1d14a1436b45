import { quoteName, quoteString } from "../../../records/sql/template.ts";

// Turns the simplest expressions of CTL, CloverDX's language, into SQL. Each function gives undefined for all else.

const FIELD = String.raw`\$(?:in\.\d+\.|\d+\.)?([\p{L}_][\p{L}\d_]*)`;
const TOKEN = new RegExp(
  String.raw`\s+|\$\{\w+\}|${FIELD}|"([^"\\]*)"|'([^'\\]*)'|(\d+(?:\.\d+)?)[LDld]?|isnull\(\s*${FIELD}\s*\)|[=!<>]=|<>|&&|\|\||\b(?:and|or|not|true|false|null)\b|[<>!()*-]`,
  "guy",
);

/** In CTL null equals null, and differs from all else. Its / and + mean other things than SQL's, and are left out. */
const OPERATORS: Record<string, string> = {
  "==": " IS NOT DISTINCT FROM ",
  "!=": " IS DISTINCT FROM ",
  "<>": " IS DISTINCT FROM ",
  "&&": " AND ",
  "||": " OR ",
  "!": " NOT ",
  "-": " - ",
};

const column = (name: string): string => quoteName(name, "duckdb");

export function conditionOf(ctl: string): string | undefined {
  const source = ctl.replace(/^\s*\/\/#CTL\d*/, "").trim();
  let length = 0;
  const parts = [...source.matchAll(TOKEN)].map(([token, field, double, single, number, tested]) => {
    length += token.length;
    const text = double ?? single;
    if (text !== undefined) return quoteString(text, "duckdb");
    if (tested) return `(${column(tested)} IS NULL)`;
    return field ? column(field) : (number ?? OPERATORS[token] ?? (token.trim() || " "));
  });
  const spaced = parts.filter(
    (part, i) => part !== " " || !(parts[i - 1]?.endsWith(" ") || parts[i + 1]?.startsWith(" ")),
  );
  return length === source.length && length > 0 ? spaced.join("").trim() : undefined;
}

const listed = (text: string): string[] =>
  text
    .split(";")
    .map((each) => each.trim())
    .filter(Boolean);

/** `amount(d);id(a)` */
export function sortKeyOf(text: string): string[] | undefined {
  const keys = listed(text).map((each) => /^([^()]+?)\s*(?:\(([ad])\))?$/i.exec(each));
  return keys.every((key) => key !== null)
    ? keys.map(([, name, order]) => `${name}${order?.toLowerCase() === "d" ? " desc" : ""}`)
    : undefined;
}

export function keyOf(text: string): string[] {
  return listed(text).map((each) => each.replace(/^\$|\s*\(\w\)$/g, ""));
}

/** `$id=$customer;$day=$day` for a hash join, and `$id(a);$day(a)#$customer(a);$day(a)` for a merge join. */
export function joinKeyOf(text: string): { key: string[]; rightKey: string[] } | undefined {
  const [first = "", second, third] = text.split("#").filter((part) => listed(part).length > 0);
  const pairs = listed(first).map((pair) => pair.split("=").flatMap(keyOf));
  if (third !== undefined || (second !== undefined && first.includes("="))) return undefined;
  return {
    key: pairs.map(([left = ""]) => left),
    rightKey: second ? keyOf(second) : pairs.map(([left = "", right = left]) => right),
  };
}

const AGGREGATES = new Map(
  Object.entries({
    sum: "sum(?)",
    min: "min(?)",
    max: "max(?)",
    avg: "avg(?)",
    median: "median(?)",
    count: "count(*)",
    countnonnull: "count(?)",
    countunique: "count(DISTINCT ?)",
  }),
);

/** `$region:=$region;$total:=sum($amount);` */
export function mappingOf(text: string, by: readonly string[]): Record<string, string> | undefined {
  const set: Record<string, string> = {};
  for (const each of listed(text)) {
    const [, name, key, called = "", argument = ""] =
      /^\$(\w+)\s*:=\s*(?:\$(\w+)|(\w+)\(\s*(?:\$(\w+))?\s*\))$/.exec(each) ?? [];
    const sql = key ? column(key) : AGGREGATES.get(called.toLowerCase())?.replace("?", column(argument));
    if (!name || !sql) return undefined;
    if (name !== key || !by.includes(name)) set[name] = sql;
  }
  return set;
}

const TIME_LETTERS = new Map(
  Object.entries({
    yyyy: "%Y",
    yy: "%y",
    MMMM: "%B",
    MMM: "%b",
    MM: "%m",
    M: "%-m",
    dd: "%d",
    d: "%-d",
    HH: "%H",
    H: "%-H",
    hh: "%I",
    mm: "%M",
    ss: "%S",
    SSS: "%g",
    a: "%p",
    Z: "%z",
    XXX: "%z",
  }),
);

/** Java's pattern for a date, as strptime's. */
export function timeFormatOf(pattern: string): string | undefined {
  const parts = [...pattern.matchAll(/'([^']*)'|([A-Za-z])\2*|[^]/g)].map(([all, text, letter]) =>
    letter ? TIME_LETTERS.get(all) : (text ?? all).replaceAll("%", "%%"),
  );
  return parts.includes(undefined) ? undefined : parts.join("");
}
