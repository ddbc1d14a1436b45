import { digest } from "../base/digest.ts";
import { JobFailure } from "../job-kit/failure.ts";
import type { StagedFile } from "../job-kit/files/job-files.ts";
import { refuseIfStopped } from "../job-kit/stop-signal.ts";
import { readCheckpoint, writeCheckpoint } from "./checkpoint.ts";
import type { Checkpoint, Pending } from "./checkpoint.ts";
import { hasCommitted, isRefusal, isServer, prepare } from "./databases/receipts.ts";
import type { Session, Transaction } from "./session.ts";

/** A commit that adds to what was there, and so must not happen twice. */
interface Part {
  name: string;
  /** The job has taken records from it. */
  isSource: boolean;
  evidence(): Promise<Omit<Pending, "name">>;
  commit(): Promise<void>;
}

/** Ends an attempt whose work an earlier one has committed in full. */
export class AlreadyCommitted extends Error {
  constructor(readonly result: unknown) {
    super("An earlier attempt has committed all of this.");
  }
}

const REMEDY =
  "Look at the targets. Then rerun with this step marked OK, or from this step to write all of them again.";

const unknownCommit = (): JobFailure =>
  new JobFailure(
    "CommitUnknown",
    `An earlier attempt got no answer to a commit, and nothing shows whether it happened. To try again could write the records twice. ${REMEDY}`,
  );

/**
 * Commits a job's files and databases, which cannot be done at one stroke. All that may fail comes first. Then:
 *
 *   1. files that the job only replaces. A retry replaces them again, which does no harm.
 *   2. its other targets.
 *   3. those that are also its sources, and so give up their records only after the others have them.
 *
 * Each commit after the first kind is noted in the checkpoint, before and after. A retry leaves out those that happened.
 */
export class Committer {
  /** Work that comes when all else has succeeded, but before any file is staged. It must change no records. */
  readonly beforehand: (() => Promise<void>)[] = [];
  /** Work that follows the commit. The next run must do it if this one fails to. */
  readonly afterwards: (() => Promise<void>)[] = [];
  private done: string[] = [];
  private earlier?: Checkpoint;
  /** An earlier attempt's commit whose outcome is not known yet. */
  private pending?: Pending;

  constructor(private readonly session: Session) {}

  /** To be called before the work. */
  async recover(): Promise<void> {
    const { request, tools, files } = this.session;
    this.earlier = await readCheckpoint(request, tools);
    this.done = this.earlier?.done ?? [];
    this.pending = this.earlier?.pending;
    const { url, receipt, before, isRefused } = this.pending ?? {};
    if (url === undefined) return !this.pending || isRefused ? this.resolvePending(false) : undefined;
    // S3's client sends a request again by itself, so even a refusal may follow a success.
    const now = await files.digestOf(await files.find(url));
    if (now !== receipt && now !== before && !isRefused) throw unknownCommit();
    this.resolvePending(now === receipt);
  }

  /** To be called before a transaction is used. */
  async check(name: string, transaction: Transaction): Promise<void> {
    if (this.pending?.name !== name || !isServer(transaction)) return;
    const isCommitted = await hasCommitted(this.session, transaction, this.pending.receipt);
    if (isCommitted === undefined) throw unknownCommit();
    this.resolvePending(isCommitted);
  }

  isDone(name: string): boolean {
    return this.done.includes(name);
  }

