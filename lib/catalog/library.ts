import { refuse } from "../base/problems.ts";
import { looksLikeJob } from "../core/definition/catalog-job.ts";
import type { CatalogJob } from "../core/definition/catalog-job.ts";
import { cycleThrough } from "../core/definition/children.ts";
import type { Child, Reference } from "../core/definition/children.ts";
import type { JobSpec } from "../core/definition/job-spec.ts";
import { readJob } from "../core/definition/read-job.ts";
import { isRecord } from "../core/definition/shape.ts";
import { inFile } from "../core/definition/source-file.ts";
import type { SourceFile } from "../core/definition/source-file.ts";
import type { Finder } from "./examine.ts";

/** Checks a definition, or publishes it, given the way to its own children. */
export type Admit<T extends Child> = (source: SourceFile, find: Finder) => Promise<T>;

export function pipelineNameIn({ value }: SourceFile): string | undefined {
  return isRecord(value) && typeof value.name === "string" && "steps" in value ? value.name.toLowerCase() : undefined;
}

export function jobNameIn({ value }: SourceFile): string | undefined {
  return looksLikeJob(value) ? value.name.toLowerCase() : undefined;
}

/** Definitions that are not in the catalog yet. Children are found by name, and each is admitted before its parent. */
export class Library<T extends Child> {
  private readonly admitted = new Map<SourceFile, T>();
  private readonly trail: (string | undefined)[] = [];

  /** `listed` come before the files beside a parent. Several of one name are its versions, in their order. */
  constructor(
    protected readonly specs: readonly JobSpec[],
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
    this.trail.push(pipelineNameIn(source));
    const find: Finder = {
      child: (reference) => this.findChild(source, reference),
      job: (reference) => this.findJob(source, reference),
    };
    const admitted = await inFile(source.file, async () => this.admit(await this.withCode(source), find));
    this.trail.pop();
    this.admitted.set(source, admitted);
    return admitted;
  }

  private async findChild(parent: SourceFile, { name, version }: Reference): Promise<T | undefined> {
    const wanted = name.toLowerCase();
    // The parent's own check finds that it calls itself, and can say on which line.
    if (wanted === pipelineNameIn(parent)) return undefined;
    if (this.trail.includes(wanted)) refuse([{ ...cycleThrough(name), path: ["steps"] }], parent.locate);

    const listed = this.listed.filter((source) => pipelineNameIn(source) === wanted);
    const versions: T[] = [];
    for (const source of listed) versions.push(await this.add(source));
    // A file has no versions, so it stands for any.
    if (listed.length > 0) return version && !listed[0]?.isWholeFile ? versions[version - 1] : versions.at(-1);

    const file = await this.fileBeside?.(parent, "pipeline", name);
    return file && this.add(file);
  }

  private async findJob(parent: SourceFile, { name, version = 1 }: Reference): Promise<CatalogJob | undefined> {
    const listed = this.listed.find((source) => jobNameIn(source) === name.toLowerCase());
    const source = listed ?? (await this.fileBeside?.(parent, "job", name));
    return (
      source && {
        definition: await inFile(source.file, async () => readJob(await this.withCode(source), this.specs)),
        version,
      }
    );
  }

  /** The definition with its files pinned. Those that are sent to the server already have that. */
  protected withCode(source: SourceFile): Promise<SourceFile> {
    return Promise.resolve(source);
  }

  /** Finds what is not listed. */
  protected fileBeside?(parent: SourceFile, kind: "pipeline" | "job", name: string): Promise<SourceFile | undefined>;
}
