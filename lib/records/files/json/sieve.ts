import { MARK } from "../../records.ts";
import type { Field } from "../../schema.ts";
import { escaped, fitTest, knownFitting, KnownValues } from "../../values/known-values.ts";
import { SetAside } from "../set-aside.ts";
import { MOST_SIFTED_COLUMNS } from "../sift.ts";
import type { OddRow, Sieve } from "../sift.ts";
import { INTEGERS, numberMarker, SHORT_INTEGER, spellingOf } from "./numbers.ts";
import type { Spelling } from "./numbers.ts";

/** DuckDB refuses half of a surrogate pair, and a noncharacter would pass for the mark of a number. */
const ESCAPE =
  '\\\\(?:["\\\\/bfnrt]|u(?![dD][89a-fA-F]|[fF][dD][dD])[\\da-fA-F]{4}|u[dD][89abAB][\\da-fA-F]{2}\\\\u[dD][c-fC-F][\\da-fA-F]{2})';
const CHARACTERS = `[^"\\\\\\0-\\x1f]*(?:${ESCAPE}[^"\\\\\\0-\\x1f]*)*`;
const IS_STRING = new RegExp(`^"${CHARACTERS}"$`);
const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]]|[^\s,:{}[\]"]+|[ \t]/g;
const ANY_NUMBER = "-?(?:[1-9]\\d*|0)(?:\\.\\d+)?(?:[eE][+-]?\\d+)?";
const IS_SHORT_INTEGER = new RegExp(`^${SHORT_INTEGER}$`);
const AFTER_NUMBER = "[,} \\t]";
/** The pattern of a nested value doubles with each level. */
const MOST_LEVELS = 4;
/** Beyond these, it is quicker to mark the numbers of all rows. */
const MOST_MARKED_ROWS = 1000;

/** What the values of one key have been. */
export class Member {
  readonly starts = new Set<string>();
  readonly numbers = new KnownValues();
  /** Strings, and `true` and `false`. */
  readonly texts = new KnownValues();
  readonly fits: (value: string) => boolean;
  levels = 0;
  spelling?: Spelling;
  /** The numbers that were seen before a spelling was chosen. */
  first: string[] = [];
  isSpelledSo?: RegExp;

  constructor(
    readonly name: string,
    /** As it stands in the file. */
    readonly key: string,
    readonly field?: Field,
  ) {
    this.fits = fitTest(field, ".");
  }
}

interface Value {
  key: string;
  /** Of a nested value, only the bracket that opens it. */
  token: string;
  levels: number;
}

/** What the lines of JSON Lines hold. */
export class JsonSieve implements Sieve {
  readonly spansLines = false;
  readonly aside = new SetAside();
  /** In the order in which they were first seen. */
  readonly members = new Map<string, Member>();
  /** The rows whose numbers DuckDB must be given with marks. */
  marks: "none" | "some" | "all" = "none";
  /** In the order of the rows, which may leave some out. */
  private readonly order: Member[] = [];
  private isSpaced = false;
  private markedRows = 0;

  constructor(private readonly fields: readonly Field[] = []) {}

  endOf(text: string, start: number): number {
    return text.indexOf("\n", start) + 1 || -1;
  }

  learn(row: OddRow): boolean {
    if (row.text.trim() === "") return /^[ \t\r\n]*$/.test(row.text) || this.aside.add("changed", { ...row, text: "" });
    const found = this.valuesIn(row.text);
    if (!found) return this.aside.add("malformed", row);
    let { isSpelledAnew } = found;
    let required = 0;
    let [previous, fits]: [Member | undefined, boolean] = [undefined, true];
    for (const [name, { key, token, levels }] of found.values) {
      const member: Member = this.members.get(name) ?? this.newMember(name, key, previous);
      previous = member;
      if (token === "null") continue;
      if (member.field?.nullable === false) required++;
      const isNumber = /^[-\d]/.test(token);
      const text = token.startsWith('"') ? stringOf(token) : token;
      member.starts.add(isNumber ? MARK : token === "false" ? "t" : token.charAt(0));
      member.levels = Math.max(member.levels, levels);
      if (levels === 0) (isNumber ? member.numbers : member.texts).add(text);
      fits &&= member.fits(text);
      if (!isNumber || this.marks === "all") continue;
      if (member.isSpelledSo) isSpelledAnew ||= !member.isSpelledSo.test(token);
      else member.first.push(token);
    }
    if (this.members.size > MOST_SIFTED_COLUMNS || (isSpelledAnew && !this.mark(row))) return false;
    const isSure = fits && required === this.fields.filter(({ nullable }) => nullable === false).length;
    return isSure || this.aside.add("suspect", row);
  }

  /** Chooses the spelling of each key that has had its first numbers. */
  settle(): void {
    for (const member of this.members.values()) {
      if (member.first.length === 0) continue;
      member.spelling = spellingOf(member.first);
      member.first = [];
      if (member.spelling) member.isSpelledSo = new RegExp(`^${member.spelling.pattern}$`);
      else this.marks = "all";
    }
  }

  pattern(): string {
    this.settle();
    const gap = this.isSpaced ? "[ \\t]*" : "";
    const members = this.order.map((member) => {
      const pair = `${escaped(member.key)}${gap}:${gap}(?:${this.valuePattern(member, gap)})`;
      return `(?:${pair}${gap}(?:,${gap}(?=")|(?=\\})))${member.field?.nullable === false ? "" : "?"}`;
    });
    const lacksRequired = this.fields.some(
      (field) => field.nullable === false && !this.order.some((member) => member.field === field),
    );
    return lacksRequired ? "(?!)" : `${gap}\\{${gap}${members.join("")}\\}${gap}\\r?\\n`;
  }

  private valuePattern({ starts, numbers, texts, field, spelling, levels }: Member, gap: string): string {
    const patterns: string[] = [];
    if (starts.has(MARK)) {
      const areShort =
        spelling === INTEGERS && numbers.seen.every(({ shape, digits }) => shape === "whole" && digits <= 18);
      const spelled = this.marks === "all" || areShort ? "" : `(?=${spelling?.pattern}${AFTER_NUMBER})`;
      patterns.push(spelled + knownFitting(numbers, { end: AFTER_NUMBER, hasComma: false }, field, "."));
    }
    if (starts.has('"'))
      patterns.push(`"${knownFitting(texts, { any: `(?!")${CHARACTERS}`, end: '"', hasComma: true }, field, ".")}"`);
    if (starts.has("t") && (!field || ["string", "boolean"].includes(field.type))) patterns.push("true|false");
    const opening = [..."{["].filter((each) => starts.has(each)).join("");
    if (opening) patterns.push(`(?=[${opening}])${this.nestedPattern(Math.min(levels, MOST_LEVELS), gap)}`);
    if (field?.nullable !== false) patterns.push("null");
    return patterns.join("|") || "(?!)";
  }

  private nestedPattern(levels: number, gap: string): string {
    const scalar = `"${CHARACTERS}"|${this.marks === "all" ? ANY_NUMBER : SHORT_INTEGER}|true|false|null`;
    if (levels === 0) return `(?:${scalar})`;
    const inner = this.nestedPattern(levels - 1, gap);
    const list = (item: string, close: string): string =>
      `${gap}(?:${item}${gap}(?:,${gap}(?!${close})|(?=${close})))*${close}`;
    return `(?:${scalar}|\\[${list(inner, "\\]")}|\\{${list(`"${CHARACTERS}"${gap}:${gap}${inner}`, "\\}")})`;
  }

  private newMember(name: string, key: string, previous?: Member): Member {
    const field = this.fields.find((each) => each.name.toLowerCase() === name.toLowerCase());
    const member = new Member(name, key, field);
    this.members.set(name, member);
    this.order.splice(previous ? this.order.indexOf(previous) + 1 : 0, 0, member);
    return member;
  }

  private mark(row: OddRow): boolean {
    if (this.marks === "all") return true;
    this.marks = ++this.markedRows > MOST_MARKED_ROWS ? "all" : "some";
    return this.aside.add("changed", { ...row, text: numberMarker()(Buffer.from(row.text)).toString() });
  }

  /** Undefined unless the line is an object, with each key once. */
  private valuesIn(line: string): { values: Map<string, Value>; isSpelledAnew: boolean } | undefined {
    try {
      JSON.parse(line);
    } catch {
      return undefined;
    }
    if (!line.trimStart().startsWith("{")) return undefined;
    const values = new Map<string, Value>();
    let [depth, key, isSpelledAnew] = [0, "", false];
    let value: Value | undefined;
    for (const token of line.match(TOKENS) ?? []) {
      if (token === " " || token === "\t") this.isSpaced = true;
      else if (token === "}" || token === "]") depth--;
      else if (token.includes("\\u") && !IS_STRING.test(token)) return undefined;
      else if (depth === 1 && !key) key = token;
      else {
        if (depth === 1) {
          if (values.has(stringOf(key))) return undefined;
          values.set(stringOf(key), (value = { key, token, levels: 0 }));
          key = "";
        } else isSpelledAnew ||= /^[-\d]/.test(token) && !IS_SHORT_INTEGER.test(token);
        if ((token === "{" || token === "[") && depth++ > 0 && value) value.levels = Math.max(value.levels, depth - 1);
      }
    }
    return { values, isSpelledAnew };
  }
}

const stringOf = (token: string): string => (token.includes("\\") ? (JSON.parse(token) as string) : token.slice(1, -1));
