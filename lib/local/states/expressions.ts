import { createHash, randomUUID } from "node:crypto";
import jsonata from "jsonata";
import { isRecord } from "../../core/definition/shape.ts";
import { QUOTAS } from "./language.ts";

/** Says what went wrong, in the words that follow "An error occurred while executing the state". */
export class EvaluationError extends Error {}

export type Bindings = Record<string, unknown>;

/** The functions that AWS adds to JSONata 2.0.6, and the one that it takes away. */
const AWS_FUNCTIONS: Bindings = {
  eval: null,
  parse: (text: string): unknown => JSON.parse(text),
  uuid: (): string => randomUUID(),
  hash: (text: string, algorithm: string): string => createHash(algorithm.replace("-", "")).update(text).digest("hex"),
  partition: (items: unknown[], size: number): unknown[] =>
    Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size)),
  range(start: number, end: number, step: number): unknown {
    const values = Array.from(
      { length: Math.max(Math.floor((end - start) / step) + 1, 0) },
      (_, i) => start + i * step,
    );
    return values.length > 1 ? values : values[0];
  },
};

const DEADLINE = "the deadline";
const MOST_CACHED = 5000;
const cache = new Map<string, { expression: jsonata.Expression; depth: number }>();

export function isExpression(value: unknown): value is string {
  return typeof value === "string" && value.length >= 4 && value.startsWith("{%") && value.endsWith("%}");
}

export function textOf(expression: string): string {
  return expression.slice(2, -2).trim();
}

function depthOf(node: unknown): number {
  if (typeof node !== "object" || node === null) return 0;
  return Math.max(0, ...Object.values(node).map(depthOf)) + (Array.isArray(node) ? 0 : 1);
}

/** Throws if the text is not JSONata. */
export function compileExpression(text: string): { expression: jsonata.Expression; depth: number } {
  let compiled = cache.get(text);
  if (!compiled) {
    const expression = jsonata(text);
    for (const [name, value] of Object.entries(AWS_FUNCTIONS)) expression.assign(name, value);
    let steps = 0;
    expression.assign(
      Symbol.for("jsonata.__evaluate_entry") as unknown as string,
      (_node: unknown, _input: unknown, scope: jsonata.Environment) => {
        if (++steps % 10_000 === 0 && Date.now() > (scope.lookup(DEADLINE) as number))
          throw new Error("The expression took too long");
      },
    );
    if (cache.size >= MOST_CACHED) cache.clear();
    cache.set(text, (compiled = { expression, depth: depthOf(expression.ast()) }));
  }
  return compiled;
}

function typeOf(value: unknown): string {
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

async function evaluateExpression(
  text: string,
  field: string,
  bindings: Bindings,
  expected?: string,
): Promise<unknown> {
  const fault = (what: string): EvaluationError =>
    new EvaluationError(`The JSONata expression '${text}' specified for the field '${field}' ${what}`);
  let value: unknown;
  try {
    const { expression, depth } = compileExpression(text);
    if (depth > QUOTAS.expressionDepth) throw new Error("The expression is nested too deeply");
    value = await expression.evaluate(undefined, { ...bindings, [DEADLINE]: Date.now() + QUOTAS.expressionMs });
  } catch (error) {
    const { code, message } = error as { code?: string; message: string };
    throw fault(`threw an error during evaluation. ${code ? `${code}: ` : ""}${message}`);
  }
  if (value === undefined) throw fault("returned nothing (undefined).");
  if (typeof value === "function" || (isRecord(value) && (value._jsonata_lambda ?? value._jsonata_function)))
    throw fault("returned an unsupported result type.");
  const json = JSON.stringify(value);
  if (expected && typeOf(value) !== expected) {
    throw fault(
      `returned an unexpected result type. Expected '${expected}', but was '${typeOf(value)}' for value: ${json}`,
    );
  }
  return JSON.parse(json);
}

/** Runs every expression in a field's value, at any depth. `expected` is the JSON type of a whole-field expression. */
export async function evaluate(
  template: unknown,
  field: string,
  bindings: Bindings,
  expected?: string,
): Promise<unknown> {
  if (isExpression(template)) return evaluateExpression(textOf(template), field, bindings, expected);
  if (typeof template !== "object" || template === null) return template;
  const entries: [string, unknown][] = [];
  for (const [key, inner] of Object.entries(template)) {
    entries.push([
      key,
      await evaluate(inner, Array.isArray(template) ? `${field}[${key}]` : `${field}/${key}`, bindings),
    ]);
  }
  return Array.isArray(template) ? entries.map(([, value]) => value) : Object.fromEntries(entries);
}
