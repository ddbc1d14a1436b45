import type { Socket } from "node:net";
import type { FileEntryWithStats, SFTPWrapper, Stats } from "ssh2";

const STATUS = { end: 1, noSuchFile: 2, unsupported: 8, noSuchPath: 10 };

/** The server answered, and said no. After any other error, it is not known what became of a request. */
export class SftpRefusal extends Error {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

/** For `catch`. A refusal with one of these statuses, or with any if none is given, gives undefined. */
export const unlessRefused =
  (...statuses: number[]) =>
  (error: unknown): undefined => {
    if (error instanceof SftpRefusal && (statuses.length === 0 || statuses.includes(error.status ?? 0))) return;
    throw error;
  };

export const unlessMissing = unlessRefused(STATUS.noSuchFile, STATUS.noSuchPath);

type Reply<T> = (error?: Error | null, value?: T) => void;

/** One connection's requests, as promises. Each ends, since all fail when the server is gone or stays silent. */
export class SftpChannel {
  private ending?: Error;
  private readonly waiting = new Set<(error: Error) => void>();
  private silence?: NodeJS.Timeout;

  constructor(
    private readonly sftp: SFTPWrapper,
    private readonly socket: Socket,
    private readonly redact: (text: string) => string,
    private readonly silenceMs: number,
  ) {
    const onLoss = (): void => this.end("The connection to the server was lost.");
    sftp.on("end", onLoss).on("close", onLoss);
    socket.on("end", onLoss).on("close", onLoss);
  }

  get isOpen(): boolean {
    return !this.ending;
  }

  /** Fails all that is on its way. */
  end(reason: string): void {
    this.ending ??= new Error(reason);
    clearTimeout(this.silence);
    for (const fail of this.waiting) fail(this.ending);
    this.waiting.clear();
    this.socket.destroy();
  }

  /** Follows links. */
  stat(path: string): Promise<Stats | undefined> {
    return this.call<Stats>((reply) => this.sftp.stat(path, reply)).catch(unlessMissing);
  }

  realpath(path: string): Promise<string> {
    return this.call((reply) => this.sftp.realpath(path, reply));
  }

  open(path: string, flags: "r" | "wx", mode?: number): Promise<Buffer> {
    return this.call((reply) => this.sftp.open(path, flags, mode === undefined ? {} : { mode }, reply));
  }

  /** May give fewer bytes than there is room for, and gives none at the end of the file. */
  read(handle: Buffer, into: Buffer, position: number): Promise<number> {
    return this.call((reply) => this.sftp.read(handle, into, 0, into.length, position, reply));
  }

  write(handle: Buffer, bytes: Buffer, position: number): Promise<void> {
    return this.call((reply) => this.sftp.write(handle, bytes, 0, bytes.length, position, reply));
  }

  close(handle: Buffer): Promise<void> {
    return this.call((reply) => this.sftp.close(handle, reply));
  }

  chmod(path: string, mode: number): Promise<void> {
    return this.call((reply) => this.sftp.chmod(path, mode, reply));
  }

  unlink(path: string): Promise<void> {
    return this.call<void>((reply) => this.sftp.unlink(path, reply)).catch(unlessMissing);
  }

  mkdir(path: string): Promise<void> {
    return this.call((reply) => this.sftp.mkdir(path, reply));
  }

  rmdir(path: string): Promise<void> {
    return this.call((reply) => this.sftp.rmdir(path, reply));
  }

  /** By the protocol, this fails if `to` exists. */
  rename(from: string, to: string): Promise<void> {
    return this.call((reply) => this.sftp.rename(from, to, reply));
  }

  /** Replaces `to` at a stroke. False if the server lacks OpenSSH's extension for that. */
  async renameOver(from: string, to: string): Promise<boolean> {
    const done = this.call<void>((reply) => {
      try {
        this.sftp.ext_openssh_rename(from, to, reply);
      } catch (error) {
        // That is how ssh2 says that the server has not announced it.
        reply(Object.assign(error as Error, { code: STATUS.unsupported }));
      }
    });
    return (await done.then(() => true, unlessRefused(STATUS.unsupported))) ?? false;
  }

  /** A folder's entries, as many at a time as the server sends. Links are not followed. */
  async *pagesOf(path: string): AsyncGenerator<FileEntryWithStats[]> {
    const handle = await this.call<Buffer>((reply) => this.sftp.opendir(path, reply)).catch(unlessMissing);
    if (!handle) return;
    const next = (): Promise<FileEntryWithStats[] | undefined> =>
      this.call<FileEntryWithStats[]>((reply) => this.sftp.readdir(handle, reply)).catch(unlessRefused(STATUS.end));
    try {
      for (let page; (page = await next());) yield page;
    } finally {
      await this.close(handle).catch(() => undefined);
    }
  }

  private call<T>(send: (reply: Reply<T>) => void): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.ending) return reject(this.ending);
      this.waiting.add(reject);
      this.silence ??= setTimeout(
        () => this.end(`The server did not answer for ${this.silenceMs / 1000} seconds.`),
        this.silenceMs,
      );
      send((error, value) => {
        if (!this.waiting.delete(reject)) return;
        if (this.waiting.size > 0) this.silence?.refresh();
        else this.silence = void clearTimeout(this.silence);
        if (!error) return resolve(value as T);
        const { code } = error as { code?: unknown };
        if (typeof code === "number")
          return reject(new SftpRefusal(`The server said: ${this.redact(error.message)}`, code));
        this.end("The connection to the server was lost.");
        reject(this.ending ?? error);
      });
    });
  }
}
