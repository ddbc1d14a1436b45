import type { CatalogJob, CatalogJobs } from "../core/definition/catalog-job.ts";
import { FORMAT, migrated } from "../core/definition/migrations.ts";
import type { PipelineFields } from "../core/definition/schema.ts";
import { dataPrefix } from "../environment/names.ts";
import { loadText, storeText } from "./texts.ts";
import type { StoredText, WithBucket } from "./texts.ts";

/**
 * A pipeline, a job or a version's jobs, as JSON. It has a format of its own, since a newer row may hold an older
 * text: a version that is published from an old draft does. Format 1 did not name itself.
 */
export type StoredDefinition = StoredText & { format?: number };

/** The id of a pipeline, or of one version of a job, and its island. A large definition is removed with its owner. */
export interface Owner {
  id: string;
  island: string;
}

const FOLDER = "definitions";

export async function storeDefinition(
  services: WithBucket,
  { id, island }: Owner,
  json: string,
): Promise<StoredDefinition> {
  return { ...(await storeText(services, island, `${FOLDER}/${id}`, json)), format: FORMAT };
}

export function definitionsPrefix(island: string, owner?: string): string {
  return `${dataPrefix(island)}${FOLDER}/${owner === undefined ? "" : `${owner}/`}`;
}

/** Undefined for an object of format 1, which had none. */
export function ownerOf(key: string): string | undefined {
  return new RegExp(`^[^/]+/[^/]+/${FOLDER}/([^/]+)/`).exec(key)?.[1];
}

/** Of those that lie in the bucket. */
export function keysOf(...stored: StoredDefinition[]): string[] {
  return stored.flatMap((each) => ("key" in each ? [each.key] : []));
}

/** A new row must not refer to an object that has no owner, since the sweep may be removing that. */
export async function owned(
  services: WithBucket,
  { id, island }: Owner,
  stored: StoredDefinition,
): Promise<StoredDefinition> {
  if ("text" in stored || ownerOf(stored.key) !== undefined) return stored;
  const copy = await storeText(services, island, `${FOLDER}/${id}`, await loadText(services, stored));
  return { ...copy, format: stored.format };
}

/** As it was written, in the present format. */
export async function loadDefinition<T extends object = PipelineFields>(
  services: WithBucket,
  stored: StoredDefinition,
): Promise<T> {
  return migrated(JSON.parse(await loadText(services, stored)) as T, stored.format ?? 1);
}

export async function loadJobs(services: WithBucket, stored: StoredDefinition): Promise<CatalogJobs> {
  const jobs = JSON.parse(await loadText(services, stored)) as [string, CatalogJob][];
  return new Map(
    jobs.map(([text, job]) => [text, { ...job, definition: migrated(job.definition, stored.format ?? 1) }]),
  );
}
