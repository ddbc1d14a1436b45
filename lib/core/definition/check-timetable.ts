import { quote, suggest } from "../../base/problems.ts";
import type { Finding, Path } from "../../base/problems.ts";
import { loadHolidays } from "./calendar.ts";
import type { Holidays } from "./calendar.ts";
import { parseCron } from "./cron.ts";
import type { PipelineFields } from "./schema.ts";
import { isRecord } from "./shape.ts";
import { cadenceOf, Timetable } from "./timetable.ts";
import type { Calendar } from "./trigger-schema.ts";

const fault = (code: string, path: Path, message: string, remedy: string): Finding[] => [
  { code, path, message, remedy },
];

/** What `checkTimetable` needs for a definition as it was written. */
export async function holidaysFor(written: unknown): Promise<Holidays | undefined> {
  return isRecord(written) && written.calendar ? loadHolidays() : undefined;
}

/** The library would take an unknown place for one with no holidays. */
function checkPlace({ country, region }: Calendar, Library: Holidays): Finding[] {
  const library = new Library();
  if (country === undefined) {
    const message = "A region needs its country.";
    return region === undefined ? [] : fault("invalid-value", ["calendar", "region"], message, "Add `country`.");
  }
  const countries = library.getCountries();
  if (!Object.hasOwn(countries, country)) {
    const english = new Intl.DisplayNames("en", { type: "region" });
    const isMeant = (code: string): boolean =>
      [code, countries[code], english.of(code)].some((name) => name?.toUpperCase() === country.toUpperCase());
    const meant = country === "UK" ? "GB" : Object.keys(countries).find(isMeant);
    const remedy = meant
      ? `Write ${meant}.`
      : "Give its two-letter ISO 3166 code, like IT. Or leave it out, and list the holidays in `except`.";
    return fault("unknown-country", ["calendar", "country"], `No holidays are known for ${quote(country)}.`, remedy);
  }
  const regions = Object.keys(library.getStates(country) ?? {});
  if (region === undefined || regions.includes(region)) return [];
  const remedy = regions.length > 0 ? suggest(region, regions) : "Remove it, and list its holidays in `except`.";
  const message = `No holidays are known for a region ${quote(region)} of ${country}.`;
  return fault("unknown-region", ["calendar", "region"], message, remedy);
}

/** A calendar is judged only if the holidays are given. */
export function checkTimetable(fields: Partial<PipelineFields>, holidays?: Holidays): Finding[] {
  const { calendar, businessDay, startsAt, endsAt } = fields;
  if (!calendar && businessDay !== undefined) {
    const remedy = "Add one, like calendar: { country: IT }.";
    return holidays ? [] : fault("invalid-value", ["businessDay"], "Business days need a calendar.", remedy);
  }
  if (calendar && !holidays) return [];
  const ofPlace = calendar && holidays ? checkPlace(calendar, holidays) : [];
  const cadence = cadenceOf(fields);
  if (ofPlace.length > 0 || !cadence) return ofPlace;

  if (businessDay !== undefined && /^\S+\s+\S+\s+(\d+|L)\s+\S+\s+\*$/.test(parseCron(cadence.cron).fields)) {
    const message =
      "The schedule names one day of the month, so it would miss each month whose business day is another.";
    return fault("invalid-value", ["schedule"], message, 'Let it tick every day, like "30 2 * * *".');
  }
  if (!calendar && !startsAt && !endsAt) return [];
  const timetable = new Timetable(cadence, holidays);
  if (timetable.first > timetable.last && startsAt && endsAt)
    return fault("no-tick", ["endsAt"], "The schedule ends before it starts.", "Put `endsAt` after `startsAt`.");
  if (timetable.next(-Infinity, 1).length > 0) return [];
  const keys = (["calendar", "businessDay", "startsAt", "endsAt"] as const).filter((key) => fields[key] !== undefined);
  const message = `The schedule has no tick that fits its ${keys.map((key) => `\`${key}\``).join(" and ")}.`;
  return fault("no-tick", ["schedule"], message, "Change one of them, or the schedule.");
}
