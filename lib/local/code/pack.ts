import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import picomatch from "picomatch";
import { digest } from "../../base/digest.ts";
import { formatBytes, LIMITS } from "../../base/limits.ts";
import { quote, refuse } from "../../base/problems.ts";
import type { Finding, Locate, Path } from "../../base/problems.ts";
import { pinSchema } from "../../core/definition/code-schema.ts";
import type { CodeFile, Pin } from "../../core/definition/code-schema.ts";
import { codeNamedIn, withPin } from "../../core/definition/code.ts";
import type { NamedCode, NamedFile } from "../../core/definition/code.ts";
import type { JobSpec } from "../../core/definition/job-spec.ts";
import { inFile } from "../../core/definition/source-file.ts";
import type { SourceFile } from "../../core/definition/source-file.ts";
import { decodeText } from "../../core/definition/source.ts";
import { archiveOf } from "../../job-kit/code/archive.ts";
import { CodeFolder } from "./folder.ts";
import type { CodeEntry } from "./folder.ts";

/** A definition's files, ready to be uploaded. */
export interface Packed {
  pinned: Pin;
  content: Buffer;
}

const LEFT_OUT = "Check the path. Hidden files, what git ignores and links that leave the folder are left out.";

/** What a pattern matches. Only the folder that its plain beginning names is read. Gives a reason if that is left out. */
function matching(folder: CodeFolder, pattern: string): Iterable<CodeEntry> | string {
  const plain = folder.find(pattern);
  const { base, isGlob } = picomatch.scan(pattern, { unescape: true });
  if (!isGlob || typeof plain !== "string") return typeof plain === "string" ? plain : folder.filesAt(plain);
  const start = folder.find(base);
  if (typeof start === "string") return "matches no file";
  const isMatch = matcherOf(pattern);
  return (function* (): Generator<CodeEntry> {
    for (const entry of folder.filesAt(start)) if (isMatch(entry.path)) yield entry;
  })();
}

/** A pattern that matches a folder matches all that is in it. */
function matcherOf(pattern: string): (path: string) => boolean {
  const isMatch = picomatch(pattern.replace(/(?<=.)\/+$/, "") || ".");
  return (path) => path.split("/").some((_, i, parts) => isMatch(parts.slice(0, i + 1).join("/")));
}

