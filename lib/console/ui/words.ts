import cronstrue from "cronstrue";
import { DateTime } from "luxon";
import { formatDuration } from "../../base/duration.ts";

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** In the reader's time zone, unless one is given. */
export function timeInWords(time: string | number, zone?: string): string {
  return DateTime.fromMillis(new Date(time).getTime(), { zone, locale: "en" }).toFormat("ccc d LLL yyyy, HH:mm ZZZZ");
}

export function lengthInWords(ms: number): string {
  return ms < 10_000 ? `${(ms / 1000).toFixed(1)}s` : formatDuration(ms / 1000);
}

/** Undefined for what has not both started and ended. */
export function timeTaken({ startedAt, endedAt }: { startedAt?: string; endedAt?: string }): string | undefined {
  return startedAt && endedAt ? lengthInWords(Date.parse(endedAt) - Date.parse(startedAt)) : undefined;
}

export function scheduleInWords(schedule?: string): string {
  if (!schedule) return "Manual";
  const aws = /^cron\((.*)\)$/.exec(schedule.trim())?.[1];
  try {
    // AWS's form has a year, and counts the days of the week from 1.
    return cronstrue.toString(aws ? `0 ${aws}` : schedule, {
      use24HourTimeFormat: true,
      verbose: true,
      dayOfWeekStartIndexZero: !aws,
    });
  } catch {
    return schedule;
  }
}

export function rangeInWords(
  { min, max }: { min: number; max: number },
  write: (value: number) => string = String,
): string {
  return min === max ? write(min) : `${write(min)} to ${write(max)}`;
}

/** Turns `warnAbove` into "Warn above". */
export function keyInWords(key: string): string {
  const words = key.replace(
    /([a-z])([A-Z]+)/g,
    (_, before: string, capitals: string) => `${before} ${capitals.length > 1 ? capitals : capitals.toLowerCase()}`,
  );
  return words.replace(/^(url|sql|id|ko)\b|^./, (start) => start.toUpperCase());
}
