import * as z from "zod";
import { pipelineFields } from "../definition/schema.ts";
import { scheduleSchema } from "../definition/trigger-schema.ts";

export const settingsSchema = z
  .strictObject({
    description: pipelineFields.description.unwrap().nullable().optional().describe("null removes it"),
    schedule: scheduleSchema.nullable().optional().describe("null removes it"),
  })
  .refine((settings) => Object.keys(settings).length > 0, {
    error: "There is nothing to change.\nGive `description`, `schedule` or both.",
  });
