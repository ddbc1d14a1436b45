import { plainName } from "../../job-kit/files/compression.ts";
import { pathOf } from "../../job-kit/files/locations.ts";
import { openDatabase } from "../databases/open.ts";
import { queryOf } from "../databases/tables.ts";
import { putContent } from "../files/content.ts";
import { defaultDelimiter, DELIMITERS } from "../files/flat/layout.ts";
import { headerLine } from "../files/flat/writer.ts";
import type { Source, Target, WriteMode } from "../schema.ts";
import type { Session } from "../session.ts";

const hasOnly = (settings: object, ...keys: string[]): boolean =>
  Object.entries(settings).every(([key, value]) => value === undefined || keys.includes(key));

/**
 * Lets a server write its rows as a plain flat file, which is several times quicker than a way through DuckDB, and
 * gives their number. Undefined if it cannot be sure of the same bytes. It has then written nothing.
 */
export async function copyAsServerCsv(
  session: Session,
  source: Source,
  { mode, ...target }: Target & WriteMode,
): Promise<number | undefined> {
  if (!("connection" in source) || !hasOnly(source, "connection", "table", "query")) return undefined;
  if (!("file" in target) || !hasOnly(target, "file", "format", "fieldDelimiter", "header")) return undefined;
  const { files, request } = session;
  const name = pathOf(target.file, request.params);
  const { format = "csv", fieldDelimiter = defaultDelimiter(name), header = true } = target;
  if (
    !/\.(csv|tsv|tab|txt)$/i.test(plainName(name)) ||
    format !== "csv" ||
    !header ||
    !DELIMITERS.includes(fieldDelimiter)
  )
    return undefined;

  const database = await openDatabase(session, source.connection, "read");
  if (!database.exportCsv) return undefined;
  if (mode !== "replace" && (mode !== "append" || (await files.find(name, { isCopied: true })) !== undefined))
    return undefined;
  const path = files.scratch();
  const count = await database.exportCsv(queryOf(session, database, source), {
    path,
    delimiter: fieldDelimiter,
    headerOf: (names) => headerLine(names, fieldDelimiter),
  });
  if (count !== undefined) await putContent(session, name, path);
  return count;
}
