import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import { may } from "../access.ts";
import type { Caller } from "../access.ts";
import { digest } from "../aws/names.ts";
import type { Key, Page, PageRequest } from "../aws/table.ts";
import { versionsOf } from "../definition/catalog-job.ts";
import { childOf } from "../definition/children.ts";
import type { Child } from "../definition/children.ts";
import { FORMAT } from "../definition/migrations.ts";
import type { Pipeline } from "../definition/pipeline.ts";
import { quote } from "../definition/problems.ts";
import type { Warning } from "../definition/problems.ts";
import { readStored } from "../definition/read.ts";
import { Conflict, NotFound } from "../errors.ts";
import { JOB_SPECS } from "../jobs/registry.ts";
import { isAdvice } from "../plan/advice.ts";
import type { Services } from "../services.ts";
import { examine, findReferences } from "./examine.ts";
import type { Examined, Finder } from "./examine.ts";
import { findJob, noteUser } from "./jobs.ts";
import { createMachine, machineOf } from "./machine.ts";
import { noteParent } from "./parents.ts";
import { findPipeline, holdPipeline, noSuchPipeline, partitionOf } from "./pipelines.ts";
import type { PipelineItem } from "./pipelines.ts";
import { loadDefinition, loadJobs, owned, storeDefinition } from "./stored-definition.ts";
import type { StoredDefinition } from "./stored-definition.ts";
import { warningsToStore } from "./stored-warnings.ts";
import { VERSION_PREFIX, versionSortKey } from "./version-key.ts";

export interface VersionItem extends Key, Pick<Examined, "warnings" | "children" | "descendants" | "depth"> {
  format: number;
  name: string;
  pipelineId: string;
  /** 0 for the copy of a draft that a trial runs. */
  version: number;
  definition: StoredDefinition;
  /** The version that each reference to a catalog job stands for, and a copy of those jobs. */
  jobVersions: [string, number][];
  jobs: StoredDefinition;
  publishedAt: number;
  /** The warnings that the reports of its runs leave out. */
  advice?: Warning[];
}

export interface Version {
  item: VersionItem;
  pipeline: Pipeline;
}

/** A version that has no number and no place yet. */
export interface Candidate {
  content: Omit<VersionItem, keyof Key | "version" | "publishedAt">;
  pipeline: Pipeline;
}

export interface Publication {
  item: VersionItem;
  created: boolean;
}

const MOST_REMEMBERED = 50;

/** Versions never change, so a warm function parses each only once. */
const remembered = new WeakMap<Services, LRUCache<string, Version>>();

export function versionKey(name: string, version: number): Key {
  return { pk: partitionOf(name), sk: versionSortKey(version) };
}

export async function latestVersion({ aws }: Services, name: string): Promise<VersionItem | undefined> {
  const [latest] = await aws.table.query<VersionItem>(partitionOf(name), VERSION_PREFIX, {
    limit: 1,
    descending: true,
  });
  return latest;
}

/** The newest first. */
export function listVersions({ aws }: Services, name: string, page: PageRequest): Promise<Page<VersionItem>> {
  return aws.table.page<VersionItem>(partitionOf(name), VERSION_PREFIX, { ...page, descending: true });
}

export function eachVersion({ aws }: Services, name: string): AsyncGenerator<VersionItem> {
  return aws.table.each<VersionItem>(partitionOf(name), VERSION_PREFIX, { descending: true });
}

/** Checks the draft again, and pins its children and jobs as they are now. */
export async function candidateOf(
  services: Services,
  { id, name, island, draft }: PipelineItem,
  find: Finder,
): Promise<Candidate> {
  const definition = await owned(services, { id, island }, draft.definition);
  const source = { value: await loadDefinition(services, definition) };
  const found = await findReferences(source, find);
  const { pipeline, warnings: all, children, descendants, depth, jobs } = examine(services, source, found);
  const warnings = warningsToStore(all.filter((warning) => !isAdvice(warning)));
  const advice = warningsToStore(all.filter(isAdvice));
  const content = { format: FORMAT, name, pipelineId: id, definition, warnings, children, descendants, depth };
  const copies = await storeDefinition(services, { id, island }, JSON.stringify([...jobs]));
  return { content: { ...content, advice, jobVersions: Object.entries(versionsOf(jobs)), jobs: copies }, pipeline };
}

/** What it runs. A job in a file is always version 1, so the jobs' numbers do not tell. */
export function contentOf({ content: { children }, pipeline }: Candidate): unknown[] {
  const jobs = new Set(pipeline.steps.flatMap(({ fromCatalog }) => fromCatalog?.definition ?? []));
  return [digest(pipeline.json, 32), children, digest(JSON.stringify([...jobs]), 32)];
}

