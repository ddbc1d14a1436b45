import { JobFailure } from "../../job-kit/failure.ts";
import { isNested, sentText } from "../../records/databases/fit.ts";
import { cellOf, EMPTY_TYPE, isNumeric, isTemporal, textOf, valueOf } from "../../records/records.ts";
import type { Column } from "../../records/records.ts";
import type { Session } from "../../records/session.ts";
import { hasOffset, isFloat, numberAmongWords, scaleOf } from "../../records/values/interpret.ts";
import { forBoth } from "./comparison.ts";
import type { Both, Sides } from "./comparison.ts";
import { contained } from "./containers.ts";
import type { Pair } from "./pairs.ts";
import * as plain from "./plain-forms.ts";

// Says when two values are the same, though one has been copied to a format or a database with other types.

/** SQL for a value of each side. They are equal if they are the same as they stand, or after `plain`. */
export interface Form extends Both<string> {
  plain?: (sql: string) => string;
}

interface Case {
  session: Session;
  sides: Sides;
  pair: Pair;
  columns: [Column, Column];
}

/** Gives nothing for a pair that it is not about. */
type Rule = (given: Case) => Form[] | undefined;

const each = ({ left, right }: Pair, sql: (column: Column) => string): Form => ({ left: sql(left), right: sql(right) });

/** A flat file cannot tell an empty text from none. */
const filled = (text: string): string => `nullif(${text}, '')`;
/** Text by its type or its declaration, and not for want of a type that fits all its values. */
const isString = ({ type, isInferred, steadyType }: Column): boolean =>
  type === "VARCHAR" && !isInferred && !steadyType;
/** DuckDB compares such numbers without rounding one or running out of digits. */
const isShort = ({ type }: Column): boolean => /^((TINY|SMALL|BIG)INT|INTEGER|DECIMAL\((\d|1[0-8]),\d+\))$/.test(type);

const sameType: Rule = ({ pair, columns: [a, b] }) =>
  (a.type === b.type && !["VARCHAR", "JSON", EMPTY_TYPE].includes(a.type)) || (isShort(a) && isShort(b))
    ? [each(pair, (column) => valueOf(column))]
    : undefined;

const bytes: Rule = ({ pair, columns }) =>
  columns.some(({ type }) => type === "BLOB")
    ? [each(pair, (column) => (column.type === "BLOB" ? valueOf(column) : plain.bytes(textOf(column))))]
    : undefined;

const containers: Rule = ({ sides, pair }) => {
  const tableColumns = (["left", "right"] as const).flatMap(
    (side) => sides[side].containers?.find(({ name }) => name === pair[side].name) ?? [],
  );
  const sent = each(pair, (column) => filled(isNested(column) ? sentText(column) : cellOf(column)));
  const forms = tableColumns.map((tableColumn) => ({
    ...sent,
    plain: (text: string) => contained(text, tableColumn, sides.zone),
  }));
  return tableColumns[0]?.type === tableColumns[1]?.type ? forms[0] && [forms[0]] : forms;
};

const documents: Rule = ({ sides, pair, columns }) => {
  const isDocument = (column: Column): boolean => column.type === "JSON" || isNested(column);
  if (!columns.some(isDocument)) return undefined;
  const isJson = columns.every(isDocument);
  // JSON Lines has one null, and a column of JSON strings is read from it as text.
  const hasOneNull = sides.left.format === "jsonl" || sides.right.format === "jsonl";
  const json = (column: Column, sql: string): string => {
    const known = hasOneNull && isDocument(column) ? `nullif(trim(${sql}), 'null')` : sql;
    return isJson ? known : filled(known);
  };
  // The string "1" is not the number 1.
  const takesString = !isJson && !columns.some((column) => isNumeric(column) || column.type === "BOOLEAN");
  const asJson = (sql: string): string => plain.json(takesString ? plain.unquoted(sql) : sql);
  const sent = { ...each(pair, (column) => json(column, sentText(column))), plain: asJson };
  const written = each(pair, (column) =>
    json(column, isNested(column) ? `to_json(${valueOf(column)})::VARCHAR` : cellOf(column)),
  );
  return [
    sent,
    ...(columns.some(isNested) ? [{ ...written, plain: asJson }, each(pair, (column) => textOf(column))] : []),
  ];
};

/** An amount with no sign of a currency is in the server's. */
function money({ pair }: Case): Form[] {
  const amount = (column: Column): string => (isNumeric(column) ? plain.number : plain.money)(filled(textOf(column)));
  const withSign = (column: Column): string =>
    isNumeric(column) ? amount(column) : `${amount(column)} || ${plain.currency(textOf(column))}`;
  return [each(pair, (column) => (column.spelledAs === "money" ? amount : withSign)(column)), each(pair, withSign)];
}

