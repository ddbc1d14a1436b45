import * as z from "zod";
import { durationSchema } from "../../base/duration.ts";
import { columnName, sourceSchema, targetSchema, writeModeFields } from "../../records/schema.ts";

export const syncFields = {
  from: sourceSchema,
  to: targetSchema,
  ...writeModeFields,
  mode: writeModeFields.mode.describe("By default append, or upsert if there is a key"),
  watermark: columnName.optional().describe("A number or a time that grows. Only records not yet copied are read"),
  feed: z.string().min(1).optional().describe("The name under which the watermark is kept. By default the source's"),
  continues: z
    .boolean()
    .optional()
    .describe("Whether a new feed goes on from the watermark that the target has, or is a separate source"),
  lateness: durationSchema(0)
    .optional()
    .describe("How long after it took its watermark value a record may be committed. By default 1h"),
};

export type SyncSettings = z.output<z.ZodObject<typeof syncFields>>;
