import { expect, test } from "vitest";
import { scheduleInWords } from "../../lib/console/ui/words.ts";

const calendar = { country: "IT" };

test.for([
  [undefined, { calendar }, "Manual"],
  ["0 7 * * *", {}, "At 07:00, every day"],
  ["0 7 * * *", { calendar: { country: "DE", region: "BY" } }, "At 07:00, only on business days (DE-BY)"],
  ["@midnight", { calendar, businessDay: -1 }, "At 00:00, only on the last business day of the month (IT)"],
  ["0 7 * * *", { calendar: {}, businessDay: 3 }, "At 07:00, only on the 3rd business day of the month"],
  ["0 7 * * *", { calendar, businessDay: -2 }, "At 07:00, only on the 2nd to last business day of the month (IT)"],
  [
    "@daily",
    { startsAt: "2026-03-01", endsAt: "2026-03-31" },
    "At 00:00, every day, from 2026-03-01, until 2026-03-31",
  ],
])("words the schedule %s with %j", ([schedule, rules, words]) => expect(scheduleInWords(schedule, rules)).toBe(words));
