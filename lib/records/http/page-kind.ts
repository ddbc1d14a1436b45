import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { JobFailure } from "../../job-kit/failure.ts";
import { compressionIn } from "../../job-kit/files/compression.ts";
import type { JobTools } from "../../job-kit/job-type.ts";
import type { UrlSource } from "../schema.ts";
import { reportsError } from "./body-signs.ts";
import { excerptOf } from "./fetch-page.ts";
import type { Page } from "./fetch-page.ts";

// Which format an answer has, and whether it is data at all.

const EXTENSION = /\.(csv|tsv|tab|psv|jsonl|ndjson|json|parquet|pq|xlsx?|xlsm|ods|zip)(\.(gz|gzip|zstd?|zip))?$/i;
const EXTENSIONS_BY_TYPE: [RegExp, string][] = [
  [/[/-]csv\b|comma-separated/, ".csv"],
  [/tab-separated/, ".tsv"],
  [/ndjson|jsonl|json-lines/, ".jsonl"],
  [/[/+]json\b/, ".json"],
  [/parquet/, ".parquet"],
  [/spreadsheetml/, ".xlsx"],
  [/\/(x-)?zip\b/, ".zip"],
];
const START_BYTES = 64 * 1024;
const PACKED = { gzip: ".gz", zstd: ".zst", zip: ".zip" };

export const invalidAnswer = ({ name }: Page, fault: string): JobFailure =>
  new JobFailure("InvalidAnswer", `${name} ${fault}`);

/** The extensions that a file with this body would have, such as .csv.gz. Throws if it is no data, or nothing tells. */
export async function extensionOf(page: Page, source: UrlSource, tools: JobTools): Promise<string> {
  const start = (await buffer(createReadStream(page.path, { end: START_BYTES }))).toString();
  if (page.status === 202 || (page.status === 206 && source.next === undefined))
    throw invalidAnswer(page, `answered ${page.status}, so its body is not the whole result.`);
  if (isMarkup(start, page.headers))
    throw invalidAnswer(
      page,
      `answered with HTML or XML, such as a login page, and not with data. Check the URL and the credentials. It starts: ${excerptOf(start, tools)}`,
    );
  const signature = await compressionIn(page.path);
  const plain = plainExtensionOf(page, source, start);
  // A name says nothing of this: a server may send a .gz file unpacked, or with a content encoding.
  const isOwnZip = signature === "zip" && /^\.(xls|ods|zip)/.test(plain ?? "");
  const packing = signature && !isOwnZip ? PACKED[signature] : "";
  if (plain === undefined && packing !== ".zip")
    throw invalidAnswer(page, "has a format that neither its name nor its Content-Type tells. Set `format`.");
  if (plain !== ".json" && !signature) refuseMessage(page, start, plain === ".jsonl", tools);
  if (/^\.(csv|tsv|tab|psv)$/.test(plain ?? "") && !signature && source.header !== false)
    refuseSentence(page, start, tools);
  return (plain ?? "") + packing;
}

/** HTML or XML, in which a proxy or a login page answers whatever was asked for. */
function isMarkup(start: string, headers: Headers): boolean {
  if (/html|xml/i.test(headers.get("content-type") ?? "") && /^\s*<[a-z!?]/i.test(start)) return true;
  return /^\s*<(!doctype|!--|\?xml|(html|head|body|meta|script|title|form|h1)[\s>])/i.test(start);
}

function plainExtensionOf({ call, headers, status }: Page, source: UrlSource, start: string): string | undefined {
  const { format, records, url } = source;
  if (records !== undefined) return ".json";
  const given = /filename\*?=(?:"([^"]*)"|([^;\s]*))/i.exec(headers.get("content-disposition") ?? "");
  const names = [url.replace(/[?#].*/s, ""), call.url.pathname, given?.[1] ?? given?.[2] ?? ""];
  const named = names.map((name) => EXTENSION.exec(name)?.[1]?.toLowerCase()).find(Boolean);
  const type = headers.get("content-type")?.toLowerCase() ?? "";
  const found = named ? `.${named}` : EXTENSIONS_BY_TYPE.find(([pattern]) => pattern.test(type))?.[1];
  if (format) return format === "csv" && /^\.(tsv|tab)$/.test(found ?? "") ? found : `.${format}`;
  if (found) return found;
  if (start.startsWith("PAR1")) return ".parquet";
  if (start.startsWith("PK") && /\[Content_Types\]\.xml|xl\/(workbook\.xml|worksheets\/)/.test(start)) return ".xlsx";
  if (status === 204 || /^\s*(\[\s*[{\]]|\{\s*")/.test(start)) return ".json";
  return /\.(txt|dat)(\.gz|\.zst)?$/i.test(call.url.pathname) || source.fieldDelimiter ? ".csv" : undefined;
}

/** One JSON object would read as a flat file with a header alone, and as JSON Lines with one record. */
function refuseMessage(page: Page, text: string, isJsonLines: boolean, tools: JobTools): void {
  if (!/^\s*[{[]/.test(text)) return;
  let body: unknown;
  try {
    body = JSON.parse(text);
  } catch {
    return;
  }
  const isMessage = Object.keys(body as object).every((key) => /^(message|detail|title|code|status|type)$/i.test(key));
  const isLabelledJson = /[/+]json\b/i.test(page.headers.get("content-type") ?? "");
  if (isJsonLines && !reportsError(body) && !(isMessage && isLabelledJson)) return;
  throw invalidAnswer(page, `answered with a JSON message, and not with the file: ${excerptOf(text, tools)}`);
}

/** A line such as "Invalid API key" would read as a header with no records, and a replace would empty its target. */
function refuseSentence(page: Page, text: string, tools: JobTools): void {
  const line = text.trim();
  const isLabelledTable = /csv|-separated/i.test(page.headers.get("content-type") ?? "");
  if (isLabelledTable || !/\p{L}:? \p{L}/u.test(line) || /[\r\n\t|]|[,;]\S/.test(line)) return;
  throw invalidAnswer(page, `answered with one line of text, and not with the file: ${excerptOf(line, tools)}`);
}
