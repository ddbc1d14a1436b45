import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { extract, pack } from "tar-stream";
import { quote } from "../../base/problems.ts";
import type { CodeFile } from "../../core/definition/code-schema.ts";
import { JobFailure } from "../failure.ts";

const modeOf = ({ isExecutable }: CodeFile): number => (isExecutable ? 0o755 : 0o644);

/** A tar file with no times, owners or compression, so that the same files give the same bytes on every machine. */
export function archiveOf(files: readonly CodeFile[]): Promise<Buffer> {
  const tar = pack();
  for (const file of files.toSorted((a, b) => (a.path < b.path ? -1 : 1)))
    tar.entry({ name: file.path, mode: modeOf(file), mtime: new Date(0) }, file.content);
  tar.finalize();
  return buffer(tar);
}

/** Any editor can upload an archive, so nothing but plain files inside the folder is taken from one. */
export async function filesInArchive(archive: Buffer): Promise<CodeFile[]> {
  const tar = extract();
  const files: CodeFile[] = [];
  tar.end(archive);
  for await (const entry of tar) {
    const { name: path, type, mode = 0 } = entry.header;
    if (type !== "file" || path.split("/").some((part) => /^\.{0,2}$/.test(part)))
      throw new JobFailure("InvalidCode", `The archive holds ${quote(path)}, which is not a file inside its folder.`);
    files.push({ path, content: await buffer(entry), isExecutable: (mode & 0o100) !== 0 });
  }
  return files;
}

/** For many small files, Node's asynchronous calls take several times as long. */
export function writeFiles(folder: string, files: readonly CodeFile[]): void {
  for (const each of new Set([".", ...files.map(({ path }) => dirname(path))]))
    mkdirSync(join(folder, each), { recursive: true });
  for (const file of files) writeFileSync(join(folder, file.path), file.content, { mode: modeOf(file) });
}
