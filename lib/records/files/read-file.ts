import { JobFailure } from "../../job-kit/failure.ts";
import { compressionIn, compressionOf, plainName } from "../../job-kit/files/compression.ts";
import type { LocalCopy } from "../../job-kit/files/compression.ts";
import { carryAll } from "../records.ts";
import type { FileSource, Format } from "../schema.ts";
import type { Session } from "../session.ts";
import { conform } from "./conform.ts";
import { readFlatFile } from "./flat/reader.ts";
import { readJsonFile } from "./json/file.ts";
import { readJsonLines } from "./json/reader.ts";
import { readParquet } from "./parquet.ts";
import { inOrder } from "./text-table.ts";
import type { Read } from "./text-table.ts";

const UNKNOWN_FORMAT = /\.(xml|html?|pdf|docx?|bz2|xz|7z|rar|tar|tgz|gz|zip|zst|avro|orc)$/i;
const EXTENSIONS: Record<Exclude<Format, "csv">, RegExp> = {
  parquet: /\.(parquet|pq)$/i,
  jsonl: /\.(jsonl|ndjson)$/i,
  json: /\.json$/i,
  // Its reader says what is to be done with the kinds that it cannot read.
  xlsx: /\.(xls[xmb]?|ods)$/i,
};

export function formatOf(name: string, format?: Format): Format {
  if (format) return format;
  const plain = plainName(name);
  if (UNKNOWN_FORMAT.test(plain))
    throw new JobFailure(
      "InvalidFile",
      `${name} does not seem to be a flat file, JSON, JSON Lines, Parquet or an .xlsx workbook, plain or in gzip, zstd or zip. Save it as one. If it is one already, set \`format\`.`,
    );
  return (Object.keys(EXTENSIONS) as (keyof typeof EXTENSIONS)[]).find((each) => EXTENSIONS[each].test(plain)) ?? "csv";
}

/** Reads one file, which has been fetched and unpacked. */
export async function readOneFile(session: Session, file: Omit<FileSource, "file"> & LocalCopy): Promise<Read> {
  const { name, path, fields } = file;
  const format = formatOf(name, file.format);
  if (file.records !== undefined && format !== "json")
    throw new JobFailure(
      "InvalidSetting",
      `${name} is read as ${format}. Remove \`records\`, or set \`format: json\`.`,
    );
  if (format === "xlsx")
    return finishRead(session, await (await import("./excel/reader.ts")).readWorkbook(session, file), file);
  if ((file.sheet ?? file.range ?? file.mergedCells) !== undefined)
    throw new JobFailure(
      "InvalidSetting",
      `${name} is not a workbook. Remove \`sheet\`, \`range\` and \`mergedCells\`, or set \`format: xlsx\`.`,
    );
  const kind = await compressionIn(path);
  if (kind) {
    const ending = { gzip: ".gz", zstd: ".zst", zip: ".zip, or in .xlsx if it is a workbook" }[kind];
    const remedy = compressionOf(name) ? "It has been compressed twice." : `Give it a name that ends in ${ending}.`;
    throw new JobFailure("InvalidFile", `${name} holds ${kind} data. ${remedy}`);
  }
  if (format === "parquet") {
    const { sql, columns } = await readParquet(session.engine, name, path);
    // The file has kept no spellings, so its types count as declared.
    const records = { sql, columns: columns.map((column) => ({ ...column, isInferred: undefined })) };
    return { records: fields ? conform(records, fields, name) : records };
  }
  return finishRead(
    session,
    await { csv: readFlatFile, json: readJsonFile, jsonl: readJsonLines }[format](session, file),
    file,
  );
}

export function finishRead(session: Session, { records, rejects }: Read, { fields }: Pick<FileSource, "fields">): Read {
  session.uncertainColumns.push(...records.columns.filter(({ typeWarning }) => typeWarning));
  const columns = inOrder(records.columns, fields);
  return { records: fields ? { sql: `SELECT ${carryAll(columns)} FROM (${records.sql})`, columns } : records, rejects };
}