/** All that tells one version from another. */
export function identityOf(candidate: Candidate): unknown[] {
  return [...contentOf(candidate), candidate.content.jobVersions];
}

/** Keeps its children from being deleted from now on, or throws if one has been since it was checked. */
export async function holdChildren(services: Services, { content, pipeline }: Candidate): Promise<void> {
  const pins = pipeline.steps.flatMap((step) => {
    const name = childOf(step)?.pipeline.name.toLowerCase();
    return name ? [[name, content.children[step.index] as number] as const] : [];
  });
  for (const [name, version] of new Map(pins)) {
    const child = await loadVersion(services, name, version);
    await noteParent(services, child.item, content);
    if (child.pipeline.island !== pipeline.island || !(await holdPipeline(services, name, child.item.pipelineId)))
      throw new Conflict(`The child ${quote(name)} has just been deleted.`);
  }
}

export async function publish(services: Services, saved: PipelineItem, find: Finder): Promise<Publication> {
  return addVersion(services, await candidateOf(services, saved, find));
}

/**
 * What equals the latest version, children and jobs included, gives that version. The machine is made first and the version is
 * one conditional write, so this is safe to repeat after a crash at any point.
 */
export async function addVersion(services: Services, candidate: Candidate): Promise<Publication> {
  const { content, pipeline } = candidate;
  const { name, pipelineId } = content;
  const { table } = services.aws;
  await holdChildren(services, candidate);
  for (const job of new Set(pipeline.steps.flatMap(({ fromCatalog }) => fromCatalog?.definition.name ?? [])))
    await noteUser(services, job, name);
  for (;;) {
    const latest = await latestVersion(services, name);
    const before = latest && { content: latest, pipeline: await pipelineOf(services, latest) };
    if (before && isDeepStrictEqual(identityOf(before), identityOf(candidate))) return { item: latest, created: false };
    const version = (latest?.version ?? 0) + 1;
    const item = { ...content, ...versionKey(name, version), version, publishedAt: services.clock.now() };
    await createMachine(services, machineOf(services.site, { item, pipeline }));
    if (!(await table.put(item, { when: "attribute_not_exists(pk)" }))) continue;
    if (await holdPipeline(services, name, pipelineId)) return { item, created: true };
    await table.delete(versionKey(name, version), { when: "#pipelineId = :pipelineId", values: { pipelineId } });
    throw noSuchPipeline(name);
  }
}

async function pipelineOf(services: Services, { definition, jobs }: VersionItem): Promise<Pipeline> {
  return readStored(await loadDefinition(services, definition), JOB_SPECS, await loadJobs(services, jobs));
}

/** A name may pass to a new pipeline, so only a caller who knows the `pipelineId` is spared reading the item. */
export async function findVersionAt(services: Services, key: Key, pipelineId?: string): Promise<Version | undefined> {
  const cache = remembered.get(services) ?? new LRUCache<string, Version>({ max: MOST_REMEMBERED });
  remembered.set(services, cache);
  const known = cache.get(`${key.pk} ${key.sk}`);
  if (known && known.item.pipelineId === pipelineId) return known;

  const item = await services.aws.table.get<VersionItem>(key);
  if (!item || (pipelineId ?? item.pipelineId) !== item.pipelineId) return undefined;
  if (known && known.item.pipelineId === item.pipelineId) return known;
  const loaded = { item, pipeline: await pipelineOf(services, item) };
  cache.set(`${key.pk} ${key.sk}`, loaded);
  return loaded;
}

export async function loadVersion(services: Services, name: string, version: number): Promise<Version> {
  const found = await findVersionAt(services, versionKey(name, version));
  if (!found) throw new NotFound(`The pipeline ${quote(name)} has no version ${version}.`);
  return found;
}

export async function loadLatest(services: Services, name: string): Promise<Version> {
  const latest = await latestVersion(services, name);
  if (!latest) throw new Conflict(`The pipeline ${quote(name)} is only a draft. Publish it first.`);
  return loadVersion(services, name, latest.version);
}

export function asChild({ item: { version, descendants, depth }, pipeline }: Version): Child {
  return { pipeline, version, descendants, depth };
}

/** Finds children and jobs among what the caller may see of the catalog. A reference with no version stands for the latest. */
export function published(services: Services, caller: Caller): Finder {
  const findChild: Finder["child"] = async ({ name, version }) => {
    const child = await findPipeline(services, name);
    if (!child || !may(caller, "viewer", child.island)) return undefined;
    const latest = (await latestVersion(services, name))?.version ?? 0;
    return latest >= (version ?? 1) ? asChild(await loadVersion(services, name, version ?? latest)) : undefined;
  };
  return { child: findChild, job: (reference) => findJob(services, caller, reference) };
}
