import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { stat, symlink } from "node:fs/promises";
import { join } from "node:path";
import type { ObjectName, Staged } from "../aws/files.ts";
import { JobFailure } from "./failure.ts";
import type { JobTools } from "./job-type.ts";
import { locationOf, stageLocally } from "./locations.ts";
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
  /** The ETag of each object that was read, or null for one that was looked for in vain. */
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

  /** A path at which the file can be read as the job last wrote it, or else as it was. Undefined if there is none. */
  async find(url: string): Promise<string | undefined> {
    const id = this.idOf(url);
    if (this.written.has(id)) return this.written.get(id)?.path;
    if (!this.readable.has(id)) this.readable.set(id, this.fetch(url));
    return this.readable.get(id);
  }

  async open(url: string): Promise<string> {
    const path = await this.find(url);
    if (path === undefined) throw this.missing(url);
    if (!this.written.has(this.idOf(url))) this.sources.set(this.idOf(url), path);
    return path;
  }

  missing(url: string): JobFailure {
    const location = this.locationOf(url);
    return new JobFailure("FileNotFound", `There is no file ${"path" in location ? location.path : url}.`);
  }

  /** Makes the scratch file at `path` the content of `url`, once the job has succeeded. */
  put(url: string, path: string, { isRepeatable = !this.readable.has(this.idOf(url)) } = {}): void {
    this.written.set(this.idOf(url), { url, location: this.locationOf(url), path, isRepeatable });
  }

  /** Does all the work of writing, in the order in which the files were first put, but shows nothing yet. */
  async *stageAll(): AsyncGenerator<StagedFile> {
    for (const [id, { url, location, path, isRepeatable }] of this.written) {
      const staged = await ("path" in location
        ? stageLocally(path, location.path)
        : this.stageInS3(path, location, this.seen.get(id)));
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

  /** Of two jobs that read an object and put a changed copy back, the later would undo the earlier. So it fails. */
  private async stageInS3(path: string, location: ObjectName, seen?: string | null): Promise<Staged> {
    const { services, signal } = this.tools;
    const fail = this.failure("WriteError", location, "written");
    const staged = await services.aws.files.stage(location, path, signal, seen).catch(fail);
    return { commit: () => staged.commit().catch(fail), discard: () => staged.discard() };
  }

  /** S3's own errors do not say which object they are about. */
  private failure(name: string, { Bucket, Key }: ObjectName, verb: string): (cause: Error) => never {
    return (cause) => {
      this.tools.signal.throwIfAborted();
      if (["PreconditionFailed", "ConditionalRequestConflict"].includes(cause.name))
        throw new JobFailure(
          "FileChanged",
          `s3://${Bucket}/${Key} was changed while this job worked on it. Run the job again.`,
          { cause },
        );
      const reason = cause.name === "Error" ? cause.message : `${cause.name}: ${cause.message}`;
      throw new JobFailure(name, `s3://${Bucket}/${Key} cannot be ${verb}. ${reason}`, { cause });
    };
  }

  private async fetch(url: string): Promise<string | undefined> {
    const [location, path] = [this.locationOf(url), this.scratch()];
    if (!("path" in location)) {
      const { services, signal } = this.tools;
      const fail = this.failure("InvalidFile", location, "read");
      const tag = await services.aws.files.download(location, path, signal).catch(fail);
      this.seen.set(this.idOf(url), tag);
      return tag === null ? undefined : path;
    }
    const found = await stat(location.path).catch((error: NodeJS.ErrnoException) => {
      if (error.code === "ENOENT") return undefined;
      throw new JobFailure("InvalidFile", `${url} cannot be read: ${error.message}`, { cause: error });
    });
    if (!found) return undefined;
    if (!found.isFile()) throw new JobFailure("InvalidFile", `${location.path} is a folder or a device. Name a file.`);
    await symlink(location.path, path);
    return path;
  }
}
