import { mapTokens } from "../definition/json-text.ts";

const MASK = "***";
/** A long secret is looked for in pieces, since a pattern has a limit. The last piece takes what is left over. */
const PIECES = /.{1,511}$|.{256}/gsu;
/** Four bytes in a URL. */
const LONGEST_SPELLING = 12;

function hex(code: number, digits: number): string {
  const text = code.toString(16).padStart(digits, "0");
  return text.replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
}

/** Programs differ in which characters they escape for JSON or a URL, so each may come in any spelling. */
function spellingsOf(character: string): string {
  if (/[a-z0-9]/i.test(character)) return character;
  const inJson = character === "/" ? "\\/" : JSON.stringify(character).slice(1, -1);
  const plain = [...new Set([inJson, character, ...(character === " " ? ["+"] : [])])];
  const spellings = [
    character.replace(/./gs, (unit) => `\\\\u${hex(unit.charCodeAt(0), 4)}`),
    [...Buffer.from(character)].map((byte) => `%${hex(byte, 2)}`).join(""),
    ...plain.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")),
  ];
  return `(?:${spellings.join("|")})`;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Takes secrets out of what a job gives back, in the forms in which they usually slip out. */
export class Redactor {
  /** The most characters that one match can span. */
  readonly reach: number;
  private readonly patterns: RegExp[];

  constructor(values: readonly string[] = []) {
    const formsOf = (value: string): string[] => [
      value,
      ...[value, `${value}\n`].map((text) => Buffer.from(text).toString("base64").replace(/=+$/, "")),
      ...value
        .split("\n")
        .map((line) => line.trim())
        .filter((line) => line.length >= 8),
    ];
    const pieces = [...new Set(values.flatMap(formsOf).flatMap((form) => form.match(PIECES) ?? []))];
    pieces.sort((a, b) => b.length - a.length);
    this.reach = LONGEST_SPELLING * (pieces[0]?.length ?? 0);
    this.patterns = pieces.map((piece) => new RegExp([...piece].map(spellingsOf).join(""), "g"));
  }

  /** JSON stays JSON, unless a secret spans several of its values. */
  redact(text: string): string {
    const masked = this.mask(text);
    if (masked === text || !isJson(text) || isJson(masked)) return masked;
    const maskValue = (token: string): string => {
      const value = token.startsWith('"') ? (JSON.parse(token) as string) : token;
      return this.mask(value) === value ? token : JSON.stringify(this.mask(value));
    };
    return this.mask(mapTokens(text, maskValue));
  }

  private mask(text: string): string {
    return this.patterns.reduce((clean, pattern) => clean.replace(pattern, MASK), text);
  }
}
