import { DateTime } from "luxon";
import { quote } from "../../../base/problems.ts";

// Time macros, in DolphinScheduler's syntax: what stands between `$[` and `]`.

export type Macro = (time: DateTime) => string;

/** A fault in a template. The line after its message is the remedy. */
export class TemplateError extends Error {}

const LETTERS = ["yyyy", "yy", "MM", "M", "dd", "d", "HH", "H", "mm", "m", "ss", "s", "SSS", "YYYY", "ww", "w"];
/** Java's letters for the ISO week and its year, as Luxon writes them. */
const WEEK_LETTERS: Record<string, string> = { YYYY: "kkkk", ww: "WW", w: "W" };
const OFFSET_REMEDY = "End it with days, like -1, +7*2 or -3/24/60.";
const MOST_OFFSET = 40_000;

const FUNCTIONS = new Map<string, (time: DateTime, offset: number) => DateTime>([
  ["add_months", (time, months) => time.plus({ months })],
  ["month_first_day", (time, months) => time.plus({ months }).set({ day: 1 })],
  [
    "month_last_day",
    (time, months) =>
      time
        .set({ day: 1 })
        .plus({ months: months + 1 })
        .minus({ days: 1 }),
  ],
  ["week_first_day", (time, weeks) => time.plus({ weeks, days: 1 - time.weekday })],
  ["week_last_day", (time, weeks) => time.plus({ weeks, days: 7 - time.weekday })],
]);

/** These take their offset after the pattern, as a macro with no function does. */
const DAY_FUNCTIONS = ["this_day", "last_day", "year_week"];

/** What a parameter's value may name as `${name}`, and the macro that each stands for. */
export const SYSTEM_MACROS = new Map([
  ["system.biz.date", "yyyyMMdd-1"],
  ["system.biz.curdate", "yyyyMMdd"],
  ["system.datetime", "yyyyMMddHHmmss"],
]);

export function timeIn(zone: string, at: number): DateTime {
  return DateTime.fromMillis(at, { zone, locale: "en-US" });
}

export function parseMacro(text: string): Macro {
  const fault = (what: string, remedy: string): TemplateError =>
    new TemplateError(`The macro ${quote(`$[${text}]`)} ${what}.\n${remedy}`);
  const call = /^\s*(\w+)\s*\(([^,]*)(?:,([^,]*))?\)\s*$/.exec(text);
  const [, name = "", argument = text, amount] = call ?? [];
  if (!call || DAY_FUNCTIONS.includes(name)) {
    if (amount !== undefined && name !== "year_week")
      throw fault(`gives ${name} a second argument`, "Put an offset after the pattern, like yyyyMMdd-1.");
    const [pattern, offset] = splitOffset(argument);
    const format = name === "year_week" ? yearWeekOf(pattern, amount, fault) : formatOf(pattern, fault);
    const { whole, fraction } = termsOf(offset, fault);
    const days = name === "last_day" ? whole - 1 : whole;
    return (time) => format(time.plus({ days }).plus(Math.round(fraction * 86_400_000)));
  }
  const move = FUNCTIONS.get(name);
  const names = [...FUNCTIONS.keys(), ...DAY_FUNCTIONS];
  if (!move) throw fault(`has the unknown function ${name}`, `Use one of: ${names.join(", ")}.`);
  const format = formatOf(argument.trim(), fault);
  const { whole, fraction } = termsOf(amount ?? "0", fault);
  if (!Number.isInteger(whole + fraction)) throw fault("moves by part of a month or week", "Give a whole number.");
  return (time) => format(move(time, whole + fraction));
}

