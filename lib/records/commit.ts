import { hasCommitted, isRefusal, isServer, prepare } from "../databases/receipts.ts";
import { JobFailure } from "../jobs/job.ts";
import { refuseIfStopped } from "../jobs/stop-word.ts";
import type { StagedFile } from "./job-files.ts";
import { readJournal, writeJournal } from "./journal.ts";
import type { JournalEntry } from "./journal.ts";
import type { Session, Transaction } from "./session.ts";

/** A commit that adds to what was there, and so must not happen twice. */
interface Part {
  name: string;
  url?: string;
  receipt(): Promise<string | undefined>;
  commit(): Promise<void>;
}

/** Ends an attempt whose work an earlier one has committed in full. */
export class AlreadyCommitted extends Error {
  constructor(readonly result: unknown) {
    super("An earlier attempt has committed all of this.");
  }
}

/**
 * Commits a job's files and databases, which cannot be done at one stroke. All that may fail comes first. Then:
 *
 *   1. files that the job only replaces. A retry replaces them again, which does no harm.
 *   2. databases, in the reverse of the order in which they were opened, and then files that the job has also read. So a
 *      source gives up its records only after its target has them.
 *
 * Each commit of the second kind is noted in the journal, before and after. A retry leaves out those that happened.
 */
export class Committer {
  private done: string[] = [];
  private earlier?: JournalEntry;

  constructor(private readonly session: Session) {}

  /** To be called before the work. */
  async recover(): Promise<void> {
    const { request, tools, files } = this.session;
    this.earlier = await readJournal(request, tools);
    this.done = this.earlier?.done ?? [];
    const { url, receipt } = this.earlier?.pending ?? {};
    const path = url === undefined ? undefined : await files.find(url);
    this.settle(path !== undefined && (await files.digestOf(path)) === receipt);
  }

  /** To be called before a transaction is used. */
  async check(name: string, transaction: Transaction): Promise<void> {
    const pending = this.earlier?.pending;
    if (pending?.name !== name || !isServer(transaction)) return;
    const outcome = await hasCommitted(this.session, transaction, pending.receipt);
    if (outcome === undefined)
      throw new JobFailure(
        "CommitUnknown",
        "An earlier attempt got no answer to its commit, and the server cannot say whether it happened. To try again " +
          "could write the records twice. Look at the table, and then rerun with this step marked OK, or from this step.",
      );
    this.settle(outcome);
  }

  isDone(name: string): boolean {
    return this.done.includes(name);
  }

  async commit(transactions: ReadonlyMap<string, Transaction>, result: unknown): Promise<void> {
    const { files, request, tools } = this.session;
    const staged = new Set<StagedFile>();
    const show = async (file: StagedFile): Promise<void> => {
      await file.commit();
      staged.delete(file);
    };
    const partOf = (file: StagedFile): Part => ({
      name: file.name,
      url: file.url,
      receipt: () => files.digestOf(file.path),
      commit: () => show(file),
    });
    try {
      for await (const file of files.stageAll()) staged.add(file);
      const [parts, others]: [Part[], Transaction[]] = [[], []];
      const rest = new Set(staged);
      for (const [name, transaction] of transactions) {
        const changes = isServer(transaction) ? await prepare(this.session, transaction) : undefined;
        const file = [...rest].find((each) => name === `duckdb ${each.name}`);
        if (changes)
          parts.unshift({ name, receipt: () => Promise.resolve(changes.receipt), commit: () => transaction.commit() });
        else others.push(transaction);
        if (file && rest.delete(file)) parts.unshift(partOf(file));
      }
      await refuseIfStopped(tools.services, request);
      tools.signal.throwIfAborted();
      for (const transaction of others) await transaction.commit();
      for (const file of rest) {
        if (file.isRepeatable) await show(file);
        else parts.push(partOf(file));
      }
      await this.commitOnce(parts, result);
    } finally {
      await Promise.allSettled([...staged].map((file) => file.discard()));
    }
  }

  private async commitOnce(parts: readonly Part[], result: unknown): Promise<void> {
    const { request, tools, isRepeatable } = this.session;
    const isNoted = request.journal !== undefined && !isRepeatable;
    const text = JSON.stringify(result ?? null);
    const entry = { parts: parts.map(({ name }) => name), result: tools.redact(text) === text ? text : undefined };
    const note = async (pending?: JournalEntry["pending"]): Promise<void> => {
      if (isNoted) await writeJournal(request, tools, { ...entry, done: this.done, pending });
    };
    const left = parts.filter(({ name }) => !this.isDone(name));
    if (left.length < parts.length) tools.log("What an earlier attempt has committed is not written again.\n");
    for (const part of left) {
      if (isNoted) await note({ name: part.name, url: part.url, receipt: await part.receipt() });
      try {
        await part.commit();
      } catch (error) {
        if (isRefusal(error)) await note().catch(() => undefined);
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
  private settle(hasHappened: boolean): void {
    if (!this.earlier) return;
    const { parts, pending, result } = this.earlier;
    if (pending && hasHappened) this.done.push(pending.name);
    if (!parts.every((name) => this.isDone(name))) return;
    if (result !== undefined) throw new AlreadyCommitted(JSON.parse(result));
    throw new JobFailure(
      "AlreadyCommitted",
      "An earlier attempt has committed this work. Its output held a secret, and was not kept.",
    );
  }
}
