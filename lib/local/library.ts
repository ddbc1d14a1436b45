import { readdir } from "node:fs/promises";
import { dirname, join, parse } from "node:path";
import { InvalidInput, quote, refuse } from "../base/problems.ts";
import { storeArchive } from "../catalog/code.ts";
import { jobNameIn, Library, pipelineNameIn } from "../catalog/library.ts";
import type { Child } from "../core/definition/children.ts";
import { withPin } from "../core/definition/code.ts";
import { nameSchema } from "../core/definition/name-schema.ts";
import { isRecord } from "../core/definition/shape.ts";
import type { SourceFile } from "../core/definition/source-file.ts";
import type { Services } from "../runs/services.ts";
import { packCode } from "./code/pack.ts";
import { readSourceFile } from "./files.ts";

/** Also finds children and jobs in the files beside their parent, and packs the code of each. */
export class FolderLibrary<T extends Child> extends Library<T> {
  private readonly folders = new Map<string, Promise<Folder>>();

  private readonly pinned = new Map<SourceFile, SourceFile>();
  private services?: Services;

  /** For definitions that are to run. */
  storingCodeIn(services: Services): this {
    this.services = services;
    return this;
  }

  protected override async withCode(source: SourceFile): Promise<SourceFile> {
    const known = this.pinned.get(source);
    if (known) return known;
    const packed = await packCode(source, this.specs);
    const island = isRecord(source.value) ? nameSchema.safeParse(source.value.island).data : undefined;
    if (packed && island && this.services)
      await storeArchive(this.services, { island, archive: packed.pinned.archive }, packed.content);
    const pinned = withPin(source, packed?.pinned);
    this.pinned.set(source, pinned);
    return pinned;
  }

  protected override async fileBeside(
    parent: SourceFile,
    kind: "pipeline" | "job",
    name: string,
  ): Promise<SourceFile | undefined> {
    const wanted = name.toLowerCase();
    const { sources, unreadable } = await this.filesBeside(parent);
    const [file, other] = sources.filter((source) => (kind === "job" ? jobNameIn : pipelineNameIn)(source) === wanted);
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
      if (pipelineNameIn(source) ?? jobNameIn(source)) found.sources.push(source);
    } catch (error) {
      if (!(error instanceof InvalidInput)) throw error;
      found.unreadable.set(parse(name).name.toLowerCase(), error);
    }
  }
  return found;
}
