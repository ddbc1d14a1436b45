import { createHash } from "node:crypto";
import {
  closeSync,
  existsSync,
  fstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { Script } from "node:vm";

/** By the path of the source. */
type Entries = Map<string, { digest: string; code: Buffer }>;

const digestOf = (content: string | Buffer): string => createHash("sha256").update(content).digest("hex");
const DIGEST_LENGTH = 64;

/** A cache only saves time, so a home folder that is missing, full or read-only is no fault. */
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Keeps the code that V8 has compiled, in one file for each installation and version of Node. */
export class CodeCache {
  private readonly path?: string;
  private readonly entries: Entries;
  private readonly scripts = new Map<string, { digest: string; script: Script }>();
  private hasMissed = false;

  constructor(installation: string, folder: () => string) {
    const name = digestOf(JSON.stringify([installation, process.version, process.arch])).slice(0, 32);
    const path = (this.path = attempt(() => join(folder(), name)));
    this.entries = (path === undefined ? undefined : attempt(() => readEntries(path))) ?? (new Map() as Entries);
  }

  compile(file: string): Script {
    const source = readFileSync(file);
    // V8 itself compares only the source's length.
    const [digest, entry] = [digestOf(source), this.entries.get(file)];
    const cachedData = entry?.digest === digest ? entry.code : undefined;
    const script = new Script(source.toString(), { filename: file, cachedData });
    this.hasMissed ||= !cachedData || script.cachedDataRejected === true;
    this.scripts.set(file, { digest, script });
    return script;
  }

  /** For the end of the process, since V8 compiles a function only when it is first called. */
  save(): void {
    const { path, entries } = this;
    if (path === undefined || !this.hasMissed) return;
    const draft = `${path}.${process.pid}`;
    attempt(() => {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      for (const file of entries.keys()) if (!existsSync(file)) entries.delete(file);
      for (const [file, { digest, script }] of this.scripts)
        entries.set(file, { digest, code: script.createCachedData() });
      const content = serialize(entries);
      writeFileSync(draft, Buffer.concat([Buffer.from(digestOf(content)), content]), { flag: "wx", mode: 0o600 });
      renameSync(draft, path);
    });
    attempt(() => rmSync(draft, { force: true }));
  }
}

/** V8 would run whatever a damaged file holds, or another user's. */
function readEntries(path: string): Entries | undefined {
  const handle = openSync(path, "r");
  try {
    if (process.getuid && fstatSync(handle).uid !== process.getuid()) return undefined;
    const bytes = readFileSync(handle);
    const content = bytes.subarray(DIGEST_LENGTH);
    return bytes.toString("latin1", 0, DIGEST_LENGTH) === digestOf(content)
      ? (deserialize(content) as Entries)
      : undefined;
  } finally {
    closeSync(handle);
  }
}
