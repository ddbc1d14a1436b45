import { posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { quote } from "../../../base/problems.ts";
import type { SftpConnection } from "../../../environment/connections.ts";
import { JobFailure } from "../../failure.ts";
import type { JobTools } from "../../job-type.ts";
import { readSecret } from "../../secrets/secrets.ts";
import { sftpServerNamed } from "../locations.ts";
import { unlessRefused } from "./channel.ts";
import type { SftpChannel } from "./channel.ts";

const SILENCE_MS = 60_000;
/** How long a job that was stopped may still take to clear up. */
const GRACE_MS = 5000;
/** A file's time is in whole seconds. */
const TICK_MS = 1100;

export const isWithin = (folder: string, path: string): boolean => `${path}/`.startsWith(posix.join(folder, "/"));

/** A job's dealings with one server. It connects when it is first used, and again if the server has hung up since. */
export class SftpSession {
  private readonly server: SftpConnection;
  private opening?: Promise<SftpChannel>;
  /** Where paths start, with no link in it. Known once there is a channel. */
  private root = "";
  /** Folders that the job has made, and has not committed a file to. */
  private readonly unused = new Set<string>();
  /** When each file was first seen as it is now. */
  private readonly sightings = new Map<string, { tag: string; at: number }>();
  private readonly over = new AbortController();
  private grace?: NodeJS.Timeout;
  private readonly onStop = (): void => void (this.grace = setTimeout(() => void this.end(), GRACE_MS));

  constructor(
    readonly alias: string,
    private readonly island: string,
    private readonly tools: Pick<JobTools, "services" | "signal">,
    private readonly silenceMs = SILENCE_MS,
  ) {
    this.server = sftpServerNamed(tools.services, island, alias);
    tools.signal.addEventListener("abort", this.onStop);
  }

  get signal(): AbortSignal {
    return this.tools.signal;
  }

  /** A login that failed is not tried again, since a server may lock the account. */
  channel(): Promise<SftpChannel> {
    this.opening = this.opening
      ? this.opening.then((channel) => (channel.isOpen ? channel : this.connect(this.over.signal)))
      : this.connect(this.signal);
    return this.opening;
  }

  /** The server's own path for a file, which need not exist. A link may not lead out of the connection's `root`. */
  async resolve(channel: SftpChannel, file: string): Promise<string> {
    const real = async (path: string): Promise<string> => {
      if (path === this.root || path === posix.dirname(path)) return path;
      const found = await channel.realpath(path).catch(unlessRefused());
      return found ?? posix.join(await real(posix.dirname(path)), posix.basename(path));
    };
    const path = await real(this.pathOf(file));
    if (this.server.root === undefined || isWithin(this.root, path)) return path;
    throw new Error("A link on the server leads out of the connection's `root`.");
  }

  /** With its links as they are. */
  pathOf(file: string): string {
    return file === "" ? this.root : posix.join(this.root, file);
  }

  async makeFolder(channel: SftpChannel, path: string): Promise<void> {
    const found = await channel.stat(path);
    if (found?.isFile()) throw new Error(`${quote(posix.basename(path))} is a file, not a folder.`);
    if (found || path === posix.dirname(path)) return;
    await this.makeFolder(channel, posix.dirname(path));
    try {
      await channel.mkdir(path);
      this.unused.add(path);
    } catch (error) {
      // Someone else may have made it meanwhile.
      if (!(await channel.stat(path))) throw error;
    }
  }

  keepFoldersOf(path: string): void {
    for (let at = path; at !== posix.dirname(at);) this.unused.delete((at = posix.dirname(at)));
  }

  /** Gives the time at which the file was first seen with that tag. */
  notice(file: string, tag: string): number {
    const earlier = this.sightings.get(file);
    const at = earlier?.tag === tag ? earlier.at : performance.now();
    this.sightings.set(file, { tag, at });
    return at;
  }

  /** Waits until any further write must change the file's tag, whatever the server's clock says. */
  async settle(file: string, tag: string): Promise<void> {
    const left = this.notice(file, tag) + TICK_MS - performance.now();
    if (left > 0) await sleep(left, undefined, { signal: this.signal });
  }

  async close(): Promise<void> {
    try {
      // A folder that someone else has put a file in is refused.
      for (const folder of [...this.unused].sort().reverse())
        await (await this.channel()).rmdir(folder).catch(unlessRefused());
    } catch {
      // The server is gone, and an empty folder does no harm.
    }
    await this.end();
  }

  private async end(): Promise<void> {
    this.signal.removeEventListener("abort", this.onStop);
    clearTimeout(this.grace);
    this.over.abort();
    (await this.opening?.catch(() => undefined))?.end("The job has ended.");
  }

  private async connect(signal: AbortSignal): Promise<SftpChannel> {
    const { alias, server } = this;
    const secret = await readSecret(this.tools.services, this.island, server.secret);
    const { connectSftp } = await import("./connect.ts");
    const channel = await connectSftp(alias, server, secret, signal, this.silenceMs);
    const stop = (): void => channel.end("The job has ended.");
    signal.addEventListener("abort", stop);
    try {
      this.root ||= await this.findRoot(channel);
      return channel;
    } catch (error) {
      stop();
      throw error;
    } finally {
      signal.removeEventListener("abort", stop);
    }
  }

  /** A root that is missing would pass for a folder with no files yet. */
  private async findRoot(channel: SftpChannel): Promise<string> {
    const root = this.server.root?.replace(/^~(?=\/|$)/, ".");
    if (root === undefined) return channel.realpath(".");
    const path = await channel.realpath(root).catch(unlessRefused());
    if (path !== undefined && (await channel.stat(path))?.isDirectory()) return path;
    throw new JobFailure(
      "InvalidConnection",
      `The SFTP server ${this.alias} has no folder ${quote(root)}. Correct the connection's \`root\`.`,
    );
  }
}
