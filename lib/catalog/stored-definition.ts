import type { CatalogJob, CatalogJobs } from "../definition/catalog-job.ts";
import { FORMAT, migrated } from "../definition/migrations.ts";
import type { PipelineFields } from "../definition/schema.ts";
import type { Services } from "../services.ts";
import { loadText, storeText } from "./stored-text.ts";
import type { StoredText } from "./stored-text.ts";

/**
 * A pipeline, a job or a version's jobs, as JSON. It has a format of its own, since a newer item may hold an older
 * text: a version that is published from an old draft does. Format 1 did not name itself.
 */
export type StoredDefinition = StoredText & { format?: number };

export async function storeDefinition(services: Services, island: string, json: string): Promise<StoredDefinition> {
  return { ...(await storeText(services, island, "definitions", json)), format: FORMAT };
}

/** As it was written, in the present format. */
export async function loadDefinition<T extends object = PipelineFields>(
  services: Services,
  stored: StoredDefinition,
): Promise<T> {
  return migrated(JSON.parse(await loadText(services, stored)) as T, stored.format ?? 1);
}

export async function loadJobs(services: Services, stored: StoredDefinition): Promise<CatalogJobs> {
  const jobs = JSON.parse(await loadText(services, stored)) as [string, CatalogJob][];
  return new Map(
    jobs.map(([text, job]) => [text, { ...job, definition: migrated(job.definition, stored.format ?? 1) }]),
  );
}
