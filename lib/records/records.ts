import { quote, suggest } from "../base/problems.ts";
import { JobFailure } from "../job-kit/failure.ts";
import { quoteName, quoteString } from "./sql/template.ts";

export interface Column {
  name: string;
  /** DuckDB's name for it. A column that holds nothing has the type `"NULL"`, which goes with any other. */
  type: string;
  /**
   * Its values were read from text, and a second, hidden column holds that text. Computing uses the value and writing
   * uses the text, so 1.10 is more than 1.05 and stays 1.10.
   */
  hasText?: boolean;
  /** Nobody declared its type: it was found from the values of this batch, and the next batch may give another. */
  isInferred?: boolean;
  /** A number whose digits and places are only those that this batch needs. A target must leave room for more. */
  isScaleOpen?: boolean;
  /** The type that its declaration gives any batch, where `type` is only what suits this one. */
  steadyType?: string;
  /** Why a column that looks like numbers is text. If `isAmbiguous`, the numbers could be read in two ways. */
  typeWarning?: string;
  isAmbiguous?: boolean;
  /** Its numbers are outnumbered by words, if placeholders such as n/a count as words. */
  isMostlyWords?: boolean;
  /** Its reader was asked to keep the cells, which `cellOf` gives. `takesComma`: the delimiter lets 1,5 be a number. */
  cells?: { takesComma: boolean };
  /** The kind of a server's type that has several texts for one value. */
  spelledAs?: "char" | "money" | "bits" | "interval" | "timetz" | "address" | "uuid";
  /** Its values were strings in JSON, where "12" is not the number 12. */
  isJsonString?: boolean;
  /** Why its values have no order as they stand, though they look as if they had. */
  disorder?: string;
}

/** A query that has not run yet. DuckDB works out only the columns that are used in the end. */
export interface Records {
  sql: string;
  columns: readonly Column[];
}

export const EMPTY_TYPE = '"NULL"';

/** A character that Unicode keeps for a program's inner use, and so no name or value of a user's has. */
export const MARK = "\ufdd0";

export const ident = (name: string): string => quoteName(name, "duckdb");
export const literal = (text: string): string => quoteString(text, "duckdb");

/** The name of a column that users never see. */
export const hidden = (name: string): string => ident(MARK + name);

export const isNumeric = ({ type }: Column): boolean =>
  /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\))$/.test(type);
export const isTemporal = ({ type }: Column): boolean => /^(DATE|TIMESTAMP(_\w+| WITH TIME ZONE)?)$/.test(type);

const within = (table?: string): string => (table ? `${table}.` : "");
const textName = (name: string): string => ident(name + MARK);

export function valueOf({ name }: Column, table?: string): string {
  return within(table) + ident(name);
}

/** The column as text, and as it was written if it was read from text. Binary has PostgreSQL's form, as in \x00ff. */
export function textOf(column: Column, table?: string): string {
  if (column.type === "BLOB") return `('\\x' || lower(hex(${valueOf(column, table)})))`;
  return column.hasText ? within(table) + textName(column.name) : `${valueOf(column, table)}::VARCHAR`;
}

/** The column as it stands in a flat file, with its spaces, groups and decimal comma. `carry` leaves this behind. */
export function cellOf(column: Column): string {
  return column.cells && column.type !== "VARCHAR" ? hidden(`cell ${column.name}`) : textOf(column);
}

/** The part of a select list that makes the column from a value and, if it `hasText`, a text. */
export function define({ name, hasText }: Column, value: string, text?: string): string {
  return `${value} AS ${ident(name)}${hasText ? `, ${text} AS ${textName(name)}` : ""}`;
}

/** The part of a select list that passes the column on, perhaps under a new name. */
export function carry(column: Column, table?: string, name = column.name): string {
  return define({ ...column, name }, valueOf(column, table), textOf(column, table));
}

export function carryAll(columns: readonly Column[], table?: string): string {
  return columns.map((column) => carry(column, table)).join(", ");
}

/** The records with no hidden column, for users' own SQL. */
export function visible({ sql, columns }: Records): string {
  return `SELECT ${columns.map((column) => valueOf(column)).join(", ")} FROM (${sql})`;
}

/** A user's expression, which may end in a comment. */
export function enclosed(sql: string): string {
  return `(${sql.replace(/[\s;]+$/, "")}\n)`;
}

/** Ignores case, as DuckDB does. */
export function findColumn({ columns }: Pick<Records, "columns">, name: string): Column | undefined {
  const wanted = name.toLowerCase();
  return columns.find((column) => column.name.toLowerCase() === wanted);
}

/** `where` is the subject of a sentence, such as "The left side". */
export function columnNamed(records: Pick<Records, "columns">, name: string, where: string): Column {
  const column = findColumn(records, name);
  if (column) return column;
  const known = records.columns.map((each) => each.name);
  throw new JobFailure("UnknownColumn", `${where} has no column ${quote(name)}. ${suggest(name, known)}`);
}

export function checkNames(names: readonly string[], where: string): void {
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.has(name.toLowerCase()))
      throw new JobFailure("RepeatedColumn", `${where} has two columns named ${quote(name)}. Rename one.`);
    seen.add(name.toLowerCase());
  }
}

/** Whether two columns can be compared by value. Others are compared as text, so the code 007 is not the number 7. */
export function areAlike(a: Column, b: Column): boolean {
  return (
    a.type === b.type || [a.type, b.type].includes(EMPTY_TYPE) || [isNumeric, isTemporal].some((is) => is(a) && is(b))
  );
}

/** The two sides of a comparison between columns of the tables `left` and `right`. */
export function comparable(a: Column, left: string, b: Column, right: string): [string, string] {
  const of = areAlike(a, b) ? valueOf : textOf;
  return [of(a, left), of(b, right)];
}

/** For a number of unknown scale, in Parquet and in DuckDB: 20 digits before the point and 18 after it. */
export const OPEN_DECIMAL = "DECIMAL(38,18)";

/**
 * The type that a new target gives the column, which must also hold the next batch. DuckDB would write a HUGEINT, such
 * as a sum, as a DOUBLE.
 */
export function storedType({ type, isScaleOpen, isInferred, steadyType }: Column): string {
  if (steadyType && (type === "VARCHAR" || (type.startsWith("DECIMAL") && steadyType.startsWith("DECIMAL"))))
    return steadyType;
  if (isScaleOpen && /^DECIMAL|HUGEINT$/.test(type) && !(isInferred && type.endsWith(",0)"))) return OPEN_DECIMAL;
  return type === EMPTY_TYPE ? "VARCHAR" : type.replace(/\bU?HUGEINT\b/g, "DECIMAL(38,0)");
}

/** The records with only these of their columns, in this order. */
export function withColumns(records: Records, columns: readonly Column[]): Records {
  const isSame =
    columns.length === records.columns.length && columns.every((column, i) => column === records.columns[i]);
  return isSame ? records : { sql: `SELECT ${carryWithCells(columns)} FROM (${records.sql})`, columns };
}

/** A select list that passes the columns on with their cells, which a column of text takes as they were written. */
export function carryWithCells(columns: readonly Column[]): string {
  const cells = columns.filter((column) => column.cells && column.hasText).map(cellOf);
  return [...columns.map((column) => carry(column)), ...cells].join(", ");
}

/** The options of COPY for lines that are complete already. */
export const AS_IT_IS = "FORMAT csv, COMPRESSION 'none', QUOTE '', ESCAPE ''";

/** A reader takes a file with any of these for a binary one. */
export const NOT_TEXT = [..."\0\ufdd0\ufdd1\ufdd2"];
