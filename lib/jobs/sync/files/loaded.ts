import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { stat, writeFile } from "node:fs/promises";
import { posix } from "node:path";
import { buffer } from "node:stream/consumers";
import pLimit from "p-limit";
import { JobFailure } from "../../../job-kit/failure.ts";
import { compressionOf } from "../../../job-kit/files/compression.ts";
import type { Pattern } from "../../../job-kit/files/pattern.ts";
import { ENTRY_COLUMNS } from "../../../records/ledger.ts";
import type { Ledger, LedgerChange } from "../../../records/ledger.ts";
import { literal } from "../../../records/records.ts";
import type { Session } from "../../../records/session.ts";
import type { Found, FoundFile } from "../../../records/sources/find-files.ts";

/**
 * The feed of the ledger's entries for the files that have been loaded into the target, from any source. Each has a
 * hash of the name and content in `seen`, the name in `watermark_column`, and the rest of `Loaded` in `watermark`.
 */
const FILES = "files";
const AT_ONCE = 8;
/** A file that grows begins with one of its last contents. One that is replaced each day has many. */
const MOST_TRIED = 3;

interface Loaded {
  name: string;
  /** The SHA-256 of its bytes. */
  digest: string;
  bytes: number;
  /** Higher for a later content of the same name. */
  at: number;
  /** A file that is listed with this version again need not be fetched. */
  version?: string;
}

/** Tells the files that a target has from those that are new, by name and content. */
export class LoadedFiles {
  private isChanged = false;

  private constructor(
    private readonly session: Session,
    private readonly byName: Map<string, Loaded[]>,
  ) {}

  static async in(session: Session, ledger: Ledger): Promise<LoadedFiles> {
    const rows = await session.engine.rows<{ name: string; rest: string }>(
      `SELECT watermark_column AS name, watermark AS rest FROM (${await ledger.entries(FILES)})`,
    );
    const byName = new Map<string, Loaded[]>();
    for (const { name, rest } of rows)
      byName.set(name, [...(byName.get(name) ?? []), { ...(JSON.parse(rest) as Loaded), name }]);
    return new LoadedFiles(session, byName);
  }

  /** Whether the source has ever brought a file. */
  knows(pattern: Pattern): boolean {
    const folder = nameOf(`${pattern.folder}x`).slice(0, -1);
    return [...this.byName.keys()].some(
      (name) => name.startsWith(folder) && pattern.matches(name.slice(folder.length)),
    );
  }

  /**
   * The new files, which from now on count as loaded. Where records are only added, `isAppend`, none must come twice.
   * Elsewhere a file that has gone back to an earlier content is new again, so that the target follows it.
   */
  async take({ folder, files }: Found, isAppend: boolean): Promise<FoundFile[]> {
    const limit = pLimit(AT_ONCE);
    const taken = await limit
      .map(files, (file) => this.takeOne(folder + file.name, file, isAppend))
      .finally(() => limit.clearQueue());
    return taken.filter((file) => file !== undefined);
  }

  async change(): Promise<LedgerChange | undefined> {
    if (!this.isChanged) return undefined;
    const path = this.session.files.scratch();
    const lines = [...this.byName.values()].flat().map(({ name, ...rest }) => {
      const seen = createHash("sha256")
        .update(JSON.stringify([name, rest.digest]))
        .digest("hex");
      return `${JSON.stringify({ feed: FILES, seen, watermark_column: name, watermark: JSON.stringify(rest) })}\n`;
    });
    await writeFile(path, lines.join(""));
    const columns = ENTRY_COLUMNS.map(({ name }) => `${name}: 'VARCHAR'`).join(", ");
    return {
      feeds: [FILES],
      entries: `FROM read_json(${literal(path)}, format = 'newline_delimited', hive_partitioning = false, columns = {${columns}})`,
    };
  }

  private async takeOne(url: string, file: FoundFile, isAppend: boolean): Promise<FoundFile | undefined> {
    const { files } = this.session;
    const [name, { version }] = [nameOf(url), file];
    const earlier = this.byName.get(name) ?? [];
    if (version !== undefined && earlier.some((each) => each.version === version)) return undefined;
    // A copy cannot change between its hash and its reading.
    const path = await files.open(url, { isCopied: true });
    const now = {
      name,
      digest: await files.digestOf(path),
      bytes: (await stat(path)).size,
      at: Math.max(0, ...earlier.map(({ at }) => at + 1)),
      version,
    };
    const same = earlier.find(({ digest }) => digest === now.digest);
    if (same && version === undefined) return undefined;
    this.isChanged = true;
    this.byName.set(name, isAppend ? [...earlier.filter((each) => each !== same), now] : [now]);
    if (same) return undefined;
    return { ...file, loadedBytes: isAppend ? await this.loadedStart(url, path, now, earlier) : undefined };
  }

  /** Of a file that has only grown: how much of it was loaded. */
  private async loadedStart(
    url: string,
    path: string,
    now: Loaded,
    earlier: readonly Loaded[],
  ): Promise<number | undefined> {
    const shorter = earlier.filter(({ bytes }) => bytes > 0 && bytes < now.bytes).sort((a, b) => b.at - a.at);
    for (const { bytes, digest } of shorter.slice(0, MOST_TRIED)) {
      if ((await this.session.files.digestOf(path, bytes)) !== digest) continue;
      const around = await buffer(createReadStream(path, { start: Math.max(bytes - 2, 0), end: bytes + 1 }));
      if (compressionOf(url) || /[\r\n]/.test(around.toString("latin1", 1, 3)) || around.includes("\n\0")) return bytes;
      throw new JobFailure(
        "FileChanged",
        `${url} was loaded while it was still being written, so the last record of that load is cut short in the target. Delete that load's records there, and give the file a new name.`,
      );
    }
    return undefined;
  }
}

/** As the definition writes it, so that it is the same wherever the project lies. */
const nameOf = (url: string): string => posix.normalize(url).replace(/^(\w+):\/(?!\/)/, "$1://");
