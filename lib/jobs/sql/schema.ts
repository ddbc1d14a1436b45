import * as z from "zod";
import { connectionName, sourceSchema, sqlText, targetSchema } from "../../records/schema.ts";
import { modeFields } from "../../records/write-mode.ts";

export const sqlFields = {
  connection: connectionName.optional().describe("Absent: DuckDB, on `tables`"),
  query: sqlText.describe("One or more statements"),
  tables: z
    .record(z.string().min(1), sourceSchema)
    .optional()
    .describe("For DuckDB: records, by their name in the query"),
  to: targetSchema.optional().describe("Where the rows of the last statement go, in place of the output"),
  ...modeFields,
  transaction: z.boolean().optional().describe("false: each statement commits by itself, as VACUUM must"),
};

export type SqlSettings = z.output<z.ZodObject<typeof sqlFields>>;