/** Stops at a limit before it has read any file. */
function choose(source: SourceFile, { patterns, files }: NamedCode): CodeEntry[] {
  const folder = new CodeFolder(dirname(source.file));
  const chosen = new Map<string, CodeEntry>();
  const findings: Finding[] = [];
  let bytes = 0;
  const take = (entry: CodeEntry, path: Path): void => {
    if (!chosen.has(entry.path)) bytes += entry.stats.size;
    chosen.set(entry.path, entry);
    if (bytes <= LIMITS.codeBytes && chosen.size <= LIMITS.codeFiles) return;
    const limit = bytes > LIMITS.codeBytes ? formatBytes(LIMITS.codeBytes) : `${LIMITS.codeFiles} files`;
    const message = `With ${quote(entry.path)}, the code is larger than the limit of ${limit}.`;
    const remedy = "Leave files out with a pattern like !src/tests. Keep data in a bucket.";
    refuse([{ code: "too-large", path, message, remedy }], source.locate);
  };

  const exclusions = patterns.filter((each) => /^!./.test(each)).map((each) => matcherOf(each.slice(1)));
  for (const [i, pattern] of patterns.entries()) {
    if (pattern.startsWith("!")) continue;
    const found = matching(folder, pattern);
    let count = 0;
    for (const entry of typeof found === "string" ? [] : found) {
      count++;
      if (!exclusions.some((excludes) => excludes(entry.path))) take(entry, ["code", i]);
    }
    const message = `${quote(pattern)} ${typeof found === "string" ? found : "matches no file"}.`;
    if (count === 0) findings.push({ code: "missing-file", path: ["code", i], message, remedy: LEFT_OUT });
  }
  for (const { file, path } of files) {
    const found = folder.find(file);
    const fault =
      typeof found === "string"
        ? found
        : !found.stats.isFile()
          ? "is a folder"
          : found.path !== file && `must be written as ${quote(found.path)}`;
    if (fault) findings.push({ code: "missing-file", path, message: `${quote(file)} ${fault}.`, remedy: LEFT_OUT });
    else take(found as CodeEntry, path);
  }
  if (findings.length > 0) refuse(findings, source.locate);
  return [...chosen.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** Bash would take a carriage return as part of each line's last word. Other files may be data, and keep their bytes. */
function asSavedOnUnix(path: string, content: Buffer, { files }: NamedCode): Buffer {
  const isNamed = /\.(ba)?sh$/.test(path) || files.some(({ file }) => file === path);
  const isScript = isNamed || /^\uFEFF?#!/.test(content.toString("utf8", 0, 5));
  if (!isScript || content.includes(0)) return content;
  return Buffer.from(content.toString("latin1").replace(/^\xEF\xBB\xBF|\r(?=\n)/g, ""), "latin1");
}

function readFiles(source: SourceFile, named: NamedCode): CodeFile[] {
  try {
    return choose(source, named).map(({ path, real, stats }) => ({
      path,
      content: asSavedOnUnix(path, readFileSync(real), named),
      isExecutable: (stats.mode & 0o100) !== 0,
    }));
  } catch (error) {
    const { syscall, message } = error as NodeJS.ErrnoException;
    if (!syscall) throw error;
    const finding = { code: "unreadable", path: ["code"], message: `The code cannot be read: ${message}.` };
    return refuse([{ ...finding, remedy: "Check its permissions, or leave it out." }], source.locate);
  }
}

function textOf({ file, path }: NamedFile, files: readonly CodeFile[], locate?: Locate): string {
  const { content } = files.find((each) => each.path === file) as CodeFile;
  const fault = (code: string, message: string, remedy: string): never =>
    refuse([{ code, path, message: `${quote(file)} ${message}.`, remedy }], locate);
  if (content.length > LIMITS.definitionBytes)
    fault("too-large", `is larger than the limit of ${formatBytes(LIMITS.definitionBytes)}`, "Split it.");
  if (!isUtf8(content) || content.includes(0)) fault("encoding", "is not UTF-8", "Save it as UTF-8.");
  return decodeText(content);
}

/** Undefined if the definition names no code. Throws InvalidInput if what it names is not there. */
export async function packCode(source: SourceFile, jobs: readonly JobSpec[]): Promise<Packed | undefined> {
  const named = codeNamedIn(source.value, jobs);
  if (!named) return undefined;
  // A run that was saved as a test has its pin but no files, and needs none: each of its jobs has a mock.
  const saved = source.isWholeFile
    ? undefined
    : pinSchema.safeParse((source.value as { pinned?: unknown }).pinned).data;
  const files = saved ? [] : readFiles(source, named);
  const content = await archiveOf(files);
  const archive = digest(content, 64);
  if (saved) return { content, pinned: { ...saved, archive } };

  const hashOf = (file: CodeFile): string => digest(file.content, 16) + (file.isExecutable ? " +x" : "");
  const texts = named.files
    .filter(({ isText }) => isText)
    .map((each) => [each.file, textOf(each, files, source.locate)] as const);
  const includes = named.including
    .map(({ name, filesOf }) => [name, filesOf(files)] as const)
    .filter(([, paths]) => paths.length > 0);
  const pinned = {
    archive,
    ...(named.patterns.length > 0 && { code: named.patterns }),
    files: Object.fromEntries(files.map((file) => [file.path, hashOf(file)])),
    ...(texts.length > 0 && { texts: Object.fromEntries(texts) }),
    ...(includes.length > 0 && { includes: Object.fromEntries(includes) }),
  };
  return { content, pinned };
}

export async function withItsCode<T extends SourceFile>(source: T, jobs: readonly JobSpec[]): Promise<T> {
  return withPin(source, (await inFile(source.file, () => packCode(source, jobs)))?.pinned);
}
