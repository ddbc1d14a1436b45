import { readFile, rm } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import type { DuckDBConnection } from "@duckdb/node-api";
import pLimit from "p-limit";
import { JobFailure } from "../job-kit/failure.ts";
import { BATCH_ROWS, groupRows, heldMiB, isBulky, isSortable, largerOf, NO_BULK, reservedMiB } from "./bulk.ts";
import type { Bulk } from "./bulk.ts";
import { EMPTY_TYPE, ident, literal, MARK } from "./records.ts";
import type { Column, Records } from "./records.ts";

/** With Node's own, and what DuckDB does not count, a job stays under 1 GB. */
const DEFAULT_MEMORY_MIB = 500;
/** The limit is raised for long records, but not beyond what the data function has room for. */
const MOST_MEMORY_MIB = 2048;
const MIB_FOR_A_THREAD = 125;
const STORED_COPIES = 3;
const INTERRUPT_MS = 20;
/** The types that come back from Parquet as they were. */
const PARQUET_TYPE =
  /^(VARCHAR|JSON|BLOB|BOOLEAN|U?(TINY|SMALL|BIG)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)|DATE|TIME|TIMESTAMP|TIMESTAMP WITH TIME ZONE)$/;
const MEMORY_ADVICE =
  "The work needs more memory than the job has. Select fewer columns before a join or a sort, or give the job more memory.";

const threadsFor = (memoryMiB: number, eachMiB: number): number =>
  Math.max(Math.min(availableParallelism(), Math.floor(memoryMiB / eachMiB)), 1);

export class QueryFailure extends JobFailure {
  constructor(cause: Error) {
    // The position that DuckDB points to is in SQL that Stepyard wrote around the user's.
    const message = cause.message
      .replace(/\n+LINE \d+:[^]*$/, "")
      .replace(new RegExp(`(, )?"[^"]*${MARK}[^"]*"`, "g"), "")
      .replace(/^Invalid Input Error: /, "")
      // DuckDB's own advice names settings that are locked.
      .replace(/\n+Possible solutions:[^]*$/, `\n${MEMORY_ADVICE}`);
    super("SqlError", message, { cause });
  }
}

export interface EngineOptions {
  /** DuckDB can reach this folder, these files, and nothing else. */
  folder: string;
  files: readonly string[];
  signal: AbortSignal;
  memoryMiB?: number;
}

/** One job's DuckDB. It holds nothing when it starts, and spills to the job's folder. */
export class Engine {
  /** Sees each statement, and runs it by calling `run`. */
  around = <T>(_sql: string, run: () => Promise<T>): Promise<T> => run();
  private tables = 0;
  private bulk = NO_BULK;
  private storedMiB = 0;
  private readonly releases = new Map<string, () => Promise<unknown>>();
  private readonly oneAtATime = pLimit(1);

  private constructor(
    private readonly instance: DuckDBInstance,
    readonly connection: DuckDBConnection,
    private readonly options: EngineOptions,
  ) {}

  static async open(options: EngineOptions): Promise<Engine> {
    const { folder, files, memoryMiB = DEFAULT_MEMORY_MIB } = options;
    const instance = await DuckDBInstance.create(":memory:", {
      memory_limit: `${memoryMiB}MiB`,
      threads: String(threadsFor(memoryMiB, MIB_FOR_A_THREAD)),
      // A COPY that fails while its writes are under way in those threads can deadlock in DuckDB 2.0.0.
      async_threads: "0",
      temp_directory: join(folder, "spill"),
      autoinstall_known_extensions: "false",
      autoload_known_extensions: "false",
      allow_persistent_secrets: "false",
      enable_external_file_cache: "false",
    });
    const engine = new Engine(instance, await instance.connect(), options);
    await engine.connection.run(`
      SET home_directory = ${literal(folder)};
      SET TimeZone = 'UTC';
      SET profiling_output = ${literal(engine.profilePath)};
      SET tracked_metrics = ['operator.type', 'operator.extra_info', 'operator.intermediate_rows'];
      SET allowed_directories = [${literal(folder)}];
      SET allowed_paths = [${files.map(literal).join(", ")}];
      SET allowed_configs = ['disabled_optimizers', 'enable_profiling', 'threads', 'memory_limit', 'enable_caching_operators'];
      SET enable_external_access = false;
      SET lock_configuration = true`);
    return engine;
  }

  close(): void {
    this.connection.closeSync();
    this.instance.closeSync();
  }

  /** Gives the number of rows that the last statement wrote or changed. */
  run(sql: string): Promise<number> {
    return this.guarded(sql, async () => (await this.connection.run(sql)).rowsChanged);
  }

  /** For small results. Values are JSON's; those that a float may not hold, such as a BIGINT, are text. */
  rows<Row>(sql: string): Promise<Row[]> {
    return this.guarded(sql, () => rowsOf<Row>(this.connection, sql));
  }

  /** For queries that only read files. They need not wait for each other. */
  readonly aside: Pick<Engine, "rows"> = {
    rows: async <Row>(sql: string): Promise<Row[]> => {
      const connection = await this.instance.connect();
      return this.interruptible(() => rowsOf<Row>(connection, sql), connection).finally(() => connection.closeSync());
    },
  };

  async count({ sql }: Pick<Records, "sql">): Promise<number> {
    const [row] = await this.rows<{ n: string }>(`SELECT count(*) AS n FROM (${sql})`);
    return Number(row?.n);
  }

  /** Checks a query without running it. */
  async describe(sql: string): Promise<Column[]> {
    const rows = await this.guarded("DESCRIBE", async () =>
      (await this.connection.runAndReadAll(`DESCRIBE FROM (${sql}\n)`)).getRowsJson(),
    );
    return rows.map(([name, type]) => ({ name: name as string, type: type as string }));
  }

