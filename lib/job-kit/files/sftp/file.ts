import { posix } from "node:path";
import type { FileEntryWithStats, Stats } from "ssh2";
import type { Staged } from "../../../aws/files.ts";
import { quote } from "../../../base/problems.ts";
import { JobFailure } from "../../failure.ts";
import { fileChanged } from "../stored-file.ts";
import type { Entry, StoredFile } from "../stored-file.ts";
import { SftpRefusal, unlessMissing, unlessRefused } from "./channel.ts";
import type { SftpChannel } from "./channel.ts";
import { companionOf, OWN_NAME, SftpDraft } from "./draft.ts";
import type { SftpSession } from "./session.ts";
import { download, WrongSize } from "./transfer.ts";

/** A file that is younger may change again within the same second. The rest allows for a server's clock that is slow. */
const SETTLED_MS = 10 * 60_000;

/** Size and time are all that SFTP tells. */
const tagOf = (found?: Stats): string | null => (found ? `${found.size} ${found.mtime}` : null);
const isSettled = ({ mtime }: Stats): boolean => mtime > 0 && Date.now() - mtime * 1000 > SETTLED_MS;
/** Some servers give a mode with no type in it, or none at all. */
const hasType = ({ mode }: Stats): boolean => (mode & 0o170000) !== 0;
const isFile = (found: Stats): boolean => found.isFile() || !hasType(found);

/** Such a file is not missing: to go on without it would lose what it holds. */
const movedAside = (old: string, name: string): Error =>
  new Error(
    `A job is replacing a file, or was cut off while it did. If no job is running, rename ${old} in that folder back to ${name}.`,
  );

export class SftpFile implements StoredFile {
  private readonly url: string;

  /** `file` starts at the connection's root. */
  constructor(
    private readonly session: SftpSession,
    private readonly file: string,
  ) {
    this.url = `sftp://${session.alias}/${file}`;
  }

  fetch(to: string): Promise<string | null> {
    return this.using("InvalidFile", "read", async (channel, path) => {
      const found = await channel.stat(path);
      if (!found) return this.missing(channel, path);
      if (found.isDirectory()) return null;
      // To open a pipe would make the server wait for ever.
      if (!isFile(found)) throw new Error("It is a device. Name a file.");
      if (found.size === undefined) throw new Error("The server does not tell its size, so its end cannot be known.");
      const tag = tagOf(found) as string;
      if (!isSettled(found)) await this.session.settle(this.file, tag);
      const handle = await channel.open(path, "r").catch(unlessMissing);
      if (!handle) throw fileChanged(this.url);
      try {
        const fault = await download(channel, handle, found.size, to, this.session.signal).catch((error: unknown) => {
          if (error instanceof WrongSize) return error;
          throw error;
        });
        if (tagOf(await channel.stat(path)) !== tag) throw fileChanged(this.url);
        if (fault) throw fault;
        return tag;
      } finally {
        await channel.close(handle).catch(() => undefined);
      }
    });
  }

  stage(source: string, seen?: string | null): Promise<Staged> {
    return this.using("WriteError", "written", async (channel, path) => {
      const earlier = await channel.stat(path);
      if (earlier && !isFile(earlier))
        throw new JobFailure("InvalidFile", `${this.url} is a folder or a device. Name a file.`);
      const check = (now?: Stats): void => {
        if (tagOf(now) !== seen) throw fileChanged(this.url);
      };
      // So that the job fails before it has committed anything else.
      if (seen !== undefined) check(earlier);
      const draft = new SftpDraft(this.session, path);
      await draft.write(channel, source, earlier?.mode ? earlier.mode & 0o777 : undefined).catch(async (error) => {
        await draft.discard();
        throw error;
      });
      const commit = async (): Promise<void> => {
        try {
          await draft.show(seen === undefined ? undefined : check);
          this.session.keepFoldersOf(path);
        } catch (error) {
          throw Object.assign(this.failure("WriteError", "written", error), { isRefused: !draft.mayHaveShown });
        }
      };
      return { commit, discard: () => draft.discard() };
    });
  }

  /** Of a link, it is the link that goes. */
  remove(seen?: string | null): Promise<void> {
    return this.using("WriteError", "deleted", async (channel, path) => {
      const found = await channel.stat(path);
      if (found && seen !== undefined && tagOf(found) !== seen) throw fileChanged(this.url);
      await channel.unlink(this.session.pathOf(this.file));
    });
  }

  async *list(start: string): AsyncGenerator<Entry> {
    const { session } = this;
    try {
      const channel = await session.channel();
      const names: string[] = [];
      const folder = await session.resolve(channel, this.file);
      const real = (await channel.realpath(folder).catch(unlessRefused())) ?? folder;
      for await (const page of channel.pagesOf(folder)) {
        session.signal.throwIfAborted();
        names.push(...page.map(({ filename }) => filename));
        const wanted = page.filter(({ filename }) => filename.startsWith(start) && !OWN_NAME.test(filename));
        yield* await Promise.all(wanted.map((each) => this.entryOf(channel, real, each)));
      }
      const old = names.filter((name) => OWN_NAME.test(name) && name.endsWith(".old"));
      const present = new Set(old.length > 0 ? names.map((name) => companionOf(name, "old")) : []);
      const lost = old.find((name) => !present.has(name));
      if (lost) throw movedAside(lost, "its own name");
    } catch (error) {
      session.signal.throwIfAborted();
      throw this.failure("InvalidFile", "listed", error);
    }
  }

  private async entryOf(
    channel: SftpChannel,
    folder: string,
    { filename: name, attrs }: FileEntryWithStats,
  ): Promise<Entry> {
    if (/^$|\//.test(name)) throw new Error(`The server says that it holds ${quote(name)}, which is not a name.`);
    const file = posix.join(this.file, name);
    const isKnown = hasType(attrs) && !attrs.isSymbolicLink();
    const found = isKnown ? attrs : await channel.stat(this.session.pathOf(file)).catch(unlessRefused());
    // A link that leads nowhere is given too, so that it is missed.
    if (!found) return { name, modified: 0 };
    const realPath = isKnown ? posix.join(folder, name) : await channel.realpath(this.session.pathOf(file));
    const entry = {
      name,
      modified: (found.mtime ?? 0) * 1000,
      realPath,
      isLink: realPath !== posix.join(folder, name),
    };
    if (found.isDirectory()) return { ...entry, isFolder: true };
    const tag = tagOf(found) as string;
    if (isSettled(found) && found.size !== undefined) return { ...entry, version: tag };
    // So that a folder of new files is waited for once, and not once for each.
    this.session.notice(file, tag);
    return entry;
  }

  private async missing(channel: SftpChannel, path: string): Promise<null> {
    const old = companionOf(path, "old");
    if (!(await channel.stat(old))) return null;
    throw movedAside(posix.basename(old), quote(posix.basename(path)));
  }

  private async using<T>(
    name: string,
    verb: string,
    work: (channel: SftpChannel, path: string) => Promise<T>,
  ): Promise<T> {
    const { session } = this;
    try {
      session.signal.throwIfAborted();
      const channel = await session.channel();
      return await work(channel, await session.resolve(channel, this.file));
    } catch (error) {
      session.signal.throwIfAborted();
      throw this.failure(name, verb, error);
    }
  }

  /** The server's own errors do not say which file they are about. */
  private failure(name: string, verb: string, cause: unknown): JobFailure {
    if (cause instanceof JobFailure) return cause;
    const failure = new JobFailure(name, `${this.url} cannot be ${verb}. ${(cause as Error).message}`, { cause });
    return Object.assign(failure, { isRefused: cause instanceof SftpRefusal });
  }
}
