export function heading(text: string): void {
  console.log(`\n${text}`);
}

export function figure(label: string, text: string, meetsTarget = true): void {
  console.log(`  ${label.padEnd(34)} ${text}${meetsTarget ? "" : "  MISSES ITS TARGET"}`);
  if (!meetsTarget) process.exitCode = 1;
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;
}

export function timed(work: () => unknown): number {
  const start = performance.now();
  work();
  return performance.now() - start;
}
