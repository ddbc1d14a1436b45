import { quote } from "../../../base/problems.ts";
import { NODE_TYPES } from "../job.ts";
import type { Converter } from "./component.ts";
import { aggregate } from "./components/aggregate.ts";
import { dbExecute, dbReader, dbWriter } from "./components/databases.ts";
import { flatReader, flatWriter } from "./components/flat-files.ts";
import { hashJoin, mergeJoin } from "./components/joins.ts";
import { ownNode } from "./components/own.ts";
import { generator, reformat } from "./components/reformat.ts";
import { concatenate, copy, dedup, filter, merge, sort, trash } from "./components/routing.ts";
import { spreadsheetReader, spreadsheetWriter, xlsReader, xlsWriter } from "./components/spreadsheets.ts";
import { undecided } from "./remarks.ts";
import type { CloverNode } from "./wiring.ts";

const partition: Converter = () =>
  undecided("Clover divides the records by a hash or a rule of its own. Write a PARTITION with `where` or `by`.");

/** By Clover's name for the type. */
const CONVERTERS = new Map<string, Converter>(
  Object.entries({
    DATA_READER: flatReader,
    FLAT_FILE_READER: flatReader,
    DATA_WRITER: flatWriter,
    FLAT_FILE_WRITER: flatWriter,
    XLS_READER: xlsReader,
    XLS_WRITER: xlsWriter,
    SPREADSHEET_READER: spreadsheetReader,
    SPREADSHEET_WRITER: spreadsheetWriter,
    DB_INPUT_TABLE: dbReader,
    DB_OUTPUT_TABLE: dbWriter,
    DB_EXECUTE: dbExecute,
    DATA_GENERATOR: generator,
    REFORMAT: reformat,
    EXT_HASH_JOIN: hashJoin,
    EXT_MERGE_JOIN: mergeJoin,
    AGGREGATE: aggregate,
    SIMPLE_COPY: copy,
    SIMPLE_GATHER: concatenate,
    CONCATENATE: concatenate,
    MERGE: merge,
    EXT_FILTER: filter,
    FILTER: filter,
    EXT_SORT: sort,
    FAST_SORT: sort,
    SORT: sort,
    DEDUP: dedup,
    PARTITION: partition,
    TRASH: trash,
  }),
);

/** Where both programs have a type of one name, any of these settings shows that Stepyard's is meant. */
const OWN_SETTINGS = [
  "fieldDelimiter",
  "recordDelimiter",
  "quoteChar",
  "header",
  "decimalSeparator",
  "range",
  "verbatim",
  "by",
  "where",
  "query",
];

export function isOwn(type: string, settings: Record<string, string>): boolean {
  const shape = NODE_TYPES.find(type)?.schema.shape;
  return (
    shape !== undefined && (!CONVERTERS.has(type) || OWN_SETTINGS.some((name) => name in settings && name in shape))
  );
}

export function converterOf(node: CloverNode): Converter {
  if (node.isOwn) return ownNode;
  return (
    CONVERTERS.get(node.type) ??
    undecided(`Stepyard has no node like ${quote(node.type)}. Replace it with other nodes, or with a step.`)
  );
}