  /** For a table. It needs no quotes. */
  newName(): string {
    return `stepyard_${++this.tables}`;
  }

  /** Runs a query, and gives the name of a table that holds its rows in their order. */
  async table(sql: string): Promise<string> {
    const name = this.newName();
    await this.run(`CREATE TABLE ${name} AS ${sql}`);
    return name;
  }

  /** Readers say how large their records are. From the first bulky ones on, the engine saves memory and not time. */
  async expect(bulk: Bulk): Promise<void> {
    this.bulk = largerOf(this.bulk, bulk);
    if (!this.isBulky) return;
    // Caching operators gather small batches into full ones.
    await this.run(`SET threads = 1; SET enable_caching_operators = false; SET memory_limit = '${this.limitMiB}MiB'`);
  }

  /** For work that may hold whole records. Long ones get fewer threads, and then more memory. */
  async expectWork({ isSort }: { isSort: boolean }): Promise<void> {
    const [held, limit] = [heldMiB(this.bulk, isSort), this.limitMiB];
    if (!this.isBulky && held <= MIB_FOR_A_THREAD) return;
    const threads = this.isBulky ? 1 : threadsFor(limit, held);
    const raised = this.isBulky || held > limit / 2 ? Math.min(limit + held, MOST_MEMORY_MIB) : limit;
    await this.run(`SET threads = ${threads}; SET memory_limit = '${Math.max(limit, raised)}MiB'`);
  }

  /** For work on the tables of a DuckDB file, which are read and written in whole batches however long their rows are. */
  async expectStored(rowBytes = this.bulk.typical): Promise<void> {
    const needed = Math.floor((STORED_COPIES * BATCH_ROWS * rowBytes) / 2 ** 20);
    if (needed <= Math.max(this.storedMiB, MIB_FOR_A_THREAD)) return;
    this.storedMiB = needed;
    await this.run(`SET memory_limit = '${this.limitMiB}MiB'`);
  }

  private get limitMiB(): number {
    const usual = (this.options.memoryMiB ?? DEFAULT_MEMORY_MIB) + reservedMiB(this.bulk);
    return Math.max(usual, Math.min(usual + this.storedMiB, MOST_MEMORY_MIB));
  }

  get isBulky(): boolean {
    return isBulky(this.bulk);
  }

  /** Whether so many whole records can be sorted within the memory. */
  canSort(count: number): boolean {
    return isSortable(this.bulk, count);
  }

  /** The options of COPY for a Parquet file of the records that have been read. */
  parquetOptions(columns: number): string {
    return `FORMAT parquet, ROW_GROUP_SIZE ${groupRows(largerOf(this.bulk, { ...NO_BULK, columns }))}`;
  }

  /** Runs a query, and gives another for its rows in their order. Unlike a table, this holds records of any size. */
  async hold(sql: string): Promise<string> {
    if (!this.isBulky) {
      const table = await this.table(sql);
      this.releases.set(`FROM ${table}`, () => this.run(`DROP TABLE ${table}`));
      return `FROM ${table}`;
    }
    const file = join(this.options.folder, `${this.newName()}.parquet`);
    const path = literal(file);
    const columns = await this.describe(sql);
    const others = columns.filter(({ type }) => !PARQUET_TYPE.test(type));
    const all = (cast: (column: Column) => string): string =>
      others.length > 0
        ? `* REPLACE (${others.map((each) => `${cast(each)} AS ${ident(each.name)}`).join(", ")})`
        : "*";
    const texts = all(({ name }) => `${ident(name)}::VARCHAR`);
    await this.run(`COPY (SELECT ${texts} FROM (${sql}\n)) TO ${path} (${this.parquetOptions(columns.length)})`);
    const values = all(({ name, type }) => `${type === EMPTY_TYPE ? "NULL" : ident(name)}::${type}`);
    const held = `SELECT ${values} FROM read_parquet(${path}, hive_partitioning = false)`;
    this.releases.set(held, () => rm(file));
    return held;
  }

  /** Frees the rows behind a query that `hold` gave. */
  async release(held: string): Promise<void> {
    await this.releases.get(held)?.();
  }

  /** For records that will be read more than once. */
  async keep(records: Records): Promise<Records> {
    return { ...records, sql: await this.hold(records.sql) };
  }

  /** What DuckDB measured of the last statement that ran with `enable_profiling`. */
  async profile(): Promise<unknown> {
    return JSON.parse(await readFile(this.profilePath, "utf8"));
  }

  /** Runs a call on `connection` so that the job can be stopped, and its error is the job's. */
  async interruptible<T>(call: () => Promise<T>, connection = this.connection): Promise<T> {
    const { signal } = this.options;
    signal.throwIfAborted();
    // An interrupt is lost if it comes before the statement has begun, so it is repeated.
    const watch = setInterval(() => signal.aborted && connection.interrupt(), INTERRUPT_MS);
    try {
      return await call();
    } catch (error) {
      signal.throwIfAborted();
      throw error instanceof JobFailure ? error : new QueryFailure(error as Error);
    } finally {
      clearInterval(watch);
    }
  }

  /** A connection runs one statement at a time. */
  private guarded<T>(sql: string, call: () => Promise<T>): Promise<T> {
    return this.oneAtATime(() => this.around(sql, () => this.interruptible(call)));
  }

  private get profilePath(): string {
    return join(this.options.folder, "profile.txt");
  }
}

async function rowsOf<Row>(connection: DuckDBConnection, sql: string): Promise<Row[]> {
  return (await connection.runAndReadAll(sql)).getRowObjectsJson() as Row[];
}
