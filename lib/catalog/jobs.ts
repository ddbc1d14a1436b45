import { randomUUID } from "node:crypto";
import { may } from "../access.ts";
import type { Caller } from "../access.ts";
import { digest } from "../aws/names.ts";
import type { Key, Page, PageRequest } from "../aws/table.ts";
import type { CatalogJob, JobDefinition } from "../definition/catalog-job.ts";
import type { Reference } from "../definition/children.ts";
import { FORMAT } from "../definition/migrations.ts";
import { NAME } from "../definition/name-schema.ts";
import { quote } from "../definition/problems.ts";
import { Conflict, NotFound } from "../errors.ts";
import { JOB_SPECS } from "../jobs/registry.ts";
import type { Services } from "../services.ts";
import { discardDefinitions } from "./discards.ts";
import { loadDefinition, storeDefinition } from "./stored-definition.ts";
import type { StoredDefinition } from "./stored-definition.ts";
import { VERSION_PREFIX, versionSortKey } from "./version-key.ts";

// A job has no draft: its versions are all there is. The list holds a copy of what the latest says of it.

export interface JobSummary extends Pick<JobDefinition, "name" | "island" | "module" | "type" | "description"> {
  kind: string;
  version: number;
  publishedAt: number;
}

export interface JobItem extends Key, JobSummary {
  format: number;
  definition: StoredDefinition;
}

interface UserItem extends Key {
  pipeline: string;
}

export type JobFilter = Partial<Record<"q" | "type" | "kind" | "island" | "module", string>>;

const USER = "USER#";
const LIST = "JOBS";
const LISTED = "JOB#";
/** A search reads no more jobs than this for one page, which may therefore be short though more follow. */
const MOST_EXAMINED = 2000;

function jobPartition(name: string): string {
  return `JOB#${name.toLowerCase()}`;
}

function keyOf(name: string, version: number): Key {
  return { pk: jobPartition(name), sk: versionSortKey(version) };
}

function listKey(name: string): Key {
  return { pk: LIST, sk: LISTED + name.toLowerCase() };
}

function mayUse(caller: Caller, { island, module }: JobSummary): boolean {
  return may(caller, "viewer", island, module);
}

/** The newest first. */
export function jobVersions({ aws }: Services, name: string, page: PageRequest): Promise<Page<JobItem>> {
  return aws.table.page<JobItem>(jobPartition(name), VERSION_PREFIX, { ...page, descending: true });
}

export function eachJobVersion({ aws }: Services, name: string): AsyncGenerator<JobItem> {
  return aws.table.each<JobItem>(jobPartition(name), VERSION_PREFIX);
}

async function findItem(services: Services, name: string, version?: number): Promise<JobItem | undefined> {
  if (!NAME.test(name)) return undefined;
  if (version !== undefined) return services.aws.table.get<JobItem>(keyOf(name, version));
  return (await jobVersions(services, name, { limit: 1 })).items[0];
}

/** By default the latest version. What the caller may not use is not there. */
export async function getJob(services: Services, caller: Caller, name: string, version?: number): Promise<JobItem> {
  const item = await findItem(services, name, version);
  if (item && mayUse(caller, item)) return item;
  throw new NotFound(`There is no job ${quote(version === undefined ? name : `${name}@${version}`)}.`);
}

export async function loadJob(services: Services, { definition, version }: JobItem): Promise<CatalogJob> {
  return { definition: await loadDefinition<JobDefinition>(services, definition), version };
}

export async function findJob(
  services: Services,
  caller: Caller,
  { name, version }: Reference,
): Promise<CatalogJob | undefined> {
  const item = await findItem(services, name, version);
  return item && mayUse(caller, item) ? loadJob(services, item) : undefined;
}

/** Each version is an owner, so a job that takes a deleted one's name shares nothing with it. */
async function storeJob(services: Services, { name, island }: JobDefinition, json: string): Promise<StoredDefinition> {
  const definition = await storeDefinition(services, { id: digest(randomUUID(), 16), island }, json);
  // A racing call may take the version's number.
  await discardDefinitions(services, { kind: "job", island, name }, definition);
  return definition;
}

/** A job that equals its latest version gives that version. Safe to repeat after a crash at any point. */
export async function publishJob(services: Services, job: JobDefinition): Promise<{ item: JobItem; created: boolean }> {
  const { name, island, module, type, description } = job;
  const { table } = services.aws;
  const json = JSON.stringify(job);
  const kind =
    typeof job.kind === "string" ? job.kind : (JOB_SPECS.find(({ type }) => type === job.type)?.kind ?? "processing");
  for (;;) {
    const latest = await findItem(services, name);
    if (latest && (latest.name !== name || latest.island !== island || latest.module !== module))
      throw new Conflict(`The name ${quote(name)} is taken, and a job's name, island and module cannot change.`);
    const created = !latest || JSON.stringify(await loadDefinition(services, latest.definition)) !== json;
    const version = (latest?.version ?? 0) + Number(created);
    const publishedAt = latest && !created ? latest.publishedAt : services.clock.now();
    const summary = { format: FORMAT, name, island, module, type, kind, description, version, publishedAt };
    const definition = latest && !created ? latest.definition : await storeJob(services, job, json);
    const item: JobItem = { ...keyOf(name, version), ...summary, definition };
    if (created && !(await table.put(item, { when: "attribute_not_exists(pk)" }))) continue;
    await table.put(
      { ...listKey(name), ...summary },
      { when: "attribute_not_exists(pk) OR #version <= :version", values: { version } },
    );
    return { item, created };
  }
}

/** By name. A cursor never names a job that the caller may not see. */
export async function listJobs(
  { aws }: Services,
  caller: Caller,
  { q = "", ...exact }: JobFilter,
  { after, limit }: PageRequest,
): Promise<Page<JobSummary>> {
  const items: JobSummary[] = [];
  const matches = (job: JobSummary): boolean =>
    job.name.toLowerCase().includes(q.toLowerCase()) &&
    Object.entries(exact).every(([key, wanted]) => job[key as keyof typeof exact] === wanted);
  let [examined, last] = [0, after];
  for await (const job of aws.table.each<JobSummary>(LIST, LISTED, { after })) {
    if (!mayUse(caller, job)) continue;
    if (items.length === limit || examined++ === MOST_EXAMINED) return { items, next: last };
    if (matches(job)) items.push(job);
    last = job.name.toLowerCase();
  }
  return { items };
}

/** Noted before the pipeline is published, and never struck off: a note says only where to look. */
export async function noteUser({ aws }: Services, job: string, pipeline: string): Promise<void> {
  const item: UserItem = { pk: jobPartition(job), sk: USER + pipeline.toLowerCase(), pipeline };
  await aws.table.put(item);
}

export function usersOf({ aws }: Services, job: string): AsyncGenerator<UserItem> {
  return aws.table.each<UserItem>(jobPartition(job), USER);
}

/** The latest version goes last, so that a repeat after a crash still finds the job. */
export async function removeJob(services: Services, name: string): Promise<void> {
  const { table } = services.aws;
  for await (const { island, definition } of eachJobVersion(services, name))
    await discardDefinitions(services, { kind: "job", island, name }, definition);
  await table.delete(listKey(name));
  for await (const { pk, sk } of table.each<Key>(jobPartition(name), "")) await table.delete({ pk, sk });
}
