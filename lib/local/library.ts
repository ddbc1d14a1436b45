import { readdir } from "node:fs/promises";
import { dirname, join, parse } from "node:path";
import type { Finder } from "../catalog/examine.ts";
import { looksLikeJob } from "../definition/catalog-job.ts";
import type { CatalogJob } from "../definition/catalog-job.ts";
import { cycleThrough } from "../definition/children.ts";
import type { Child, Reference } from "../definition/children.ts";
import { InvalidInput, quote, refuse } from "../definition/problems.ts";
import { readJob } from "../definition/read-job.ts";
import { isRecord } from "../definition/shape.ts";
import { JOB_SPECS } from "../jobs/registry.ts";
import { inFile, readSourceFile } from "./files.ts";
import type { SourceFile } from "./files.ts";

/** Checks a definition, or publishes it, given the way to its own children. */
export type Admit<T extends Child> = (source: SourceFile, find: Finder) => Promise<T>;

function nameOf({ value }: SourceFile): string | undefined {
  return isRecord(value) && typeof value.name === "string" && "steps" in value ? value.name.toLowerCase() : undefined;
}

function jobNameOf({ value }: SourceFile): string | undefined {
  return looksLikeJob(value) ? value.name.toLowerCase() : undefined;
}

/** On a laptop there is no catalog to start from: children are found by name, and each is admitted before its parent. */
export class Library<T extends Child> {
  private readonly admitted = new Map<SourceFile, T>();
  private readonly trail: (string | undefined)[] = [];
  private readonly folders = new Map<string, Promise<Folder>>();

  /** `listed` come before the files beside a parent. Several of one name are its versions, in their order. */
  constructor(
    private readonly admit: Admit<T>,
    private readonly listed: readonly SourceFile[] = [],
  ) {}

  /** All that has been admitted so far. */
  all(): T[] {
    return [...this.admitted.values()];
  }

  async add(source: SourceFile): Promise<T> {
    const known = this.admitted.get(source);
    if (known) return known;
    this.trail.push(nameOf(source));
    const find: Finder = {
      child: (reference) => this.findChild(source, reference),
      job: (reference) => this.findJob(source, reference),
    };
    const admitted = await inFile(source.file, () => this.admit(source, find));
    this.trail.pop();
    this.admitted.set(source, admitted);
    return admitted;
  }

  private async findChild(parent: SourceFile, { name, version }: Reference): Promise<T | undefined> {
    const wanted = name.toLowerCase();
    // The parent's own check finds that it calls itself, and can say on which line.
    if (wanted === nameOf(parent)) return undefined;
    if (this.trail.includes(wanted)) refuse([{ ...cycleThrough(name), path: ["steps"] }], parent.locate);

    const listed = this.listed.filter((source) => nameOf(source) === wanted);
    const versions: T[] = [];
    for (const source of listed) versions.push(await this.add(source));
    // A file has no versions, so it stands for any.
    if (listed.length > 0) return version && !listed[0]?.isWholeFile ? versions[version - 1] : versions.at(-1);

    const file = await this.fileBeside(parent, "pipeline", name);
    return file && this.add(file);
  }

  private async findJob(parent: SourceFile, { name, version = 1 }: Reference): Promise<CatalogJob | undefined> {
    const listed = this.listed.find((source) => jobNameOf(source) === name.toLowerCase());
    const source = listed ?? (await this.fileBeside(parent, "job", name));
    return source && { definition: await inFile(source.file, () => readJob(source, JOB_SPECS)), version };
  }

  private async fileBeside(
    parent: SourceFile,
    kind: "pipeline" | "job",
    name: string,
  ): Promise<SourceFile | undefined> {
    const wanted = name.toLowerCase();
    const { sources, unreadable } = await this.filesBeside(parent);
    const [file, other] = sources.filter((source) => (kind === "job" ? jobNameOf : nameOf)(source) === wanted);
    const broken = file ? undefined : unreadable.get(wanted);
    if (broken) throw broken;
    if (file && other) {
      const message = `Both ${file.file} and ${other.file} define the ${kind} ${quote(name)}.`;
      refuse([{ code: `ambiguous-${kind}`, path: [], message, remedy: "Rename one, or move it to another folder." }]);
    }
    return file;
  }

  private filesBeside({ file }: SourceFile): Promise<Folder> {
    const folder = dirname(file);
    if (!this.folders.has(folder)) this.folders.set(folder, readFolder(folder));
    return this.folders.get(folder) as Promise<Folder>;
  }
}

interface Folder {
  sources: SourceFile[];
  /** A folder also holds data and other tools' files. So a file's problems count only if it is named after a child. */
  unreadable: Map<string, InvalidInput>;
}

async function readFolder(folder: string): Promise<Folder> {
  const found: Folder = { sources: [], unreadable: new Map() };
  for (const name of (await readdir(folder)).filter((each) => /\.(ya?ml|json)$/i.test(each)).sort()) {
    try {
      const source = await readSourceFile(join(folder, name));
      if (nameOf(source) ?? jobNameOf(source)) found.sources.push(source);
    } catch (error) {
      if (!(error instanceof InvalidInput)) throw error;
      found.unreadable.set(parse(name).name.toLowerCase(), error);
    }
  }
  return found;
}
