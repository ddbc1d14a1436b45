import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fillSql } from "../definition/sql-template.ts";
import { fill } from "../definition/template.ts";
import { JobFailure } from "../jobs/job.ts";
import type { JobRequest, JobTools } from "../jobs/job.ts";
import { AlreadyCommitted, Committer } from "./commit.ts";
import { Engine, QueryFailure } from "./engine.ts";
import { JobFiles } from "./job-files.ts";
import type { Column, Records } from "./records.ts";
import type { Source, Target } from "./schema.ts";

/** Work in a database that others see only after its commit. */
export interface Transaction {
  commit(): Promise<void>;
  /** Always called, in the end. Without a commit it undoes the work. */
  close(): Promise<void>;
}

/** One job's record work. Nothing that it writes shows before all of it has succeeded. */
export class Session {
  /** Set by a reader that has judged a file by its beginning. */
  hasGuessed = false;
  /** Set by work that leaves the same if it is done twice, and so needs no journal. */
  isRepeatable = false;
  /** The columns that have been read as text though they look like numbers. */
  readonly doubts: Column[] = [];
  /** What the job has taken from databases. */
  readonly sources: { database: Transaction; records: Records }[] = [];
  private readonly transactions = new Map<string, Promise<Transaction>>();
  private readonly begun = new Map<string, Transaction>();
  private readonly committer: Committer = new Committer(this);

  constructor(
    readonly engine: Engine,
    readonly files: JobFiles,
    readonly request: JobRequest,
    readonly tools: JobTools,
    /** Readers look at every row before they give any. */
    readonly isThorough: boolean,
  ) {}

  /** Puts the parameters into a plain text, such as a file's name. */
  text(template: string): string {
    return fill(template, this.request.params);
  }

  /** Puts the parameters into DuckDB's SQL. */
  sql(template: string): string {
    return fillSql(template, this.request.params, "duckdb");
  }

  /** The job's one transaction under this name. */
  async transaction<T extends Transaction>(name: string, begin: () => Promise<T>): Promise<T> {
    const isNew = !this.transactions.has(name);
    if (isNew) this.transactions.set(name, begin());
    const transaction = (await this.transactions.get(name)) as T;
    this.begun.set(name, transaction);
    if (isNew) await this.committer.check(name, transaction);
    return transaction;
  }

  /** An earlier attempt has committed its work there, and what this one writes there will be undone. */
  hasCommitted(transaction: Transaction): boolean {
    return [...this.begun].some(
      ([name, each]) => each === transaction && this.committer.isDone(name.replace(/^duckdb /, "")),
    );
  }

  /** Runs `work` and commits what it wrote, unless an earlier attempt has. */
  async perform<T>(work: (session: Session) => Promise<T>): Promise<T> {
    try {
      await this.committer.recover();
      const result = await work(this);
      await this.committer.commit(this.begun, result);
      return result;
    } catch (error) {
      if (!(error instanceof AlreadyCommitted)) throw error;
      this.tools.log(`${error.message}\n`);
      return error.result as T;
    }
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.transactions.values()].map(async (transaction) => (await transaction).close()));
    this.engine.close();
  }
}

/**
 * Runs `work` and commits what it wrote. DuckDB is locked to the files among `reads`.
 *
 * A large flat file is first read on the guess that it goes on as it begins, with checks that fail the query if it does
 * not. Then all is undone and `work` runs again, thoroughly. So it must have no effect but through the session.
 */
export async function withSession<T>(
  request: JobRequest,
  tools: JobTools,
  reads: readonly (Source | Target)[],
  work: (session: Session) => Promise<T>,
): Promise<T> {
  for (let isThorough = false; ; isThorough = true) {
    const folder = await realpath(await mkdtemp(join(tmpdir(), "stepyard-")));
    let session: Session | undefined;
    try {
      const files = new JobFiles(folder, request.island, tools);
      const places = reads.flatMap((each) => ("file" in each ? [files.placeOf(fill(each.file, request.params))] : []));
      const paths = places.flatMap((place) => ("path" in place ? [place.path] : []));
      const engine = await Engine.open({
        folder,
        files: paths,
        signal: tools.signal,
        memoryMiB: tools.services.dataMemoryMiB,
      });
      session = new Session(engine, files, request, tools, isThorough);
      return await session.perform(work);
    } catch (error) {
      if (!(error instanceof QueryFailure)) throw error;
      if (!session?.hasGuessed) throw explained(error, session?.doubts ?? []);
      tools.log("Starting again, and this time looking at every row first.\n");
    } finally {
      await session?.close();
      await rm(folder, { recursive: true, force: true });
    }
  }
}

/** DuckDB would only say that it cannot compute with text, or with a column of nothing. */
function explained(failure: QueryFailure, doubts: readonly Column[]): JobFailure {
  if (/Could not choose a best candidate.*"NULL"/.test(failure.message)) {
    const remedy = "A column holds no values, so its type is not known. Declare its type, or cast it, as in day::DATE.";
    return new JobFailure(failure.name, `${failure.message.split(". In order")[0]}.\n${remedy}`, { cause: failure });
  }
  if (doubts.length === 0 || !failure.message.includes("VARCHAR")) return failure;
  const reasons = doubts.slice(0, 5).map(({ doubt }) => doubt);
  return new JobFailure(failure.name, [failure.message.split("\n")[0], ...reasons].join("\n"), { cause: failure });
}
