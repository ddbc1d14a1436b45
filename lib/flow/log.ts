import type { Outcome } from "../definition/outcomes.ts";

/** One line of a run's log. All else about the run follows from these, in their order. */
export type Line = { step: string; at: number } & (
  | { outcome: Outcome }
  // The rest are written only for a forEach whose items take places.
  | { event: "COUNT"; count: number }
  | { event: "ITEM" }
  | { event: "HANDOVERS"; count: number }
);

/**
 * Adds an item's end that only gave its place to the same step's next item. Such ends change nothing else, so those in
 * a row are counted in one line for each step. That keeps the log of 10,000 items short, and its lines in their places.
 */
export function withHandover(log: readonly Line[], step: string, at: number): Line[] {
  const isHandovers = (line: Line): boolean => "event" in line && line.event === "HANDOVERS";
  const row = log.findLastIndex((line) => !isHandovers(line));
  const position = log.findIndex((line, i) => i > row && line.step === step);
  const last = log[position];
  return last && "count" in last
    ? log.with(position, { ...last, count: last.count + 1 })
    : [...log, { step, at, event: "HANDOVERS", count: 1 }];
}
