import type * as z from "zod";
import { writeModeFields } from "./schema.ts";
import type { Target, WriteMode } from "./schema.ts";

// `mode` and `key` beside `to`, for the jobs that make records of their own.

export const modeFields = {
  ...writeModeFields,
  mode: writeModeFields.mode.describe("Required for a table as `to`. A file is replaced by default"),
};

export function checkMode({ to, mode, key }: { to?: Target } & WriteMode, context: z.RefinementCtx): void {
  const refuse = (field: string, message: string): void => context.addIssue({ code: "custom", path: [field], message });
  if (to === undefined) {
    if (mode ?? key)
      refuse(mode ? "mode" : "key", "This says how to write `to`, but there is none.\nSet `to`, or remove it.");
  } else if (mode === undefined && typeof to === "object" && "table" in to) {
    refuse(
      "to",
      "A table as `to` needs a `mode`.\nBeside `to`, set `mode: append`, `mode: upsert` with a `key`, or `mode: replace`, which deletes the table's rows first.",
    );
  } else if (mode === "upsert" && key === undefined) {
    refuse("mode", "An upsert needs a key.\nSet `key` to the columns that identify a record.");
  } else if (mode !== "upsert" && key !== undefined) {
    refuse("key", "Only an upsert uses a key.\nRemove it, or set `mode: upsert`.");
  }
}
