import { closest, distance } from "fastest-levenshtein";

export type Path = readonly (string | number)[];

/** One thing that is wrong with some input, and what to do about it. */
export interface Problem {
  code: string;
  path: string;
  message: string;
  remedy: string;
  file?: string;
  line?: number;
  column?: number;
}

/** A problem that does not yet have its line and column. */
export interface Finding {
  code: string;
  path: Path;
  message: string;
  remedy: string;
}

export interface Warning {
  code: string;
  step?: string;
  message: string;
  /** Absent from notes on what has happened, and from some that are stored. */
  remedy?: string;
}

export type Locate = (path: Path) => { line: number; column: number } | undefined;

export class InvalidInput extends Error {
  override readonly name = "InvalidInput";

  constructor(readonly problems: Problem[]) {
    super(problems.map(formatProblem).join("\n"));
  }

  inFile(file: string): InvalidInput {
    return new InvalidInput(this.problems.map((problem) => ({ file, ...problem })));
  }
}

export function formatProblem({ file, line, column, path, message, remedy }: Problem): string {
  const where = [file, line, column].filter((part) => part !== undefined).join(":");
  return `${[where, path, message].filter(Boolean).join("  ")}\n  ${remedy}`;
}

/** Lists the findings in the order of the file. */
export function problemsFrom(findings: readonly Finding[], locate?: Locate): Problem[] {
  return findings
    .map((finding) => ({ ...finding, path: formatPath(finding.path), ...locate?.(finding.path) }))
    .sort((a, b) => (a.line ?? 0) - (b.line ?? 0) || (a.column ?? 0) - (b.column ?? 0));
}

export function refuse(findings: readonly Finding[], locate?: Locate): never {
  throw new InvalidInput(problemsFrom(findings, locate));
}

export function formatPath(path: Path): string {
  return path.map((part, i) => (typeof part === "number" ? `[${part}]` : i ? `.${part}` : part)).join("");
}

/** Cuts a text down to one line of at most `length` characters. */
export function oneLine(text: string, length: number): string {
  const line = text
    .slice(0, length * 4)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
  return line.length > length ? `${line.slice(0, length - 1).replace(/\p{Cs}$/u, "")}…` : line;
}

export function quote(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 79)}…` : text);
}

/** A remedy for an unknown word: the nearest known one, and the choices when none is near. */
export function suggest(word: string, known: readonly string[]): string {
  if (known.length === 0) return "Remove it.";
  const typed = word.slice(0, 80).toLowerCase();
  const lower = known.map((candidate) => candidate.toLowerCase());
  const best = closest(typed, lower);
  const nearest = quote(known[lower.indexOf(best)] ?? best);
  if (distance(typed, best) <= Math.max(2, typed.length / 2)) return `Did you mean ${nearest}?`;
  return known.length <= 24 ? `Use one of: ${known.join(", ")}.` : `The nearest is ${nearest}.`;
}
