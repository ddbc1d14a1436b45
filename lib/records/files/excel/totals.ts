import { rangeOf } from "./addresses.ts";

// A flat file shows a total only by its label. A sheet has the formula, in whatever language the label is.

const AGGREGATE = /^\+?(?:SUM\(|AVERAGE\(|SUBTOTAL\(\d+,)([^()]{1,2000})\)$/i;
const TABLE_COLUMN = /^[^[\]]*\[[^[\]@#]+\]$/;

/** Whether the formula of this cell adds up other rows of its own column. */
export function isTotal(formula: string, row: number, column: number): boolean {
  const [, argument] = AGGREGATE.exec(formula) ?? [];
  if (argument === undefined) return false;
  // The totals row of an Excel table names the column.
  if (TABLE_COLUMN.test(argument)) return /^SUBTOTAL/i.test(formula);
  return argument.split(",").every((part) => {
    const range = rangeOf(part.includes(":") ? part : `${part}:${part}`);
    return range?.left === column && range.right === column && (range.bottom < row || range.top > row);
  });
}
