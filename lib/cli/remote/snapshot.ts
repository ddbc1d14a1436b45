import type { CatalogJob } from "../../definition/catalog-job.ts";
import { NAME } from "../../definition/name-schema.ts";
import type { Client, Reply } from "./client.ts";
import { draftReply, jobReply, versionReply } from "./replies.ts";
import type { Draft, Version } from "./replies.ts";

/** The server's pipelines and jobs as they are before a push. Each thing is read once. */
export class Snapshot {
  private readonly drafts = new Map<string, Reply<Draft> | undefined>();
  private readonly versions = new Map<string, Version | undefined>();
  private readonly jobs = new Map<string, CatalogJob | undefined>();

  constructor(private readonly client: Client) {}

  async draft(name: string): Promise<Reply<Draft> | undefined> {
    const key = name.toLowerCase();
    if (NAME.test(name) && !this.drafts.has(key))
      this.drafts.set(key, await this.client.find(["pipelines", name], draftReply));
    return this.drafts.get(key);
  }

  /** By default the latest. */
  async job(name: string, version?: number): Promise<CatalogJob | undefined> {
    const key = `${name.toLowerCase()}@${version}`;
    if (!this.jobs.has(key)) this.jobs.set(key, (await this.client.find(["jobs", name], jobReply, { version }))?.value);
    return this.jobs.get(key);
  }

  /** By default the latest. */
  async version(name: string, wanted?: number): Promise<Version | undefined> {
    const version = wanted ?? (await this.draft(name))?.value.latestVersion;
    if (version === undefined) return undefined;
    const key = `${name.toLowerCase()}@${version}`;
    if (!this.versions.has(key))
      this.versions.set(key, (await this.client.find(["pipelines", name, "versions", version], versionReply))?.value);
    return this.versions.get(key);
  }
}
