import pLimit from "p-limit";
import { JobFailure } from "../../job-kit/failure.ts";
import type { Login } from "../../job-kit/secrets/login.ts";
import type { Records } from "../records.ts";
import type { Session } from "../session.ts";
import { quoteName } from "../sql/template.ts";
import type { Database, Filling, StatementResult, TableColumn, TableName, Wanted } from "./database.ts";
import { mergedKeys, spelledKeys } from "./target-keys.ts";

export type Row = (string | null)[];

export interface ServerAccess {
  session: Session;
  /** The connection's. */
  name: string;
  login: Login;
  redact: (text: string) => string;
}

export const CONNECT_MS = 15_000;
/** How long a job that has ended waits for its server. */
const PARTING_MS = 3000;

/** What PostgreSQL and MySQL have in common. */
export abstract class Server {
  readonly vendor: Login["vendor"];
  protected readonly session: Session;
  /** A statement may be running on the server. */
  private isBusy = false;
  private readonly oneAtATime = pLimit(1);

  get opened(): Database["opened"] {
    return { name: this.access.name, tls: this.access.login.tls };
  }

  protected constructor(protected readonly access: ServerAccess) {
    this.vendor = access.login.vendor;
    this.session = access.session;
  }

  abstract execute(sql: string, wanted?: Wanted): Promise<StatementResult>;
  /** Stops the running statement, from a second connection. */
  protected abstract cancel(): Promise<void>;
  /** Undoes what is not committed, and hangs up. */
  protected abstract leave(): Promise<void>;
  protected abstract destroy(): void;
  protected abstract readOnly(query: string): Promise<void>;

  nameOf(table: TableName): string {
    return table.map((part) => quoteName(part, this.vendor)).join(".");
  }

  async read(query: string): Promise<Records> {
    const { records } = await this.reading(query, () => this.execute(query, "all"));
    if (!records) throw new JobFailure("InvalidQuery", `The query on ${this.access.name} gives no columns.`);
    return records;
  }

  async close(): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const part = async (): Promise<void> => {
      if (this.isBusy) await this.cancel();
      await this.leave();
    };
    const late = new Promise((resolve) => (timer = setTimeout(resolve, PARTING_MS)));
    await Promise.race([part().catch(() => undefined), late]);
    clearTimeout(timer);
    this.destroy();
  }

  /** Runs `work` so that it changes nothing. */
  protected async reading<T>(query: string, work: () => Promise<T>): Promise<T> {
    await this.execute("SAVEPOINT stepyard_read");
    await this.readOnly(query);
    const result = await work();
    await this.execute("ROLLBACK TO SAVEPOINT stepyard_read");
    await this.execute("RELEASE SAVEPOINT stepyard_read");
    return result;
  }

  /** Waits for the server, unless the job is stopped. Then `close` cancels the statement. */
  protected call<T>(work: () => Promise<T>): Promise<T> {
    const { signal } = this.session.tools;
    const run = async (): Promise<T> => {
      signal.throwIfAborted();
      let onStop = (): void => undefined;
      const stopped = new Promise<never>(
        (_, reject) => (onStop = () => reject(new JobFailure("Stopped", "It was stopped."))),
      );
      signal.addEventListener("abort", onStop);
      this.isBusy = true;
      try {
        const result = await Promise.race([work(), stopped]);
        this.isBusy = false;
        return result;
      } catch (error) {
        if (error instanceof JobFailure) throw error;
        this.isBusy = false;
        throw this.failure(error as Error);
      } finally {
        signal.removeEventListener("abort", onStop);
      }
    };
    return this.oneAtATime(run);
  }

  protected async connecting(connect: () => Promise<void>): Promise<void> {
    try {
      await this.call(connect);
    } catch (error) {
      this.destroy();
      const { message } = error as Error;
      const advice = /SSL|TLS|certificate|secure/i.test(message)
        ? " Give the secret the server's authority as `ca` or `sslrootcert`, or another `sslmode`."
        : "";
      throw new JobFailure(
        "ConnectionError",
        `The connection ${this.access.name} cannot be opened: ${message.replace(/\.?$/, ".")}${advice}`,
      );
    }
  }

  protected listOf(tableColumns: readonly Pick<TableColumn, "name">[]): string {
    return tableColumns.map(({ name }) => quoteName(name, this.vendor)).join(", ");
  }

  protected equalities(tableColumns: readonly TableColumn[], left: string, joint: string): string {
    return tableColumns
      .map((tableColumn) => `${left}${this.listOf([tableColumn])} = s.${this.listOf([tableColumn])}`)
      .join(joint);
  }

  /** Keys that differ in the source may be one to the table, by its types or its collation. */
  protected async checkStagedKeys(
    name: string,
    stage: string,
    fillings: readonly Filling[],
    key: readonly TableColumn[],
  ): Promise<void> {
    const list = this.listOf(key);
    const [row] = await this.texts(`SELECT ${list} FROM ${stage} GROUP BY ${list} HAVING count(*) > 1 LIMIT 1`);
    if (row)
      throw new JobFailure(
        "RepeatedKey",
        `The table takes two of the source's keys (${list}) as the same: ${row.join(", ")}.`,
      );
    for (const filling of spelledKeys(fillings)) {
      const [old, fresh] = ["t", "s"].map((side) => `${side}.${this.listOf([filling.tableColumn])}`) as [
        string,
        string,
      ];
      // With a LIMIT alone, the planner would expect an early find and choose a nested loop.
      const [merged] = await this.texts(`
        SELECT ${old}, ${fresh} FROM ${name} t JOIN ${stage} s ON ${this.equalities(key, "t.", " AND ")}
        WHERE ${this.spellingOf(old)} <> ${this.spellingOf(fresh)} ORDER BY concat(${old}, ${fresh}) LIMIT 1`);
      if (merged) throw mergedKeys(filling, merged[0] as string, merged[1] as string);
    }
  }

  /** SQL for a value in a form that is compared byte by byte. */
  protected abstract spellingOf(value: string): string;

  /** For small results. */
  protected abstract texts(sql: string): Promise<Row[]>;

  /** For `catch` on a load. The server's message names the column. */
  protected refusedValue(error: unknown): never {
    const { message, sqlState = "" } = error as Error & { sqlState?: string };
    if (!/^(22|01000)/.test(sqlState)) throw error;
    // A job's DateStyle is fixed, and its staging tables are none that users know.
    const cause = message.replace(/^Perhaps .*datestyle.*\n/m, "").replace(/`[^`]*`\.`stepyard_\w+`\./, "");
    throw new JobFailure("ValueDoesNotFit", `${cause}\nWiden the column, or convert the value first.`);
  }

  protected refuseCascade(table: TableName, child: string | null | undefined): void {
    if (child)
      throw new JobFailure(
        "InvalidTable",
        `Replacing the rows of ${table.join(".")} would delete or change rows of ${child}, which refers to it. Use upsert.`,
      );
  }

  /** The driver's error is not kept as a cause, since it may hold the login. */
  private failure(error: Error & Partial<Record<"code" | "sqlState" | "detail" | "hint" | "where", string>>): Error {
    const { message, code, sqlState = code, detail, hint, where } = error;
    // A run's record must not hold whole rows.
    const parts = [
      message || code,
      detail?.replace(/^Failing row contains [^]*/, ""),
      hint,
      where?.replace(/(COPY .*?, line \d+): "[^]*/, "$1"),
    ];
    return Object.assign(new JobFailure("SqlError", this.access.redact(parts.filter(Boolean).join("\n"))), {
      code,
      sqlState,
    });
  }
}
