import { formatPath, oneLine } from "../base/problems.ts";
import type { Path } from "../base/problems.ts";
import { readTime } from "../base/time.ts";
import { isRecord } from "../core/definition/shape.ts";

const TIMES: readonly unknown[] = ["logicalTime", "startedAt", "endedAt"];

function show(value: unknown): string {
  return value === undefined ? "nothing" : oneLine(JSON.stringify(value), 200);
}

/** Says where `actual` lacks what `expected` holds. Inside an output, nothing is read as a status or a time. */
export function differences(expected: unknown, actual: unknown, path: Path = []): string[] {
  const isData = path[0] === "output" || (path[0] === "steps" && (path[2] === "output" || path[2] === "params"));
  if (!isData && typeof expected === "string") {
    if (isRecord(actual) && "status" in actual) return differences({ status: expected }, actual, path);
    if (TIMES.includes(path.at(-1)) && typeof actual === "string" && readTime(expected) === Date.parse(actual))
      return [];
  }
  if (isRecord(expected) && isRecord(actual)) {
    return Object.entries(expected).flatMap(([key, value]) =>
      differences(value, Object.hasOwn(actual, key) ? actual[key] : undefined, [...path, key]),
    );
  }
  if (Array.isArray(expected) && Array.isArray(actual) && expected.length === actual.length) {
    return expected.flatMap((value, i) => differences(value, actual[i], [...path, i]));
  }
  return expected === actual ? [] : [`${formatPath(path)}: expected ${show(expected)}, but found ${show(actual)}`];
}
