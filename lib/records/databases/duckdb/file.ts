import { constants, existsSync } from "node:fs";
import { chmod, copyFile, realpath, stat, utimes } from "node:fs/promises";
import { JobFailure } from "../../../job-kit/failure.ts";
import { ident, literal, storedType } from "../../records.ts";
import type { Column, Records } from "../../records.ts";
import type { Session } from "../../session.ts";
import type { Database, Filling, StatementResult, TableColumn, TableName, Wanted } from "../database.ts";
import { FileClaim } from "../file-claim.ts";
import { fittedValue, tableColumnOf } from "../fit.ts";
import { makeRoomFor } from "../long-rows.ts";
import { mergedKeys, spelledKeys } from "../target-keys.ts";
import { OWN_TABLE } from "../widening.ts";
import { runInDuckDb } from "./statement.ts";

/** A DuckDB database in a file. The job works on a copy, and that is its transaction. */
export class DuckDbFile implements Database {
  readonly vendor = "duckdb";
  private room?: Promise<void>;

  private constructor(
    private readonly session: Session,
    private readonly url: string,
    private readonly copy: string,
    private readonly catalog: string,
    private readonly fileClaim: FileClaim,
  ) {}

  static async open(session: Session, url: string, purpose: "read" | "write"): Promise<DuckDbFile> {
    const { engine, files } = session;
    const claim = await FileClaim.on(session, url, purpose);
    return session.transaction(`duckdb ${files.idOf(url)}`, async () => {
      const [original, copy] = [await files.find(url), files.scratch()];
      if (original === undefined && purpose === "read") throw files.missing(url);
      if (original !== undefined) {
        if (existsSync(`${await realpath(original)}.wal`))
          throw new JobFailure(
            "InvalidFile",
            `${url} has changes in a .wal file, so another program has it open or did not close it. Open it there and close it.`,
          );
        await copyFile(original, copy, constants.COPYFILE_FICLONE);
        await chmod(copy, 0o644);
      }
      const catalog = engine.newName();
      await engine.run(`ATTACH ${literal(copy)} AS ${catalog} (TYPE duckdb)`).catch((cause: Error) => {
        throw new JobFailure("InvalidFile", `${url} cannot be opened: ${cause.message.replaceAll(copy, url)}`, {
          cause,
        });
      });
      // Any write will move this time.
      await utimes(copy, 0, 0);
      return new DuckDbFile(session, url, copy, catalog, claim);
    });
  }

  /** The session puts the file back, with the job's other files. */
  commit(): Promise<void> {
    return Promise.resolve();
  }

  close(): Promise<void> {
    return Promise.resolve();
  }

  async execute(sql: string, wanted: Wanted = "none"): Promise<StatementResult> {
    return this.outsideTransaction(() => runInDuckDb(this.session.engine, sql, wanted));
  }

  async read(query: string): Promise<Records> {
    const { records } = await this.within(() => runInDuckDb(this.session.engine, query, "all"));
    return records as Records;
  }

  /** Runs `work` with this as DuckDB's current database, and keeps what it changes. */
  async outsideTransaction<T>(work: () => Promise<T>): Promise<T> {
    const result = await this.within(work);
    await this.keepChanges();
    return result;
  }

  /** The whole file has been claimed. */
  claim(): Promise<void> {
    return Promise.resolve();
  }

  nameOf(table: TableName): string {
    return [this.catalog, table.at(-2) ?? "main", table.at(-1) ?? ""].map(ident).join(".");
  }

  async tableColumnsOf(table: TableName): Promise<TableColumn[] | undefined> {
    const { engine } = this.session;
    const columns = await engine.rows<{ generated: boolean }>(
      `SELECT is_generated AS generated FROM duckdb_columns() WHERE ${this.isNamed(table)} ORDER BY column_index`,
    );
    if (columns.length === 0) return undefined;
    const described = await engine.describe(`FROM ${this.nameOf(table)}`);
    return described.map((column, i) => ({ ...tableColumnOf(column), isGenerated: columns[i]?.generated }));
  }

  typeFor(column: Column): string {
    return storedType(column);
  }

  create(table: TableName, definitions: string, isLasting = false): Promise<void> {
    const name = this.nameOf(table);
    const comment = isLasting ? "" : `COMMENT ON TABLE ${name} IS ${literal(OWN_TABLE)}`;
    return this.change(`CREATE TABLE ${name} (${definitions}); ${comment}`);
  }

  async commentOn(table: TableName): Promise<string | undefined> {
    const sql = `SELECT comment FROM duckdb_tables() WHERE ${this.isNamed(table)}`;
    return (await this.session.engine.rows<{ comment: string | null }>(sql))[0]?.comment ?? undefined;
  }

