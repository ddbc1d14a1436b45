import { posix } from "node:path";
import { formatBytes, LIMITS } from "../../../base/limits.ts";
import { oneLine, quote } from "../../../base/problems.ts";
import { JobFailure } from "../../../job-kit/failure.ts";
import { damaged, SAVE_AS_XLSX } from "./archive.ts";
import type { Archive } from "./archive.ts";
import type { Epoch } from "./cells.ts";
import { builtInPattern, numberFormatOf } from "./number-formats.ts";
import type { NumberFormat } from "./number-formats.ts";
import { SharedStrings } from "./shared-strings.ts";
import { isTrue, unescaped, visit } from "./xml.ts";
import type { Visitor } from "./xml.ts";

export interface Sheet {
  name: string;
  /** Absent for a chart or a macro sheet, which has no cells to read. */
  part?: string;
  isHidden: boolean;
}

export interface Style {
  format: NumberFormat;
  /** It has the format Text, or was typed after an apostrophe. */
  isText: boolean;
  /** It has the format General or Text, which adds nothing to a number. */
  isGeneral: boolean;
}

export interface Workbook {
  archive: Archive;
  sheets: Sheet[];
  epoch: Epoch;
  /** The program that wrote it has left the formulas to whichever opens it. */
  isUncalculated: boolean;
  /** What cells refer to. It is read when first asked for. */
  lookups(): Promise<{ styles: Style[]; strings: SharedStrings }>;
}

interface Relation {
  id?: string;
  /** The last word of its type, such as "worksheet". */
  type?: string;
  part: string;
}

/** For the parts that are kept in memory. */
async function visitSmall(archive: Archive, part: string, open: Visitor["open"]): Promise<void> {
  if (archive.sizeOf(part) > LIMITS.workbookIndexBytes)
    throw damaged(archive.name, `its part ${part} is over the limit of ${formatBytes(LIMITS.workbookIndexBytes)}`);
  await visit(archive, part, { open });
}

async function relationsOf(archive: Archive, part: string): Promise<Relation[]> {
  const folder = posix.dirname(part);
  const relations: Relation[] = [];
  await visitSmall(
    archive,
    posix.join(folder, "_rels", `${posix.basename(part)}.rels`),
    (name, { Id, Type, Target }) => {
      if (name !== "Relationship" || Target === undefined) return;
      const target = posix.resolve("/", folder, Target.replaceAll("\\", "/")).slice(1);
      relations.push({ id: Id, type: Type?.split("/").at(-1), part: target });
    },
  );
  return relations;
}

async function mainPartOf(archive: Archive): Promise<string> {
  const refusal = (reason: string): JobFailure => new JobFailure("InvalidFile", `${archive.name} ${reason}`);
  if (archive.has("content.xml")) throw refusal(`is an OpenDocument file (.ods), which is not read. ${SAVE_AS_XLSX}`);
  const relations = archive.has("_rels/.rels") ? await relationsOf(archive, "") : [];
  const main = relations.find(({ type }) => type === "officeDocument")?.part;
  if (main === undefined) throw refusal("is a zip file, but not a workbook. Name it .zip, or unpack it.");
  if (main.endsWith(".bin")) throw refusal(`is a binary workbook (.xlsb), which is not read. ${SAVE_AS_XLSX}`);
  return main;
}

