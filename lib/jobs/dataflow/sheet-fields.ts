import * as z from "zod";
import { flatReadFields } from "../../records/schema.ts";

// The settings of the spreadsheet nodes.

const { header, skipRows } = flatReadFields;

export const sheetReadFields = {
  sheet: z
    .union([z.string().min(1), z.int().min(1)])
    .optional()
    .describe("A name, or a number from 1. By default the first"),
  range: z.string().min(1).optional().describe("The cells to read, such as A1:D20"),
  header,
  skipRows,
};

export const sheetWriteFields = { sheet: z.string().min(1).optional().describe("The sheet's name"), header };
