import { LIMITS } from "../../../../base/limits.ts";
import { quote } from "../../../../base/problems.ts";
import { literal } from "../../../../records/records.ts";
import { fieldNamed, isWhole } from "../metadata.ts";
import type { CloverField, Structure } from "../metadata.ts";
import { undecided } from "../remarks.ts";
import { expression, fieldOf } from "./expression.ts";
import type { Port, Typed } from "./expression.ts";
import { choice, scaleOf, widened } from "./operations.ts";
import { readCtl } from "./tokens.ts";
import type { Tokens } from "./tokens.ts";

// Reads a transformation that only gives each output field a value.

export interface Ports {
  inputs: readonly Port[];
  outputs: ReadonlyMap<number, Structure>;
}

/** For each output port, the values of its fields. */
type Assigned = Map<number, Map<string, Typed>>;

const NULL: Typed = { sql: "NULL", kind: "null" };

export interface Transform {
  assigned: Assigned;
  /** The one that gets the record. Absent if all do. */
  port?: number;
}

const TYPES = {
  string: "VARCHAR",
  integer: "INTEGER",
  long: "BIGINT",
  number: "DOUBLE",
  date: "TIMESTAMP",
  boolean: "BOOLEAN",
};

export const sqlTypeOf = ({ kind, scale = 18 }: CloverField): string =>
  kind === "decimal" ? `DECIMAL(38,${scale})` : TYPES[kind];

/** `main` is the name of the function that Clover calls for each record. */
export function transformOf(
  code: string,
  main: string,
  ports: Ports,
  context: Parameters<typeof readCtl>[1],
): Transform {
  if (/\bclass\s+\w+\s+(extends|implements)\b/.test(code))
    undecided("Its transformation is in Java. Write it as a MAP or an SQL node.");
  return readCtl(code, context, (tokens) => {
    let transform: Transform | undefined;
    while (tokens.next.kind !== "end") {
      tokens.expect("function");
      tokens.accept("integer", "boolean", "void", "string");
      const name = tokens.take();
      for (const sign of "(){") tokens.expect(sign);
      if (name.text === main && !transform) transform = bodyOf(tokens, ports);
      // The editor's template has other functions, which do nothing.
      else if (tokens.accept("return")) for (const word of ["true", ";"]) tokens.expect(word);
      tokens.expect("}");
    }
    return transform ?? tokens.refuse(`lacks the function ${main}`);
  });
}

function assignment(tokens: Tokens, { inputs, outputs }: Ports, assigned: Assigned): void {
  const target = tokens.take();
  const structures = Array.from({ length: Math.max(0, ...outputs.keys()) + 1 }, (_, port) => outputs.get(port));
  const { port, name } = fieldOf(tokens, target, "out", structures);
  const [structure, values] = [outputs.get(port), assigned.get(port)];
  if (!structure || !values) return tokens.refuse(`fills the port ${port}, which has no edge,`);
  tokens.expect(tokens.isCtl2 ? "=" : ":=");
  if (name === "*") copyAll(tokens, inputs, structure, values, target.text.startsWith("$out."));
  else {
    const value = expression(tokens, inputs);
    if (value.kind === "unknown") tokens.refuse("assigns a parameter with no value");
    values.set(fieldNamed(structure, name).name, value);
  }
  tokens.expect(";");
}

/** Both branches of an `if` are followed, and each field that they leave different becomes a choice. */
function statement(tokens: Tokens, ports: Ports, assigned: Assigned): void {
  if (tokens.accept("{")) {
    while (!tokens.accept("}")) tokens.nested(() => statement(tokens, ports, assigned));
    return;
  }
  if (!tokens.isCtl2 || !tokens.accept("if")) return assignment(tokens, ports, assigned);
  tokens.expect("(");
  const condition = expression(tokens, ports.inputs);
  tokens.expect(")");
  const then: Assigned = new Map([...assigned].map(([port, values]) => [port, new Map(values)]));
  tokens.nested(() => statement(tokens, ports, then));
  if (tokens.accept("else")) tokens.nested(() => statement(tokens, ports, assigned));
  for (const [port, values] of assigned)
    for (const { name, settings } of ports.outputs.get(port)?.fields ?? []) {
      const [a = NULL, b = NULL] = [then.get(port)?.get(name), values.get(name)];
      if (a === b) continue;
      const chosen = settings.default === undefined ? choice(condition, a, b) : undefined;
      if (!chosen || chosen.sql.length > LIMITS.expressionLength) tokens.refuse(`chooses the value of ${quote(name)}`);
      values.set(name, chosen);
    }
}

