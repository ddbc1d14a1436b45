import { tokenize } from "numfmt";

// A date, a time and a postal code are all stored as numbers. Only the cell's format tells them apart.

export type NumberFormat =
  | { kind: "number"; /** It shows at least these. */ places: number }
  | { kind: "date"; showsTime: boolean; isUtc: boolean }
  | { kind: "time" | "duration" | "text" }
  /** Digits that are padded with zeros, such as 00000 or 000-00-0000. */
  | { kind: "code"; pattern: string };

export const GENERAL: NumberFormat = { kind: "number", places: 0 };

const between = (first: number, last: number): number[] =>
  Array.from({ length: last - first + 1 }, (_, i) => first + i);

/** A workbook names these only by number. Their patterns vary with the language, so each is one of the same kind. */
const BUILT_IN: [pattern: string, ids: number[]][] = [
  ["0.00", [2, 4, 7, 8, 39, 40, 43, 44, 60, 62]],
  ["yyyy-mm-dd", [...between(14, 17), ...between(27, 31), 34, 35, 36, ...between(50, 58), ...between(71, 74), 81]],
  ["yyyy-mm-dd hh:mm", [22, 77]],
  ["hh:mm:ss", [...between(18, 21), 32, 33, 45, 47, 75, 76, 78, 80]],
  ["[h]:mm:ss", [46, 79]],
  ["@", [49]],
];

export const builtInPattern = (id: number): string => BUILT_IN.find(([, ids]) => ids.includes(id))?.[0] ?? "General";

export function numberFormatOf(pattern: string): NumberFormat {
  const all = tokenize(pattern).map(({ type, raw }) => ({ type: String(type), raw }));
  const end = all.findIndex(({ type }) => type === "BREAK");
  const tokens = end < 0 ? all : all.slice(0, end);
  const has = (...types: string[]): boolean => tokens.some(({ type }) => types.includes(type));
  const point = tokens.findIndex(({ type }) => type === "POINT");
  const zerosIn = (some: typeof tokens): number => some.filter(({ type }) => type === "ZERO").length;
  const zeros = zerosIn(point < 0 ? tokens : tokens.slice(0, point));

  if (has("DURATION")) return { kind: "duration" };
  // Beside digits, a letter is a unit that lacks its quotes, as in 0.0 m.
  const startsWithDigits =
    tokens.find(({ type }) => /^(ZERO|HASH|QMARK|GENERAL|DATETIME)$/.test(type))?.type !== "DATETIME";
  if (!startsWithDigits && !has("HASH")) {
    const units = tokens.flatMap(({ type, raw }) => (type === "DATETIME" ? [raw] : []));
    const showsTime = units.some((unit) => /^[hs]/i.test(unit));
    if (showsTime && units.every((unit) => /^(h+|mm?|s+)$/i.test(unit))) return { kind: "time" };
    return { kind: "date", showsTime, isUtc: showsTime && tokens.some(({ raw }) => /^" ?UTC"$/.test(raw)) };
  }
  if (has("TEXT") && !has("ZERO", "HASH", "GENERAL")) return { kind: "text" };
  // These show another number than the one that is stored.
  if (has("PERCENT", "EXP", "SCALE", "QMARK")) return GENERAL;
  if (point >= 0) return { kind: "number", places: zerosIn(tokens.slice(point)) };
  return zeros > 1 && !has("HASH", "GROUP", "DATETIME", "ERROR") ? { kind: "code", pattern } : GENERAL;
}
