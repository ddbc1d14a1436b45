import { isNumber, isWhole } from "../metadata.ts";
import type { Typed } from "./expression.ts";

// CTL's operators and functions as SQL. Each gives undefined where the result could differ.

const NO_NULL = "error('A value is NULL where Clover allows none.')";

/** Where SQL would go on with NULL, CTL fails. */
function strict(sql: string, ...operands: Typed[]): string {
  return operands.every(({ isNeverNull }) => isNeverNull) ? `(${sql})` : `coalesce(${sql}, ${NO_NULL})`;
}

const present = (value: Typed): string => (value.isNeverNull ? value.sql : strict(value.sql, value));
const truth = (sql: string): Typed => ({ sql, kind: "boolean", isNeverNull: true });
const text = (sql: string, isNeverNull?: boolean): Typed => ({ sql, kind: "string", isNeverNull });

/** CTL widens a float to a decimal with all its binary digits, so only a constant such as 0.5 stays what it seems. */
function asDecimal(value: Typed): Typed | undefined {
  if (value.kind !== "number") return value;
  const [, digits = "", fraction = ""] = /^\(?(-?\d+\.(\d+))::DOUBLE\)?$/.exec(value.sql) ?? [];
  const isExact = digits !== "" && digits.length < 15 && Number.isInteger(Number(digits) * 1024);
  return isExact ? { ...value, sql: `(${digits})`, kind: "decimal", scale: fraction.length } : undefined;
}

/** The two values, in the type that CTL gives both. */
function alike(a: Typed, b: Typed): [Typed, Typed, Pick<Typed, "kind" | "scale">] | undefined {
  if (a.kind === "null" || b.kind === "null") return [a, b, a.kind === "null" ? b : a];
  if (!isNumber(a) || !isNumber(b)) return a.kind === b.kind ? [a, b, a] : undefined;
  const kind = (["decimal", "number", "long"] as const).find((each) => a.kind === each || b.kind === each) ?? "integer";
  if (kind !== "decimal") return [a, b, { kind }];
  const [x, y] = [asDecimal(a), asDecimal(b)];
  return x && y && [x, y, { kind, scale: Math.max(scaleOf(x), scaleOf(y)) }];
}

/** Infinity for a decimal that has as many places as the data. */
export const scaleOf = ({ kind, scale }: Typed): number => (kind === "decimal" ? (scale ?? Infinity) : 0);

export function widened(value: Typed, kind: Typed["kind"]): Typed | undefined {
  const [, both, type] = alike({ sql: "", kind }, value) ?? [];
  return type?.kind === kind ? both : undefined;
}

function comparison(sign: string, a: Typed, b: Typed, isCtl2: boolean): Typed | undefined {
  const isOpen = [a, b].some(({ kind }) => kind === "unknown");
  const [x, y] = isOpen ? [a, b] : (alike(a, b) ?? []);
  // CTL1 converts the right side to the type of the left.
  if (!x || !y || (!isCtl2 && isWhole(a) && isNumber(b) && !isWhole(b))) return undefined;
  if (isCtl2 && (sign === "==" || sign === "!="))
    return truth(`(${x.sql} IS ${sign === "==" ? "NOT " : ""}DISTINCT FROM ${y.sql})`);
  if (a.kind === "null" || b.kind === "null") return undefined;
  return truth(strict(`${x.sql} ${sign === "==" ? "=" : sign} ${y.sql}`, a, b));
}

function arithmetic(sign: string, a: Typed, b: Typed, isCtl2: boolean): Typed | undefined {
  const [x, y, type] = (isNumber(a) && isNumber(b) && alike(a, b)) || [];
  if (!x || !y || !type || (!isCtl2 && (type.kind !== a.kind || type.kind === "decimal"))) return undefined;
  const { kind } = type;
  if (kind === "decimal" && "/%".includes(sign)) return undefined;
  const scale = kind !== "decimal" ? undefined : sign === "*" ? scaleOf(x) + scaleOf(y) : type.scale;
  // In these types DuckDB fails where Java would wrap around, and has room for the product of two decimals.
  const cast =
    { integer: "::INTEGER", long: "::BIGINT", number: "::DOUBLE" }[kind as string] ??
    (scaleOf(x) < 38 ? `::DECIMAL(38,${scaleOf(x)})` : "");
  const sql = `${x.sql}${cast} ${sign === "/" && isWhole(type) ? "//" : sign} ${y.sql}${isWhole(type) ? cast : ""}`;
  return {
    sql: "/%".includes(sign) ? `coalesce(${sql}, ${NO_NULL})` : strict(sql, a, b),
    kind,
    scale,
    isNeverNull: true,
  };
}