export async function workbookIn(archive: Archive): Promise<Workbook> {
  const main = await mainPartOf(archive);
  const relations = await relationsOf(archive, main);
  const byId = new Map(relations.map((relation) => [relation.id, relation]));
  const sheets: Sheet[] = [];
  let [is1904, hasTrueDays, isUncalculated] = [false, false, false];
  await visitSmall(archive, main, (name, attributes, parent) => {
    if (name === "sheet" && parent === "sheets") {
      const relation = byId.get(Object.entries(attributes).find(([key]) => key.endsWith(":id"))?.[1]);
      const isHidden = (attributes.state ?? "visible") !== "visible";
      // A hidden module of old macros has no part.
      if (!relation && !isHidden) throw damaged(archive.name, `the sheet ${quote(attributes.name ?? "")} is missing`);
      const part = relation?.type === "worksheet" ? relation.part : undefined;
      sheets.push({ name: unescaped(attributes.name ?? ""), part, isHidden });
    }
    if (parent !== "workbook") return;
    if (name === "fileVersion") hasTrueDays ||= attributes.appName === "Calc";
    if (name === "calcPr") isUncalculated = isTrue(attributes.fullCalcOnLoad);
    if (name === "workbookPr") is1904 = isTrue(attributes.date1904);
  });
  if (sheets.length === 0)
    throw new JobFailure("InvalidFile", `${archive.name} has no sheets. It may be another kind of Office document.`);
  const partOf = (wanted: string): string | undefined => relations.find(({ type }) => type === wanted)?.part;
  const read = async (): ReturnType<Workbook["lookups"]> => {
    // Some programs name a table of strings that they do not write. A cell that needs it fails.
    const strings = partOf("sharedStrings");
    return {
      styles: await stylesOf(archive, partOf("styles")),
      strings: await SharedStrings.of(archive, strings && archive.has(strings) ? strings : undefined),
    };
  };
  let lookups: ReturnType<typeof read> | undefined;
  const epoch = is1904 ? 1904 : hasTrueDays ? 1899 : 1900;
  return { archive, sheets, epoch, isUncalculated, lookups: () => (lookups ??= read()) };
}

async function stylesOf(archive: Archive, part?: string): Promise<Style[]> {
  if (part === undefined || !archive.has(part)) return [];
  const patterns = new Map<number, string>();
  const found: { id: number; isQuoted: boolean }[] = [];
  await visitSmall(archive, part, (name, { numFmtId, formatCode, quotePrefix }, parent) => {
    const id = Number(numFmtId ?? 0);
    if (name === "numFmt" && parent === "numFmts") patterns.set(id, formatCode ?? "");
    if (name === "xf" && parent === "cellXfs") found.push({ id, isQuoted: isTrue(quotePrefix) });
  });
  const formats = new Map<number, NumberFormat>();
  return found.map(({ id, isQuoted }) => {
    const format = formats.get(id) ?? numberFormatOf(patterns.get(id) ?? builtInPattern(id));
    formats.set(id, format);
    const isGeneral = patterns.has(id)
      ? /^(General|@)$/i.test(patterns.get(id) ?? "")
      : id === 0 || format.kind === "text";
    return { format, isText: isQuoted || format.kind === "text", isGeneral };
  });
}

/** Excel tells no two sheets apart by case. */
export const isNamed = (sheet: Pick<Sheet, "name">, name: string): boolean =>
  sheet.name.normalize().toLowerCase() === name.normalize().toLowerCase();

/** The sheets that have a number. */
export const shownSheets = ({ sheets }: Workbook): Sheet[] => sheets.filter(({ part, isHidden }) => part && !isHidden);

export function listed(sheets: readonly Sheet[]): string {
  const names = sheets.map(
    ({ name, part, isHidden }) => quote(name) + (isHidden ? " (hidden)" : part ? "" : " (a chart)"),
  );
  return oneLine(names.join(", "), 1000);
}

export function sheetOf(workbook: Workbook, wanted?: string | number, countsHidden = false): Sheet {
  const { archive, sheets } = workbook;
  const named = wanted === undefined ? undefined : sheets.find((sheet) => isNamed(sheet, String(wanted)));
  // Programs differ on whether a chart has a number, so no sheet behind one is counted.
  const chart = sheets.findIndex(({ part }) => !part);
  const numbered = countsHidden ? sheets.slice(0, chart < 0 ? undefined : chart) : shownSheets(workbook);
  const counted = typeof wanted === "string" ? undefined : numbered[(wanted ?? 1) - 1];
  if (named && counted && named !== counted)
    throw new JobFailure(
      "AmbiguousFile",
      `${archive.name} has a sheet named "${wanted}", but its sheet number ${wanted} is ${quote(counted.name)}. Set \`sheet\` to a name in quotes.`,
    );
  const sheet = named ?? counted;
  if (sheet?.part) return sheet;
  const which = typeof wanted === "string" ? quote(wanted) : `number ${wanted ?? 1}`;
  throw new JobFailure(
    "UnknownSheet",
    `${archive.name} has no worksheet ${which}. Set \`sheet\` to one of its sheets: ${listed(sheets)}.`,
  );
}
