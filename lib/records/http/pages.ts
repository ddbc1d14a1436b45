import { appendFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { formatBytes, LIMITS } from "../../base/limits.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { Call } from "../../job-kit/http/exchange.ts";
import type { UrlSource } from "../schema.ts";
import type { Session } from "../session.ts";
import { fetchPage } from "./fetch-page.ts";
import type { Page } from "./fetch-page.ts";
import { shownUrl } from "./first-call.ts";
import { bodyOf, NO_BODY, recordsOf } from "./json-page.ts";
import { linkOf, nextCallOf } from "./next-page.ts";
import { extensionOf, invalidAnswer } from "./page-kind.ts";
import { Repeats } from "./repeats.ts";

const PLAIN_PATH = /^\w+(\.\w+)*$/;

export interface Download {
  /** Each name ends in the extensions of its format. */
  files: { name: string; path: string }[];
  /**
   * For pages of JSON, whose records are all in one file of JSON Lines, so that a column has one type throughout: how
   * many lines each page has there, and which of its records they are if some were dropped.
   */
  pages?: { lines: number; kept?: number[] }[];
}

/** Fetches all pages into the folder. Only one is in memory at a time. */
export async function downloadPages(
  session: Session,
  source: UrlSource,
  first: Call,
  folder: string,
): Promise<Download> {
  const { tools } = session;
  const [url, recordsPath] = [shownUrl(session, source), join(folder, "records")];
  const repeats = new Repeats(source.overlap);
  const { files, pages }: Required<Download> = { files: [], pages: [] };
  let [number, offset, bytes] = [0, 0, 0];
  for (let call: Call | undefined = first; call;) {
    const name = ++number === 1 ? url : `Page ${number} of ${url}`;
    if (number > LIMITS.pages || bytes > LIMITS.downloadBytes)
      throw new JobFailure(
        "TooManyPages",
        `${url} has more than the limit of ${LIMITS.pages} pages or ${formatBytes(LIMITS.downloadBytes)}. Ask for less at a time.`,
      );
    repeats.checkUrl(name, number, call.url);
    const page = await fetchPage(session, call, name, join(folder, String(number)));
    bytes += page.bytes;
    const extension = pages.length > 0 && page.status === 204 ? ".json" : await extensionOf(page, source, tools);
    const isJson = isJsonPage(source, page, extension);
    if (page.status !== 204 && (isJson ? files : pages).length > 0)
      throw invalidAnswer(page, "has another format than the pages before it.");
    const body = isJson ? await bodyOf(session, page, extension, source) : NO_BODY;
    if (isJson) {
      const lines = await recordsOf(session, page, body, source, number);
      const kept = repeats.checkRecords(page, number, body.text, lines);
      await appendFile(recordsPath, kept.map((i) => `${lines[i]}\n`).join(""));
      await rm(page.path);
      pages.push({ lines: kept.length, kept: kept.length < lines.length ? kept : undefined });
      offset += lines.length;
    } else if (page.status !== 204 || number === 1) {
      files.push({ name: name.toLowerCase().endsWith(extension) ? name : `${name} as ${extension}`, path: page.path });
    }
    call = await nextCallOf(session, source, first, [page, body], { page: number, ...(isJson && { offset }) });
    // A lone file, which may be large, is not read for this.
    if (!isJson && (call || number > 1)) repeats.checkContent(name, number, await session.files.digestOf(page.path));
  }
  tools.log(`Read ${formatBytes(bytes)} from ${url}. Pages: ${number}.\n`);
  return files.length > 0 ? { files } : { files: [{ name: `${url} as .jsonl`, path: recordsPath }], pages };
}

/** Other JSON is left to the reader of files, which takes any size, but knows no more than a path and sees no pages. */
function isJsonPage({ records, next }: UrlSource, { bytes, headers }: Page, extension: string): boolean {
  if (!/^\.json\b/.test(extension)) return false;
  const isSmall = extension === ".json" && bytes <= LIMITS.pageBytes;
  if (next === false) return isSmall || (records !== undefined && !PLAIN_PATH.test(records));
  return isSmall || records !== undefined || next !== undefined || linkOf(headers) !== undefined;
}
