import type { Container, TableColumn } from "../../records/databases/database.ts";
import { arrayFromJson, isJsonList, partsOf } from "../../records/databases/postgres/literals.ts";
import * as plain from "./plain-forms.ts";

// Plain forms for PostgreSQL's arrays, ranges, composite and geometric values. The server respells each value inside
// them, so each is compared by its own type: 1.10 is 1.1 in a list of numbers, but not in a list of texts.

const { fits, withValue } = plain;

const DAY_MICROS = 86_400_000_000;
const SHAPES: Record<Container["shape"], string> = {
  array: "(\\[[-\\d:\\[\\]]*=)?\\{.*\\}",
  record: "\\(.*\\)",
  range: "[\\[(].*[\\])]|(?i:empty)",
  multirange: "\\{.*\\}",
  numbers: "[-+.,\\deE\\s(){}<>\\[\\]]+",
};

/** `text` may also be a JSON list, as `sync` takes one for an array. */
export function contained(text: string, tableColumn: TableColumn, zone: string): string {
  const takesList = tableColumn.container?.shape === "array" && tableColumn.container.parts[0]?.kind !== "json";
  const given = takesList ? `coalesce(if(${isJsonList(text)}, ${arrayFromJson(text)}, NULL), ${text})` : text;
  return withValue(given, "whole", (whole) => formOf(whole, tableColumn, zone));
}

/** `name` is that of a lambda's parameter. */
function formOf(name: string, tableColumn: TableColumn, zone: string): string {
  const { container, kind, spelledAs, hasZone } = tableColumn;
  if (container)
    return `CASE WHEN ${fits(name, `(?s)\\s*(${SHAPES[container.shape]})\\s*`)}
      THEN ${containerForm(name, tableColumn, container, zone)} ELSE ${name} END`;
  const trimmed = `trim(${name})`;
  if (spelledAs === "char") return `rtrim(${name}, ' ')`;
  const spelled = spelledAs && plain.SPELLINGS[spelledAs];
  if (spelled) return spelled(trimmed);
  if (tableColumn.isMoney) return plain.money(name);
  if (kind === "exact" || kind === "float" || kind === "double") return plain.number(trimmed);
  if (kind === "date" || kind === "timestamp") return plain.instant({ name, type: "VARCHAR" }, hasZone ? zone : "UTC");
  if (kind === "time" || kind === "boolean") return plain.cast(trimmed, kind.toUpperCase());
  if (kind === "json") return plain.json(name);
  return kind === "binary" ? `hex(${plain.bytes(name)})` : name;
}

function containerForm(text: string, { type }: TableColumn, { shape, parts }: Container, zone: string): string {
  const [texts, item, first] = [partsOf(text, shape), `${text}_item`, parts[0] as TableColumn];
  const items = (): string => `list_transform(${texts}, lambda ${item}: ${formOf(item, first, zone)})`;
  const json = (list: string): string => `to_json(${list})::VARCHAR`;
  if (shape === "array") {
    const braces = `regexp_replace(${text}, '"([^"\\\\]|\\\\.)*"|[^{},]', '', 'gs')`;
    return `regexp_extract(${text}, '^\\s*(\\[[^{]*=)', 1) || ${braces} || ${json(items())}`;
  }
  if (shape === "multirange") return json(`list_sort(list_filter(${items()}, lambda x: x <> 'empty'))`);
  if (shape === "range") return withValue(items(), "bounds", (bounds) => rangeForm(text, bounds, first));
  if (shape === "record")
    return withValue(texts, `${text}_fields`, (fields) => {
      const forms = parts.map((part, i) =>
        withValue(`${fields}[${i + 1}]`, `${text}_field`, (it) => formOf(it, part, zone)),
      );
      return `len(${fields}) || ${json(`[${forms.join(", ")}]`)}`;
    });
  // A box is stored by its upper right and lower left corners. A path is open if it stands in square brackets.
  const box = (n: string): string =>
    `if(len(${n}) = 4, ${json(`[list_sort([${n}[1], ${n}[3]]), list_sort([${n}[2], ${n}[4]])]`)}, ${json(n)})`;
  if (type === "box") return withValue(items(), "corners", box);
  return `${type === "path" ? `contains(${text}, '[') || ` : ""}${json(items())}`;
}

/** The server writes a range of whole numbers or of days as [1,6), whether it was given that, [1,5] or (0,5]. */
function rangeForm(text: string, bounds: string, { kind, places }: TableColumn): string {
  const step = kind === "date" ? DAY_MICROS : kind === "exact" && places === 0 ? 1 : undefined;
  const end = (i: number, isBefore: string): string => {
    const bound = `${bounds}[${i}]`;
    const inSteps = step ? `(try_cast(ltrim(${bound}, '@') AS HUGEINT) + if(${isBefore}, 0, ${step})) || '-'` : "NULL";
    return `coalesce(${inSteps}, ${bound} || if(${isBefore}, '-', '+'))`;
  };
  // Each end lies just before or just after its bound.
  const ends = `[${end(1, `ltrim(${text})[1] = '['`)}, ${end(2, `rtrim(${text})[-1] = ')'`)}]`;
  const isEmpty = (it: string): string =>
    `lower(trim(${text})) = 'empty' OR ${it}[1] = ${it}[2] OR (${bounds}[1] = ${bounds}[2] AND ltrim(${text})[1] = '(')`;
  return withValue(ends, "ends", (it) => `if(${isEmpty(it)}, 'empty', len(${bounds}) || to_json(${it})::VARCHAR)`);
}
