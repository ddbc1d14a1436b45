// One line for each type of node. docs/extending.md says how to add one.

export { aggregate } from "./nodes/aggregate/node.ts";
export { concat } from "./nodes/concat/node.ts";
export { copy } from "./nodes/copy/node.ts";
export { dbExecute } from "./nodes/db-execute/node.ts";
export { dbReader } from "./nodes/db-reader/node.ts";
export { dbWriter } from "./nodes/db-writer/node.ts";
export { dedup } from "./nodes/dedup/node.ts";
export { fail } from "./nodes/fail/node.ts";
export {
  flatFileReader,
  jsonLinesReader,
  jsonReader,
  parquetReader,
  spreadsheetReader,
} from "./nodes/file-reader/node.ts";
export {
  flatFileWriter,
  jsonLinesWriter,
  jsonWriter,
  parquetWriter,
  spreadsheetWriter,
} from "./nodes/file-writer/node.ts";
export { filter } from "./nodes/filter/node.ts";
export { generator } from "./nodes/generator/node.ts";
export { httpReader } from "./nodes/http-reader/node.ts";
export { inputPort } from "./nodes/input-port/node.ts";
export { join } from "./nodes/join/node.ts";
export { map } from "./nodes/map/node.ts";
export { outputPort } from "./nodes/output-port/node.ts";
export { partition } from "./nodes/partition/node.ts";
export { sort } from "./nodes/sort/node.ts";
export { sql } from "./nodes/sql/node.ts";
export { success } from "./nodes/success/node.ts";
export { trash } from "./nodes/trash/node.ts";
