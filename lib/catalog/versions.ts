import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import type { Key } from "../aws/table.ts";
import type { Child } from "../definition/children.ts";
import type { Pipeline } from "../definition/pipeline.ts";
import { quote } from "../definition/problems.ts";
import { readPipeline } from "../definition/read.ts";
import { Conflict, NotFound } from "../errors.ts";
import { JOB_SPECS } from "../jobs/registry.ts";
import type { Services } from "../services.ts";
import { examine, findChildren } from "./examine.ts";
import type { Examined, FindChild } from "./examine.ts";
import { createMachine, machineOf } from "./machine.ts";
import { partitionOf } from "./pipelines.ts";
import type { PipelineItem } from "./pipelines.ts";
import { FORMAT, loadText } from "./stored-text.ts";
import type { StoredText } from "./stored-text.ts";

export interface VersionItem extends Key, Pick<Examined, "warnings" | "children" | "descendants" | "depth"> {
  format: number;
  name: string;
  version: number;
  definition: StoredText;
  hash: string;
  publishedAt: number;
}

export interface Version {
  item: VersionItem;
  pipeline: Pipeline;
}

const PREFIX = "VERSION#";
const MOST_REMEMBERED = 50;

/** Versions never change, so a warm function reads each only once. */
const remembered = new WeakMap<Services, LRUCache<string, Version>>();

function keyOf(name: string, version: number): Key {
  return { pk: partitionOf(name), sk: PREFIX + String(version).padStart(10, "0") };
}

export async function latestVersion({ aws }: Services, name: string): Promise<VersionItem | undefined> {
  const [latest] = await aws.table.query<VersionItem>(partitionOf(name), PREFIX, { limit: 1, descending: true });
  return latest;
}

/**
 * A draft that equals the latest version, children included, gives that version. The machine is made first and the
 * version is one conditional write, so this is safe to repeat after a crash at any point.
 */
export async function publish(
  services: Services,
  { name, draft }: PipelineItem,
  find: FindChild,
): Promise<{ item: VersionItem; created: boolean }> {
  const source = { value: JSON.parse(await loadText(services, draft.definition)) as unknown };
  const { pipeline, warnings, children, descendants, depth } = examine(
    services,
    source,
    await findChildren(source, find),
  );
  for (;;) {
    const latest = await latestVersion(services, name);
    if (latest?.hash === draft.hash && isDeepStrictEqual(latest.children, children))
      return { item: latest, created: false };
    const version = (latest?.version ?? 0) + 1;
    const { definition, hash } = draft;
    const item = {
      ...keyOf(name, version),
      format: FORMAT,
      name,
      version,
      definition,
      hash,
      warnings,
      children,
      descendants,
      depth,
      publishedAt: services.clock.now(),
    };
    await createMachine(services, machineOf(services.site, { item, pipeline }));
    if (await services.aws.table.put(item, { when: "attribute_not_exists(pk)" })) return { item, created: true };
  }
}

export async function loadVersion(services: Services, name: string, version: number): Promise<Version> {
  const cache = remembered.get(services) ?? new LRUCache<string, Version>({ max: MOST_REMEMBERED });
  remembered.set(services, cache);
  const id = `${partitionOf(name)}@${version}`;
  const known = cache.get(id);
  if (known) return known;

  const item = await services.aws.table.get<VersionItem>(keyOf(name, version));
  if (!item) throw new NotFound(`The pipeline ${quote(name)} has no version ${version}.`);
  const pipeline = readPipeline({ value: JSON.parse(await loadText(services, item.definition)) }, JOB_SPECS);
  const loaded = { item, pipeline };
  cache.set(id, loaded);
  return loaded;
}

export async function loadLatest(services: Services, name: string): Promise<Version> {
  const latest = await latestVersion(services, name);
  if (!latest) throw new Conflict(`The pipeline ${quote(name)} is only a draft. Publish it first.`);
  return loadVersion(services, name, latest.version);
}

export function asChild({ item: { version, descendants, depth }, pipeline }: Version): Child {
  return { pipeline, version, descendants, depth };
}

/** Finds children in the catalog. A reference with no version stands for the latest. */
export function published(services: Services): FindChild {
  return async ({ name, version }) => {
    const latest = (await latestVersion(services, name))?.version ?? 0;
    return latest >= (version ?? 1) ? asChild(await loadVersion(services, name, version ?? latest)) : undefined;
  };
}
