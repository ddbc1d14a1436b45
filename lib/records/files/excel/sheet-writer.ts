import { createReadStream, createWriteStream } from "node:fs";
import { rm, stat } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { formatBytes, LIMITS } from "../../../base/limits.ts";
import { quote } from "../../../base/problems.ts";
import { JobFailure } from "../../../job-kit/failure.ts";
import { AS_IT_IS, literal } from "../../records.ts";
import type { Session } from "../../session.ts";
import { addressOf, lettersOf, MOST } from "./addresses.ts";
import type { Part } from "./archive.ts";
import { cellXml, STYLES, textXml } from "./cell-xml.ts";
import { DECLARATION, NAMESPACE } from "./workbook-xml.ts";

/** What a sheet is to hold. */
export interface Cells {
  names: readonly string[];
  /** SQL for each column's tagged text, and SQL from FROM on for the rows. */
  values: readonly string[];
  from: string;
}

export interface WrittenSheet {
  content: Part["content"];
  bytes: number;
  count: number;
}

/** In characters. A date or a number in too narrow a column shows as ####. */
const WIDTH = { least: 8, most: 60, margin: 3 };
const FROZEN_HEADER =
  '<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>';

export const tooLarge = (where: string): JobFailure =>
  new JobFailure(
    "WriteError",
    `${where} would unpack to more than the limit of ${formatBytes(LIMITS.workbookBytes)}. Write CSV or Parquet.`,
  );

/** `where` names the file and the sheet. */
export async function writeSheet(
  session: Session,
  where: string,
  cells: Cells,
  hasHeader: boolean,
): Promise<WrittenSheet> {
  const { engine, files, tools } = session;
  const { names, values, from } = cells;
  const refusal = (reason: string): JobFailure =>
    new JobFailure("WriteError", `${where} ${reason} Write CSV or Parquet.`);
  if (names.length > MOST.columns) throw refusal(`would have more than Excel's limit of ${MOST.columns} columns.`);
  const [lines, body] = [files.scratch(), files.scratch()];
  const count = await engine.run(
    `COPY (SELECT to_json([${values.join(", ")}]::VARCHAR[])::VARCHAR ${from} LIMIT ${MOST.rows + 1}) TO ${literal(lines)} (${AS_IT_IS}, HEADER false)`,
  );
  if (count + Number(hasHeader) > MOST.rows) throw refusal(`would have more than Excel's limit of ${MOST.rows} rows.`);

  const letters = names.map((_, i) => lettersOf(i));
  const widths = names.map((name) => Math.max(name.length, WIDTH.least));
  const asText = new Set<string>();
  let [row, characters] = [Number(hasHeader), 0];
  const rowXml = (line: string): string => {
    const tagged = JSON.parse(line) as (string | null)[];
    let xml = "";
    row++;
    for (const [i, value] of tagged.entries()) {
      if (value === null) continue;
      const text = value.slice(1);
      if (text.length > MOST.cellLength)
        throw refusal(
          `cannot hold the value of ${quote(names[i] as string)} in row ${row}. It has ${text.length} characters, and Excel's limit is ${MOST.cellLength}.`,
        );
      const cell = cellXml(value.charAt(0), text);
      if (cell === undefined) asText.add(names[i] as string);
      if (text.length > (widths[i] as number)) widths[i] = text.length;
      xml += `<c r="${letters[i]}${row}"${cell ?? textXml(text)}`;
    }
    if ((characters += xml.length) > LIMITS.workbookBytes) throw tooLarge(where);
    return `<row r="${row}">${xml || `<c r="A${row}"/>`}</row>`;
  };
  async function* rowsXml(texts: AsyncIterable<string>): AsyncGenerator<string> {
    let rest = "";
    for await (const text of texts) {
      const whole = text.split("\n");
      whole[0] = rest + (whole[0] as string);
      rest = whole.pop() as string;
      yield whole.map(rowXml).join("");
    }
    yield "</sheetData></worksheet>";
  }
  await pipeline(createReadStream(lines, "utf8"), rowsXml, createWriteStream(body), { signal: tools.signal });
  await rm(lines);
  for (const name of asText)
    tools.log(`Excel cannot hold some values of ${quote(name)} exactly, so they are text cells in ${where}.\n`);

  const columns = widths.map(
    (width, i) =>
      `<col min="${i + 1}" max="${i + 1}" width="${Math.min(width, WIDTH.most) + WIDTH.margin}" customWidth="1"/>`,
  );
  const headings = names.map((name, i) => `<c r="${letters[i]}1"${textXml(name, STYLES.heading)}`);
  const start = Buffer.from(
    `${DECLARATION}<worksheet ${NAMESPACE}><dimension ref="A1:${addressOf(Math.max(row, 1), names.length - 1)}"/>` +
      `${hasHeader ? FROZEN_HEADER : ""}<cols>${columns.join("")}</cols><sheetData>` +
      (hasHeader ? `<row r="1">${headings.join("")}</row>` : ""),
  );
  async function* content(): AsyncGenerator<Uint8Array> {
    yield start;
    yield* createReadStream(body) as AsyncIterable<Buffer>;
  }
  return { content, bytes: start.length + (await stat(body)).size, count };
}
