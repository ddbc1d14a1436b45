import * as z from "zod";
import { parseCron } from "./cron.ts";
import { compilePattern } from "./event-pattern.ts";
import { nameSchema, oneOrMany } from "./name-schema.ts";
import { VERDICTS } from "./outcomes.ts";

// The keys of a pipeline that say when it starts.

const OVERLAPS = ["queue", "skip", "replace", "allow"] as const;
export const CATCH_UPS = ["last", "all", "none"] as const;
export type Overlap = (typeof OVERLAPS)[number];
export type CatchUp = (typeof CATCH_UPS)[number];

function readableBy<T>(
  read: (value: T) => unknown,
  what: string,
  remedy: string,
): (value: T, context: z.RefinementCtx) => void {
  return (value, context) => {
    try {
      read(value);
    } catch (error) {
      context.addIssue(`This is not ${what}. ${(error as Error).message}.\n${remedy}`);
    }
  };
}

export const scheduleSchema = z
  .string()
  .max(256, { abort: true })
  .superRefine(readableBy(parseCron, "a cron schedule", 'Give five fields, minute first, like "30 2 * * *".'));

const pattern = z
  .record(z.string(), z.unknown())
  .refine((value) => JSON.stringify(value).length <= 4096, {
    error: "The pattern is longer than 4096 characters.\nShorten it.",
  })
  .superRefine(
    readableBy(compilePattern, "an event pattern", "Write it like { source: [shop], detail: { kind: [order] } }."),
  );

const trigger = z.union([
  z.strictObject({ event: pattern }),
  z.strictObject({
    pipeline: nameSchema,
    status: oneOrMany(z.enum(["OK", "ERROR", "CANCELLED"])).default(["OK"]),
    verdict: oneOrMany(z.enum(VERDICTS))
      .optional()
      .describe("By default OK or WARNING for a run that ends OK, and any for one that does not"),
  }),
]);

export type Trigger = z.output<typeof trigger>;

export const triggerFields = {
  schedule: scheduleSchema.optional(),
  catchUp: z.enum(CATCH_UPS).optional().describe("Which missed ticks run; by default the last"),
  overlap: z.enum(OVERLAPS).optional().describe("By default queue with a schedule, and allow without"),
  on: z.array(trigger).max(20).optional().describe("Events, and ends of other pipelines, that start it"),
};