function bodyOf(tokens: Tokens, ports: Ports): Transform {
  const assigned: Assigned = new Map([...ports.outputs.keys()].map((port) => [port, new Map<string, Typed>()]));
  while (tokens.next.text !== "return" && tokens.next.text !== "}") statement(tokens, ports, assigned);
  if (!tokens.accept("return")) return tokens.isCtl2 ? tokens.unexpected() : { assigned };
  const result = tokens.take();
  if (!/^(ALL|OK|\d+)$/.test(result.text)) tokens.unexpected(result);
  tokens.expect(";");
  return { assigned, port: result.text === "ALL" ? undefined : result.text === "OK" ? 0 : Number(result.text) };
}

/** `.*` copies by name where ports are written `$out.0`. Before that, some versions copied by position. */
function copyAll(
  tokens: Tokens,
  inputs: readonly Port[],
  { fields }: Structure,
  values: Map<string, Typed>,
  isByName: boolean,
): void {
  const token = tokens.take();
  const { port, name } = fieldOf(
    tokens,
    token,
    "in",
    inputs.map(({ structure }) => structure),
  );
  const input = inputs[port];
  if (name !== "*" || !input?.structure) return tokens.unexpected(token);
  const sources = input.structure.fields;
  for (const [i, field] of fields.entries()) {
    const source = sources.find((each) => each.name.toLowerCase() === field.name.toLowerCase());
    if (!isByName && source !== sources[i])
      tokens.refuse("copies .* between fields whose names and positions disagree");
    if (!source) continue;
    if (source.name !== field.name || source.kind !== field.kind)
      tokens.refuse(`copies .* into ${quote(field.name)} from a field of another type or spelling`);
    if (input.mayBeAbsent && values.has(field.name))
      tokens.refuse(`copies .* over ${quote(field.name)} from a port that may have no record`);
    values.set(field.name, { ...source, sql: input.column(source.name) });
  }
}

/** Clover cuts off the places that a decimal field has no room for. */
function fitted(value: Typed, field: CloverField): string | undefined {
  if (value.kind === "null") return `NULL::${sqlTypeOf(field)}`;
  if (isWhole(value) && isWhole(field))
    return value.kind === "long" && field.kind === "integer" ? `${value.sql}::INTEGER` : value.sql;
  const wide = widened(value, field.kind);
  if (!wide || (value.kind === field.kind && (field.scale === undefined || value.scale === field.scale)))
    return wide?.sql;
  const isCut = field.scale !== undefined && scaleOf(wide) > field.scale;
  return `${isCut ? `trunc(${wide.sql}, ${field.scale})` : wide.sql}::${sqlTypeOf(field)}`;
}

/** Each field of an output, and its SQL. A field that is given no value is NULL. */
export function columnsOf({ fields }: Structure, values: ReadonlyMap<string, Typed> = new Map()): [string, string][] {
  return fields.map((field) => {
    const { name, kind, settings } = field;
    const value = values.get(name) ?? NULL;
    const sql =
      fitted(value, field) ??
      undecided(
        `It puts a value of the type ${value.kind} into the ${kind} field ${quote(name)}, which has no exact counterpart. Write the node in SQL, with a cast.`,
      );
    const isRequired = settings.nullable?.toLowerCase() === "false" && !value.isNeverNull;
    if (settings.default !== undefined && (isRequired || !values.has(name)))
      undecided(
        `The default of the field ${quote(name)} is not converted. Assign it in the transformation, and import again.`,
      );
    return [name, isRequired ? `coalesce(${sql}, error(${literal(`The field ${name} cannot be NULL.`)}))` : sql];
  });
}
