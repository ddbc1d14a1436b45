import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { isCode, tokensOf } from "../sql/template.ts";
import type { Token } from "../sql/template.ts";
import type { Vendor } from "./database.ts";

// Cuts a script into statements. A semicolon in brackets, or in the body of a routine, ends none.

export function statementsOf(script: string, vendor: Vendor): string[] {
  const statements: string[] = [];
  let delimiter = ";";
  for (let at = 0; at < script.length;) {
    const { text, words, length } = nextStatement(script.slice(at), vendor, delimiter);
    at += length;
    if (vendor === "mysql" && words[0] === "delimiter") delimiter = delimiterIn(text);
    else if (vendor === "postgres" && words[0] === "\\") checkCommand(text);
    else if (words.length > 0) statements.push(text.trim());
  }
  return statements;
}

function delimiterIn(line: string): string {
  const [, delimiter] = /^delimiter\s+([^\s'"`\\]+)/i.exec(line) ?? [];
  if (delimiter) return delimiter;
  throw new JobFailure(
    "InvalidQuery",
    "DELIMITER must be followed by the characters that end a statement, such as //.",
  );
}

/** pg_dump writes these two, which only turn psql's other commands off and on. */
function checkCommand(line: string): void {
  if (!/^\\(un)?restrict\b/.test(line))
    throw new JobFailure("InvalidQuery", `${quote(line.trim())} is a command of psql, and not SQL. Remove it.`);
}

interface Statement {
  text: string;
  /** In lower case. */
  words: string[];
  /** How much of the script it takes, with its delimiter. */
  length: number;
}

function nextStatement(script: string, vendor: Vendor, delimiter: string): Statement {
  const words: string[] = [];
  const body = vendor === "mysql" ? new MySqlBody() : new AtomicBody();
  let at = 0;
  const upTo = (end: number, mark: string): Statement => ({
    text: script.slice(0, end),
    words,
    length: end + mark.length,
  });
  for (const token of tokensOf(script, vendor)) {
    const word = token.text.toLowerCase();
    // A command of the vendor's client ends with its line.
    if (words.length === 0 && word === { mysql: "delimiter", postgres: "\\", duckdb: undefined }[vendor]) {
      const [line = ""] = /^.*/.exec(script.slice(at)) ?? [];
      return { text: line, words: [word], length: at + line.length };
    }
    const cut =
      delimiter === ";" ? -1 : positionOf(delimiter, token, script.slice(at, at + word.length + delimiter.length));
    if (cut > 0) words.push(word.slice(0, cut));
    if (cut >= 0) return upTo(at + cut, delimiter);
    if (word === ";" && !body.isOpen(words) && (delimiter === ";" || !body.isRoutine)) return upTo(at, ";");
    if (isCode(token)) words.push(word);
    at += token.text.length;
  }
  return upTo(at, "");
}

/** Where the delimiter begins in the token, as it does in END$$. `text` goes on after the token. */
function positionOf(delimiter: string, { kind, text: own }: Token, text: string): number {
  const position = kind === "word" || kind === "other" ? text.indexOf(delimiter) : -1;
  return position < own.length ? position : -1;
}

/** Reads a statement's words as they come, to tell whether a semicolon after them is inside it. */
abstract class Body {
  isRoutine = false;
  protected readonly blocks: string[] = [];
  private brackets = 0;
  private read = 0;

  protected abstract readonly head: RegExp;
  protected abstract see(word: string, before: string, after: readonly string[]): void;

  isOpen(words: readonly string[]): boolean {
    if (this.read === 0) this.isRoutine = this.head.test(`${words.slice(0, 24).join(" ")} `);
    for (; this.read < words.length; this.read++) {
      const [word, before] = [words[this.read] as string, words[this.read - 1] ?? ""];
      if (word === "(") this.brackets++;
      else if (word === ")") this.brackets--;
      else if (this.isRoutine && this.brackets === 0 && before !== "." && before !== "@")
        this.see(word, before, words.slice(this.read + 1, this.read + 3));
    }
    return this.brackets > 0 || this.blocks.length > 0;
  }
}

/** The standard's BEGIN ATOMIC. PostgreSQL's other bodies are strings. */
class AtomicBody extends Body {
  protected readonly head = /^create (or replace )?(function|procedure|trigger) /;

  protected see(word: string, before: string): void {
    if (word === "atomic" && before === "begin") this.blocks.push("begin");
    if (word === "case" && before !== "as") this.blocks.push(word);
    if (word === "end" && before !== "as") this.blocks.pop();
  }
}

/** BEGIN and END are not reserved, and next to these they name a column or a variable. */
const BEFORE_NAME = /^([-+*/,=<>]|select|set|declare|into|as|by|where|and|or|when|if|return|update|from)$/;
const AFTER_NAME = /^([-+*/,=<>.:]|from|is)?$/;

class MySqlBody extends Body {
  protected readonly head =
    /^((create( or replace)?|alter)( definer = .*?)?( aggregate)? (procedure|function|trigger|event)|begin not atomic|if|case|loop|while|repeat|for|\S+ :) /;

  /** For each depth, what its next THEN belongs to. IF is also a function, and a part of IF EXISTS. */
  private readonly awaiting: (string | undefined)[] = [];

  protected see(word: string, before: string, [next = "", second]: readonly string[]): void {
    const { blocks, awaiting } = this;
    const depth = blocks.length;
    if (before === "end" && /^(if|case|loop|while|repeat|for)$/.test(word)) return;
    if (word === "if") awaiting[depth] ??= word;
    else if (word === "when" || word === "elseif") awaiting[depth] = word;
    else if (word === "then" || word === ";") {
      if (word === "then" && awaiting[depth] === "if") blocks.push("if");
      awaiting.length = depth;
    } else if (word === "end") {
      const block = blocks.at(-1);
      const isBare =
        block === "case" ? !BEFORE_NAME.test(before) : block === "begin" && /^(;|begin|atomic)$/.test(before);
      if (next === block || isBare) blocks.pop();
    } else if (
      ["case", "loop", "while"].includes(word) ||
      (word === "repeat" && next !== "(") ||
      (word === "for" && second === "in") ||
      (word === "begin" && !BEFORE_NAME.test(before) && !AFTER_NAME.test(next))
    ) {
      blocks.push(word);
      awaiting.length = depth + 1;
    }
  }
}
