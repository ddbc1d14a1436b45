import * as z from "zod";
import { quote } from "../base/problems.ts";
import { oneOrMany } from "../core/definition/name-schema.ts";
import { JobFailure } from "../job-kit/failure.ts";
import { columnName } from "./schema.ts";

// Bounds, thresholds and tolerances. Each is kept as text, so that no digit is lost, and may come from a parameter.

export interface Form {
  pattern: RegExp;
  /** What it takes, in words. */
  expects: string;
}

/** A float holds any number of up to this many digits. */
const SAFE_DIGITS = 15;

export const DIGITS = "\\d{1,28}(\\.\\d{1,10})?";
export const DURATION: Form = {
  pattern: /^(\d+|(\d+ ?[dhms] ?){1,4})$/,
  expects: "a duration like 45s, 20m, 2h or 1d",
};

export const formOf = (pattern: string, expects: string): Form => ({ pattern: new RegExp(`^(${pattern})$`), expects });

const numberAsText = z
  .number()
  .refine((number) => Number(number.toPrecision(SAFE_DIGITS)) === number && Math.abs(number) < 10 ** SAFE_DIGITS, {
    error: "This number has more digits than YAML keeps.\nPut it in quotes.",
  })
  .transform((number) => number.toLocaleString("en-US", { useGrouping: false, maximumSignificantDigits: SAFE_DIGITS }));

export function settingSchema({ pattern, expects }: Form): z.ZodType<string, string | number> {
  return z.union([z.string(), numberAsText]).refine((text) => text.includes("${") || pattern.test(text), {
    error: `This is not ${expects}.\nWrite one, or use a parameter.`,
  });
}

/** Checks a setting once its parameters are in. */
export function settled(text: string, { pattern, expects }: Form, what: string): string {
  if (pattern.test(text.trim())) return text.trim();
  throw new JobFailure("InvalidSetting", `${what} is ${quote(text)}, which is not ${expects}.`);
}

export const samplesField = {
  samples: z.int().min(0).max(100).default(5).describe("The most rows that the output shows of each fault"),
  sampleColumns: oneOrMany(columnName)
    .optional()
    .describe('The columns that samples show besides those that failed, or "*" for whole rows'),
};
