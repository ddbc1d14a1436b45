import pLimit from "p-limit";
import type { LimitFunction } from "p-limit";
import { LIMITS } from "../../../base/limits.ts";
import { quote } from "../../../base/problems.ts";
import { JobFailure } from "../../../job-kit/failure.ts";
import { namedMisfit } from "../../databases/fit.ts";
import type { Records } from "../../records.ts";
import type { FileTarget } from "../../schema.ts";
import type { Session } from "../../session.ts";
import { contentOf, putContent } from "../content.ts";
import { ledgerFileOf } from "../ledger-name.ts";
import { MOST } from "./addresses.ts";
import { Archive, writeArchive } from "./archive.ts";
import type { Part } from "./archive.ts";
import { taggedValue } from "./cell-xml.ts";
import { tooLarge, writeSheet } from "./sheet-writer.ts";
import type { Cells } from "./sheet-writer.ts";
import { partsAround, sheetPart } from "./workbook-xml.ts";
import { isNamed, listed, workbookIn } from "./workbook.ts";
import type { Sheet, Workbook } from "./workbook.ts";

/** The workbook as it is, and in it the sheet that is to be written, if it has that yet. */
export interface Existing {
  workbook: Workbook;
  sheet?: Sheet;
}

interface Writing {
  /** Each change starts from the workbook that the one before it left. */
  inTurn: LimitFunction;
  /** The sheets that the job has written, and whether their targets named them. */
  sheets: { file: string; name: string; isNamed: boolean }[];
}

const writings = new WeakMap<Session, Writing>();

export const cellsOf = ({ sql, columns }: Records): Cells => ({
  names: columns.map(({ name }) => name),
  values: columns.map(taggedValue),
  from: `FROM (${sql})`,
});

/** Replaces one sheet of the file `name`, and gives the number of records. */
export function writeWorkbook(session: Session, target: FileTarget, name: string, records: Records): Promise<number> {
  return changeSheet(session, target, name, () => Promise.resolve(cellsOf(records)));
}

/** Gives the target's sheet the cells that `change` makes, and keeps the other sheets. Gives the number of its records. */
export function changeSheet(
  session: Session,
  target: FileTarget,
  name: string,
  change: (existing?: Existing) => Promise<Cells>,
): Promise<number> {
  const { files, tools } = session;
  const writing = writings.get(session) ?? { inTurn: pLimit(1), sheets: [] };
  writings.set(session, writing);
  const wanted = target.sheet === undefined ? undefined : session.text(target.sheet);

  const write = async (workbook?: Workbook): Promise<number> => {
    const old = workbook?.sheets ?? [];
    const sheet = wanted === undefined ? old[0] : old.find((each) => isNamed(each, wanted));
    const own = sheet ?? { name: wanted ?? "Sheet1", isHidden: false };
    const sheets = sheet ? old : [...old, own];
    const cells = await change(workbook && { workbook, sheet });
    if (sheets.length > 1) await checkSharing(session, name, workbook as Workbook, own);
    noteWritten(writing, { file: files.idOf(name), name: own.name, isNamed: wanted !== undefined }, name);

    const written = await writeSheet(
      session,
      `${name}, sheet ${quote(own.name)},`,
      cells,
      target.header !== false,
    ).catch(namedMisfit);
    const parts: (Part & { bytes: number })[] = [
      ...partsAround(sheets.map((each) => each.name)).map(([name, xml]) => {
        const content = Buffer.from(xml);
        return { name, content: () => [content], bytes: content.length };
      }),
      ...sheets.map((each, i) => ({
        name: sheetPart(i),
        ...(each === own ? written : copyOf(workbook as Workbook, each)),
      })),
    ];
    if (parts.reduce((sum, { bytes }) => sum + bytes, 0) > LIMITS.workbookBytes) throw tooLarge(name);
    const path = files.scratch();
    await writeArchive(path, parts, tools.signal);
    await putContent(session, name, path, "xlsx");
    return written.count;
  };

  return writing.inTurn(async () => {
    checkNames(name, wanted);
    const path = await contentOf(session, name);
    if (path === undefined) return write();
    return Archive.using({ name, path }, tools.signal, async (archive) => write(await workbookIn(archive))).catch(
      (error: Error) => {
        if (error.name === "InvalidFile") error.message += " To write the file anew, delete it first.";
        throw error;
      },
    );
  });
}

function copyOf({ archive }: Workbook, { part = "" }: Sheet): Pick<Part, "content"> & { bytes: number } {
  return { content: () => archive.bytesOf(part), bytes: archive.sizeOf(part) };
}

function checkNames(file: string, sheet?: string): void {
  // Excel does not open a workbook whose extension promises another format.
  if (/\.(xls[mb]?|ods)$/i.test(file))
    throw new JobFailure("WriteError", `${file} cannot be written: a workbook is always written as .xlsx. Name it so.`);
  if (sheet === undefined) return;
  if (sheet.length > MOST.sheetName || /^$|[\\/?*:[\]\p{Cc}]|^'|'$|^history$/iu.test(sheet))
    throw new JobFailure(
      "InvalidSetting",
      `Excel allows no sheet named ${quote(sheet)}. Use 1 to ${MOST.sheetName} characters, with none of \\ / ? * : [ ], no ' at either end, and not "History".`,
    );
}

/** For a workbook that is to have other sheets too. */
async function checkSharing(
  { files }: Session,
  name: string,
  { archive, sheets }: Workbook,
  own: Sheet,
): Promise<void> {
  if (!archive.isOwn)
    throw new JobFailure(
      "WriteError",
      `${name} was saved by another program, and writing ${quote(own.name)} would lose its other sheets: ${listed(sheets.filter((each) => each !== own))}. ` +
        "Write to another file, or delete this one first.",
    );
  // The ledger is about the whole file, so a change to one sheet would make it forget what another holds.
  if ((await files.find(ledgerFileOf(name))) !== undefined)
    throw new JobFailure(
      "WriteError",
      `${name} is the target of a sync job that remembers what it has loaded, so it can have only one sheet. Give ${quote(own.name)} a file of its own.`,
    );
}

function noteWritten({ sheets }: Writing, sheet: Writing["sheets"][number], fileName: string): void {
  if (
    sheets.some((other) => other.file === sheet.file && isNamed(other, sheet.name) && other.isNamed !== sheet.isNamed)
  )
    throw new JobFailure(
      "WriteError",
      `The job writes the sheet ${quote(sheet.name)} of ${fileName} twice: by its name, and as the first sheet. Set \`sheet\` on each target.`,
    );
  sheets.push(sheet);
}
