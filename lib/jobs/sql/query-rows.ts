import type { ResultPage } from "../../aws/athena.ts";
import { LIMITS } from "../../base/limits.ts";
import { quote } from "../../base/problems.ts";
import { documentTooLarge } from "../../job-kit/documents.ts";
import { JobFailure } from "../../job-kit/failure.ts";

const NUMERIC = /^((tiny|small|big)int|int(eger|[248])?|decimal|numeric|real|double|float[48]?)\b/;
const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

/** A number keeps the service's own digits. NaN and Infinity, which JSON lacks, become text. */
function jsonOf(value: string | null, type: string): string {
  if (value === null) return "null";
  const isBare = NUMERIC.test(type) ? JSON_NUMBER.test(value) : /^bool/.test(type) && /^(true|false)$/.test(value);
  return isBare ? value : JSON.stringify(value);
}

/** The output of a `sql` step. It stops reading as soon as the rows are too many for a document. */
export async function outputOfRows(pages: AsyncIterable<ResultPage> | ResultPage[]): Promise<string> {
  const texts: string[] = [];
  let [bytes, written, outcome] = [0, 0, ""];
  for await (const { columns, rows, changed } of pages) {
    written = changed ?? written;
    const twice = columns.find(({ name }, i) => columns.findIndex((other) => other.name === name) < i);
    if (twice) throw new JobFailure("InvalidQuery", `Two columns are called ${quote(twice.name)}. Rename one with AS.`);
    for (const row of rows) {
      const fields = columns.map(({ name, type }, i) => `${JSON.stringify(name)}:${jsonOf(row[i] ?? null, type)}`);
      if (texts.length === 0) outcome = fields.find((field) => field.startsWith('"outcome":')) ?? "";
      const text = `{${fields.join(",")}}`;
      bytes += Buffer.byteLength(text) + 1;
      if (bytes > LIMITS.documentBytes) throw documentTooLarge("The result of the last statement");
      texts.push(text);
    }
  }
  return `{${outcome && `${outcome},`}"rowCount":${texts.length || written},"rows":[${texts.join(",")}]}`;
}
