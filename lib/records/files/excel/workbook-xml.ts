import { PATTERNS, STYLES } from "./cell-xml.ts";
import { escaped } from "./xml.ts";

// The parts of a workbook other than its sheets. Each sheet holds its own texts and all share one list of styles, so a
// sheet can be replaced while the others are copied.

const SCHEMAS = "http://schemas.openxmlformats.org";
const RELATIONS = `${SCHEMAS}/officeDocument/2006/relationships`;
const TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml";
export const NAMESPACE = `xmlns="${SCHEMAS}/spreadsheetml/2006/main"`;
export const DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';

/** Lower numbers are those of Excel's built-in formats. */
const FIRST_CUSTOM_ID = 164;
const BUILT_IN_IDS: Record<string, number> = { General: 0, "0": 1, "0.00": 2, "@": 49 };
export const sheetPart = (index: number): string => `xl/worksheets/sheet${index + 1}.xml`;

function stylesXml(): string {
  const ids = PATTERNS.map((pattern, i) => BUILT_IN_IDS[pattern] ?? FIRST_CUSTOM_ID + i);
  const formats = PATTERNS.flatMap((pattern, i) =>
    pattern in BUILT_IN_IDS ? [] : [`<numFmt numFmtId="${ids[i]}" formatCode="${escaped(pattern)}"/>`],
  );
  const font = (weight: string): string => `<font>${weight}<sz val="11"/><name val="Calibri"/></font>`;
  const styles = ids.map(
    (id, i) =>
      `<xf numFmtId="${id}" fontId="${i === STYLES.heading ? 1 : 0}" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>`,
  );
  return (
    `<styleSheet ${NAMESPACE}><numFmts count="${formats.length}">${formats.join("")}</numFmts>` +
    `<fonts count="2">${font("")}${font("<b/>")}</fonts>` +
    '<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>' +
    '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>' +
    '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>' +
    `<cellXfs count="${styles.length}">${styles.join("")}</cellXfs>` +
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
  );
}

function relationsXml(targets: readonly [type: string, part: string][]): string {
  const relations = targets.map(
    ([type, part], i) => `<Relationship Id="rId${i + 1}" Type="${RELATIONS}/${type}" Target="${part}"/>`,
  );
  return `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${relations.join("")}</Relationships>`;
}

/** The text of each part, by its name. */
export function partsAround(sheetNames: readonly string[]): [name: string, xml: string][] {
  const override = (part: string, type: string): string =>
    `<Override PartName="/${part}" ContentType="${TYPE}.${type}+xml"/>`;
  const sheets = sheetNames.map((name, i) => `<sheet name="${escaped(name)}" sheetId="${i + 1}" r:id="rId${i + 1}"/>`);
  const parts = {
    "[Content_Types].xml":
      `<Types xmlns="${SCHEMAS}/package/2006/content-types">` +
      '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>' +
      '<Default Extension="xml" ContentType="application/xml"/>' +
      override("xl/workbook.xml", "sheet.main") +
      override("xl/styles.xml", "styles") +
      `${sheetNames.map((_, i) => override(sheetPart(i), "worksheet")).join("")}</Types>`,
    "_rels/.rels": relationsXml([["officeDocument", "xl/workbook.xml"]]),
    "xl/workbook.xml": `<workbook ${NAMESPACE} xmlns:r="${RELATIONS}"><bookViews><workbookView/></bookViews><sheets>${sheets.join("")}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": relationsXml([
      ...sheetNames.map((_, i): [string, string] => ["worksheet", sheetPart(i).replace("xl/", "")]),
      ["styles", "styles.xml"],
    ]),
    "xl/styles.xml": stylesXml(),
  };
  return Object.entries(parts).map(([name, xml]) => [name, DECLARATION + xml]);
}