  async commit(transactions: ReadonlyMap<string, Transaction>, result: unknown): Promise<void> {
    const { files, request, tools, sources } = this.session;
    // Its connection now leads elsewhere.
    if (this.pending) throw unknownCommit();
    const staged = new Set<StagedFile>();
    const show = async (file: StagedFile): Promise<void> => {
      await file.commit();
      staged.delete(file);
    };
    const isSource = (name: string): boolean => sources.some(({ database }) => database === transactions.get(name));
    try {
      for (const task of this.beforehand) await task();
      for await (const file of files.stageAll()) staged.add(file);
      const [parts, others, replaced]: [Part[], Transaction[], StagedFile[]] = [[], [], []];
      for (const [name, transaction] of transactions) {
        const changes = isServer(transaction) ? await prepare(this.session, transaction) : undefined;
        const commit = (): Promise<void> => transaction.commit();
        if (changes)
          parts.unshift({ name, isSource: isSource(name), evidence: () => Promise.resolve(changes), commit });
        else others.push(transaction);
      }
      for (const file of staged) {
        const { name, url, path, original } = file;
        if (file.isRepeatable) replaced.push(file);
        else
          parts.unshift({
            name,
            isSource: files.sources.has(name) || isSource(`duckdb ${name}`),
            evidence: async () => ({
              url,
              receipt: await files.digestOf(path),
              before: await files.digestOf(original),
            }),
            commit: () => show(file),
          });
      }
      parts.sort((a, b) => Number(a.isSource) - Number(b.isSource));
      const isDivided = this.isNoted && (parts.length > 1 || this.done.length > 0);
      const work = isDivided ? await this.digestOfWork(transactions) : undefined;
      if (this.done.length > 0 && work !== this.earlier?.work)
        throw new JobFailure(
          "PartlyCommitted",
          `An earlier attempt has committed some of this job's targets, and a source or a connection has changed since. The other targets would get other records. ${REMEDY}`,
        );
      await refuseIfStopped(tools.services, request);
      tools.signal.throwIfAborted();
      for (const transaction of others) await transaction.commit();
      for (const [i, file] of replaced.entries())
        await show(file).catch(async (error: Error) => {
          for (const shown of replaced.slice(0, i + 1)) await shown.undo?.().catch(() => undefined);
          throw error;
        });
      await this.commitOnce(parts, result, work);
      for (const task of this.afterwards) await task();
    } finally {
      await Promise.allSettled([...staged].map((file) => file.discard()));
    }
  }

  private get isNoted(): boolean {
    return this.session.request.journal !== undefined && !this.session.isRepeatable;
  }

  /** Of what was read and not of what is written, which may hold the time or a random id. */
  private async digestOfWork(transactions: ReadonlyMap<string, Transaction>): Promise<string> {
    const { engine, files, sources } = this.session;
    const facts = [...transactions.keys()];
    for (const path of files.sources.values()) facts.push(await files.digestOf(path));
    for (const { records } of sources)
      facts.push(
        JSON.stringify(await engine.rows(`SELECT sum(hash(*COLUMNS(*)))::VARCHAR AS h FROM (${records.sql})`)),
      );
    return digest(JSON.stringify(facts.sort()), 32);
  }

  private async commitOnce(parts: readonly Part[], result: unknown, work?: string): Promise<void> {
    const { request, tools, isRepeatable } = this.session;
    const text = JSON.stringify(result ?? null);
    const entry = {
      parts: parts.map(({ name }) => name),
      work,
      result: tools.redact(text) === text ? text : undefined,
    };
    const note = async (pending?: Pending): Promise<void> => {
      if (this.isNoted) await writeCheckpoint(request, tools, { ...entry, done: this.done, pending });
    };
    const left = parts.filter(({ name }) => !this.isDone(name));
    if (this.done.length > 0) tools.log("What an earlier attempt has committed is not written again.\n");
    for (const part of left) {
      const pending = { name: part.name, ...(this.isNoted && (await part.evidence())) };
      let isSent = false;
      try {
        await note(pending);
        isSent = true;
        await part.commit();
      } catch (error) {
        if (!isSent || isRefusal(error)) await note({ ...pending, isRefused: true }).catch(() => undefined);
        if (this.done.length > 0 && !isRepeatable)
          tools.log(
            "Another of this job's targets has been committed. A retry leaves it out, but a new run writes it again.\n",
          );
        throw error;
      }
      this.done.push(part.name);
    }
    // The work is done, whether or not this can be said.
    if (left.length > 0) await note().catch(() => undefined);
  }

  /** Takes in what became of the pending commit. */
  private resolvePending(hasHappened: boolean): void {
    if (!this.earlier) return;
    const { parts, result } = this.earlier;
    if (this.pending && hasHappened) this.done.push(this.pending.name);
    this.pending = undefined;
    if (!parts.every((name) => this.isDone(name))) return;
    if (result !== undefined) throw new AlreadyCommitted(JSON.parse(result));
    throw new JobFailure(
      "AlreadyCommitted",
      "An earlier attempt has committed this work. Its output held a secret, and was not kept.",
    );
  }
}
