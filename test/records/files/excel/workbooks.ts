import { TextReader, TextWriter, Uint8ArrayReader, Uint8ArrayWriter, ZipReader, ZipWriter } from "@zip.js/zip.js";
import { runJob } from "../../../support/records.ts";

// Makes workbooks from their XML, with none of the code that is tested.

const SCHEMAS = "http://schemas.openxmlformats.org";
const RELATIONS = `${SCHEMAS}/officeDocument/2006/relationships`;
export const MAIN = `${SCHEMAS}/spreadsheetml/2006/main`;

const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&quot;");

export async function zipOf(parts, options = {}) {
  const zip = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false, ...options });
  for (const [name, text] of Object.entries(parts)) await zip.add(name, new TextReader(text));
  return Buffer.from(await zip.close(options.comment));
}

export async function unzipped(bytes) {
  const zip = new ZipReader(new Uint8ArrayReader(new Uint8Array(bytes)), { useWebWorkers: false });
  const parts = {};
  for (const entry of await zip.getEntries()) parts[entry.filename] = await entry.getData(new TextWriter());
  return { parts, comment: zip.comment };
}

/** A value in a format, which is a pattern or the number of a built-in one. */
export const shown = (value, format) => ({ value, format });
/** A cell's attributes and content, as XML. */
export const raw = (attributes, content) => ({ attributes, content });

/** A sheet is a list of rows, or `{rows, merges, state}`. `settings` is XML for the workbook's own part. */
export function partsOf(sheets, { settings = "", strings = [] } = {}) {
  const formats = [0];
  const cellXml = (cell, address) => {
    if (cell === null) return "";
    if (cell.attributes !== undefined) return `<c r="${address}" ${cell.attributes}>${cell.content}</c>`;
    const { value = cell, format = 0 } = cell;
    if (!formats.includes(format)) formats.push(format);
    const start = `<c r="${address}" s="${formats.indexOf(format)}"`;
    if (typeof value === "string") return `${start} t="inlineStr"><is><t>${escaped(value)}</t></is></c>`;
    return typeof value === "boolean" ? `${start} t="b"><v>${Number(value)}</v></c>` : `${start}><v>${value}</v></c>`;
  };
  const entries = Object.entries(sheets).map(([name, sheet]) => ({ name, ...(sheet.rows ? sheet : { rows: sheet }) }));
  const sheetParts = entries.map(({ rows, merges = [] }, n) => {
    const cellsXml = (row, i) => row.map((cell, at) => cellXml(cell, String.fromCharCode(65 + at) + (i + 1))).join("");
    const data = rows.map((row, i) => `<row r="${i + 1}">${cellsXml(row, i)}</row>`).join("");
    const merged = `<mergeCells>${merges.map((ref) => `<mergeCell ref="${ref}"/>`).join("")}</mergeCells>`;
    return [
      `xl/s${n}.xml`,
      `<worksheet xmlns="${MAIN}"><dimension ref="A1"/><sheetData>${data}</sheetData>${merged}</worksheet>`,
    ];
  });
  const relations = (list) =>
    `<Relationships>${list.map(([type, target], i) => `<Relationship Id="r${i}" Type="${RELATIONS}/${type}" Target="${target}"/>`).join("")}</Relationships>`;
  const idOf = (format, i) => (typeof format === "number" ? format : 200 + i);
  const custom = formats.map((format, i) =>
    typeof format === "number" ? "" : `<numFmt numFmtId="${idOf(format, i)}" formatCode="${escaped(format)}"/>`,
  );
  const listed = entries.map(
    ({ name, state = "visible" }, n) => `<sheet name="${name}" state="${state}" r:id="r${n}"/>`,
  );
  return {
    "_rels/.rels": relations([["officeDocument", "xl/workbook.xml"]]),
    "xl/workbook.xml": `<workbook xmlns="${MAIN}" xmlns:r="${RELATIONS}">${settings}<sheets>${listed.join("")}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": relations([
      ...entries.map((_, n) => ["worksheet", `s${n}.xml`]),
      ["styles", "/xl/styles.xml"],
      ["sharedStrings", "strings.xml"],
    ]),
    "xl/styles.xml": `<styleSheet><numFmts>${custom.join("")}</numFmts><cellXfs>${formats.map((format, i) => `<xf numFmtId="${idOf(format, i)}"/>`).join("")}</cellXfs></styleSheet>`,
    "xl/strings.xml": `<sst>${strings.map((text) => `<si>${text}</si>`).join("")}</sst>`,
    ...Object.fromEntries(sheetParts),
  };
}

export const workbookOf = (sheets, options) =>
  zipOf(partsOf(Array.isArray(sheets) ? { Data: sheets } : sheets, options));

/** Copies a workbook to a flat file or to JSON Lines. Gives the `text` of that, or the error's `message`. */
export async function copied(workbook, options = {}, { to = "out.csv", ...more } = {}) {
  const from = { file: "in.xlsx", ...options };
  const files = { [from.file]: await workbook };
  const { error, read, log } = await runJob("sync", { from, to, mode: "replace" }, { files, ...more });
  return { text: error ? undefined : read(to), message: error && `${error.name}: ${error.message}`, log };
}
