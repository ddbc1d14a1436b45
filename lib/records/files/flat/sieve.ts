import { fitTest, inAnyCase, knownFitting, KnownValues } from "../../values/known-values.ts";
import type { Separator } from "../../values/separators.ts";
import { SetAside } from "../set-aside.ts";
import type { OddRow, Sieve } from "../sift.ts";
import { isTotalLabel, TOTAL_LABEL } from "../total-row.ts";
import type { Splitter } from "./cells.ts";
import type { Flat } from "./rows.ts";

/** What the rows of a flat file hold. */
export class FlatSieve implements Sieve {
  readonly columns: KnownValues[];
  readonly aside = new SetAside();
  /** The last record so far, if it is labelled as a total. Its cells are not yet among the `columns`. */
  total?: { row: OddRow; cells: string[] };
  /** That of the first line. DuckDB wants all to be the same. */
  lineBreak?: string;
  spansLines = false;
  private readonly fits: ((value: string) => boolean)[];

  constructor(
    private readonly flat: Flat,
    private readonly splitter: Splitter,
    private awaitsHeader: boolean,
    /** Declared numbers are taken to fit if they have this one. */
    private readonly separator: Separator,
  ) {
    this.columns = flat.names.map(() => new KnownValues());
    this.fits = flat.names.map((_, i) => fitTest(flat.fields?.[i], separator));
  }

  endOf(text: string, start: number): number {
    return this.splitter.endOf(text, start);
  }

  learn(row: OddRow): boolean {
    const { aside, columns, flat } = this;
    const lineBreak = row.text.endsWith("\r\n") ? "\r\n" : row.text.endsWith("\n") ? "\n" : "";
    const record = row.text.slice(0, row.text.length - lineBreak.length);
    this.lineBreak ??= lineBreak || "\n";
    this.spansLines ||= record.includes("\n");
    const cells = this.splitter.cellsOf(record);
    if (this.awaitsHeader) {
      this.awaitsHeader = false;
      return cells?.length === columns.length;
    }
    if (cells?.every((cell) => !/[^ \t]/.test(cell)) && !/^["']/.test(record))
      return aside.add("changed", { ...row, text: "" });
    this.countTotal();
    const isEmpty = cells?.every((cell) => !/\S/.test(cell)) && !/^["']/.test(record);
    if (!cells || isEmpty || cells.length < columns.length || cells.slice(columns.length).some(Boolean))
      return aside.add("malformed", row);
    if (lineBreak && lineBreak !== this.lineBreak && !aside.add("changed", { ...row, text: record + this.lineBreak }))
      return false;
    const values = flat.trims ? cells.map((cell) => cell.replace(/^ +/, "").replace(/(?<! ) +$/, "")) : cells;
    if (!flat.fields && isTotalLabel(values.find(Boolean) ?? "")) this.total = { row, cells };
    else this.count(cells);
    return this.fits.every((fits, i) => fits(values[i] as string)) || aside.add("suspect", row);
  }

  /** For a row with the label of a total that is a record after all. */
  countTotal(): void {
    if (this.total) this.count(this.total.cells);
    this.total = undefined;
  }

  pattern(): string {
    const { flat, separator, lineBreak } = this;
    const { between, bare, quoted, mark, delimiter } = this.splitter;
    const inQuotes = this.spansLines
      ? `(?:[^${mark}\\r]|\\r\\n|${mark}${mark})+`
      : `(?=[^${mark}]|${mark}${mark})${quoted.replaceAll("[^", "[^\\r\\n")}`;
    const space = flat.trims ? "(?: |(?! ))" : "";
    const cells = this.columns.map((values, i) => {
      const known = (any: string, end: string, hasComma: boolean): string =>
        knownFitting(values, { any, end, hasComma }, flat.fields?.[i], separator);
      const plain = known(bare, `[${between}\\r\\n]`, delimiter !== ",");
      return `${space}(?:${plain}${mark && `|${mark}${known(inQuotes, `${mark}(?!${mark})`, true)}${mark}`})`;
    });
    const blank = `[${between}${mark} \\t\\f]*`;
    const total = flat.fields ? "" : `|${inAnyCase(TOTAL_LABEL)}:?[${mark} ]*${between}`;
    const end = lineBreak === "\n" ? "\\n" : "\\r\\n";
    return `(?!${blank}(?:[\\r\\n]${total}))${cells.join(between)}${between}*${end}`;
  }

  private count(cells: readonly string[]): void {
    for (const [i, values] of this.columns.entries()) values.add(cells[i] as string);
  }
}
