import type * as z from "zod";
import { oneLine, quote } from "../../../base/problems.ts";
import { NODE_TYPES } from "../job.ts";
import { conditionOf, joinKeyOf, keyOf, mappingOf, sortKeyOf } from "./ctl.ts";
import type { Structure } from "./metadata.ts";
import type { Element, Note } from "./xml.ts";

type Settings = Record<string, unknown>;

/** CloverDX's names for Stepyard's types. */
const TYPES = new Map(
  Object.entries({
    DATA_READER: "FLAT_FILE_READER",
    DATA_WRITER: "FLAT_FILE_WRITER",
    DB_INPUT_TABLE: "DB_READER",
    DB_OUTPUT_TABLE: "DB_WRITER",
    DATA_GENERATOR: "GENERATOR",
    SIMPLE_COPY: "COPY",
    EXT_FILTER: "FILTER",
    EXT_SORT: "SORT",
    FAST_SORT: "SORT",
    REFORMAT: "MAP",
    EXT_HASH_JOIN: "JOIN",
    EXT_MERGE_JOIN: "JOIN",
    CONCATENATE: "CONCAT",
    SIMPLE_GATHER: "CONCAT",
  }),
);

/** These change only how a graph looks, or how fast it runs. */
const HARMLESS =
  /^(gui[A-Z]\w*|debug\w*|bufferCapacity|hashTableSize|numberOfTapes|runSize|sorted|batchMode|batchSize|makeDirs|verbose)$/;

const given = (key: string, value: unknown): Settings | undefined =>
  value === undefined ? undefined : { [key]: value };
const among = <T>(choices: Record<string, T>, text: string): T | undefined =>
  new Map(Object.entries(choices)).get(text.toLowerCase());
const flag = (text: string): boolean | undefined => among({ true: true, false: false }, text);

const quoteChar = (text: string): Settings | undefined =>
  given("quoteChar", among({ '"': "double", "'": "single", single: "single", double: "double", both: "both" }, text));

/** For each attribute with another name or form than Stepyard's: its settings, or undefined if it has none. */
const ATTRIBUTES = new Map<string, (value: string, all: Record<string, string>) => Settings | undefined>(
  Object.entries({
    enabled: (value) =>
      among(
        {
          true: {},
          enabled: {},
          always: {},
          false: { enabled: false },
          disabled: { enabled: false },
          never: { enabled: false },
        },
        value,
      ),
    filterExpression: (value) => given("where", conditionOf(value)),
    sortKey: (value) => given("by", sortKeyOf(value)),
    dedupKey: (value) => ({ by: keyOf(value) }),
    aggregateKey: (value) => ({ by: keyOf(value) }),
    partitionKey: (value) => ({ by: keyOf(value) }),
    mapping: (value, { aggregateKey = "" }) => given("set", mappingOf(value, keyOf(aggregateKey))),
    joinKey: joinKeyOf,
    joinType: (value) => given("kind", among({ inner: "inner", leftouter: "left", fullouter: "full" }, value)),
    dbConnection: (connection) => ({ connection }),
    dbTable: (table) => ({ table }),
    sqlQuery: (query) => ({ query }),
    errorMessage: (message) => ({ message }),
    recordsNumber: (value) => ({ count: Number(value) }),
    outputFieldNames: (value) => given("header", flag(value)),
    append: (value) => (flag(value) === false ? {} : undefined),
    quoteChar,
    quoteCharacter: quoteChar,
  }),
);

/** An attribute that Stepyard has too. XML has only text, so the form that the setting's schema takes is looked for. */
function asItIs(schema: z.ZodType | undefined, text: string): unknown {
  const forms = [flag(text), text.trim() === "" ? undefined : Number(text), text, text.toLowerCase()];
  return schema && forms.find((form) => form !== undefined && schema.safeParse(form).success);
}

/** `structure` is the metadata of the edge that brings or takes its records. */
export function nodeOf(
  element: Element,
  phase: number | undefined,
  structure: Structure | undefined,
  note: Note,
): Settings {
  const inner = element.children.map(({ tag, attributes, text }): [string, string] => [attributes.name ?? tag, text]);
  const { id, type: written = "", ...own } = { ...element.attributes, ...Object.fromEntries(inner) };
  const type = TYPES.get(written.toUpperCase()) ?? written.toUpperCase();
  const shape = NODE_TYPES.find(type)?.schema.shape;
  if (!shape) {
    note(`There is no node like ${quote(written)}. It is kept as it is, to be replaced.`);
    return { id, type: written, phase, ...own };
  }
  const defaults = type.startsWith("FLAT_FILE")
    ? Object.entries(structure?.defaults ?? {}).filter((entry): entry is [string, string] => entry[1] !== undefined)
    : [];
  const { skipSourceRows, skipRows = skipSourceRows, ...attributes } = { ...Object.fromEntries(defaults), ...own };
  const node: Settings = { id, type, phase };
  for (const [name, value] of Object.entries(attributes)) {
    const convert = ATTRIBUTES.get(name);
    const isList = ["by", "key", "rightKey", "drop"].includes(name);
    const settings = convert
      ? convert(value, attributes)
      : given(
          name,
          isList ? keyOf(value) : asItIs(Object.hasOwn(shape, name) ? (shape[name] as z.ZodType) : undefined, value),
        );
    if (settings && Object.keys(settings).every((key) => key in shape)) Object.assign(node, settings);
    else if (!HARMLESS.test(name)) note(`The attribute ${name}=${quote(oneLine(value, 80))} is left out.`);
  }
  if (type === "FLAT_FILE_READER") return { ...headerOf(skipRows, structure, node, note), ...node, id, type };
  if (type === "FLAT_FILE_WRITER" && node.header === undefined)
    note("It will write a header. For none, set `header: false`.", false);
  return node;
}

/** CloverDX reads fields by their position, and skips the header as a row. */
function headerOf(
  skipRows: string | undefined,
  structure: Structure | undefined,
  { id, type, header }: Settings,
  note: Note,
): Settings {
  const skipped = Number(skipRows ?? 0);
  if (skipRows !== undefined && header !== undefined) return { id, type, skipRows: skipped };
  if (skipRows !== undefined)
    return structure || skipped === 0
      ? { id, type, header: false, skipRows: skipped }
      : { id, type, skipRows: skipped - 1 };
  if (header === undefined) note("It will expect a header. If the file has none, set `header: false`.", false);
  return {};
}
