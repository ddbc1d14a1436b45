import { JobFailure } from "../../job-kit/failure.ts";
import { pathOf } from "../../job-kit/locations.ts";
import { carryAll } from "../records.ts";
import type { FileSource, Format } from "../schema.ts";
import type { Session } from "../session.ts";
import { conform } from "./conform.ts";
import { readFlatFile } from "./flat-reader.ts";
import { readJsonLines } from "./json-reader.ts";
import { readParquet } from "./parquet.ts";
import { inOrder } from "./text-table.ts";
import type { Read } from "./text-table.ts";

export function formatOf(name: string, format?: Format): Format {
  if (format) return format;
  if (/\.(xlsx?|ods|json|xml|gz|zip|zst|bz2|avro|orc)$/i.test(name))
    throw new JobFailure(
      "InvalidFile",
      `${name} does not seem to be a flat file, JSON Lines or Parquet. If it is one, set \`format\`.`,
    );
  return /\.(parquet|pq)$/i.test(name) ? "parquet" : /\.(jsonl|ndjson)$/i.test(name) ? "jsonl" : "csv";
}

/** The file's name may use parameters. */
export async function readRecordFile(session: Session, source: FileSource): Promise<Read> {
  const name = pathOf(source.file, session.request.params);
  const format = formatOf(name, source.format);
  const file = { ...source, name, path: await session.files.open(name) };
  if (format === "parquet") {
    const { sql, columns } = await readParquet(session.engine, name, file.path);
    // The file has kept no spellings, so its types count as declared.
    const records = { sql, columns: columns.map((column) => ({ ...column, isInferred: undefined })) };
    return { records: source.fields ? conform(records, source.fields, name) : records };
  }
  return finishRead(session, await (format === "csv" ? readFlatFile : readJsonLines)(session, file), source);
}

export function finishRead(session: Session, { records, rejects }: Read, { fields }: Pick<FileSource, "fields">): Read {
  session.uncertainColumns.push(...records.columns.filter(({ typeWarning }) => typeWarning));
  const columns = inOrder(records.columns, fields);
  return { records: fields ? { sql: `SELECT ${carryAll(columns)} FROM (${records.sql})`, columns } : records, rejects };
}
