import { isNumeric, textOf } from "../records.ts";
import type { Column } from "../records.ts";
import { plainText } from "./interpret.ts";
import { isNumberShape } from "./profile.ts";
import type { Sighting } from "./profile.ts";
import { declaredReading, inferReading } from "./readings.ts";
import type { Reading } from "./readings.ts";
import type { NumberStyle, Separator } from "./separators.ts";

// One n/a makes a whole column text. Its other values must still reach a flat file as they would without that row, or
// 1.250 would be a thousand in a file with decimal commas.

export interface MixedColumn extends Column {
  /** For a column of text that is mostly numbers: how those are read. */
  numbers?: Reading["parse"];
}

export function withNumbers(column: Column, seen: readonly Sighting[], style: NumberStyle): MixedColumn {
  if (!column.typeWarning || column.isAmbiguous) return column;
  const numbers = seen.filter(({ shape }) => isNumberShape(shape));
  // Beside 1.2.3 or 1,2,3 they are more likely versions or lists. An example is the least of its kind.
  const areRestWords = seen.every((each) => numbers.includes(each) || each.isPlaceholder || each.example >= "A");
  if (!areRestWords || !isNumeric(inferReading(column.name, numbers, style).column)) return column;
  return { ...column, numbers: declaredReading({ name: column.name, type: "number" }, numbers, style).parse };
}

/** JSON only because its values are of several kinds. */
const isMixedJson = ({ type, isInferred }: Column): boolean => type === "JSON" && isInferred === true;

export const holdsNumbers = (column: MixedColumn): boolean =>
  isNumeric(column) || column.numbers !== undefined || isMixedJson(column);

/** SQL for the column's text in a flat file that has this decimal separator. */
export function flatText(column: MixedColumn, separator: Separator = "."): string {
  const [text, { numbers }] = [textOf(column), column];
  const separated = (number: string): string => (separator === "," ? `replace(${number}, '.', ',')` : number);
  if (isNumeric(column)) return separated(text);
  if (isMixedJson(column)) return `if(regexp_matches(${text}, '^[-\\d]'), ${separated(text)}, ${plainText(column)})`;
  return numbers ? `if(${numbers.fits(text)}, ${separated(numbers.written(text))}, ${text})` : text;
}
