import { LIMITS } from "../../../../base/limits.ts";
import { quote } from "../../../../base/problems.ts";
import type { Context } from "../component.ts";
import { undecided, Undecided } from "../remarks.ts";

// Cuts CTL, Clover's language, into tokens.

const PATTERNS = {
  space: String.raw`\s+|//[^\n]*|/\*[^]*?(?:\*/|$)`,
  param: String.raw`\$\{\w+\}`,
  field: String.raw`\$[\p{L}\d_]+(?:\.(?:[\p{L}\d_]+|\*)){0,2}`,
  string: String.raw`"(?:[^"\\\n]|\\.)*"|'[^'\\\n]*'`,
  date: String.raw`\d{4}-\d\d?-\d\d?(?: \d\d?:\d\d:\d\d)?`,
  number: String.raw`\d+(?:\.\d+)?[LDld]?(?![\w.])`,
  word: String.raw`\w+`,
  sign: String.raw`\.(?:eq|ne|lt|le|gt|ge)\.|[=!<>:~?]=|=[<>]|<>|&&|\|\||\+\+|--|[^]`,
};
const TOKEN = new RegExp(
  Object.entries(PATTERNS)
    .map(([kind, pattern]) => `(?<${kind}>${pattern})`)
    .join("|"),
  "gu",
);
const SYNONYMS = new Map(
  Object.entries({
    and: "&&",
    or: "||",
    not: "!",
    "<>": "!=",
    "=<": "<=",
    "=>": ">=",
    ".eq.": "==",
    ".ne.": "!=",
    ".lt.": "<",
    ".le.": "<=",
    ".gt.": ">",
    ".ge.": ">=",
  }),
);
/** The first version without CTL1. */
const ONLY_CTL2 = 5;

export interface Token {
  kind: keyof typeof PATTERNS | "end";
  text: string;
  line: number;
}

export class Tokens {
  private readonly tokens: Token[] = [];
  private at = 0;
  private depth = 0;

  constructor(
    code: string,
    readonly isCtl2: boolean,
  ) {
    let line = 1;
    for (const { 0: text, groups = {} } of code.matchAll(TOKEN)) {
      const kind = Object.keys(PATTERNS).find((each) => groups[each] !== undefined) as Token["kind"];
      if (kind !== "space") this.tokens.push({ kind, text: SYNONYMS.get(text) ?? text, line });
      // Nothing after a string that is left open can be read.
      if (text === '"' || text === "'") break;
      line += text.split("\n").length - 1;
    }
    this.tokens.push({ kind: "end", text: "", line });
  }

  get next(): Token {
    return this.tokens[this.at] as Token;
  }

  take(): Token {
    return this.next.kind === "end" ? this.unexpected() : (this.tokens[this.at++] as Token);
  }

  /** Takes the next token if it is one of these. */
  accept(...texts: string[]): string | undefined {
    return texts.includes(this.next.text) ? this.take().text : undefined;
  }

  expect(...texts: string[]): string {
    return this.accept(...texts) ?? this.unexpected();
  }

  nested<T>(read: () => T): T {
    if (++this.depth > LIMITS.nesting) this.refuse("is nested too deeply");
    const result = read();
    this.depth--;
    return result;
  }

  /** A string is not shown, since it may be a password. */
  unexpected({ kind, text } = this.next): never {
    return this.refuse(kind === "end" ? "ends too early" : `has ${kind === "string" ? "a string" : quote(text)}`);
  }

  refuse(what: string): never {
    return undecided(
      `Its CTL ${what} at line ${this.next.line}, which has no exact counterpart. Write the node in SQL, as a FILTER, a MAP or an SQL node.`,
    );
  }
}

/** Clover pastes parameters into the code. They stay parameters if all that is done with them allows it. */
export function readCtl<T>(
  code: string,
  { parameters, version = 0 }: Pick<Context, "parameters" | "version">,
  read: (tokens: Tokens) => T,
): T {
  if (/`.*`/s.test(code))
    undecided("Its CTL has backticks, between which Clover evaluates code. Write the node in SQL, with a parameter.");
  const isCtl2 =
    /^\s*\/\/#CTL2|\$(in|out)\.\d|\bfunction integer\b/.test(parameters.filled(code)) || version >= ONLY_CTL2;
  const pieces = code.split(/("(?:[^"\\\n]|\\.)*"?)/);
  const kept = pieces.map((piece, i) =>
    parameters.kept(piece, (value) => (i % 2 === 1 ? !/["\\\n]/.test(value) : /^-?(0|[1-9]\d*)$/.test(value))),
  );
  try {
    return read(new Tokens(kept.join(""), isCtl2));
  } catch (error) {
    if (!(error instanceof Undecided)) throw error;
    return read(new Tokens(parameters.filled(code), isCtl2));
  }
}
