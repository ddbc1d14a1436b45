import Holidays from "date-holidays";
import { describe, expect, test } from "vitest";
import { checkTimetable } from "../../../lib/core/definition/check-timetable.ts";
import { Timetable } from "../../../lib/core/definition/timetable.ts";
import { dice } from "../../support/random-graphs.ts";
import { seedCount, SEEDED } from "../../support/suites.ts";

const [HALF_HOUR, DAY] = [1_800_000, 86_400_000];
const dateOf = (at) => new Date(at).toISOString().slice(0, 10);
const datesOf = (rules, from, count, cron = "0 9 * * *") =>
  new Timetable({ cron, timezone: "UTC", ...rules }, Holidays).next(Date.parse(from), count).map(dateOf).join(" ");

describe("a timetable", () => {
  test.for([
    ["Easter Monday", { country: "IT" }, "2026-04-03", "2026-04-03 2026-04-07"],
    ["a day that is only observed", { country: "IT" }, "2026-03-19", "2026-03-19 2026-03-20"],
    ["a substitute day", { country: "US" }, "2026-07-02", "2026-07-02 2026-07-06"],
    ["Veterans Day on a Saturday", { country: "US" }, "2023-11-09", "2023-11-09 2023-11-13"],
    ["Veterans Day on a Sunday", { country: "US" }, "2018-11-09", "2018-11-09 2018-11-13"],
    ["the summer bank holiday", { country: "GB" }, "2026-08-28", "2026-08-28 2026-09-01"],
    ["that Scotland's is another", { country: "GB", region: "SCT" }, "2026-08-28", "2026-08-28 2026-08-31"],
    ["that Ramadan starts with work", { country: "AE" }, "2026-02-17", "2026-02-17 2026-02-18"],
    ["a holiday that was abolished", { country: "AE" }, "2025-01-27", "2025-01-27 2025-01-28"],
    ["Arafat Day", { country: "AE" }, "2025-06-04", "2025-06-04 2025-06-09"],
    ["both National Days", { country: "AE" }, "2025-12-01", "2025-12-01 2025-12-04"],
    ["Commemoration Day", { country: "AE" }, "2020-11-30", "2020-11-30 2020-12-04"],
    ["a region", { country: "DE", region: "BY" }, "2026-01-05", "2026-01-05 2026-01-07"],
    ["Friday and Saturday", { country: "SA" }, "2026-01-08", "2026-01-08 2026-01-11"],
    ["a holiday from sunset", { country: "IL" }, "2026-09-20", "2026-09-20 2026-09-22"],
    ["several days", { country: "KR" }, "2026-02-13", "2026-02-13 2026-02-19"],
    ["days across New Year", { country: "SZ" }, "2026-12-24", "2026-12-24 2027-01-04"],
    ["a half day", { country: "IS" }, "2026-12-24", "2026-12-24 2026-12-28"],
    ["a weekend of its own", { weekend: ["mon"] }, "2026-01-04", "2026-01-04 2026-01-06"],
  ])("knows %s", ([, calendar, from, dates]) => expect(datesOf({ calendar }, from, 2)).toBe(dates));

  test.for([
    ["@daily", "2026-01-02 2026-01-03"],
    ["@weekly", "2026-01-04 2026-01-11"],
    ["@monthly", "2026-02-01 2026-03-01"],
    ["@quarterly", "2026-04-01 2026-07-01"],
    ["@yearly", "2027-01-01 2028-01-01"],
  ])("reads %s", ([cron, dates]) => expect(datesOf({}, "2026-01-01", 2, cron)).toBe(dates));

  test.for([
    [{ calendar: { country: "XX" } }, "unknown-country"],
    [{ calendar: { country: "IT", region: "XX" } }, "unknown-region"],
    [{ calendar: { country: "IT" }, schedule: "0 9 25 12 *" }, "no-tick"],
    [{ calendar: {}, businessDay: 24 }, "no-tick"],
    [{ calendar: {}, businessDay: 1, schedule: "@monthly" }, "invalid-value"],
    [{ startsAt: "2026-02-02", endsAt: "2026-02-01" }, "no-tick"],
    [{ startsAt: "2026-02-02", endsAt: "2026-02-28", schedule: "@monthly" }, "no-tick"],
  ] as const)("%j is refused", ([fields, code]) =>
    expect(checkTimetable({ schedule: "@daily", ...fields }, Holidays)).toMatchObject([{ code }]),
  );

  test("agrees with a walk through each day, across clock changes", SEEDED, () => {
    // Italy's public holidays of 2026.
    const closed = "01-01 01-06 04-05 04-06 04-25 05-01 06-02 08-15 10-04 11-01 12-08 12-25 12-26".split(" ");
    let compared = 0;
    for (let seed = 1; seed <= seedCount(30, 500); seed++) {
      const { chance, pick } = dice(seed);
      const [timezone, change] = pick([
        ["Europe/Rome", "2026-03-29"],
        ["Europe/Rome", "2026-10-25"],
        ["America/Havana", "2026-03-08"],
        ["America/Havana", "2026-11-01"],
        ["America/Santiago", "2026-09-06"],
        ["Pacific/Auckland", "2026-04-05"],
      ]);
      const near = (days) => dateOf(Date.parse(change) + days * DAY);
      const around = Array.from({ length: 81 }, (_, i) => near(i - 40));
      const also = [change, ...around.filter(() => chance(0.1))];
      const except = around.filter((date) => chance(0.1) && !also.includes(date));
      const businessDay = pick([undefined, undefined, undefined, 1, 3, -1, -2]);
      const [startsAt, endsAt] = [near(pick([-20, -1, 0])), near(pick([0, 1, 20]))];
      const [minute, hour] = [pick([0, 30]), pick([0, 2, 23, "*"])];

      const isOpen = (date) =>
        also.includes(date) ||
        !(except.includes(date) || closed.includes(date.slice(5)) || [0, 6].includes(new Date(date).getUTCDay()));
      const isKept = (date) => {
        const month = Array.from({ length: 141 }, (_, i) => near(i - 70)).filter(
          (each) => each.startsWith(date.slice(0, 7)) && isOpen(each),
        );
        return businessDay ? month.at(businessDay > 0 ? businessDay - 1 : businessDay) === date : isOpen(date);
      };
      const format = new Intl.DateTimeFormat("sv", { timeZone: timezone, dateStyle: "short", timeStyle: "short" });
      const instants = Array.from({ length: 44 * 48 }, (_, i) => Date.parse(near(-22)) + i * HALF_HOUR);
      const walls = instants.map((at) => format.format(at));
      const wanted = new Set<number>();
      for (const date of around.filter((each) => each >= startsAt && each <= endsAt && isKept(each)))
        for (const each of hour === "*" ? Array(24).keys() : [hour]) {
          const wall = (h) => `${date} ${String(h).padStart(2, "0")}:${minute || "00"}`;
          const found = instants.filter((_, i) => walls[i] === wall(each));
          if (found.length === 0) wanted.add(instants[walls.indexOf(wall(each + 1))]);
          for (const at of hour === "*" ? found : found.slice(0, 1)) wanted.add(at);
        }
      const ticks = [...wanted].sort((a, b) => a - b);

      const rules = { startsAt, endsAt, businessDay, calendar: { country: "IT", also, except } };
      const timetable = new Timetable({ cron: `${minute} ${hour} * * *`, timezone, ...rules }, Holidays);
      expect(timetable.next(0, Infinity), `seed ${seed}`).toEqual(ticks);
      for (const at of [pick(instants), pick(instants.slice(21 * 48, 23 * 48)), ...ticks.slice(-1)]) {
        expect(timetable.next(at, 1)[0], `seed ${seed}`).toBe(ticks.find((tick) => tick > at));
        expect(timetable.before(at), `seed ${seed}`).toBe(ticks.findLast((tick) => tick < at));
      }
      compared += ticks.length;
    }
    expect(compared).toBeGreaterThan(0);
  });
});
