import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { join } from "node:path";
import type { Staged } from "../aws/files.ts";
import { JobFailure } from "./failure.ts";
import { LocalFile } from "./files/local-file.ts";
import { S3File } from "./files/s3-file.ts";
import type { Entry, StoredFile } from "./files/stored-file.ts";
import type { JobTools } from "./job-type.ts";
import { locationOf } from "./locations.ts";
import type { FileLocation } from "./locations.ts";

export interface StagedFile extends Staged {
  /** The same for all spellings of its `url`. */
  name: string;
  url: string;
  /** Where its new content is. */
  path: string;
  /** Where its old content is, if the job has read that. */
  original?: string;
  /** A retry may write it again. That is not so if the job has read it, since the new content may add to the old. */
  isRepeatable: boolean;
}

/**
 * A job's view of its files. Each has a plain name in the scratch folder, since DuckDB reads patterns into a path.
 * What the job writes stays there until the job has succeeded.
 */
export class JobFiles {
  /** The paths of the files that the job has taken records from, by their ids. Its own work is not among them. */
  readonly sources = new Map<string, string>();
  private count = 0;
  private readonly readable = new Map<string, Promise<string | undefined>>();
  /** The tag of each file that was read, or null for one that was looked for in vain. */
  private readonly seen = new Map<string, string | null>();
  private readonly written = new Map<
    string,
    { url: string; location: FileLocation; path: string; isRepeatable: boolean }
  >();

  constructor(
    private readonly folder: string,
    private readonly island: string,
    private readonly tools: JobTools,
  ) {}

  locationOf(url: string): FileLocation {
    return locationOf(this.tools.services, this.island, url);
  }

  /** The same for all spellings of one file's name. */
  idOf(url: string): string {
    return JSON.stringify(this.locationOf(url));
  }

  /** A new name in the scratch folder. */
  scratch(): string {
    return join(this.folder, `file-${++this.count}`);
  }

  /**
   * A path at which the file can be read as the job last wrote it, or else as it was. Undefined if there is none. That of
   * a local file is a link, unless it `isCopied`.
   */
  async find(url: string, { isCopied = false } = {}): Promise<string | undefined> {
    const id = this.idOf(url);
    if (this.written.has(id)) return this.written.get(id)?.path;
    if (!this.readable.has(id)) this.readable.set(id, this.fetch(url, isCopied));
    return this.readable.get(id);
  }

  async open(url: string, how?: { isCopied: boolean }): Promise<string> {
    const path = await this.find(url, how);
    if (path === undefined) throw this.missing(url);
    if (!this.written.has(this.idOf(url))) this.sources.set(this.idOf(url), path);
    return path;
  }

  missing(url: string): JobFailure {
    const location = this.locationOf(url);
    return new JobFailure("FileNotFound", `There is no file ${"path" in location ? location.path : url}.`);
  }

  /** The entries of a folder, as `StoredFile` gives them. Its `url` is empty, or ends in a slash. */
  list(url: string, start: string, isDeep: boolean): AsyncIterable<Entry> {
    return this.at(locationOf(this.tools.services, this.island, url, true)).list(start, isDeep);
  }

  /** Makes the scratch file at `path` the content of `url`, once the job has succeeded. */
  put(url: string, path: string, { isRepeatable = !this.readable.has(this.idOf(url)) } = {}): void {
    this.written.set(this.idOf(url), { url, location: this.locationOf(url), path, isRepeatable });
  }

  /** Does all the work of writing, in the order in which the files were first put, but shows nothing yet. */
  async *stageAll(): AsyncGenerator<StagedFile> {
    for (const [id, { url, location, path, isRepeatable }] of this.written) {
      const staged = await this.at(location).stage(path, this.seen.get(id));
      yield { ...staged, name: id, url, path, original: await this.readable.get(id), isRepeatable };
    }
  }

  /** The SHA-256 of a file in the scratch folder, or an empty text for no file. */
  async digestOf(path?: string): Promise<string> {
    if (path === undefined) return "";
    const hash = createHash("sha256");
    for await (const chunk of createReadStream(path, { signal: this.tools.signal })) hash.update(chunk as Buffer);
    return hash.digest("hex");
  }

  /** To be called in the end, also after a failure. */
  async close(): Promise<void> {
    await Promise.allSettled(this.readable.values());
  }

  private at(location: FileLocation, isLinked = false): StoredFile {
    return "path" in location ? new LocalFile(location.path, isLinked) : new S3File(location, this.tools);
  }

  private async fetch(url: string, isCopied: boolean): Promise<string | undefined> {
    const path = this.scratch();
    const tag = await this.at(this.locationOf(url), !isCopied).fetch(path);
    this.seen.set(this.idOf(url), tag);
    return tag === null ? undefined : path;
  }
}
