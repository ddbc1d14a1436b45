import { quote } from "../../base/problems.ts";
import { areAlike, EMPTY_TYPE, isNumeric, textOf, valueOf } from "../records.ts";
import type { Column } from "../records.ts";
import { isFloat, scaleOf } from "./interpret.ts";
import type { CopiedColumn } from "./key-spellings.ts";
import type { MixedColumn } from "./number-texts.ts";

// For the nodes that bring the columns of several inputs together.

const isDeclaredText = ({ type, isInferred }: Column): boolean => type === "VARCHAR" && !isInferred;

/** One column that can hold the values of all of these, and how each of them gets there. */
export function merged(columns: readonly (CopiedColumn & MixedColumn)[]): {
  column: CopiedColumn & MixedColumn;
  valueIn: (from: Column, table?: string) => string;
} {
  const name = (columns[0] as Column).name;
  const filled = columns.filter(({ type }) => type !== EMPTY_TYPE);
  const [first = columns[0] as MixedColumn] = filled;
  const { typeWarning, isAmbiguous } =
    filled.find((each) => each.isAmbiguous) ?? filled.find((each) => each.typeWarning) ?? {};
  const { disorder } = filled.find((each) => each.disorder) ?? {};
  const isInferred = filled.some((each) => each.isInferred) && !filled.some(isDeclaredText);
  if (!filled.every((each) => areAlike(first, each))) {
    const mixed = `The column ${quote(name)} is text, since only some of its sources have numbers in it. Declare its type.`;
    const reason = typeWarning ?? (filled.some(isNumeric) && !filled.some(isDeclaredText) ? mixed : undefined);
    return {
      column: { name, type: "VARCHAR", typeWarning: reason, isAmbiguous, disorder, isInferred },
      valueIn: textOf,
    };
  }
  // DuckDB would make room for the longest decimal by rounding the finest.
  const scales = filled.map(scaleOf);
  const isExact = filled.every((each) => isNumeric(each) && !isFloat(each));
  const cast = isExact && new Set(scales).size > 1 ? `::DECIMAL(38,${Math.max(...scales)})` : "";
  return {
    column: {
      ...first,
      ...{ name, typeWarning, isAmbiguous, disorder, isInferred },
      hasText: columns.some(({ hasText }) => hasText),
      isScaleOpen: columns.some(({ isScaleOpen }) => isScaleOpen),
      steadyType: filled.every(({ steadyType }) => steadyType === first.steadyType) ? first.steadyType : undefined,
      numbers: filled.length === 1 ? first.numbers : undefined,
      copyOf: filled.every(({ copyOf }) => copyOf) ? filled.flatMap(({ copyOf = [] }) => copyOf) : undefined,
    },
    valueIn: (from, table) => valueOf(from, table) + cast,
  };
}
