import { quote } from "../../../base/problems.ts";
import { JobFailure } from "../../../job-kit/failure.ts";
import { isNumeric } from "../../records.ts";
import type { Field } from "../../schema.ts";
import { withNumbers } from "../../values/number-texts.ts";
import type { Sighting } from "../../values/profile.ts";
import { declaredReading, inferReading, textReading } from "../../values/readings.ts";
import type { Reading } from "../../values/readings.ts";
import { ambiguity, has } from "../../values/separators.ts";
import type { NumberStyle } from "../../values/separators.ts";
import type { TypedText } from "../text-table.ts";
import type { SheetSource } from "./sheet-layout.ts";
import type { ColumnCells } from "./sheet-table.ts";

/** The type that the column would have in a flat file, unless its cells say more. */
export function typeOf(
  source: SheetSource,
  sheetStyle: NumberStyle,
  { name, field, cells }: { name: string; field?: Field; cells: ColumnCells },
  seen: readonly Sighting[],
): TypedText {
  const style: NumberStyle = { ...sheetStyle, given: sheetStyle.given ?? (cells.hasFraction ? "." : undefined) };
  // The point of a real number says nothing of what the comma in a text means.
  const isUnclear =
    !source.decimalSeparator &&
    cells.hasFraction &&
    has(seen, "commaOrThousand") &&
    !has(seen, "groupedPoint", "commaGroups");
  const doubt =
    isUnclear &&
    ambiguity(
      name,
      seen.filter(({ shape }) => shape === "commaOrThousand"),
    );
  if (field) {
    const reading = declaredReading(field, seen, style);
    if (doubt && isNumeric(reading.column)) throw new JobFailure("AmbiguousFile", `${source.name}: ${doubt}`);
    const hasOwnForm = field.format !== undefined && cells.kinds.has("date");
    return {
      field,
      reading: hasOwnForm ? orElse(declaredReading({ ...field, format: undefined }, seen, style), reading) : reading,
    };
  }
  const reading = doubt
    ? textReading(name, { typeWarning: doubt, isAmbiguous: true, isInferred: true })
    : inferReading(name, seen, style);
  if (cells.kinds.size === 1 && cells.kinds.has("string")) {
    const disorder = isNumeric(reading.column)
      ? `The column ${quote(name)} holds numbers that are formatted as text. Declare the column's type.`
      : reading.column.disorder;
    if (reading.parse) return { reading: textReading(name, { disorder }) };
    return { reading: { ...reading, column: { ...reading.column, cells: keptCells(source) } } };
  }
  return { reading: { ...reading, column: { ...withNumbers(reading.column, seen, style), cells: keptCells(source) } } };
}

const keptCells = ({ keepsCells }: SheetSource): { takesComma: boolean } | undefined =>
  keepsCells ? { takesComma: true } : undefined;

/** Real dates have the ISO form. A field's `format` is for those that are stored as text. */
function orElse({ parse: real }: Reading, formatted: Reading): Reading {
  const { parse, column } = formatted;
  if (!real || !parse) return formatted;
  return {
    ...formatted,
    parse: {
      fits: (text) => `((${real.fits(text)}) OR (${parse.fits(text)}))`,
      value: (text) => `if(${real.fits(text)}, ${real.value(text)}::${column.type}, ${parse.value(text)})`,
      written: parse.written,
    },
  };
}
