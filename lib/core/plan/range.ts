import type { Range } from "./schema.ts";

export function exactly(count: number): Range {
  return { min: count, max: count };
}

export function upTo({ max }: Range): Range {
  return { min: 0, max };
}

export function sum(...ranges: Range[]): Range {
  return ranges.reduce((a, b) => ({ min: a.min + b.min, max: a.max + b.max }), exactly(0));
}

export function product(a: Range, b: Range): Range {
  return { min: a.min * b.min, max: a.max * b.max };
}

/** The least range that holds them all. */
export function either(ranges: readonly Range[]): Range {
  return { min: Math.min(...ranges.map(({ min }) => min)), max: Math.max(...ranges.map(({ max }) => max)) };
}
