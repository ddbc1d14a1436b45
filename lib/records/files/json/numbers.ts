import { MARK } from "../../records.ts";

// DuckDB reads a JSON number as a float. But a program writes all numbers of a key in one way, and then a number of up
// to 15 digits can be spelled again from its float. Any other number is given to DuckDB as a string with a mark.

export interface Spelling {
  /** Matches the numbers that are spelled so. */
  pattern: string;
  /** The type in which DuckDB reads them with no loss. */
  type: "BIGINT" | "DOUBLE";
  /** Each takes SQL of that type, and gives SQL. */
  exact: (number: string) => string;
  text: (number: string) => string;
}

const FLOAT_DIGITS = 15;
const MOST_PLACES = 9;

export const SHORT_INTEGER = "(?:-?[1-9]\\d{0,17}|0)";
export const INTEGERS: Spelling = {
  pattern: SHORT_INTEGER,
  type: "BIGINT",
  exact: (number) => number,
  text: (number) => `${number}::VARCHAR`,
};

/** 12.50 and 12.00; 12.5 and 12.0; or 12.5 and 12. */
function fractions(places: number): Spelling[] {
  // A float has a negative zero, and a decimal does not.
  const whole = `(?!-0(?:\\.0+)?(?![\\d.]))-?(?:[1-9]\\d{0,${FLOAT_DIGITS - places - 1}}|0)`;
  const shortest = `\\d{0,${places - 1}}[1-9]`;
  const exact = (number: string): string => `${number}::DECIMAL(18,${places})`;
  const bare = (number: string): string => `rtrim(${exact(number)}::VARCHAR, '0')`;
  const forms: [string, Spelling["text"]][] = [
    [`\\.\\d{${places}}`, (number) => `${exact(number)}::VARCHAR`],
    [`\\.(?:${shortest}|0)`, (number) => `(${bare(number)} || if(${number} = trunc(${number}), '0', ''))`],
    [`(?:\\.${shortest})?`, (number) => `rtrim(${bare(number)}, '.')`],
  ];
  return forms.map(([fraction, text]) => ({ pattern: whole + fraction, type: "DOUBLE", exact, text }));
}

/** The spelling that all these numbers have, if there is one. */
export function spellingOf(numbers: readonly string[]): Spelling | undefined {
  const places = numbers.reduce((most, number) => Math.max(most, number.split(".")[1]?.length ?? 0), 0);
  if (places > MOST_PLACES) return undefined;
  return (places === 0 ? [INTEGERS] : fractions(places)).find(({ pattern }) => {
    const whole = new RegExp(`^${pattern}$`);
    return numbers.every((number) => whole.test(number));
  });
}

const [QUOTE, BACKSLASH, MINUS, ZERO, NINE] = [0x22, 0x5c, 0x2d, 0x30, 0x39];
const OPENING = Buffer.from(`"${MARK}`);
const IN_NUMBER = new Uint8Array(256).map((_, byte) => Number(/[-+.\deE]/.test(String.fromCharCode(byte))));

/** Gives a function that marks the numbers in the pieces of a valid JSON text, one piece after another. */
export function numberMarker(): (bytes: Buffer) => Buffer {
  const state = { isInString: false, isEscaped: false, isInNumber: false };
  return (bytes) => {
    let { isInString, isEscaped, isInNumber } = state;
    // At most every other byte is a number.
    const out = Buffer.allocUnsafe(bytes.length + (OPENING.length + 1) * ((bytes.length >> 1) + 2));
    let size = 0;
    for (let i = 0; i < bytes.length; i++) {
      const byte = bytes[i] as number;
      if (isInString) {
        isInString = isEscaped || byte !== QUOTE;
        isEscaped = !isEscaped && byte === BACKSLASH;
      } else if (isInNumber) {
        isInNumber = IN_NUMBER[byte] === 1;
        if (!isInNumber) out[size++] = QUOTE;
      } else if (byte === QUOTE) isInString = true;
      else if (byte === MINUS || (byte >= ZERO && byte <= NINE)) {
        isInNumber = true;
        for (let j = 0; j < OPENING.length; j++) out[size++] = OPENING[j] as number;
      }
      out[size++] = byte;
    }
    Object.assign(state, { isInString, isEscaped, isInNumber });
    return out.subarray(0, size);
  };
}
