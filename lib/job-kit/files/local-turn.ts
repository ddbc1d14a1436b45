import { stat } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { fileChanged } from "./stored-file.ts";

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
export class LocalTurn {
  private stamp?: string;
  private turn?: Promise<void>;
  private isHeld = false;

  constructor(private readonly path: string) {}

  /** Comes before the file is read. Jobs take their turns in the order of the files' ids, so none wait in a circle. */
  async begin(purpose: "read" | "write", signal: AbortSignal): Promise<void> {
    if (purpose === "write") await (this.turn ??= this.take(signal));
    this.stamp ??= await stampOf(this.path);
  }

  async refuseIfChanged(): Promise<void> {
    if ((await stampOf(this.path)) !== this.stamp) throw fileChanged(this.path);
  }

  end(): void {
    if (this.isHeld) claimed.delete(this.path);
  }

  private async take(signal: AbortSignal): Promise<void> {
    while (claimed.has(this.path)) await sleep(WAIT_MS, undefined, { signal });
    claimed.add(this.path);
    this.isHeld = true;
  }
}
