import { quote } from "../../../../base/problems.ts";
import { excelReadFields, verbatimField } from "../../../../records/files/excel/schema.ts";
import type { Read } from "../../../../records/files/text-table.ts";
import { fileUrl, flatReadFields, jsonReadFields, patternFields, policyField } from "../../../../records/schema.ts";
import type { Field, Format } from "../../../../records/schema.ts";
import { defineNode, ports } from "../../node-type.ts";
import type { NodeWith, OutputCheck } from "../../node-type.ts";
import type { Work } from "../../work.ts";

const file = { fileURL: fileUrl, ...patternFields };

type FileReader = NodeWith<typeof file> & Partial<NodeWith<typeof policyField>>;

function reading(format: Format): {
  location(node: FileReader): { file: string };
  read(work: Work, node: FileReader, fields?: Field[]): Promise<Read>;
} {
  return {
    location: ({ fileURL }) => ({ file: fileURL }),
    async read({ session }, node, fields) {
      const { readRecordFile } = await import("../../../../records/sources/read-files.ts");
      return readRecordFile(session, { ...node, file: node.fileURL, format, fields });
    },
  };
}

/** For the formats in which a row can be bad. */
export const withBadRows = {
  ports: ports(0, 0, 2),
  setsAsideBadRows: ({ dataPolicy = "strict" }: NodeWith<typeof policyField>): boolean => dataPolicy !== "strict",
  checkOutputs({ id, dataPolicy }: NodeWith<typeof policyField>, { used, needEdge, report }: OutputCheck): void {
    needEdge(0, "the records");
    if (dataPolicy === "controlled") needEdge(1, "the bad rows");
    else if (used.includes(1))
      report([], `Port 1 of ${quote(id)} has an edge, but gets no bad rows.`, "Set `dataPolicy: controlled`.");
  },
};

export const flatFileReader = defineNode(
  { ...file, ...flatReadFields, ...policyField },
  {
    type: "FLAT_FILE_READER",
    description: "Reads a delimited file. Port 1 has its bad rows",
    ...withBadRows,
    ...reading("csv"),
  },
);

export const jsonLinesReader = defineNode(
  { ...file, ...policyField },
  {
    type: "JSON_LINES_READER",
    description: "Reads one JSON object from each line. Port 1 has its bad rows",
    ...withBadRows,
    ...reading("jsonl"),
  },
);

export const jsonReader = defineNode(
  { ...file, ...jsonReadFields, ...policyField },
  {
    type: "JSON_READER",
    description: "Reads a list of JSON objects. Port 1 has its bad records",
    ...withBadRows,
    ...reading("json"),
  },
);

const sheetFields = { ...excelReadFields, header: flatReadFields.header, skipRows: flatReadFields.skipRows };

export const spreadsheetReader = defineNode(
  { ...file, ...sheetFields, ...verbatimField, ...policyField },
  {
    type: "SPREADSHEET_READER",
    description: "Reads a sheet of an Excel workbook. Port 1 has its bad rows",
    ...withBadRows,
    ...reading("xlsx"),
  },
);

export const parquetReader = defineNode(file, {
  type: "PARQUET_READER",
  description: "Reads a Parquet file",
  ports: ports(0, 0, 1),
  ...reading("parquet"),
});
