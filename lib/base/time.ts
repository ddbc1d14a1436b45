import { DateTime } from "luxon";
import * as z from "zod";

/** ISO 8601 with a zone, since a time with none would mean one moment on a laptop and another on AWS. */
export function readTime(text: string): number | undefined {
  const [, date, time] = /^(\d{4}-\d\d-\d\d)[T ](\d[\d:.]*(?:Z|[+-][\d:]+))$/i.exec(text.trim()) ?? [];
  const parsed = DateTime.fromISO(`${date}T${time}`);
  return parsed.isValid ? parsed.toMillis() : undefined;
}

/** Gives milliseconds since 1970. */
export const timeSchema = z
  .string()
  .refine((text) => readTime(text) !== undefined, {
    error: "This is not a time with a zone.\nWrite it like 2026-03-02T01:30:00Z or 2026-03-02T02:30:00+01:00.",
  })
  .meta({ format: "date-time" })
  .transform((text) => readTime(text) as number);
