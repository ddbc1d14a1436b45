import { randomUUID } from "node:crypto";
import { digest } from "../base/digest.ts";
import { Conflict, NotFound } from "../base/errors.ts";
import type { Page, PageRequest } from "../base/page.ts";
import { quote } from "../base/problems.ts";
import type { CatalogJob, JobDefinition } from "../core/definition/catalog-job.ts";
import type { Reference } from "../core/definition/children.ts";
import type { Kind } from "../core/definition/outcomes.ts";
import { may } from "../environment/access.ts";
import type { Caller } from "../environment/access.ts";
import type { JobRow, JobSummary } from "../store/catalog/jobs.ts";
import { loadDefinition, storeDefinition } from "../store/definitions.ts";
import type { StoredDefinition } from "../store/definitions.ts";
import { LOST_RACE, readChangeWrite } from "../store/read-change-write.ts";
import type { CatalogServices } from "./services.ts";

export type JobFilter = Partial<Record<"q" | "type" | "kind" | "island" | "module", string>>;

/** A search reads no more jobs than this for one page, which may therefore be short though more follow. */
const MOST_EXAMINED = 2000;

function mayUse(caller: Caller, { island, module }: JobSummary): boolean {
  return may(caller, "viewer", island, module);
}

/** By default the latest version. What the caller may not use is not there. */
export async function getJob(
  services: CatalogServices,
  caller: Caller,
  name: string,
  version?: number,
): Promise<JobRow> {
  const row = await services.store.jobs.find(name, version);
  if (row && mayUse(caller, row)) return row;
  throw new NotFound(`There is no job ${quote(version === undefined ? name : `${name}@${version}`)}.`);
}

export async function loadJob(services: CatalogServices, { definition, version }: JobRow): Promise<CatalogJob> {
  return { definition: await loadDefinition<JobDefinition>(services, definition), version };
}

export async function findJob(
  services: CatalogServices,
  caller: Caller,
  { name, version }: Reference,
): Promise<CatalogJob | undefined> {
  const row = await services.store.jobs.find(name, version);
  return row && mayUse(caller, row) ? loadJob(services, row) : undefined;
}

/** Each version is an owner, so a job that takes a deleted one's name shares nothing with it. */
async function storeJob(
  services: CatalogServices,
  { name, island }: JobDefinition,
  json: string,
): Promise<StoredDefinition> {
  const definition = await storeDefinition(services, { id: digest(randomUUID(), 16), island }, json);
  // A racing call may take the version's number.
  await services.store.discards.addDefinitions({ kind: "job", island, name }, definition);
  return definition;
}

type JobIdentity = Pick<JobDefinition, "name" | "island" | "module">;

export function isSameJob(a: JobIdentity, b: JobIdentity): boolean {
  return a.name === b.name && a.island === b.island && a.module === b.module;
}

export function nameTaken(name: string): string {
  return `The name ${quote(name)} is taken, and a job's name, island and module cannot change.`;
}

/** A job that equals its latest version gives that version. Safe to repeat after a crash at any point. */
export function publishJob(services: CatalogServices, job: JobDefinition): Promise<{ row: JobRow; created: boolean }> {
  const { name, island, module, type, description } = job;
  const json = JSON.stringify(job);
  const kind =
    typeof job.kind === "string"
      ? (job.kind as Kind)
      : (services.jobTypes.specs.find(({ type }) => type === job.type)?.kind ?? "processing");
  return readChangeWrite(async () => {
    const latest = await services.store.jobs.find(name);
    if (latest && !isSameJob(latest, job)) throw new Conflict(nameTaken(name));
    const created = !latest || JSON.stringify(await loadDefinition(services, latest.definition)) !== json;
    const version = (latest?.version ?? 0) + Number(created);
    const publishedAt = latest && !created ? latest.publishedAt : services.clock.now();
    const summary = { name, island, module, type, kind, description, version, publishedAt };
    const definition = latest && !created ? latest.definition : await storeJob(services, job, json);
    const row: JobRow = { ...summary, definition, archive: job.pinned?.archive };
    if (created && !(await services.store.jobs.addVersion(row))) return LOST_RACE;
    await services.store.jobs.showInList(summary);
    return { row, created };
  });
}

/** By name. A cursor never names a job that the caller may not see. */
export async function listJobs(
  { store }: CatalogServices,
  caller: Caller,
  { q = "", ...exact }: JobFilter,
  { after, limit }: PageRequest,
): Promise<Page<JobSummary>> {
  const items: JobSummary[] = [];
  const matches = (job: JobSummary): boolean =>
    job.name.toLowerCase().includes(q.toLowerCase()) &&
    Object.entries(exact).every(([key, wanted]) => job[key as keyof typeof exact] === wanted);
  let [examined, last] = [0, after];
  for await (const job of store.jobs.eachListed(after)) {
    if (!mayUse(caller, job)) continue;
    if (items.length === limit || examined++ === MOST_EXAMINED) return { items, next: last };
    if (matches(job)) items.push(job);
    last = job.name.toLowerCase();
  }
  return { items };
}

/** A version holds its own copy of its jobs, so a publish that races with this still runs. */
export async function deleteJob({ store }: CatalogServices, name: string): Promise<void> {
  const isThisJob = ([text]: [string, number]): boolean => text.split("@")[0]?.toLowerCase() === name.toLowerCase();
  for await (const { pipeline } of store.jobs.usersOf(name)) {
    for await (const { name: user, version, jobVersions } of store.versions.each(pipeline)) {
      if (jobVersions.some(isThisJob))
        throw new Conflict(
          `The job ${quote(name)} cannot be deleted. Version ${version} of ${quote(user)} refers to it.`,
        );
    }
  }
  for await (const { island, definition, archive } of store.jobs.eachVersion(name)) {
    await store.discards.addDefinitions({ kind: "job", island, name }, definition);
    if (archive) await store.archives.note({ island, archive });
  }
  await store.jobs.remove(name);
}
