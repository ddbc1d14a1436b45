import { carryAll, define, findColumn, hidden, valueOf } from "../records/records.ts";
import type { Column, Records } from "../records/records.ts";
import type { Session } from "../records/session.ts";

/** The hidden column of `numbered`. */
export const PLACE = hidden("place");

/** A query with the same columns, which is quicker to check than all that leads up to the records. */
export function standIn(records: Records): Records {
  const { columns } = records;
  if (columns.length === 0) return records;
  return {
    sql: `SELECT ${columns.map((column) => define(column, `NULL::${column.type}`, "NULL::VARCHAR")).join(", ")}`,
    columns,
  };
}

/** What a node has to work with. In a rehearsal queries are checked, and none is run. */
export class Work {
  constructor(
    readonly session: Session,
    readonly isRehearsal: boolean,
    /** What the node has been found to give for inputs like these. The real pass need not ask again. */
    private readonly known: { columns?: Column[] },
  ) {}

  /** DuckDB cannot sort or join such records whole. It is given their places, and `spliced` moves the records. */
  get isBulky(): boolean {
    return !this.isRehearsal && this.session.engine.isBulky;
  }

  /** For records that are read more than once. */
  keep(records: Records): Promise<Records> {
    return this.isRehearsal ? Promise.resolve(records) : this.session.engine.keep(records);
  }

  /** A query for the records with their order as one more column. */
  async numbered({ sql, columns }: Records): Promise<string> {
    if (this.isRehearsal) return `SELECT *, 0 AS ${PLACE} FROM (${sql})`;
    if (this.isBulky)
      return this.session.engine.hold(`SELECT ${carryAll(columns)}, row_number() OVER () AS ${PLACE} FROM (${sql})`);
    await this.session.engine.expectWork({ isSort: true });
    // A column of the user's could hide the table's own rowid.
    const place = findColumn({ columns }, "rowid") ? "row_number() OVER ()" : "rowid";
    return `SELECT ${carryAll(columns)}, ${place} AS ${PLACE} FROM ${await this.session.engine.table(sql)}`;
  }

  /** A query for stored records, in which these columns of text are ENUMs. DuckDB groups by those several times as fast. */
  async coded(records: Records, names: readonly string[]): Promise<string> {
    const { engine } = this.session;
    const texts = records.columns.filter(
      (column) => column.type === "VARCHAR" && names.some((name) => findColumn(records, name) === column),
    );
    const casts: string[] = [];
    for (const value of this.isRehearsal ? [] : texts.map((column) => valueOf(column))) {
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
