import type { ObjectName, Staged } from "../../aws/files.ts";
import { JobFailure } from "../failure.ts";
import type { JobTools } from "../job-type.ts";
import { fileChanged } from "./stored-file.ts";
import type { Entry, StoredFile } from "./stored-file.ts";

export class S3File implements StoredFile {
  constructor(
    private readonly name: ObjectName,
    private readonly tools: Pick<JobTools, "services" | "signal">,
  ) {}

  fetch(path: string): Promise<string | null> {
    const { services, signal } = this.tools;
    return services.aws.files.download(this.name, path, signal).catch(this.failure("InvalidFile", "read"));
  }

  /** Of two jobs that read an object and put a changed copy back, the later would undo the earlier. So it fails. */
  async stage(path: string, seen?: string | null): Promise<Staged> {
    const { services, signal } = this.tools;
    const fail = this.failure("WriteError", "written");
    const staged = await services.aws.files.stage(this.name, path, signal, seen).catch(fail);
    return { commit: () => staged.commit().catch(fail), discard: () => staged.discard() };
  }

  remove(seen?: string | null): Promise<void> {
    return this.tools.services.aws.files
      .remove(this.name, seen ?? undefined)
      .catch(this.failure("WriteError", "deleted"));
  }

  async *list(start: string, isDeep: boolean): AsyncGenerator<Entry> {
    const { services, signal } = this.tools;
    const { Bucket, Key: folder } = this.name;
    try {
      for await (const { key, modified = 0, tag } of services.aws.files.list(Bucket, folder + start, isDeep, signal)) {
        const name = key.slice(folder.length);
        // An object whose key ends in a slash is how some tools show an empty folder.
        if (!key.endsWith("/")) yield { name, modified, version: tag };
        else if (tag === undefined) yield { name: name.slice(0, -1), modified, isFolder: true };
      }
    } catch (error) {
      this.failure("InvalidFile", "listed")(error as Error);
    }
  }

  /** S3's own errors do not say which object they are about. */
  private failure(name: string, verb: string): (cause: Error) => never {
    const url = `s3://${this.name.Bucket}/${this.name.Key}`;
    return (cause) => {
      this.tools.signal.throwIfAborted();
      if (["PreconditionFailed", "ConditionalRequestConflict"].includes(cause.name)) throw fileChanged(url, cause);
      const reason = cause.name === "Error" ? cause.message : `${cause.name}: ${cause.message}`;
      throw new JobFailure(name, `${url} cannot be ${verb}. ${reason}`, { cause });
    };
  }
}
