/** A set of indexes as sorted pairs of first and last. Items end nearly in order, so the pairs stay few. */
export type Ranges = readonly (readonly [number, number])[];

export function covers(ranges: Ranges, index: number): boolean {
  return ranges.some(([first, last]) => first <= index && index <= last);
}

/** For an index that the ranges do not cover. */
export function withIndex(ranges: Ranges, index: number): Ranges {
  const below = ranges.find(([, last]) => last === index - 1);
  const above = ranges.find(([first]) => first === index + 1);
  const joined = [below?.[0] ?? index, above?.[1] ?? index] as const;
  return [...ranges.filter((range) => range !== below && range !== above), joined].sort(([a], [b]) => a - b);
}
