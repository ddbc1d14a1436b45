import { isRecord } from "./shape.ts";

// EventBridge's patterns. Stepyard matches them itself, so they mean the same on a laptop, and need no rule each.

type Test = (value: unknown) => boolean;

const COMPARISONS = new Map<unknown, (a: number, b: number) => boolean>([
  ["<", (a, b) => a < b],
  ["<=", (a, b) => a <= b],
  ["=", (a, b) => a === b],
  [">=", (a, b) => a >= b],
  [">", (a, b) => a > b],
]);

const TEXT_TESTS = new Map<string, (value: string, wanted: string) => boolean>([
  ["prefix", (value, wanted) => value.startsWith(wanted)],
  ["suffix", (value, wanted) => value.endsWith(wanted)],
  ["equals-ignore-case", (value, wanted) => value.toLowerCase() === wanted.toLowerCase()],
  ["wildcard", matchesWildcard],
]);

function matchesWildcard(value: string, pattern: string): boolean {
  const [first = "", ...rest] = pattern.split(/(?<!\\)\*/).map((piece) => piece.replace(/\\([*\\])/g, "$1"));
  const last = rest.pop();
  if (last === undefined) return value === first;
  const end = rest.reduce(
    (from, piece) => (value.includes(piece, from) ? value.indexOf(piece, from) + piece.length : Infinity),
    first.length,
  );
  return value.startsWith(first) && value.endsWith(last) && end <= value.length - last.length;
}

function numericTest(terms: unknown[]): Test {
  const tests = Array.from({ length: Math.ceil(terms.length / 2) || 1 }, (_, i) => {
    const [compare, limit] = [COMPARISONS.get(terms[2 * i]), terms[2 * i + 1]];
    if (!compare || typeof limit !== "number") throw new Error('`numeric` is written like [">", 0, "<=", 5]');
    return (value: number) => compare(value, limit);
  });
  return (value) => typeof value === "number" && tests.every((test) => test(value));
}

function valueTest(matcher: unknown): Test {
  if (typeof matcher !== "object" || matcher === null) return (value) => value === matcher;
  const [[name, operand] = [], other] = Object.entries(matcher as Record<string, unknown>);
  const textTest = TEXT_TESTS.get(name ?? "");
  if (!other && textTest && typeof operand === "string")
    return (value) => typeof value === "string" && textTest(value, operand);
  if (!other && name === "exists" && typeof operand === "boolean") return (value) => (value !== undefined) === operand;
  if (!other && name === "numeric" && Array.isArray(operand)) return numericTest(operand);
  if (other || name !== "anything-but")
    throw new Error(`Stepyard does not know the matcher ${JSON.stringify(matcher).slice(0, 80)}`);
  const tests = [operand].flat().map(valueTest);
  return (value) => value !== undefined && !tests.some((test) => test(value));
}

/** Throws an Error that says why, if this is not a pattern. */
export function compilePattern(pattern: unknown): Test {
  if (!isRecord(pattern) || Object.keys(pattern).length === 0)
    throw new Error("Each field holds a list of values, or more fields");
  const tests = Object.entries(pattern).map(([key, wanted]): Test => {
    if (Array.isArray(wanted) && wanted.length === 0) throw new Error(`The list of ${key} is empty`);
    if (key === "$or" && Array.isArray(wanted)) {
      const choices = wanted.map(compilePattern);
      return (event) => choices.some((choice) => choice(event));
    }
    const leaves = Array.isArray(wanted) ? wanted.map(valueTest) : undefined;
    // A list of values is for a leaf, so to it an object is as good as absent.
    const test: Test = leaves
      ? (value) => leaves.some((leaf) => leaf(isRecord(value) ? undefined : value))
      : compilePattern(wanted);
    return (event) => {
      const values = [isRecord(event) && Object.hasOwn(event, key) ? event[key] : undefined].flat(Infinity);
      return values.length > 0 ? values.some(test) : test(undefined);
    };
  });
  return (event) => tests.every((test) => test(event));
}
