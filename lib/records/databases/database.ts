import type { Login } from "../../job-kit/secrets/login.ts";
import type { Column, Records } from "../records.ts";
import type { Transaction } from "../session.ts";

export type Vendor = "duckdb" | "postgres" | "mysql";

/** The parts of a table's name, without quotes. The last is the table's own. */
export type TableName = readonly string[];

/** What a column of a table can hold without changing it. */
export interface TableColumn {
  name: string;
  /** The database's name for its type. */
  type: string;
  kind:
    | "exact"
    | "float"
    | "double"
    | "date"
    | "timestamp"
    | "time"
    | "text"
    | "binary"
    | "bits"
    | "boolean"
    | "json"
    | "other";
  /** Of a number, or of a second. Absent if there is no limit. */
  places?: number;
  length?: number;
  /** A binary value is padded to the length, and a text loses its last spaces. */
  isPadded?: boolean;
  /** All that it takes. Another text would be read as a short form of one of these. */
  pattern?: string;
  /** NULL would be replaced by another value. */
  refusesNull?: boolean;
  /** Its text cannot hold the character U+0000. */
  refusesZeroByte?: boolean;
  /** `length` counts bytes, and not characters. */
  countsBytes?: boolean;
  /** A time keeps its offset, or is an instant. */
  hasZone?: boolean;
  /** It also takes a text with a currency's sign, in the form of the server's locale. */
  isMoney?: boolean;
  hasDecimalComma?: boolean;
  container?: Container;
  spelledAs?: Column["spelledAs"];
  /** The database computes its values. */
  isGenerated?: boolean;
  /** It takes a value in a new row, but none in an update. */
  isIdentity?: boolean;
  /** A change of its type would fail, or would lose a part of its definition. */
  isPinned?: boolean;
}

/** One of PostgreSQL's types whose values hold other values. */
export interface Container {
  shape: "array" | "range" | "multirange" | "record" | "numbers";
  /** A record has one for each field, and the other shapes have one for all their values. */
  parts: TableColumn[];
}

/** A column of some records, and the table column that it goes into. */
export interface Filling {
  column: Column;
  tableColumn: TableColumn;
  isKey?: boolean;
  /** It is a key that may be a code, so that 1.1 is not 1.10. */
  isAsWritten?: boolean;
}

export interface StatementResult {
  /** Absent if the statement is not one that gives rows. */
  records?: Records;
  changed: number;
}

/** The rows of a statement go nowhere, into a step's output, or on to other work. */
export type Wanted = "none" | "document" | "all";

/** A new flat file for a server to write. */
export interface CsvExport {
  path: string;
  delimiter: string;
  /** The first line for these columns. Undefined if the server's quoting would not do for them. */
  headerOf(names: readonly string[]): string | undefined;
}

/** One job's work on one connection. */
export interface Database extends Transaction {
  readonly vendor: Vendor;
  /** Of a server: the connection that was opened, and how it is protected. */
  readonly opened?: { name: string; tls: Login["tls"] };
  /** Runs one statement, of any kind. */
  execute(sql: string, wanted?: Wanted): Promise<StatementResult>;
  /** Runs a query so that it changes nothing. */
  read(query: string): Promise<Records>;
  /** The same, straight into a file. Gives the number of rows, or undefined if the file is not what DuckDB would write. */
  exportCsv?(query: string, file: CsvExport): Promise<number | undefined>;
  /** Runs `work` so that each statement commits by itself. */
  outsideTransaction<T>(work: () => Promise<T>): Promise<T>;
  /** Waits for other jobs that write the table, and holds them off until this one ends. */
  claim(table: TableName): Promise<void>;
  /** The table's name in SQL. */
  nameOf(table: TableName): string;
  /** Undefined if there is no such table. */
  tableColumnsOf(table: TableName): Promise<TableColumn[] | undefined>;
  /** The same for the result of a query, where a server has types that hold other values. */
  resultColumnsOf?(query: string): Promise<TableColumn[]>;
  typeFor(column: Column, isKey: boolean): string;
  /** If `isLasting`, the table may stay though the job fails. Any other gets the comment `OWN_TABLE`. */
  create(table: TableName, definitions: string, isLasting?: boolean): Promise<void>;
  commentOn(table: TableName): Promise<string | undefined>;
  /** Gives columns new types, which hold all their values. On MySQL that stays though the job fails. */
  retype(table: TableName, columns: readonly Pick<TableColumn, "name" | "type">[]): Promise<void>;
  /** Adds columns that are NULL in all rows. On MySQL they stay though the job fails. */
  extend(table: TableName, columns: readonly Pick<TableColumn, "name" | "type">[]): Promise<void>;
  /** Deletes all rows, or those that meet the condition, and no other table's. */
  clear(table: TableName, condition?: string): Promise<void>;
  /** `rows` is DuckDB's query for the records. */
  append(table: TableName, rows: string, fillings: readonly Filling[]): Promise<void>;
  /** The same, for records that are not bulky and have not been kept. It reads them once, and gives their number. */
  load?(table: TableName, rows: string, fillings: readonly Filling[]): Promise<number>;
  upsert(table: TableName, rows: string, fillings: readonly Filling[], key: readonly TableColumn[]): Promise<void>;
}