  retype(table: TableName, columns: readonly Pick<TableColumn, "name" | "type">[]): Promise<void> {
    const changes = columns.map(
      ({ name, type }) => `ALTER TABLE ${this.nameOf(table)} ALTER ${ident(name)} TYPE ${type}`,
    );
    return this.change(changes.join("; "));
  }

  extend(table: TableName, columns: readonly Pick<TableColumn, "name" | "type">[]): Promise<void> {
    return this.change(
      columns.map(({ name, type }) => `ALTER TABLE ${this.nameOf(table)} ADD ${ident(name)} ${type}`).join("; "),
    );
  }

  clear(table: TableName, condition = "true"): Promise<void> {
    return this.change(`DELETE FROM ${this.nameOf(table)} WHERE ${condition}`);
  }

  append(table: TableName, rows: string, fillings: readonly Filling[]): Promise<void> {
    return this.change(`INSERT INTO ${this.nameOf(table)} BY NAME ${fitted(rows, fillings)}`);
  }

  async upsert(
    table: TableName,
    rows: string,
    fillings: readonly Filling[],
    key: readonly TableColumn[],
  ): Promise<void> {
    const { engine } = this.session;
    const stage = `(${await engine.hold(fitted(rows, fillings))})`;
    const names = key.map(({ name }) => ident(name));
    if (await engine.count({ sql: `SELECT 1 FROM ${stage} GROUP BY ${names.join(", ")} HAVING count(*) > 1` }))
      throw new JobFailure("RepeatedKey", "The table takes two of the source's keys as the same.");
    const same = names.map((name) => `t.${name} = s.${name}`).join(" AND ");
    for (const filling of spelledKeys(fillings)) {
      const name = ident(filling.tableColumn.name);
      const [merged] = await engine.rows<{ old: string; fresh: string }>(`
        SELECT t.${name} AS old, s.${name} AS fresh FROM ${this.nameOf(table)} t JOIN ${stage} s ON ${same}
        WHERE encode(t.${name}) <> encode(s.${name}) LIMIT 1`);
      if (merged) throw mergedKeys(filling, merged.old, merged.fresh);
    }
    const written = fillings.flatMap(({ tableColumn }) => (tableColumn.isGenerated ? [] : [ident(tableColumn.name)]));
    // MERGE holds all the new rows in memory, where long ones do not fit.
    if (
      engine.isBulky &&
      (await this.tableColumnsOf(table))?.filter((tableColumn) => !tableColumn.isGenerated).length === written.length
    )
      return this.change(`
        DELETE FROM ${this.nameOf(table)} t USING (SELECT ${names.join(", ")} FROM ${stage}) s WHERE ${same};
        INSERT INTO ${this.nameOf(table)} BY NAME SELECT ${written.join(", ")} FROM ${stage}`);
    const others = written.filter((name) => !names.includes(name));
    const update = `WHEN MATCHED THEN UPDATE SET ${others.map((name) => `${name} = s.${name}`).join(", ")}`;
    await this.change(`
      MERGE INTO ${this.nameOf(table)} t USING ${stage} s ON ${same} ${others.length > 0 ? update : ""}
      WHEN NOT MATCHED THEN INSERT (${written.join(", ")}) VALUES (${written.map((name) => `s.${name}`).join(", ")})`);
  }

  private isNamed(table: TableName): string {
    return `database_name = ${literal(this.catalog)} AND lower(schema_name) = lower(${literal(table.at(-2) ?? "main")})
      AND lower(table_name) = lower(${literal(table.at(-1) ?? "")})`;
  }

  /** Runs `work` with this as DuckDB's current database. */
  private async within<T>(work: () => Promise<T>): Promise<T> {
    const { engine } = this.session;
    await this.makeRoom();
    await engine.run(`USE ${this.catalog}`);
    const result = await work();
    await engine.run("USE memory");
    return result;
  }

  private async makeRoom(): Promise<void> {
    const { engine } = this.session;
    await (this.room ??= makeRoomFor(engine, this.catalog, this.copy));
    await engine.expectStored();
  }

  private async change(sql: string): Promise<void> {
    await this.makeRoom();
    await this.session.engine.run(sql);
    await this.keepChanges();
  }

  /** Files are staged before transactions commit, so the copy must be whole by then. */
  private async keepChanges(): Promise<void> {
    await this.session.engine.run(`CHECKPOINT ${this.catalog}`);
    if ((await stat(this.copy)).mtimeMs === 0) return;
    this.fileClaim.isChanged = true;
    this.session.files.put(this.url, this.copy);
  }
}

function fitted(rows: string, fillings: readonly Filling[]): string {
  return `SELECT ${fillings.map((filling) => `${fittedValue(filling)} AS ${ident(filling.tableColumn.name)}`).join(", ")} FROM (${rows})`;
}
