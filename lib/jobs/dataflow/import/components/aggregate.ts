import { quote } from "../../../../base/problems.ts";
import { ident, literal } from "../../../../records/records.ts";
import type { Converter } from "../component.ts";
import type { Typed } from "../ctl/expression.ts";
import { columnsOf } from "../ctl/transform.ts";
import { fieldNamed, isNumber, isWhole } from "../metadata.ts";
import type { CloverField, Structure } from "../metadata.ts";
import { undecided } from "../remarks.ts";
import { keyOf } from "./routing.ts";

// Clover's groups come in the order of the input, and each NULL key is one by itself. An AGGREGATE node does neither,
// so this becomes an SQL node.

/** A record's position. No field of Clover's has a name like this. */
const AT = ident("#");

const ofValue = (sql: string): Typed => ({ sql, kind: "integer" });

function called(name: string, field: CloverField, target: CloverField): Typed | undefined {
  const value = ident(field.name);
  const same = (sql: string): Typed => ({ ...field, sql });
  switch (name.toLowerCase().replace("notnull", "nonnull")) {
    case "countnonnull":
      return ofValue(`count(${value})`);
    case "countunique":
      return ofValue(`(count(DISTINCT ${value}) + (count(${value}) < count(*))::INTEGER)`);
    case "min":
    case "max":
      return same(`${name.toLowerCase()}(${value})`);
    case "first":
    case "last":
      return same(`${name.toLowerCase()}(${value} ORDER BY ${AT})`);
    case "firstnonnull":
      return same(`arg_min(${value}, ${AT})`);
    case "lastnonnull":
      return same(`arg_max(${value}, ${AT})`);
    // The order in which floats are added changes their sum.
    case "sum":
      // DuckDB's sum has 128 bits, where Java's would wrap around.
      if (isWhole(field)) return same(`sum(${value})::${target.kind === "integer" ? "INTEGER" : "BIGINT"}`);
      return isNumber(field) ? same(`sum(${value}${field.kind === "number" ? ` ORDER BY ${AT}` : ""})`) : undefined;
    case "avg":
      return isNumber(field) && field.kind !== "decimal" && target.kind === "number"
        ? { sql: `(sum(${value}::DOUBLE ORDER BY ${AT}) / count(${value}))`, kind: "number" }
        : undefined;
    default:
      return undefined;
  }
}

/** `$region:=$region`, `$total:=sum($amount)`, or a constant. */
function assignment(text: string, input: Structure, output: Structure, by: readonly string[]): [string, Typed] {
  const [, name, source = ""] = /^\$(\w+)\s*:=\s*(.*)$/s.exec(text) ?? [];
  const refuse = (): never =>
    undecided(
      `The mapping ${name ? `of ${quote(name)} ` : ""}has no exact counterpart. Write an AGGREGATE or an SQL node.`,
    );
  const target = fieldNamed(output, name ?? refuse());
  const [, key] = /^\$(\w+)$/.exec(source) ?? [];
  const [, call, argument] = /^(\w+)\(\s*\$(\w+)\s*\)$/.exec(source) ?? [];
  let value: Typed | undefined;
  if (key && by.includes(key)) value = { ...fieldNamed(input, key), sql: ident(key) };
  else if (/^count\(\s*(\$\w+\s*)?\)$/i.test(source)) value = ofValue("count(*)");
  else if (call && argument) value = called(call, fieldNamed(input, argument), target);
  else if (/^-?\d+$/.test(source)) value = ofValue(`(${source})`);
  else if (/^"[^"\\`]*"$/.test(source)) value = { sql: literal(source.slice(1, -1)), kind: "string" };
  return [target.name, value ?? refuse()];
}

export const aggregate: Converter = (component) => {
  const [input, structure] = [component.structureIn(), component.structureOut()];
  component.ignore("charset");
  const by = keyOf(component.text("aggregateKey"), input).map(({ name }) => name);
  const mapping =
    component.text("mapping") ?? undecided("It has no mapping, or one in the old form. Write an AGGREGATE.");
  const parts = (mapping.match(/(?:"[^"]*"|[^;])+/g) ?? []).map((part) => part.trim()).filter(Boolean);
  const columns = columnsOf(structure, new Map(parts.map((part) => assignment(part, input, structure, by))));

  const key = by.map(ident);
  const apart = component.flag("equalNULL") ? [] : key.map((value) => `if(${value} IS NULL, ${AT}, NULL)`);
  const unsorted = literal(`The input of ${component.node.id} is not sorted by its key. Add a SORT before it.`);
  const isSorted = (component.flag("sorted") ?? true) && key.length > 0;
  const query = [
    `SELECT ${columns.map(([name, sql]) => `${sql} AS ${ident(name)}`).join(", ")}`,
    `FROM (SELECT *, row_number() OVER () AS ${AT} FROM in0)`,
    `GROUP BY ${[...key, ...apart].join(", ") || "()"}`,
    `HAVING ${isSorted ? `if(max(${AT}) - min(${AT}) < count(*), true, error(${unsorted}))` : "count(*) > 0"}`,
    `ORDER BY min(${AT})`,
  ].join("\n");
  return component.toAll({ ...component.main("SQL", { query }, component.input()), structure });
};
