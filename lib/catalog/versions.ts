import type { Key } from "../aws/table.ts";
import type { Pipeline } from "../definition/pipeline.ts";
import { quote } from "../definition/problems.ts";
import type { Warning } from "../definition/problems.ts";
import { readPipeline } from "../definition/read.ts";
import { NotFound } from "../errors.ts";
import { JOB_TYPES } from "../jobs/registry.ts";
import type { Services } from "../services.ts";
import { examine } from "./examine.ts";
import { createMachine, machineOf } from "./machine.ts";
import { partitionOf } from "./pipelines.ts";
import type { PipelineItem } from "./pipelines.ts";
import { FORMAT, loadText } from "./stored-text.ts";
import type { StoredText } from "./stored-text.ts";

export interface VersionItem extends Key {
  format: number;
  name: string;
  version: number;
  definition: StoredText;
  hash: string;
  warnings: Warning[];
  publishedAt: number;
}

export interface Version {
  item: VersionItem;
  pipeline: Pipeline;
}

const PREFIX = "VERSION#";
const MOST_REMEMBERED = 50;

/** Versions never change, so a warm function reads each only once. */
const remembered = new WeakMap<Services, Map<string, Version>>();

function keyOf(name: string, version: number): Key {
  return { pk: partitionOf(name), sk: PREFIX + String(version).padStart(10, "0") };
}

export async function latestVersion({ aws }: Services, name: string): Promise<VersionItem | undefined> {
  const [latest] = await aws.table.query<VersionItem>(partitionOf(name), PREFIX, "last");
  return latest;
}

/**
 * A draft that equals the latest version gives that version. The machine is made first and the version is one
 * conditional write, so this is safe to repeat after a crash at any point.
 */
export async function publish(
  services: Services,
  { name, draft }: PipelineItem,
): Promise<{ item: VersionItem; created: boolean }> {
  const { pipeline, warnings } = examine(services, { value: JSON.parse(await loadText(services, draft.definition)) });
  for (;;) {
    const latest = await latestVersion(services, name);
    if (latest?.hash === draft.hash) return { item: latest, created: false };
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
      publishedAt: services.clock.now(),
    };
    await createMachine(services, machineOf(services.site, { item, pipeline }));
    if (await services.aws.table.put(item, { when: "attribute_not_exists(pk)" })) return { item, created: true };
  }
}

export async function loadVersion(services: Services, name: string, version: number): Promise<Version> {
  const cache = remembered.get(services) ?? new Map<string, Version>();
  remembered.set(services, cache);
  const id = `${partitionOf(name)}@${version}`;
  const known = cache.get(id);
  if (known) return known;

  const item = await services.aws.table.get<VersionItem>(keyOf(name, version));
  if (!item) throw new NotFound(`The pipeline ${quote(name)} has no version ${version}.`);
  const pipeline = readPipeline({ value: JSON.parse(await loadText(services, item.definition)) }, JOB_TYPES);
  const loaded = { item, pipeline };
  cache.set(id, loaded);
  if (cache.size > MOST_REMEMBERED) cache.delete(cache.keys().next().value as string);
  return loaded;
}
