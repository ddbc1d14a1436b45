import { fileUrl, flatWriteFields } from "../../../../records/schema.ts";
import type { Format } from "../../../../records/schema.ts";
import { defineNode, ports } from "../../node-type.ts";
import type { Flowing, NodeType, NodeWith } from "../../node-type.ts";
import type { Work } from "../../work.ts";

const file = { fileURL: fileUrl };

export type FileWriter = NodeWith<typeof file>;

function writing(format: Format): Pick<NodeType<FileWriter>, "ports" | "location" | "withoutColumns"> & {
  write(work: Work, node: FileWriter, flowing: Flowing): Promise<void>;
} {
  return {
    ports: ports(1, 1, 0),
    location: ({ fileURL }) => ({ file: fileURL }),
    withoutColumns: () => (format === "parquet" ? "fails" : "runs"),
    write: async (work, node, { input }) => (await import("./run.ts")).writeFileOf(work, node, format, input),
  };
}

export const flatFileWriter = defineNode(
  { ...file, ...flatWriteFields },
  { type: "FLAT_FILE_WRITER", description: "Writes a delimited file", ...writing("csv") },
);

export const jsonLinesWriter = defineNode(file, {
  type: "JSON_LINES_WRITER",
  description: "Writes one JSON object on each line",
  ...writing("jsonl"),
});

export const parquetWriter = defineNode(file, {
  type: "PARQUET_WRITER",
  description: "Writes a Parquet file",
  ...writing("parquet"),
});
