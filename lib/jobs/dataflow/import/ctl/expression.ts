import { LIMITS } from "../../../../base/limits.ts";
import { quote } from "../../../../base/problems.ts";
import { ident, literal } from "../../../../records/records.ts";
import { fieldNamed } from "../metadata.ts";
import type { Kind, Structure } from "../metadata.ts";
import { unescaped } from "../properties.ts";
import { call, choice, negation, operation } from "./operations.ts";
import { readCtl } from "./tokens.ts";
import type { Token, Tokens } from "./tokens.ts";

/** An expression as SQL, which needs no brackets around it. `unknown` is a parameter, or a field with no metadata. */
export interface Typed {
  sql: string;
  kind: Kind | "null" | "unknown";
  scale?: number;
  isNeverNull?: boolean;
}

export interface Port {
  structure?: Structure;
  /** In an outer join, the port may have no record. */
  mayBeAbsent?: boolean;
  /** SQL for one of its fields. */
  column(name: string): string;
}

/** From the loosest to the tightest. */
const LEVELS = [["||"], ["&&"], ["==", "!=", "~=", "?="], ["<", "<=", ">", ">="], ["+", "-"], ["*", "/", "%"]];

export function conditionOf(
  code: string,
  structure: Structure | undefined,
  context: Parameters<typeof readCtl>[1],
): string {
  return readCtl(code, context, (tokens) => {
    const { sql, kind } = expression(tokens, [{ structure, column: ident }]);
    tokens.accept(";");
    if (tokens.next.kind !== "end") tokens.unexpected();
    return kind === "boolean" ? sql : tokens.refuse("is no condition");
  });
}

export function expression(tokens: Tokens, inputs: readonly Port[]): Typed {
  return tokens.nested(() => {
    const first = binary(tokens, inputs, 0);
    if (!tokens.accept("?")) return first;
    const then = expression(tokens, inputs);
    tokens.expect(":");
    return (
      choice(first, then, expression(tokens, inputs)) ?? tokens.refuse("chooses between values of different types")
    );
  });
}

function binary(tokens: Tokens, inputs: readonly Port[], level: number): Typed {
  const signs = LEVELS[level];
  if (!signs) return unary(tokens, inputs);
  let left = binary(tokens, inputs, level + 1);
  for (let sign; (sign = tokens.accept(...signs));) {
    const right = binary(tokens, inputs, level + 1);
    left =
      operation(sign, left, right, tokens.isCtl2) ?? tokens.refuse(`applies ${sign} to ${left.kind} and ${right.kind}`);
    if (left.sql.length > LIMITS.expressionLength) tokens.refuse("has too long an expression");
  }
  return left;
}

function unary(tokens: Tokens, inputs: readonly Port[]): Typed {
  const sign = tokens.accept("!", "-");
  if (!sign) return primary(tokens, inputs);
  const operand = tokens.nested(() => unary(tokens, inputs));
  return negation(sign, operand) ?? tokens.refuse(`applies ${sign} to ${operand.kind}`);
}

function primary(tokens: Tokens, inputs: readonly Port[]): Typed {
  const token = tokens.take();
  const { kind, text } = token;
  if (kind === "field") {
    const { port, name } = fieldOf(
      tokens,
      token,
      "in",
      inputs.map(({ structure }) => structure),
    );
    const input = (name !== "*" && inputs[port]) || tokens.unexpected(token);
    const { kind: type, scale } = input.structure
      ? fieldNamed(input.structure, name)
      : { kind: "unknown" as const, scale: undefined };
    return { sql: input.column(name), kind: type, scale };
  }
  if (text === "(") {
    const inner = expression(tokens, inputs);
    tokens.expect(")");
    return inner;
  }
  if (kind !== "word" || !tokens.accept("(")) return constant(token) ?? tokens.unexpected(token);
  const values: Typed[] = [];
  while (!tokens.accept(")")) {
    if (values.length > 0) tokens.expect(",");
    values.push(expression(tokens, inputs));
  }
  return call(text, values, tokens.isCtl2) ?? tokens.refuse(`calls ${quote(text)}`);
}

function constant({ kind, text }: Token): Typed | undefined {
  const typed = (sql: string, type: Typed["kind"], scale?: number): Typed => ({
    sql,
    kind: type,
    scale,
    isNeverNull: true,
  });
  if (kind === "param") return typed(text, "unknown");
  if (kind === "string")
    return /\\[^tnrfu"'\\]/.test(text.replaceAll("\\\\", ""))
      ? undefined
      : typed(literal(unescaped(text.slice(1, -1))), "string");
  if (kind === "date") return typed(`${text.includes(":") ? "TIMESTAMP" : "DATE"} '${text}'`, "date");
  if (text === "true" || text === "false") return typed(text, "boolean");
  if (text === "null") return { sql: "NULL", kind: "null" };
  // A leading zero makes a number octal.
  const [, digits, fraction, suffix] = (kind === "number" && /^((?:0|[1-9]\d*)(?:\.(\d+))?)([LD])?$/i.exec(text)) || [];
  if (digits === undefined) return undefined;
  if (suffix?.toUpperCase() === "D") return typed(digits, "decimal", fraction?.length ?? 0);
  return fraction ? typed(`${digits}::DOUBLE`, "number") : typed(digits, suffix ? "long" : "integer");
}

/** `$in.0.name`, `$0.name`, `$record.name` or `$name`. `structures` are those of the ports on that side. */
export function fieldOf(
  tokens: Tokens,
  token: Token,
  side: "in" | "out",
  structures: readonly (Structure | undefined)[],
): { port: number; name: string } {
  const [name = "", holder = "0", written = side] = token.text.slice(1).split(".").reverse();
  const port = /^\d+$/.test(holder) ? Number(holder) : structures.findIndex((each) => each?.name === holder);
  return token.kind === "field" && written === side && port >= 0 ? { port, name } : tokens.unexpected(token);
}
