import { quoteScalars } from "../../base/json-text.ts";
import { DISTINCTIVE_LENGTH, partsOf } from "./parts.ts";
import { levelsOf } from "./unescape.ts";

export const MASK = "***";
/** A long secret is looked for in pieces, so that a part of it is found too. The last piece takes what is left over. */
const PIECES = /.{1,255}$|.{128}/gsu;
/** Four bytes, each as an octal escape in a JSON string. */
const LONGEST_SPELLING = 20;
/** It may be wrapped, as `base64` and MIME do. */
const BASE64 = /(?:[\w+/-]{60,76}\r?\n){0,2000}[\w+/-]+=*/g;
const WORD = /[\p{L}\p{N}]/u;

type Range = [start: number, end: number];

const isShort = (text: string): boolean => text.length < DISTINCTIVE_LENGTH;
const inBase64 = (text: string): string[] => [text, `${text}\n`].map((each) => Buffer.from(each).toString("base64"));
const piecesOf = (text: string): string[] => text.match(PIECES) ?? [];

/** As forms, SQL, CSV and shells write it, and as it reads where what looks like an escape in it has been undone. */
function spellingsOf(text: string): string[] {
  const quoted = ["''", "'\\''", `'"'"'`].map((quote) => text.replaceAll("'", quote));
  return [text, text.replaceAll(" ", "+"), text.replaceAll('"', '""'), ...quoted].flatMap((each) =>
    [...levelsOf(each)].map((level) => level.text),
  );
}

/** Finds some texts in the forms in which they usually slip out. A short one counts only as a whole word. */
class Finder {
  private readonly anywhere: string[];
  private readonly words: string[];
  /** What to look for in decoded Base64. A short text counts only as the password of Basic credentials. */
  private readonly bytes: { anywhere: Buffer[]; last: Buffer[] };

  constructor(texts: readonly string[]) {
    const [short, long] = [texts.filter(isShort), texts.filter((text) => !isShort(text)).flatMap(piecesOf)];
    const inHex = long.map((text) => Buffer.from(text).toString("hex"));
    const spellings = long.flatMap(spellingsOf).filter((text) => !isShort(text));
    this.anywhere = [...new Set([...spellings, ...inHex, ...inHex.map((text) => text.toUpperCase())])];
    this.words = [...new Set([...short.flatMap(spellingsOf), ...short.flatMap(inBase64)])];
    this.bytes = {
      anywhere: long.map((text) => Buffer.from(text)),
      last: short.map((text) => Buffer.from(`:${text}`)),
    };
  }

  get longest(): number {
    return [...this.anywhere, ...this.words].reduce((most, { length }) => Math.max(most, length), 0);
  }

  *rangesIn(original: string): Generator<Range> {
    if (this.longest === 0) return;
    for (const { text, starts, ends } of levelsOf(original))
      for (const [start, end] of this.plainRangesIn(text)) yield [starts[start] ?? 0, ends[end - 1] ?? 0];
  }

  private *plainRangesIn(text: string): Generator<Range> {
    function* occurrences(wanted: string): Generator<Range> {
      for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + 1)) yield [at, at + wanted.length];
    }
    for (const wanted of this.anywhere) yield* occurrences(wanted);
    for (const wanted of this.words)
      for (const [start, end] of occurrences(wanted))
        if (!WORD.test(text.charAt(start - 1) + text.charAt(end))) yield [start, end];
    for (const { 0: run, index } of text.matchAll(BASE64))
      if (!isShort(run) && this.isEncodedIn(run)) yield [index, index + run.length];
  }

  /** The encoded text may begin anywhere in the run, and hold more than the secret. */
  private isEncodedIn(run: string): boolean {
    return [0, 1, 2, 3].some((start) => {
      const decoded = Buffer.from(run.slice(start), "base64");
      return (
        this.bytes.anywhere.some((each) => decoded.includes(each)) ||
        this.bytes.last.some((each) => decoded.subarray(-each.length).equals(each))
      );
    });
  }
}

/** Takes secrets out of logs and messages. It is never used on data. */
export class Redactor {
  /** The most characters that one match can span. */
  readonly reach: number;
  private readonly finder: Finder;

  constructor(values: readonly string[] = []) {
    this.finder = new Finder(values.map(partsOf).flatMap(({ credentials, others }) => [...credentials, ...others]));
    this.reach = LONGEST_SPELLING * this.finder.longest;
  }

  redact(text: string): string {
    let [clean, done] = ["", -1];
    for (const [start, end] of [...this.finder.rangesIn(text)].sort((a, b) => a[0] - b[0])) {
      if (start > done) clean += text.slice(Math.max(done, 0), start) + MASK;
      done = Math.max(done, end);
    }
    return clean + text.slice(Math.max(done, 0));
  }
}

/** Whether a JSON document gives the secret away. A short one counts only as a whole value. */
export function holdsSecret(document: string, secret: string): boolean {
  const { credentials } = partsOf(secret);
  const short = new Set(credentials.filter(isShort).flatMap((text) => [text, ...inBase64(text)]));
  let isValue = false;
  if (short.size > 0)
    JSON.parse(quoteScalars(document), (_, value: unknown) => {
      isValue ||= typeof value === "string" && short.has(value.trim());
    });
  return isValue || !new Finder(credentials.filter((text) => !isShort(text))).rangesIn(document).next().done;
}
