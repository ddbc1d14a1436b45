import * as z from "zod";
import { LIMITS } from "../../base/limits.ts";
import { reportSchema, warningSchema } from "../../core/messages/report.ts";

// These three depend on the job types, which the server is given. It fills them in for the OpenAPI document.
export const definitionBody = z.record(z.string(), z.unknown()).meta({ id: "Definition" });
export const jobBody = z.record(z.string(), z.unknown()).meta({ id: "Job" });
export const jobTypeName = z.string().meta({ id: "JobType" });

export const warningList = z.array(warningSchema);
export const reportBody = reportSchema.meta({ id: "Report" });
export const isoTime = z.iso.datetime();

export const versionQuery = z.strictObject({ version: z.coerce.number().int().min(1).optional() });

export const itemQuery = z.coerce
  .number()
  .int()
  .min(0)
  .max(LIMITS.items)
  .optional()
  .describe("An item of a forEach step, from 0");
