import type * as z from "zod";
import { writeModeFields } from "./schema.ts";
import type { Target, WriteMode } from "./schema.ts";

// `mode` and `key` beside `to`, for the jobs that make records of their own.

export const modeFields = {
  ...writeModeFields,
  mode: writeModeFields.mode.describe("Required for a table as `to`. A file is replaced by default"),
};

export function checkMode({ to, ...how }: { to?: Target } & WriteMode, context: z.RefinementCtx): void {
  const refuse: Refuse = (field, message) => context.addIssue({ code: "custom", path: [field], message });
  const given = (["mode", "key", "newColumns"] as const).find((field) => how[field] !== undefined);
  if (to === undefined) {
    if (given) refuse(given, "This says how to write `to`, but there is none.\nSet `to`, or remove it.");
  } else if (how.mode === undefined && typeof to === "object" && "table" in to) {
    refuse(
      "to",
      "A table as `to` needs a `mode`.\nBeside `to`, set `mode: append`, `mode: upsert` with a `key`, or `mode: replace`, which deletes the table's rows first.",
    );
  } else if (how.mode === undefined && typeof to === "object" && to.partitionBy) {
    refuse(
      "to",
      "Partitions need a `mode`.\nBeside `to`, set `mode: replacePartitions`, `mode: append`, or `mode: replace`, which deletes all the other partitions.",
    );
  } else checkModeFor(to, how, refuse);
}

export type Refuse = (field: string, message: string) => void;

/** `to` is still a text if it has a fault of its own. */
export function checkModeFor(to: Target | string, { mode, key }: WriteMode, refuse: Refuse): void {
  const isPartitioned = typeof to === "object" && to.partitionBy !== undefined;
  if (mode === "upsert" && key === undefined)
    refuse("mode", "An upsert needs a key.\nSet `key` to the columns that identify a record.");
  else if (mode !== "upsert" && key !== undefined)
    refuse("key", "Only an upsert uses a key.\nRemove it, or set `mode: upsert`.");
  else if (mode === "replacePartitions" && !isPartitioned)
    refuse("mode", "`to` has no partitions.\nIn `to`, set `partitionBy` to the columns that divide the records.");
  else if (isPartitioned && "table" in to && mode !== "replacePartitions")
    refuse("to", "In a table, only `mode: replacePartitions` uses `partitionBy`.\nSet that mode, or remove it.");
  else if (isPartitioned && mode === "upsert")
    refuse(
      "key",
      "Records cannot be updated inside partitions.\nRemove `key`, and write whole partitions with `mode: replacePartitions`.",
    );
}
