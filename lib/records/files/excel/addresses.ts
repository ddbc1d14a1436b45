// Rows count from 1, as Excel shows them. Columns count from 0.

/** Excel's own limits. */
export const MOST = { rows: 1_048_576, columns: 16_384, cellLength: 32_767, sheetName: 31 } as const;

/** Its edges belong to it. */
export interface Range {
  top: number;
  left: number;
  bottom: number;
  right: number;
}

export const WHOLE_SHEET: Range = { top: 1, left: 0, bottom: Infinity, right: MOST.columns - 1 };

export function lettersOf(column: number): string {
  return (column >= 26 ? lettersOf(Math.floor(column / 26) - 1) : "") + String.fromCharCode(65 + (column % 26));
}

export const addressOf = (row: number, column: number): string => lettersOf(column) + row;

/** The column of an address such as AB12, or -1 if it has no letters. */
export function columnOf(address: string): number {
  let column = 0;
  for (let i = 0; address.charCodeAt(i) >= 65; i++) column = column * 26 + (address.charCodeAt(i) & 31);
  return column - 1;
}

/** An edge that is left out, as in B3:F, B:F, 3:20 or B3, is the sheet's. */
export function rangeOf(text: string): Range | undefined {
  const corner = "([A-Z]{1,3})?([1-9]\\d{0,6})?";
  const found = new RegExp(`^${corner}(?::(?=.)${corner})?$`, "i").exec(text.replaceAll("$", "").trim());
  if (!found) return undefined;
  const [whole, left, top, right, bottom] = found;
  // A short word is more likely the name of a range than a column.
  if (whole.includes(":") ? !(left ?? top) : !(left && top)) return undefined;
  const range = {
    top: Number(top ?? 1),
    left: left ? columnOf(left) : 0,
    bottom: Number(bottom ?? Infinity),
    right: right ? columnOf(right) : WHOLE_SHEET.right,
  };
  return range.top <= range.bottom && range.left <= range.right && range.right < MOST.columns ? range : undefined;
}
