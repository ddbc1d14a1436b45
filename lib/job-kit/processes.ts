import { existsSync, readdirSync, readFileSync } from "node:fs";

// What Linux tells of this machine's processes. Other systems have no /proc, and seem to have none.

export interface LiveProcess {
  pid: number;
  group: number;
  session: number;
}

/** Empty if the process has ended, or is another user's. */
function readOf(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

/** Zombies are left out, which a signal could not tell from the living. */
export function liveProcesses(): LiveProcess[] {
  const pids = existsSync("/proc/self/stat") ? readdirSync("/proc").filter((name) => /^\d+$/.test(name)) : [];
  return pids.map(Number).flatMap((pid) => {
    const [state, , group, session] = readOf(pid, "stat")
      .replace(/^.*\) /s, "")
      .split(" ");
    return state && state !== "Z" ? { pid, group: Number(group), session: Number(session) } : [];
  });
}

/** A daemon leaves its script's session, but keeps the script's variables. */
export function isStartedBelow(folder: string, { pid }: LiveProcess): boolean {
  return `\0${readOf(pid, "environ")}`.includes(`\0STEPYARD_INPUT=${folder}/`);
}

/** A negative target is a group. */
export function signalIfAlive(target: number, name: NodeJS.Signals): void {
  try {
    process.kill(target, name);
  } catch {
    // It has ended meanwhile.
  }
}
