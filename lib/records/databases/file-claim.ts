import { stat } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { JobFailure } from "../../job-kit/failure.ts";
import type { Session, Transaction } from "../session.ts";

const WAIT_MS = 20;
/** The paths that jobs of this process are changing. */
const claimed = new Set<string>();

async function stampOf(path: string): Promise<string> {
  const found = await stat(path, { bigint: true }).catch(() => undefined);
  return found ? `${found.ino} ${found.size} ${found.mtimeNs}` : "";
}

/**
 * Of two jobs that read a local file and put a changed copy back, the later would undo the earlier. Jobs of one process
 * take turns, and a job fails if something else has changed the file since it was read.
 */
export class FileClaim implements Transaction {
  /** Set once there is a changed copy. */
  isChanged = false;
  private stamp?: string;
  private turn?: Promise<void>;
  private isHeld = false;

  private constructor(private readonly path?: string) {}

  /** To be called before the file is read. */
  static async on(session: Session, url: string, purpose: "read" | "write"): Promise<FileClaim> {
    const location = session.files.locationOf(url);
    const path = "path" in location ? location.path : undefined;
    const claim = await session.transaction(`claim ${session.files.idOf(url)}`, () =>
      Promise.resolve(new FileClaim(path)),
    );
    if (path === undefined) return claim;
    if (purpose === "write") await (claim.turn ??= claim.take(path, session.tools.signal));
    claim.stamp ??= await stampOf(path);
    return claim;
  }

  async commit(): Promise<void> {
    if (this.path !== undefined && this.isChanged && (await stampOf(this.path)) !== this.stamp)
      throw new JobFailure("FileChanged", `${this.path} was changed while this job worked on it. Run the job again.`);
  }

  close(): Promise<void> {
    if (this.isHeld) claimed.delete(this.path as string);
    return Promise.resolve();
  }

  private async take(path: string, signal: AbortSignal): Promise<void> {
    while (claimed.has(path)) await sleep(WAIT_MS, undefined, { signal });
    claimed.add(path);
    this.isHeld = true;
  }
}
