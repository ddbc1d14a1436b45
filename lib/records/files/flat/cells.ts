import type { FlatReadOptions } from "../../schema.ts";
import { escaped } from "../../values/known-values.ts";
import { hasOwnDelimiter } from "../lines.ts";

// Splits the records whose form leaves no doubt. Any other is left to DuckDB, which has the last word on quotes.

export function quoteOf({ quotedStrings, quoteChar }: FlatReadOptions): string {
  return quotedStrings === false ? "" : quoteChar === "single" ? "'" : '"';
}

export class Splitter {
  /** Patterns for the delimiter, for what stands between quotes, and for a field with none, which is not empty. */
  readonly between: string;
  readonly quoted: string;
  readonly bare: string;
  private readonly field: RegExp;
  private readonly opening: RegExp;

  private constructor(
    readonly delimiter: string,
    readonly mark: string,
  ) {
    this.between = escaped(delimiter);
    this.quoted = mark ? `[^${mark}]*(?:${mark}${mark}[^${mark}]*)*` : "";
    this.bare = `${mark && `(?! *${mark})`}[^${this.between}\\r\\n]+`;
    const inQuotes = mark ? ` ?${mark}(${this.quoted})${mark}` : "((?!))";
    this.field = new RegExp(`(?:${inQuotes}|(${this.bare})|)(${this.between}|$)`, "y");
    this.opening = new RegExp(`\\n|(?<![^${this.between}\\n\\xbf]) *${mark || "(?!)"}`, "g");
  }

  /** Undefined for a dialect that is too unusual, such as one whose delimiter may be part of a number. */
  static of(file: FlatReadOptions, delimiter: string): Splitter | undefined {
    const isUsual = ",;\t|~^\x01\x1f".includes(delimiter) && delimiter.length === 1;
    if (!isUsual || hasOwnDelimiter(file) || file.quoteChar === "both") return undefined;
    return new Splitter(delimiter, quoteOf(file));
  }

  /** The record comes without its line break. */
  cellsOf(record: string): string[] | undefined {
    const { field, mark } = this;
    const cells: string[] = [];
    for (field.lastIndex = 0; ;) {
      const found = field.exec(record);
      if (!found) return undefined;
      cells.push(found[1]?.replaceAll(mark + mark, mark) ?? found[2] ?? "");
      if (!found[3]) return cells;
    }
  }

  /** The position after the first line break that is not in quotes, or -1. */
  endOf(text: string, start: number): number {
    const { opening, mark } = this;
    for (opening.lastIndex = start; ;) {
      const found = opening.exec(text);
      if (!found) return -1;
      if (found[0] === "\n") return opening.lastIndex;
      // The byte that ends a byte-order mark also ends other characters.
      if (found.index > start && text[found.index - 1] === "\xbf") continue;
      let closed = text.indexOf(mark, opening.lastIndex);
      while (closed >= 0 && text[closed + 1] === mark) closed = text.indexOf(mark, closed + 2);
      if (closed < 0) return -1;
      opening.lastIndex = closed + 1;
    }
  }
}
