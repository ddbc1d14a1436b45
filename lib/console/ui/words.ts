import cronstrue from "cronstrue";
import { DateTime } from "luxon";
import { formatDuration } from "../../base/duration.ts";
import { parseCron } from "../../core/definition/cron.ts";
import { tickRules } from "../../core/definition/trigger-schema.ts";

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

function cronInWords(schedule: string): string {
  const aws = /^cron\((.*)\)$/.exec(schedule.trim())?.[1];
  try {
    // AWS's form has a year, and counts the days of the week from 1.
    return cronstrue.toString(aws ? `0 ${aws}` : parseCron(schedule).fields, {
      use24HourTimeFormat: true,
      verbose: true,
      dayOfWeekStartIndexZero: !aws,
    });
  } catch {
    return schedule;
  }
}

/** Counted from the end if negative. */
function placeInWords(nth: number): string {
  const suffixes: Record<string, string> = { one: "st", two: "nd", few: "rd" };
  const size = Math.abs(nth);
  const ordinal = `${size}${suffixes[new Intl.PluralRules("en", { type: "ordinal" }).select(size)] ?? "th"}`;
  return nth > 0 ? ordinal : nth === -1 ? "last" : `${ordinal} to last`;
}

/** `holder` is the definition or the live schedule, for its calendar and bounds. */
export function scheduleInWords(schedule: string | undefined, holder: object): string {
  if (!schedule) return "Manual";
  const { calendar, businessDay, startsAt, endsAt } = tickRules.safeParse(holder).data ?? {};
  const times = cronInWords(schedule);
  const place = [calendar?.country, calendar?.region].filter(Boolean).join("-");
  const days = businessDay ? `the ${placeInWords(businessDay)} business day of the month` : "business days";
  return [
    calendar ? `${times.replace(/, every day\b/, "")}, only on ${days}${place && ` (${place})`}` : times,
    startsAt && `from ${startsAt}`,
    endsAt && `until ${endsAt}`,
  ]
    .filter(Boolean)
    .join(", ");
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
