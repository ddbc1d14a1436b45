import type { Staged } from "../../aws/files.ts";
import { JobFailure } from "../failure.ts";

/** What a folder holds. */
export interface Entry {
  /** From the folder, with / between the parts. */
  name: string;
  isFolder?: boolean;
  /** Where the store has links: what all the names of one file or folder have in common. */
  realPath?: string;
  isLink?: boolean;
  /** Of a file that a pattern has found: a matching name that is a link to it. */
  link?: string;
  /** In milliseconds since 1970. */
  modified: number;
  /** Changes whenever the content does. Absent if the store cannot promise that. */
  version?: string;
}

/** A file or a folder where it is kept: on the disk, in S3 or on a server. Errors are JobFailures that name it. */
export interface StoredFile {
  /** Copies the file to `path`. Gives a tag for what was copied, or null if there is no such file. */
  fetch(path: string): Promise<string | null>;
  /** Prepares to make the file at `path` its content. `seen` is what `fetch` gave, if the job has read it. */
  stage(path: string, seen?: string | null): Promise<Staged>;
  /** Does nothing if it is gone, and fails with FileChanged if it is no longer as `seen`. */
  remove(seen?: string | null): Promise<void>;
  /**
   * The entries of a folder whose names begin with `start`, and none if there is no such folder. With `isDeep`, a store
   * may give all the files below a folder in the place of that folder.
   */
  list(start: string, isDeep: boolean): AsyncIterable<Entry>;
}

export const fileChanged = (name: string, cause?: Error): JobFailure =>
  new JobFailure("FileChanged", `${name} was changed while this job worked on it. Run the job again.`, { cause });
