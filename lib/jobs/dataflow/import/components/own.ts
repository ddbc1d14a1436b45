import type * as z from "zod";
import { NODE_TYPES } from "../../job.ts";
import type { Settings, Stream } from "../builder.ts";
import { listOf } from "../component.ts";
import type { Converter } from "../component.ts";
import { parsedField, typedField } from "../formats.ts";
import type { Structure } from "../metadata.ts";

const LISTS = ["by", "key", "rightKey", "keep", "drop", "partitionBy"];
/** Clover's names for settings that mean the same. */
const SYNONYMS: Record<string, string> = {
  outputFieldNames: "header",
  errorMessage: "message",
  dbConnection: "connection",
  dbTable: "table",
  sqlQuery: "query",
};
const WORDS: Record<string, unknown> = { true: true, false: false };

/** A node that is written with Stepyard's type and settings. */
export const ownNode: Converter = (component) => {
  const { type, settings: written } = component.node;
  const shape = NODE_TYPES.find(type)?.schema.shape as Record<string, z.ZodType>;
  const isFlat = type.startsWith("FLAT_FILE");
  const { fieldDelimiter, recordDelimiter } =
    (isFlat && (component.inputs[0]?.structure ?? component.structureAt())?.settings) || {};
  const settings: Settings = { fieldDelimiter, recordDelimiter };
  for (const name of [...component.rest, ...(written.enabled === "false" ? ["enabled"] : [])]) {
    const key = Object.hasOwn(SYNONYMS, name) ? (SYNONYMS[name] as string) : name;
    if (!Object.hasOwn(shape, key)) continue;
    const text = component.parameters.kept(component.raw(name) ?? "", () => true);
    // XML has only text, so the form that the setting's schema takes is looked for.
    const forms = [
      WORDS[text.toLowerCase()],
      text.trim() === "" ? undefined : Number(text),
      LISTS.includes(key) ? listOf(text) : undefined,
      text,
      text.toLowerCase(),
    ];
    settings[key] =
      forms.find((form) => form !== undefined && shape[key]?.safeParse(form).success) ?? component.refuse(name);
  }
  const skipped = type === "FLAT_FILE_READER" ? component.count("skipSourceRows") : undefined;
  if (skipped !== undefined) Object.assign(settings, { header: settings.header ?? false, skipRows: skipped });
  const declaredBy = (structure?: Structure): Stream["declared"] =>
    structure && { name: structure.id, fields: structure.fields.map(isFlat ? parsedField : typedField) };
  // A flat file gets its dates in the formats of the edge that brings them.
  const inputs = component.inputs.map((input) =>
    input && isFlat ? { ...input, declared: input.declared ?? declaredBy(input.structure) } : input,
  );
  const { node } = component.main(type, settings, ...inputs);
  return component.toAll({ node }).map((_, port) => {
    const structure = component.structureAt(port);
    return { node, port, structure, declared: declaredBy(structure) };
  });
};
