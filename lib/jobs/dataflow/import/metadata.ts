import { quote } from "../../../base/problems.ts";
import { FIELD_TYPES } from "../../../core/definition/field-types.ts";
import type { Field } from "../../../records/schema.ts";
import { timeFormatOf } from "./ctl.ts";
import type { Element, Note } from "./xml.ts";

export interface Structure {
  fields: Field[];
  /** What it says of the files that it describes, as attributes of a reader or a writer. */
  defaults: Record<string, string | undefined>;
}

const TYPES = new Map<string, Field["type"]>([
  ...FIELD_TYPES.map((type) => [type, type] as const),
  ["long", "integer"],
  ["double", "number"],
  ["numeric", "number"],
  ["datetime", "timestamp"],
]);
const FOR_SHOW = ["label", "description", "length", "size", "eofAsDelimiter"];

/** Undefined if the structure is kept in another file. */
export function structureOf(metadata: Element, note: Note): Structure | undefined {
  const record = metadata.children.find(({ tag }) => tag === "Record") ?? metadata;
  const written = record.children.filter(({ tag }) => tag === "Field");
  if (written.length === 0) return void note("It has no fields here. Its edges are left to infer theirs.");
  const {
    type = "delimited",
    fieldDelimiter,
    recordDelimiter,
    skipSourceRows,
    quotedStrings,
    quoteChar,
  } = record.attributes;
  if (type !== "delimited") note(`Records of the type ${quote(type)} cannot be read; only delimited ones can.`);
  const delimiters = written.map(({ attributes }) => attributes.delimiter);
  const between = new Set(delimiters.slice(0, -1).map((each) => each ?? fieldDelimiter));
  if (between.size > 1) note("Its fields have different delimiters.");
  return {
    fields: written.map((field) => fieldOf(field, note)),
    defaults: {
      fieldDelimiter: [...between][0] ?? fieldDelimiter,
      recordDelimiter: recordDelimiter ?? delimiters.at(-1),
      skipSourceRows,
      quotedStrings,
      quoteChar,
    },
  };
}

function fieldOf({ attributes }: Element, note: Note): Field {
  const { name = "", type: written = "string", format: pattern, scale, nullable, ...rest } = attributes;
  const type = TYPES.get(written.toLowerCase());
  if (!type) note(`The field ${quote(name)} has the type ${quote(written)}, and is made a string.`);
  const isTime = type === "date" || type === "timestamp";
  const format = isTime && pattern ? timeFormatOf(pattern) : undefined;
  const lost = [
    ...Object.keys(rest).filter((key) => key !== "delimiter" && !FOR_SHOW.includes(key)),
    ...(pattern && !format ? ["format"] : []),
  ];
  for (const key of lost) note(`The attribute ${key} of the field ${quote(name)} is left out.`);
  return {
    name,
    type: isTime && /%-?[HI]/.test(format ?? "") ? "timestamp" : (type ?? "string"),
    scale: type === "decimal" && scale ? Number(scale) : undefined,
    format,
    nullable: nullable === "false" ? false : undefined,
  };
}
