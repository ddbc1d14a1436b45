import { randomBytes } from "node:crypto";
import { replaceScalars } from "../../base/json-text.ts";

// JSONata has only floats, and it rounds them to 15 digits when it makes text of them. Records must keep every digit.
//
// So an expression sees a number with more digits as text, and any other as a float. Each object or list that it passes
// on whole is then written from a twin of the document, which has the spellings. If it builds objects of its own, it
// runs once more, on stand-ins that differ for each spelling, and that shows which number has gone where.

type Evaluate = (input: unknown) => Promise<unknown>;
type Scalar = number | string;

const FLOAT_DIGITS = 15;
/** Starts a text that stands for a number. No document can know it. */
const MARK = `\ufdd0${randomBytes(4).toString("hex")}`;
const MARKED = new RegExp(`"${MARK}([^"]*)"`, "g");

const isNested = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

function isLong(number: string): boolean {
  if (number.length <= FLOAT_DIGITS && !/e/i.test(number)) return false;
  const [, whole = "", places = "", power = ""] = /^-?(\d+)(?:\.(\d*[1-9])?0*)?(?:e[+-]?0*(\d+))?$/i.exec(number) ?? [];
  return (whole + places).replace(/^0+/, "").length > FLOAT_DIGITS || power.length > 2;
}

/** A float would not give it back as it was written. */
const isOdd = (number: string): boolean => isLong(number) || String(Number(number)) !== number;

const seenAs = (number: string): Scalar => (isLong(number) ? number : Number(number));

const parsedWith = (json: string, replace: (odd: string) => string): unknown =>
  JSON.parse(replaceScalars(json, (token) => (/^[-\d]/.test(token) && isOdd(token) ? replace(token) : token)));

/** Gives the value of the expression as JSON Lines: one for each item of a list, or else just one. */
export async function exactLines(
  json: string,
  evaluate: Evaluate,
  replacer: (key: string, value: unknown) => unknown,
): Promise<string | undefined> {
  const odd = new Set<string>();
  const input = parsedWith(json, (number) => (odd.add(number), isLong(number) ? `"${number}"` : number));
  const value = await evaluate(input).catch((error: { code?: string; message: string }) => {
    if (/^T(0410|0412|2001|2002|2009)$/.test(error.code ?? "") && [...odd].some(isLong))
      error.message += `. A number of more than ${FLOAT_DIGITS} digits is text here, and $number() rounds it to a float`;
    throw error;
  });
  if (value === undefined) return undefined;
  const itemsOf = (each: unknown): unknown[] => (Array.isArray(each) ? each : [each]);
  const items = itemsOf(value);
  const seen = new Set<unknown>([...odd].map(seenAs));
  const holdsOdd = (each: unknown): boolean => (isNested(each) ? Object.values(each).some(holdsOdd) : seen.has(each));
  if (odd.size === 0 || !holdsOdd(items)) return items.map((item) => JSON.stringify(item, replacer)).join("\n");
  const twins = new Map<unknown, unknown>();
  pairUp(
    input,
    parsedWith(json, (number) => `"${MARK}${number}"`),
    twins,
  );
  const isBuilt = items.some((item) => isNested(item) && !twins.has(item));
  const exact = isBuilt
    ? await respelled(json, odd, items, twins, async (each) => itemsOf(await evaluate(each)))
    : items;
  const lines = exact.map((item) =>
    twins.has(item) ? JSON.stringify(twins.get(item)) : JSON.stringify(item, replacer),
  );
  return lines.join("\n").replace(MARKED, "$1");
}

function pairUp(value: unknown, twin: unknown, twins: Map<unknown, unknown>): void {
  if (!isNested(value)) return;
  twins.set(value, twin);
  for (const key of Object.keys(value)) pairUp(value[key], (twin as typeof value)[key], twins);
}

/** The items, with a marked text for each odd number that they have from the document. */
async function respelled(
  json: string,
  odd: ReadonlySet<string>,
  items: unknown[],
  twins: ReadonlyMap<unknown, unknown>,
  evaluate: Evaluate,
): Promise<unknown[]> {
  const spellings = new Map<unknown, string>();
  const standIns = new Map<string, Scalar>();
  for (const number of odd) {
    let standIn = isLong(number) ? MARK + number : beside(Number(number));
    while (spellings.has(standIn)) standIn = beside(standIn as number);
    spellings.set(standIn, number);
    standIns.set(number, standIn);
  }
  const traced = await evaluate(parsedWith(json, (number) => JSON.stringify(standIns.get(number)))).catch(() => null);
  // A filter such as `amount > 0` takes a stand-in for another number than 0.00. Then only the value says which it was.
  const byValue = areAlike(items, traced) ? undefined : soleSpellings(json);
  const respell = (value: unknown, trace: unknown): unknown => {
    if (!isNested(value)) {
      const number = byValue ? byValue.get(value) : spellings.get(trace);
      return number !== undefined && seenAs(number) === value ? MARK + number : value;
    }
    if (twins.has(value)) return twins.get(value);
    const inner = (key: string | number): unknown => respell(value[key], isNested(trace) ? trace[key] : undefined);
    return Array.isArray(value)
      ? value.map((_, i) => inner(i))
      : Object.fromEntries(Object.keys(value).map((key) => [key, inner(key)]));
  };
  return respell(items, traced) as unknown[];
}

/** The next float, which no number of 15 digits is. */
const beside = (value: number): number => value + Math.max(Math.abs(value) * Number.EPSILON, Number.MIN_VALUE);

/** The same but for numbers, and for marks in texts. */
function areAlike(a: unknown, b: unknown): boolean {
  if (typeof a === "string" && typeof b === "string") return a === b.replaceAll(MARK, "");
  if (!isNested(a) || !isNested(b)) return typeof a === "number" ? typeof b === "number" : a === b;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => areAlike(a[key], b[key]));
}

/** The spelling of each value that the document writes in only one way. */
function soleSpellings(json: string): Map<unknown, string | undefined> {
  const found = new Map<unknown, string | undefined>();
  replaceScalars(json, (token) => {
    if (!/^"?[-\d]/.test(token)) return token;
    const [value, number] = token[0] === '"' ? [token.slice(1, -1)] : [seenAs(token), token];
    found.set(value, found.has(value) && found.get(value) !== number ? undefined : number);
    return token;
  });
  return found;
}
