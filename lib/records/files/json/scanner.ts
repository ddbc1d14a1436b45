import { LIMITS } from "../../../base/limits.ts";
import { quote } from "../../../base/problems.ts";
import { JobFailure } from "../../../job-kit/failure.ts";
import { tooLong } from "../lines.ts";
import { FENCE } from "../text-table.ts";

// Turns the list in a JSON document into JSON Lines, a piece at a time and with every digit as it was. DuckDB can only
// take a nested list whole, and neither it nor JSON.parse says on which line a document goes wrong.

const codeOf = (character: string): number => character.charCodeAt(0);
const [QUOTE, BACKSLASH, COMMA, COLON] = [codeOf('"'), codeOf("\\"), codeOf(","), codeOf(":")];
const [LIST, OBJECT, LINE_FEED, RETURN] = [codeOf("["), codeOf("{"), codeOf("\n"), codeOf("\r")];
/** A closing bracket's code is that of its opening one, plus this. */
const TO_CLOSE = 2;
const SPACE = 32;
const TAB = 9;
const IN_WORD = new Uint8Array(256).map((_, byte) => Number(/[-+.\w]/.test(String.fromCharCode(byte))));
const WORD = /^(?:true|false|null|-?(?:[1-9]\d*|0)(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;
const MOST_SUGGESTED = { levels: 8, paths: 5 };

/** What may come next. A `first` one may also be the closing bracket. */
type Expected = "value" | "firstValue" | "key" | "firstKey" | "colon" | "comma";

export interface ScanOptions {
  name: string;
  /** The dotted path of the list. */
  records?: string;
  /** Whether a word such as NaN in a record fails the scan. If not, it is left to the reader of the lines. */
  isStrict: boolean;
}

export class JsonScanner {
  /** The records so far. */
  count = 0;
  /** The values at the top level, of which JSON proper has one. */
  documents = 0;
  /** Whether they are objects that are themselves the records. */
  hasBareRecords = false;
  /** The file has turned out to be JSON Lines, and the scan has stopped. */
  isLines = false;
  /** Lines of `RECORD,LINE`, for each record that starts on a new line. The caller takes them away. */
  origins = "";
  private line = 1;
  private notedLine = 0;
  private firstLine = 0;
  private expected: Expected = "value";
  private readonly open: number[] = [];
  /** Outside the records: the key under which each open value stands. */
  private readonly keys: string[] = [];
  private readonly lists: string[] = [];
  /** The documents in which the list was found. */
  private found = 0;
  private listDepth = -1;
  /** How many values were open at the start of the record, or -1 outside one. */
  private recordDepth = -1;
  private recordBytes = 0;
  private isOversized = false;
  private isInString = false;
  /** In a lone object: how many members are objects that start with `innerKey`, or -1 once any is not. */
  private likeMembers = 0;
  private innerKey?: string;

  constructor(private readonly options: ScanOptions) {}

  /** Gives the lines for `bytes`, and how many were used. The rest are the start of a token, and must come again. */
  take(bytes: Buffer, isLast: boolean): { lines: Buffer; used: number } {
    // Outside records, each gives up a comma or a bracket for its line break, except {} and the last.
    const out = Buffer.allocUnsafe(bytes.length + (bytes.length >> 1) + 2);
    let [at, size] = [0, 0];
    while (at < bytes.length && !this.isLines) {
      const byte = bytes[at] as number;
      if (!this.isInString && byte <= SPACE) {
        if (byte === RETURN && at + 1 === bytes.length && !isLast) break;
        if (byte === LINE_FEED || (byte === RETURN && bytes[at + 1] !== LINE_FEED)) this.line++;
        else if (byte !== SPACE && byte !== TAB && byte !== RETURN) throw this.unexpected(bytes, at);
        at++;
        continue;
      }
      const end = this.isInString ? this.restOfString(bytes, at) : this.token(bytes, at, isLast);
      if (end === at) break;
      if (this.recordDepth >= 0) {
        this.recordBytes += end - at;
        if (this.recordBytes > LIMITS.recordBytes) this.overflow();
        if (!this.isOversized) while (at < end) out[size++] = bytes[at++] as number;
        if (this.open.length === this.recordDepth && !this.isInString)
          [out[size++], this.recordDepth] = [LINE_FEED, -1];
      }
      at = end;
    }
    if (isLast && !this.isLines) this.finish(at < bytes.length);
    return { lines: out.subarray(0, size), used: at };
  }

  /** Gives the token's end, or `at` if that is not in sight. */
  private token(bytes: Buffer, at: number, isLast: boolean): number {
    const { expected, open } = this;
    const byte = bytes[at] as number;
    if (expected === "colon") {
      if (byte !== COLON) throw this.unexpected(bytes, at);
      this.expected = "value";
    } else if (expected !== "value" && expected !== "key" && byte === (open[open.length - 1] as number) + TO_CLOSE) {
      if (open.length === this.listDepth) this.listDepth = -1;
      open.pop();
      this.endValue();
    } else if (expected === "comma") {
      if (byte !== COMMA) throw this.unexpected(bytes, at);
      this.expected = open[open.length - 1] === LIST ? "value" : "key";
    } else if (expected === "key" || expected === "firstKey") return this.key(bytes, at);
    else return this.value(bytes, at, isLast);
    return at + 1;
  }

  private key(bytes: Buffer, at: number): number {
    if (bytes[at] !== QUOTE) throw this.unexpected(bytes, at);
    const end = this.restOfString(bytes, at + 1);
    if (this.isInString) {
      this.isInString = false;
      return this.awaited(bytes, at);
    }
    if (this.recordDepth < 0 || this.hasBareRecords) this.keys[this.open.length - 1] = this.textOf(bytes, at, end);
    if (this.hasBareRecords && this.open.length === 2 && this.expected === "firstKey" && this.likeMembers >= 0)
      this.likeMembers = this.keys[1] === (this.innerKey ??= this.keys[1]) ? this.likeMembers + 1 : -1;
    this.expected = "colon";
    return end;
  }

  private value(bytes: Buffer, at: number, isLast: boolean): number {
    const byte = bytes[at] as number;
    let end = at;
    while (end < bytes.length && IN_WORD[bytes[end] as number] === 1) end++;
    if (end === bytes.length && !isLast) return this.awaited(bytes, at);
    if (end === at && byte !== QUOTE && byte !== LIST && byte !== OBJECT) throw this.unexpected(bytes, at);
    if (this.recordDepth < 0 || (this.hasBareRecords && this.documents === 1)) this.begin(byte);
    if (byte === LIST || byte === OBJECT) {
      if (this.open.push(byte) > LIMITS.documentNesting)
        throw this.fault(`It is nested deeper than the limit of ${LIMITS.documentNesting} levels.`);
      this.expected = byte === LIST ? "firstValue" : "firstKey";
      return at + 1;
    }
    this.endValue();
    if (byte === QUOTE) return this.restOfString(bytes, at + 1);
    const word = this.recordDepth < 0 || this.options.isStrict ? bytes.toString("latin1", at, end) : "0";
    if (!WORD.test(word))
      throw this.fault(`It holds ${word.slice(0, 60)}, which is not a value in JSON. Write null, or put it in quotes.`);
    return end;
  }

  private restOfString(bytes: Buffer, start: number): number {
    this.isInString = true;
    for (let at = start; at < bytes.length; at++) {
      const byte = bytes[at] as number;
      if (byte === QUOTE) {
        this.isInString = false;
        return at + 1;
      }
      if (byte === BACKSLASH && ++at === bytes.length) return at - 1;
      if ((bytes[at] as number) < SPACE)
        throw this.fault("A string is not closed, or holds a line break or a tab. Write those as \\n and \\t.");
    }
    return bytes.length;
  }

  private awaited(bytes: Buffer, at: number): number {
    if (bytes.length - at > LIMITS.recordBytes) throw tooLong(this.options.name, this.place);
    return at;
  }

  private endValue(): void {
    this.expected = this.open.length === 0 ? "value" : "comma";
  }

  /** For a value outside the records, which may be one, or their list. */
  private begin(byte: number): void {
    const { open, options } = this;
    const depth = open.length;
    if (depth === this.listDepth) return this.beginRecord();
    if (depth === 0) return this.beginDocument(byte);
    if (depth === 1 && byte !== OBJECT) this.likeMembers = -1;
    if ((!options.records && byte !== LIST) || open.includes(LIST)) return;
    const path = this.keys.slice(0, depth).join(".");
    if (path === options.records) {
      if (byte !== LIST) return;
      if (++this.found > this.documents) throw this.fault(`It has the key ${quote(path)} twice. Remove one.`);
      this.listDepth = depth + 1;
    } else if (byte === LIST && depth <= MOST_SUGGESTED.levels && this.lists.length < MOST_SUGGESTED.paths)
      this.lists.push(path);
  }

  private beginDocument(byte: number): void {
    const { records } = this.options;
    if (this.documents > 0 && records && this.found < this.documents) throw this.noList();
    if (this.documents++ === 0) [this.firstLine, this.hasBareRecords] = [this.line, byte === OBJECT && !records];
    if (this.hasBareRecords) {
      if (this.isOversized) throw tooLong(this.options.name, `line ${this.firstLine}`);
      this.isLines = this.documents === 2 && this.line === this.firstLine + 1;
      this.beginRecord();
    } else if (byte !== (records ? OBJECT : LIST)) {
      if (records && byte === LIST) throw this.fault("The list is at the top level. Remove `records`.");
      throw this.fault(this.documents > 1 ? "More follows the end of the JSON." : "It is not a JSON list or object.");
    } else if (!records) this.listDepth = 1;
  }

  private beginRecord(): void {
    [this.recordDepth, this.recordBytes] = [this.open.length, 0];
    this.count++;
    if (this.line !== this.notedLine) this.origins += `${this.count},${(this.notedLine = this.line)}\n`;
  }

  /** A lone object may yet turn out to hold the list, which is the more useful thing to say. */
  private overflow(): void {
    if (!this.hasBareRecords || this.documents > 1) throw tooLong(this.options.name, this.place);
    if (this.lists.length > 0) throw this.noList();
    this.isOversized = true;
  }

  private finish(hasRest: boolean): void {
    const { name, records } = this.options;
    if (hasRest || this.isInString || this.open.length > 0)
      throw this.fault("The file ends before its JSON does. It may have been cut short.");
    if (records && this.documents === 0)
      throw new JobFailure("InvalidFile", `${name} is empty, so it has no list at ${quote(records)}.`);
    if (records ? this.found < this.documents : this.documents === 1 && this.lists.length > 0) throw this.noList();
    if (this.documents === 1 && this.likeMembers > 1) throw this.keyedRecords();
    if (this.isOversized) throw tooLong(name, `line ${this.firstLine}`);
  }

  private noList(): JobFailure {
    const { name, records } = this.options;
    const cause = records ? `has no list at ${quote(records)}` : "holds an object, not a list of records";
    const paths = [...new Set(this.lists)].map((path) => `\`records: ${path.slice(0, 200)}\``).join(" or ");
    const remedy = paths ? `To read a list in it, set ${paths}.` : "It has no other list either.";
    const lone = records ? "" : " If the object is one record, put it between [ and ].";
    return new JobFailure("InvalidFile", `${name} ${cause}. ${remedy}${lone}`);
  }

  /** pandas writes a table so by default, and some stores write their records under their ids. */
  private keyedRecords(): JobFailure {
    return new JobFailure(
      "AmbiguousFile",
      `${this.options.name} holds an object of like objects, which may be records or columns. Save it as a list of records, ` +
        'as with orient="records" in pandas. If the object is one record, put it between [ and ].',
    );
  }

  private textOf(bytes: Buffer, start: number, end: number): string {
    try {
      return JSON.parse(bytes.toString("utf8", start, end)) as string;
    } catch {
      throw this.fault("A key has a backslash that JSON does not know. Write a backslash as \\\\.");
    }
  }

  private unexpected(bytes: Buffer, at: number): JobFailure {
    const [found = ""] = bytes.toString("utf8", at, at + 4);
    if (found === "`") return this.fault(FENCE);
    const closing = String.fromCharCode((this.open.at(-1) ?? LIST) + TO_CLOSE);
    const wanted = { v: "a value", k: "a key in double quotes", colon: '":"', comma: `"," or "${closing}"` };
    const { expected } = this;
    const what =
      expected === "colon" || expected === "comma" ? wanted[expected] : /key/i.test(expected) ? wanted.k : wanted.v;
    if (found === "," && this.open.length === 0 && this.documents > 0)
      return this.fault("It has a comma outside any list. Put the records between [ and ].");
    const isAfterComma = found === closing && this.open.length > 0 && expected === (closing === "]" ? "value" : "key");
    const remedy = isAfterComma ? " Remove the comma before it." : "/#".includes(found) ? " JSON has no comments." : "";
    return this.fault(`It is not JSON: it has ${quote(found)} where ${what} should be.${remedy}`);
  }

  private get place(): string {
    return `line ${this.line}${this.recordDepth >= 0 && !this.hasBareRecords ? `, record ${this.count}` : ""}`;
  }

  private fault(cause: string): JobFailure {
    return new JobFailure("InvalidFile", `${this.options.name}, ${this.place}: ${cause}`);
  }
}
