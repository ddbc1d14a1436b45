import { Conflict } from "../base/errors.ts";
import { refuse } from "../base/problems.ts";
import type { Finding, Locate } from "../base/problems.ts";
import type { JobDefinition } from "../core/definition/catalog-job.ts";
import { archivesOf, checkPin } from "../core/definition/code.ts";
import type { Pipeline } from "../core/definition/pipeline.ts";
import { codePrefix } from "../environment/names.ts";
import type { ArchiveName, CodeHolder } from "../store/catalog/code.ts";
import type { CatalogServices } from "./services.ts";

/** Keeps the sweep from removing the archive for now, and gives whether it is in the bucket. */
export async function holdArchive(
  { store, aws }: CatalogServices,
  name: ArchiveName,
  holder?: CodeHolder,
): Promise<boolean> {
  if (!(await store.archives.hold(name, holder)))
    throw new Conflict("An unused copy of this code is just being removed. Push again in a few minutes.");
  return aws.objects.has(codePrefix(name.island) + name.archive);
}

/** For the embedded runtime, which has no bucket that a caller could reach. */
export async function storeArchive(services: CatalogServices, name: ArchiveName, content: Buffer): Promise<void> {
  if (!(await holdArchive(services, name)))
    await services.aws.objects.put(codePrefix(name.island) + name.archive, content);
}

async function holdAll(
  services: CatalogServices,
  holder: CodeHolder,
  island: string,
  archives: string[],
  findings: Finding[],
  locate?: Locate,
): Promise<void> {
  if (findings.length > 0) refuse(findings, locate);
  for (const archive of archives) {
    if (await holdArchive(services, { island, archive }, holder)) continue;
    const [message, remedy] = ["This code has not been uploaded.", "Send the definition with `stepyard push`."];
    refuse([{ code: "unpushed-code", path: ["pinned"], message, remedy }], locate);
  }
}

/** Comes before a draft, a version or a trial is stored. Throws InvalidInput unless all the files that it names are there. */
export function holdCodeOfPipeline(services: CatalogServices, pipeline: Pipeline, locate?: Locate): Promise<void> {
  const { name, island, json } = pipeline;
  const findings = checkPin(JSON.parse(json) as object, services.jobTypes.specs);
  return holdAll(services, `pipeline ${name.toLowerCase()}`, island, archivesOf(pipeline), findings, locate);
}

export function holdCodeOfJob(services: CatalogServices, job: JobDefinition, locate?: Locate): Promise<void> {
  const { name, island, pinned } = job;
  const findings = checkPin(job, services.jobTypes.specs);
  return holdAll(services, `job ${name.toLowerCase()}`, island, pinned ? [pinned.archive] : [], findings, locate);
}
