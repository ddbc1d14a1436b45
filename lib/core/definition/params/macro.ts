import { DateTime } from "luxon";
import { quote } from "../../../base/problems.ts";

// Time macros, in DolphinScheduler's syntax: what stands between `$[` and `]`.

export type Macro = (time: DateTime) => string;

/** A fault in a template. The line after its message is the remedy. */
export class TemplateError extends Error {}

const LETTERS = ["yyyy", "yy", "MM", "M", "dd", "d", "HH", "H", "mm", "m", "ss", "s", "SSS"];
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

export function timeIn(zone: string, at: number): DateTime {
  return DateTime.fromMillis(at, { zone, locale: "en-US" });
}

export function parseMacro(text: string): Macro {
  const fault = (what: string, remedy: string): TemplateError =>
    new TemplateError(`The macro ${quote(`$[${text}]`)} ${what}.\n${remedy}`);
  const call = /^\s*(\w+)\s*\(([^,]*)(?:,([^,]*))?\)\s*$/.exec(text);
  const [, name = "", argument = "", amount = "0"] = call ?? [];
  // An offset starts at the first sign, after the last letter, that a digit follows.
  const tail = text.length - (/^[^A-Za-z']*/.exec([...text].reverse().join(""))?.[0].length ?? 0);
  const sign = text.slice(tail).search(/[+-] ?\d/);
  const [pattern, offset] = call
    ? [argument, amount]
    : sign < 0
      ? [text, "0"]
      : [text.slice(0, tail + sign), text.slice(tail + sign)];

  const format = formatOf(pattern.trim(), fault);
  const { whole, fraction } = termsOf(offset, fault);
  if (!call) return (time) => format(time.plus({ days: whole }).plus(Math.round(fraction * 86_400_000)));
  const move = FUNCTIONS.get(name);
  if (!move) throw fault(`has the unknown function ${name}`, `Use one of: ${[...FUNCTIONS.keys()].join(", ")}.`);
  if (!Number.isInteger(whole + fraction)) throw fault("moves by part of a month or week", "Give a whole number.");
  return (time) => format(move(time, whole + fraction));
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
  return (time) =>
    pieces.map((piece) => (LETTERS.includes(piece) ? time.toFormat(piece) : piece.replaceAll("'", ""))).join("");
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
