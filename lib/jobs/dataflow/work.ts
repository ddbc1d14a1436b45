import { conform } from "../../records/files/conform.ts";
import type { Read } from "../../records/files/text-table.ts";
import { carryAll, define, findColumn, hidden, valueOf } from "../../records/records.ts";
import type { Column, Records } from "../../records/records.ts";
import type { Field } from "../../records/schema.ts";
import type { Session } from "../../records/session.ts";
import type { NodeRegistry } from "./node-registry.ts";

/** The hidden column of `numbered`. */
export const POSITION = hidden("position");

/** A query with the same columns, which is quicker to check than all that leads up to the records. */
export function standIn(records: Records): Records {
  const { columns } = records;
  if (columns.length === 0) return records;
  return {
    sql: `SELECT ${columns.map((column) => define(column, `NULL::${column.type}`, "NULL::VARCHAR")).join(", ")}`,
    columns,
  };
}

/** What a node has to work with. In the dry run queries are checked, and none is run. */
export class Work {
  constructor(
    readonly session: Session,
    readonly types: NodeRegistry,
    /** The fields of the job's output, as JSON text. */
    readonly output: Map<string, string>,
    readonly isDryRun: boolean,
    /** What the node has been found to give for inputs like these. The real pass need not ask again. */
    private readonly known: { columns?: Column[] },
  ) {}

  /** DuckDB cannot sort or join such records whole. It is given their positions, and `spliced` moves the records. */
  get isBulky(): boolean {
    return !this.isDryRun && this.session.engine.isBulky;
  }

  /** For a reader that does not parse: gives its records the metadata of its port 0, if that has any. */
  conformed(records: Records, fields?: Field[]): Read {
    return { records: fields ? conform(records, fields, "Port 0") : records };
  }

  /** For records that are read more than once. */
  keep(records: Records): Promise<Records> {
    return this.isDryRun ? Promise.resolve(records) : this.session.engine.keep(records);
  }

  /** A query for the records with their order as one more column. */
  async numbered({ sql, columns }: Records): Promise<string> {
    if (this.isDryRun) return `SELECT *, 0 AS ${POSITION} FROM (${sql})`;
    if (this.isBulky)
      return this.session.engine.hold(`SELECT ${carryAll(columns)}, row_number() OVER () AS ${POSITION} FROM (${sql})`);
    await this.session.engine.expectWork({ isSort: true });
    // A column of the user's could hide the table's own rowid.
    const position = findColumn({ columns }, "rowid") ? "row_number() OVER ()" : "rowid";
    return `SELECT ${carryAll(columns)}, ${position} AS ${POSITION} FROM ${await this.session.engine.table(sql)}`;
  }

  /** A query for stored records, in which these columns of text are ENUMs. DuckDB groups by those several times as fast. */
  async coded(records: Records, names: readonly string[]): Promise<string> {
    const { engine } = this.session;
    const texts = records.columns.filter(
      (column) => column.type === "VARCHAR" && names.some((name) => findColumn(records, name) === column),
    );
    const casts: string[] = [];
    for (const value of this.isDryRun ? [] : texts.map((column) => valueOf(column))) {
      const type = engine.newName();
      await engine.run(
        `CREATE TYPE ${type} AS ENUM (SELECT DISTINCT ${value} FROM (${records.sql}) WHERE ${value} IS NOT NULL ORDER BY 1)`,
      );
      casts.push(`${value}::${type} AS ${value}`);
    }
    return casts.length > 0 ? `SELECT * REPLACE (${casts.join(", ")}) FROM (${records.sql})` : records.sql;
  }

  /** Checks a query, and asks DuckDB for the types of the columns. */
  async typed(sql: string, columns: readonly Omit<Column, "type">[]): Promise<Records> {
    const found = (this.known.columns ??= await this.session.engine.describe(sql));
    return {
      sql,
      columns: columns.map((column) => ({
        ...column,
        type: (findColumn({ columns: found }, column.name) as Column).type,
      })),
    };
  }
}
