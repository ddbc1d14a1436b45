import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { columnNamed, findColumn } from "../../records/records.ts";
import type { Column, Records } from "../../records/records.ts";
import type { Matching, Tolerance } from "./schema.ts";

/** A column of the left side, and the one of the right that stands for the same. */
export interface Pair {
  left: Column;
  right: Column;
  tolerance?: Tolerance;
}

export interface Pairing {
  keys: Pair[];
  compared: Pair[];
  /** Also those that are ignored. */
  all: Pair[];
}

const LEFT = "The left side";
const RIGHT = "The right side";

/** Every column is a key, is compared, or is ignored by name. */
export function pairColumns(left: Records, right: Records, settings: Matching): Pairing {
  const { key, rightNames = {}, ignore = [], tolerances = {} } = settings;
  const partners = new Map<Column, Column>();
  const taken = new Set<Column>();
  for (const [name, other] of Object.entries(rightNames)) {
    const [own, partner] = [columnNamed(left, name, LEFT), columnNamed(right, other, RIGHT)];
    if (taken.has(partner) || partners.has(own))
      throw new JobFailure("InvalidSetting", `\`rightNames\` pairs ${quote(name)} or ${quote(other)} twice.`);
    partners.set(own, partner);
    taken.add(partner);
  }
  const all = left.columns.flatMap((column): Pair[] => {
    const namesake = findColumn(right, column.name);
    const partner = partners.get(column) ?? (namesake && !taken.has(namesake) ? namesake : undefined);
    return partner ? [{ left: column, right: partner }] : [];
  });
  const pairNamed = (name: string): Pair => {
    const column = columnNamed(left, name, LEFT);
    const pair = all.find((each) => each.left === column);
    if (pair) return pair;
    throw new JobFailure("UnknownColumn", `${RIGHT} has no column for ${quote(name)}. Name it in \`rightNames\`.`);
  };
  const keys = [...new Set(key.map(pairNamed))];

  const lone = (records: Records, side: "left" | "right"): Column[] =>
    records.columns.filter((column) => !all.some((pair) => pair[side] === column));
  const [leftOnly, rightOnly] = [lone(left, "left"), lone(right, "right")];
  const ignored = new Set(
    ignore.map(
      (name) =>
        findColumn({ columns: rightOnly }, name) ??
        columnNamed({ columns: [...left.columns, ...right.columns] }, name, "The data"),
    ),
  );
  const isIgnored = (pair: Pair): boolean => ignored.has(pair.left) || ignored.has(pair.right);
  const hiddenKey = keys.find(isIgnored);
  if (hiddenKey) throw new JobFailure("InvalidSetting", `The key ${quote(hiddenKey.left.name)} cannot be ignored.`);
  const strays = Object.entries({ left: leftOnly, right: rightOnly }).flatMap(([side, columns]) => {
    const names = columns.filter((column) => !ignored.has(column)).map(({ name }) => quote(name));
    return names.length > 0 ? [`Only the ${side} side has ${names.slice(0, 20).join(", ")}.`] : [];
  });
  if (strays.length > 0)
    throw new JobFailure(
      "ColumnMismatch",
      `${strays.join(" ")} Pair them in \`rightNames\`, or list them in \`ignore\`.`,
    );

  const compared = all.filter((pair) => !keys.includes(pair) && !isIgnored(pair));
  for (const [name, tolerance] of Object.entries(tolerances)) {
    const pair = pairNamed(name);
    if (!compared.includes(pair))
      throw new JobFailure("InvalidSetting", `${quote(name)} is a key or is ignored, so it can have no tolerance.`);
    pair.tolerance = tolerance;
  }
  return { keys, compared, all };
}