/** An offset starts at the first sign, after the last letter, that a digit follows. */
function splitOffset(text: string): [pattern: string, offset: string] {
  const tail = text.length - (/^[^A-Za-z']*/.exec([...text].reverse().join(""))?.[0].length ?? 0);
  const sign = text.slice(tail).search(/[+-] ?\d/);
  return sign < 0 ? [text.trim(), "0"] : [text.slice(0, tail + sign).trim(), text.slice(tail + sign)];
}

/** A week belongs to the year of its fourth day. For weeks from Monday, that is ISO 8601's rule. */
function yearWeekOf(pattern: string, firstDay = "1", fault: Fault): Macro {
  if (pattern !== "yyyy-MM-dd" && pattern !== "yyyyMMdd")
    throw fault("has a pattern that year_week does not take", "Write yyyy-MM-dd for 2026-09, or yyyyMMdd for 202609.");
  if (!/^[1-7]$/.test(firstDay.trim()))
    throw fault("has no such first day of the week", "Give 1 for Monday, up to 7 for Sunday.");
  return (time) => {
    const { year, ordinal } = time.plus({ days: 3 - ((time.weekday - Number(firstDay) + 7) % 7) });
    return [year, String(Math.ceil(ordinal / 7)).padStart(2, "0")].join(pattern.includes("-") ? "-" : "");
  };
}

type Fault = (what: string, remedy: string) => TemplateError;

function formatOf(pattern: string, fault: Fault): Macro {
  const pieces = pattern.match(/'[^']*'|([A-Za-z])\1*|[^A-Za-z']+|'/g) ?? [];
  if (/[+-] ?\d|[+-]$/.test(pattern.replace(/'[^']*'/g, "''")))
    throw fault("has an offset that cannot be read", OFFSET_REMEDY);
  const stray = pieces.find((piece) => /^([A-Za-z]+|')$/.test(piece) && piece !== "T" && !LETTERS.includes(piece));
  if (stray !== undefined || !pieces.some((piece) => LETTERS.includes(piece))) {
    const remedy = "Use yyyy, MM, dd, HH, mm and ss, and put other letters in 'quotes'. For a plain $[, write $$[.";
    throw fault(stray === undefined ? "has no date or time in it" : `has the unknown pattern ${stray}`, remedy);
  }
  // Around New Year, a week's year is not that of all its days.
  const has = (letters: RegExp): boolean => pieces.some((piece) => letters.test(piece));
  if (has(/^w+$/) && has(/^y+$/)) throw fault("has a week with a calendar year", "Write YYYY, the year of the week.");
  if (has(/^YYYY$/) && (!has(/^w+$/) || has(/^[Md]+$/)))
    throw fault("has YYYY, which is the year of a week", "Write yyyy in a date, and YYYY only with ww.");
  return (time) =>
    pieces
      .map((piece) =>
        LETTERS.includes(piece) ? time.toFormat(WEEK_LETTERS[piece] ?? piece) : piece.replaceAll("'", ""),
      )
      .join("");
}

/** Whole days move the calendar date, across a change of the clocks too. A term with a division is elapsed time. */
function termsOf(written: string, fault: Fault): { whole: number; fraction: number } {
  const offset = written.replaceAll(" ", "");
  if (!/^[+-]?\d+([+*/-]\d+)*$/.test(offset)) throw fault("has an offset that cannot be read", OFFSET_REMEDY);
  if (/(^|\D)0\d/.test(offset)) {
    throw fault(
      "has a number that could be a day of the month or an offset",
      "Drop the leading zero to move by days, or use month_first_day.",
    );
  }
  const sums = { whole: 0, fraction: 0 };
  for (const term of offset.split(/(?=[+-])/)) {
    const [first, ...factors] = term.split(/(?=[*/])/);
    const value = factors.reduce(
      (product, each) => (each[0] === "*" ? product * Number(each.slice(1)) : product / Number(each.slice(1))),
      Number(first),
    );
    if (!(Math.abs(value) <= MOST_OFFSET)) throw fault("moves too far", `Keep each offset under ${MOST_OFFSET}.`);
    sums[term.includes("/") ? "fraction" : "whole"] += value;
  }
  return sums;
}
