import { LIMITS } from "../../base/limits.ts";
import { parseExpression } from "../definition/expression.ts";
import { exactly } from "./range.ts";
import type { Range } from "./schema.ts";

interface Syntax {
  type: string;
  value?: unknown;
  expressions?: Syntax[];
  lhs?: Syntax;
  rhs?: Syntax;
}

/** A filter, a grouping or the like hangs on a node as one more key. */
const PLAIN_KEYS = ["type", "value", "position", "expressions", "lhs", "rhs"];

function isPlain(node: Syntax): boolean {
  return Object.keys(node).every((key) => PLAIN_KEYS.includes(key));
}

function numberIn(node?: Syntax): number {
  return node?.type === "number" && isPlain(node) ? (node.value as number) : NaN;
}

function lengthOf(entry: Syntax): number {
  if (!isPlain(entry)) return NaN;
  if (entry.type === "binary" && entry.value === "..")
    return Math.max(0, numberIn(entry.rhs) - numberIn(entry.lhs) + 1);
  const isObject = entry.type === "unary" && entry.value === "{";
  return isObject || ["string", "number", "value"].includes(entry.type) ? 1 : NaN;
}

/** Known only for a list that is written out, like `["eu", "us"]` or `[1..12]`. Nothing is evaluated. */
export function itemCountOf(expression: string): Range {
  const list = parseExpression(expression) as Syntax;
  const isList = list.type === "unary" && list.value === "[" && isPlain(list);
  const count = isList ? (list.expressions ?? []).reduce((total, entry) => total + lengthOf(entry), 0) : NaN;
  return Number.isInteger(count) && count <= LIMITS.items ? exactly(count) : { min: 0, max: LIMITS.items };
}
