import type { Key } from "../../aws/table.ts";
import type { Page, PageRequest } from "../../base/page.ts";
import type { JobDefinition } from "../../core/definition/catalog-job.ts";
import { FORMAT } from "../../core/definition/migrations.ts";
import { NAME } from "../../core/definition/name-schema.ts";
import type { Kind } from "../../core/definition/outcomes.ts";
import type { StoredDefinition } from "../definitions.ts";
import { VERSION_PREFIX, versionSortKey } from "../keys.ts";
import { IS_NEW, Repository, unlessLaterVersion } from "../repository.ts";

// A job has no draft: its versions are all there is. The list holds a copy of what the latest says of it.

export interface JobSummary extends Pick<JobDefinition, "name" | "island" | "module" | "type" | "description"> {
  kind: Kind;
  version: number;
  publishedAt: number;
}

export interface JobRow extends JobSummary {
  definition: StoredDefinition;
  /** Of its code. */
  archive?: string;
}

const USER = "USER#";
const LIST = "JOBS";
const LISTED = "JOB#";

function partitionOf(name: string): string {
  return `JOB#${name.toLowerCase()}`;
}

function listKey(name: string): Key {
  return { pk: LIST, sk: LISTED + name.toLowerCase() };
}

export class Jobs extends Repository {
  /** By default the latest version. */
  async find(name: string, version?: number): Promise<JobRow | undefined> {
    if (!NAME.test(name)) return undefined;
    if (version === undefined) return (await this.pageOfVersions(name, { limit: 1 })).items[0];
    return this.table.get<JobRow>({ pk: partitionOf(name), sk: versionSortKey(version) });
  }

  /** The newest first. */
  pageOfVersions(name: string, page: PageRequest): Promise<Page<JobRow>> {
    return this.table.page<JobRow>(partitionOf(name), VERSION_PREFIX, { ...page, descending: true });
  }

  eachVersion(name: string): AsyncGenerator<JobRow> {
    return this.table.each<JobRow>(partitionOf(name), VERSION_PREFIX);
  }

  /** By name, from the one after `after`, which is a name in lower case. */
  eachListed(after?: string): AsyncGenerator<JobSummary> {
    return this.table.each<JobSummary>(LIST, LISTED, { after });
  }

  /** False if its number is taken. */
  addVersion(row: JobRow): Promise<boolean> {
    return this.table.put(
      { ...row, format: FORMAT, pk: partitionOf(row.name), sk: versionSortKey(row.version) },
      IS_NEW,
    );
  }

  /** Makes this version the job's line in the list, unless a later one is. */
  async showInList(summary: JobSummary): Promise<void> {
    await this.table.put({ ...summary, format: FORMAT, ...listKey(summary.name) }, unlessLaterVersion(summary.version));
  }

  /** Noted before the pipeline is published, and never taken back: a note says only where to look. */
  async noteUser(job: string, pipeline: string): Promise<void> {
    await this.table.put({ pk: partitionOf(job), sk: USER + pipeline.toLowerCase(), pipeline });
  }

  usersOf(job: string): AsyncGenerator<{ pipeline: string }> {
    return this.table.each(partitionOf(job), USER);
  }

  /** The latest version goes last, so that a repeat after a crash still finds the job. */
  async remove(name: string): Promise<void> {
    await this.table.delete(listKey(name));
    for await (const { pk, sk } of this.table.each<Key>(partitionOf(name), "")) await this.table.delete({ pk, sk });
  }
}
