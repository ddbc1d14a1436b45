import * as z from "zod";
import { maskFields } from "../records/mask/schema.ts";
import { checkMode } from "../records/write-mode.ts";
import { dataJobFields, defineDataJob } from "./data-job.ts";

export const mask = defineDataJob({
  type: "mask",
  schema: z.strictObject({ ...maskFields, ...dataJobFields }).superRefine(checkMode),
  takesSecrets: true,
  templates: ["from", "to", "rules", "keep"],
  run: async (request, tools) => (await import("../records/mask/run.ts")).runMask(request, tools),
});
