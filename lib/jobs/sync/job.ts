import * as z from "zod";
import { dataJobFields, defineDataJob } from "../../records/data-job.ts";
import { syncFields } from "./schema.ts";

export const sync = defineDataJob({
  type: "sync",
  summary: "Copies between files and tables",
  schema: z
    .strictObject({ ...syncFields, ...dataJobFields })
    .refine(({ mode, key }) => mode !== "upsert" || key !== undefined, {
      path: ["mode"],
      error: "An upsert needs a key.\nSet `key` to the columns that identify a record.",
    })
    .refine(({ mode = "upsert", key }) => mode === "upsert" || key === undefined, {
      path: ["key"],
      error: "Only an upsert uses a key.\nRemove it, or set `mode: upsert`.",
    })
    .refine(({ feed, watermark }) => feed === undefined || watermark !== undefined, {
      path: ["feed"],
      error: "This names a watermark, but there is none.\nSet `watermark`, or remove it.",
    })
    .refine(({ lateness, watermark }) => lateness === undefined || watermark !== undefined, {
      path: ["lateness"],
      error: "This is about a watermark, but there is none.\nSet `watermark`, or remove it.",
    })
    .refine(({ continues, feed }) => continues === undefined || feed !== undefined, {
      path: ["continues"],
      error: "This is about a feed, but there is none.\nSet `feed`, or remove it.",
    }),
  templates: ["from", "to", "feed"],
  run: async (request, tools) => (await import("./run.ts")).runSync(request, tools),
});
