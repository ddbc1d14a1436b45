import { execFile } from "node:child_process";
import { mkdir, readdir, rm, statfs } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { isStartedBelow, liveProcesses, signalIfAlive } from "../processes.ts";

// Lambda runs one attempt at a time in a function, and keeps its disk and its processes for the next.

/** The one folder of a sandbox that lasts. What is complete in it has a hash for a name, and is read-only. */
export const KEPT_FOLDER = "environments";
const COMPLETE = /^[0-9a-f]{32}$/;

/** With less of the disk free than this, what is kept goes too. */
const LEAST_FREE_BYTES = 4 * 1024 ** 3;

export async function makeReadOnly(folder: string): Promise<void> {
  await promisify(execFile)("chmod", ["-R", "a-w", folder]);
}

async function removeEach(folder: string, isSpared: (name: string) => boolean): Promise<void> {
  for (const name of (await readdir(folder).catch(() => [])).filter((each) => !isSpared(each))) {
    const remove = (): Promise<void> => rm(join(folder, name), { recursive: true, force: true });
    await remove().catch(() => promisify(execFile)("chmod", ["-R", "u+rwx", join(folder, name)]).then(remove));
  }
}

/** Comes before each attempt, since the last may have been killed before it could clean up. Gives it an empty HOME. */
export async function resetSandbox(sandbox: string): Promise<void> {
  for (const each of liveProcesses()) if (isStartedBelow(sandbox, each)) signalIfAlive(each.pid, "SIGKILL");
  await removeEach(sandbox, (name) => name === KEPT_FOLDER);
  const { bavail, bsize } = await statfs(sandbox);
  await removeEach(join(sandbox, KEPT_FOLDER), (name) => COMPLETE.test(name) && bavail * bsize >= LEAST_FREE_BYTES);
  await mkdir((process.env.HOME = join(sandbox, "home")));
}
