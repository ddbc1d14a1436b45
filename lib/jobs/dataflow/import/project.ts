import { readFileSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { formatBytes, LIMITS } from "../../../base/limits.ts";
import { InvalidInput, quote } from "../../../base/problems.ts";
import { undecided } from "./remarks.ts";
import { readXml, textOf } from "./xml.ts";
import type { Element } from "./xml.ts";

export const WORKSPACE = "workspace.prm";

function sizeOf(path: string): number | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() ? stats.size : undefined;
  } catch {
    return undefined;
  }
}

function rootOf(folder: string): string {
  const above = [folder];
  for (const each of above) if (dirname(each) !== each) above.push(dirname(each));
  const marked = above.find((each) => sizeOf(join(each, WORKSPACE)) !== undefined);
  return marked ?? (basename(folder) === "graph" ? dirname(folder) : folder);
}

/** The files that a graph names. Clover resolves their paths against the project's folder, and not the graph's. */
export class Project {
  readonly root: string;
  private readonly folder: string;
  private bytesLeft = LIMITS.codeBytes;

  constructor(graphFile: string) {
    this.folder = dirname(resolve(graphFile));
    this.root = rootOf(this.folder);
  }

  has(url: string): boolean {
    return this.pathOf(url) !== undefined;
  }

  text(url: string, charset?: string): string {
    if (/^(?!file:)[a-z][\w+]+:/i.test(url))
      undecided("It names a remote file. Copy that into the project, and import again.");
    const path =
      this.pathOf(url) ??
      undecided(`The file ${quote(url)} is not in the project's folder. Put it there, and import again.`);
    const size = sizeOf(path) ?? 0;
    if (size > LIMITS.definitionBytes || (this.bytesLeft -= size) < 0)
      undecided(
        `The file ${quote(url)} is past the limit of ${formatBytes(LIMITS.definitionBytes)} for one file, or ${formatBytes(LIMITS.codeBytes)} for all. Make it smaller, and import again.`,
      );
    return readable(`The file ${quote(url)}`, () => textOf(readFileSync(path), charset));
  }

  private pathOf(url: string): string | undefined {
    const path = url.replace(/^file:(\/\/)?/, "").replaceAll("\\", "/");
    return [this.root, this.folder].map((folder) => resolve(folder, path)).find((each) => sizeOf(each) !== undefined);
  }
}

/** For XML beside or within the graph, whose faults do not stop the rest of the import. */
export const innerXml = (subject: string, text: string): Element => readable(subject, () => readXml(text));

function readable<T>(subject: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const [problem] = error instanceof InvalidInput ? error.problems : [];
    const place = problem?.line ? ` at line ${problem.line}` : "";
    return undecided(
      `${subject} cannot be read${place}. ${problem?.message ?? code ?? message} Mend it, and import again.`,
    );
  }
}