/** CTL2 writes a null as "null". */
function joined(values: readonly Typed[], isCtl2: boolean): Typed | undefined {
  if (!values.every((value) => value.kind === "string" || isWhole(value))) return undefined;
  const parts = values.map((value) => {
    const sql = value.kind === "string" ? value.sql : `${value.sql}::VARCHAR`;
    return value.isNeverNull ? sql : `coalesce(${sql}, ${isCtl2 ? "'null'" : NO_NULL})`;
  });
  return text(`(${parts.join(" || ")})`, true);
}

/** Patterns that Java and DuckDB read alike: no groups that start with ?, no nested classes and few escapes. */
const isPlainPattern = ({ sql }: Typed): boolean =>
  /^'[^']*'$/.test(sql) && !/\(\?|[*+?}]\+|&&|\[[^\]]*\[|\\[^dDwWsS\W]|\$\{/.test(sql);

export function operation(sign: string, a: Typed, b: Typed, isCtl2: boolean): Typed | undefined {
  if (sign === "&&" || sign === "||") {
    if (a.kind !== "boolean" || b.kind !== "boolean") return undefined;
    const [x, y] = [present(a), present(b)];
    // SQL may work out both sides, and CTL stops after the first if that settles it.
    if (!(x + y).includes(NO_NULL)) return truth(`(${x} ${sign === "&&" ? "AND" : "OR"} ${y})`);
    return truth(sign === "&&" ? `if(${x}, ${y}, false)` : `if(${x}, true, ${y})`);
  }
  if (sign === "~=" || sign === "?=")
    return a.kind === "string" && isPlainPattern(b)
      ? truth(strict(`${sign === "~=" ? "regexp_full_match" : "regexp_matches"}(${a.sql}, ${b.sql})`, a))
      : undefined;
  if (/[=<>]/.test(sign)) return comparison(sign, a, b, isCtl2);
  if (sign === "+" && (a.kind === "string" || (isCtl2 && b.kind === "string"))) return joined([a, b], isCtl2);
  return arithmetic(sign, a, b, isCtl2);
}

export function negation(sign: string, value: Typed): Typed | undefined {
  if (sign === "!") return value.kind === "boolean" ? truth(`(NOT ${present(value)})`) : undefined;
  return isNumber(value) ? { ...value, sql: `(-${present(value)})`, isNeverNull: true } : undefined;
}

export function choice(condition: Typed, a: Typed, b: Typed): Typed | undefined {
  const [x, y, type] = (condition.kind === "boolean" && alike(a, b)) || [];
  return (
    x &&
    y &&
    type && {
      kind: type.kind,
      scale: type.scale,
      sql: `if(${present(condition)}, ${x.sql}, ${y.sql})`,
      isNeverNull: a.isNeverNull && b.isNeverNull,
    }
  );
}

/** Functions of one string. Java turns ß into SS, and ends a word with another sigma. */
const OF_TEXT = new Map<string, (sql: string) => Typed>(
  Object.entries({
    uppercase: (sql) => text(`upper(replace(${sql}, 'ß', 'SS'))`),
    lowercase: (sql) => text(`lower(regexp_replace(replace(${sql}, 'İ', 'i̇'), '(\\pL)Σ(\\PL|$)', '\\1ς\\2', 'g'))`),
    trim: (sql) => text(`regexp_replace(${sql}, '^\\s+|\\s+$', '', 'g')`),
    isempty: (sql) => truth(`(coalesce(${sql}, '') = '')`),
    isblank: (sql) => truth(`regexp_full_match(coalesce(${sql}, ''), '\\s*')`),
  }),
);

export function call(written: string, values: readonly Typed[], isCtl2: boolean): Typed | undefined {
  const name = written.toLowerCase();
  const [a, b, c] = values;
  if (a && name === "concat" && isCtl2) return joined(values, isCtl2);
  if (a && b && c) return name === "iif" && values.length === 3 ? choice(a, b, c) : undefined;
  if (a && b) {
    const [x, y, type] = (name === "nvl" && alike(a, b)) || [];
    return (
      x &&
      y &&
      type && { kind: type.kind, scale: type.scale, sql: `coalesce(${x.sql}, ${y.sql})`, isNeverNull: b.isNeverNull }
    );
  }
  if (a && isWhole(a) && (name === "num2str" || name === "tostring")) return text(`${present(a)}::VARCHAR`, true);
  if (a && name === "isnull") return truth(`(${a.sql} IS NULL)`);
  return a?.kind === "string" ? OF_TEXT.get(name)?.(isCtl2 ? a.sql : present(a)) : undefined;
}
