import { link } from "node:fs/promises";
import { JobFailure } from "../../job-kit/failure.ts";
import { formatOf } from "../files/read-file.ts";
import type { Read } from "../files/text-table.ts";
import type { FileSource, Format, UrlSource } from "../schema.ts";
import type { Session } from "../session.ts";
import { formatOfFiles } from "../sources/find-files.ts";
import { readFetched } from "../sources/read-files.ts";
import { downloadOnce } from "./downloads.ts";
import { readFilePages } from "./file-pages.ts";
import { firstCallOf, shownUrl } from "./first-call.ts";
import { downloadPages } from "./pages.ts";
import type { Download } from "./pages.ts";

function downloadOf(session: Session, source: UrlSource): Promise<Download> {
  const call = firstCallOf(session, source);
  const { records, next, overlap, format, charset, inZip } = source;
  const key = JSON.stringify([call, [...call.headers], records, next, overlap, format, charset, inZip]);
  return downloadOnce(session.request, key, (folder) => downloadPages(session, source, call, folder));
}

export async function readUrl(session: Session, source: UrlSource): Promise<Read> {
  const { files, pages } = await downloadOf(session, source);
  const fetched: Download["files"] = [];
  for (const { name, path } of files) {
    // DuckDB reads only in the session's folder.
    const own = session.files.scratch();
    await link(path, own);
    session.files.sources.set(path, own);
    fetched.push({ name, path: own });
  }
  const url = shownUrl(session, source);
  if (!pages) return readFilePages(session, source, fetched);
  const asLines = { ...source, format: "jsonl" as const, records: undefined, charset: undefined };
  return readFetched(session, asLines, fetched).catch((error: Error) => {
    if (error instanceof JobFailure)
      error.message = error.message
        .replace(files[0]?.name ?? "", () => url)
        .replace(/, line (\d+)/, (_, line: string) => `, ${placeOf(pages, Number(line))}`);
    throw error;
  });
}

function placeOf(pages: NonNullable<Download["pages"]>, line: number): string {
  let index = line - 1;
  for (const [i, { lines, kept }] of pages.entries()) {
    if (index < lines) return `page ${i + 1}, record ${(kept?.[index] ?? index) + 1}`;
    index -= lines;
  }
  return `record ${line}`;
}

/** The format in which the records are read. That of a URL is known only once it has answered. */
export async function formatOfSource(session: Session, source: FileSource | UrlSource): Promise<Format> {
  if ("file" in source) return formatOfFiles(session, source);
  const { files, pages } = await downloadOf(session, source);
  return pages ? "jsonl" : formatOf(files[0]?.name ?? "", source.format);
}