const respelled: Rule = (given) => {
  const { pair, columns } = given;
  const kind = pair.left.spelledAs ?? pair.right.spelledAs;
  if (kind === "money") return money(given);
  // A number that was not read from text is the value of the bits.
  const isValue = ({ type, hasText }: Column): boolean => type === "BOOLEAN" || (/INT(EGER)?$/.test(type) && !hasText);
  if (kind === "bits" && columns.some(isValue)) {
    const bits = (column: Column): string => (isValue(column) ? `bin(${valueOf(column)}::HUGEINT)` : textOf(column));
    return [each(pair, (column) => `ltrim(${bits(column)}, '0')`)];
  }
  const spelled = kind && plain.SPELLINGS[kind];
  return spelled && [{ ...each(pair, (column) => filled(cellOf(column))), plain: spelled }];
};

/** The other side's file holds the string as it is written, or held what `sync` wrote out as this string. */
const strings: Rule = ({ pair, columns }) => {
  if (!columns.some(isString) || !columns.every((column) => isString(column) || column.isInferred)) return undefined;
  const written = each(pair, (column) => filled(textOf(column)));
  const cells = each(pair, (column) => filled(cellOf(column)));
  return cells.left === written.left && cells.right === written.right ? [written] : [cells, written];
};

const booleans: Rule = ({ pair, columns }) =>
  columns.some(({ type }) => type === "BOOLEAN") && !columns.every(({ isInferred }) => isInferred)
    ? [{ ...each(pair, (column) => filled(textOf(column))), plain: (text) => plain.cast(plain.value(text), "BOOLEAN") }]
    : undefined;

const times: Rule = ({ sides, pair, columns }) =>
  columns.some(isTemporal)
    ? [each(pair, (column) => plain.instant(column, columns.some(hasOffset) ? sides.zone : "UTC"))]
    : undefined;

const otherTypes: Rule = ({ pair, columns }) => {
  const type = columns
    .map((column) => column.steadyType ?? column.type)
    .find((name) => /^(TIME|TIME WITH TIME ZONE|INTERVAL|UUID)$/.test(name));
  return type
    ? [{ ...each(pair, (column) => filled(textOf(column))), plain: (text) => plain.cast(text, type) }]
    : undefined;
};

async function values({ session, sides, pair, columns }: Case): Promise<Form[]> {
  const ambiguous = columns.find((column) => column.isAmbiguous);
  if (ambiguous && columns.some(isNumeric)) throw new JobFailure("AmbiguousFile", ambiguous.typeWarning as string);
  const hasNumbers = columns.some((column) => isNumeric(column) || column.steadyType);
  const zone = columns.some(isNumeric) ? "UTC" : sides.zone;
  const spelled = (text: string): string => (hasNumbers ? plain.number : plain.value)(plain.local(text, zone));
  const byValue = await forBoth(sides, pair, async (column, { source, records }) => {
    const [value, text] = [`${valueOf(column)}::VARCHAR`, filled(textOf(column))];
    if (isFloat(column)) return plain.number(columns.every(isFloat) ? value : text);
    if (isNumeric(column)) return scaleOf(column) === 0 ? value : plain.decimal(value);
    const number = column.isInferred && (await numberAmongWords(session, source, records, column));
    return number ? `coalesce(${number}, ${spelled(text)})` : spelled(text);
  });
  if (!columns.every(({ isInferred }) => isInferred)) return [byValue];
  // Another delimiter may make a file's numbers text.
  const cells = each(pair, (column) => filled(cellOf(column)));
  const isPlain = columns.every(({ type, typeWarning }) => type === "VARCHAR" && !typeWarning);
  return isPlain ? [{ ...cells, plain: spelled }] : columns.every(isNumeric) ? [byValue] : [byValue, cells];
}

const RULES: readonly Rule[] = [
  sameType,
  bytes,
  containers,
  documents,
  respelled,
  strings,
  booleans,
  times,
  otherTypes,
];

/** Two values are equal if they are so in any of these forms. */
export async function formsOf(session: Session, sides: Sides, pair: Pair): Promise<Form[]> {
  const given: Case = { session, sides, pair, columns: [pair.left, pair.right] };
  for (const rule of RULES) {
    const forms = rule(given);
    if (forms) return forms;
  }
  return values(given);
}
