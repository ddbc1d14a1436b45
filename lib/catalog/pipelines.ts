import { randomUUID } from "node:crypto";
import { digest } from "../base/digest.ts";
import { Conflict, NotFound, Stale } from "../base/errors.ts";
import { quote } from "../base/problems.ts";
import type { Warning } from "../base/problems.ts";
import type { Pipeline } from "../core/definition/pipeline.ts";
import type { Source } from "../core/definition/source.ts";
import type { Draft, PipelineRow } from "../store/catalog/pipelines.ts";
import { storeDefinition } from "../store/definitions.ts";
import { warningsToStore } from "../store/warnings.ts";
import { holdCodeOfPipeline } from "./code.ts";
import { examine, findReferences } from "./examine.ts";
import type { Finder } from "./examine.ts";
import { checkRoom, putInFolder } from "./folders.ts";
import type { CatalogServices } from "./services.ts";

export async function draftOf(
  services: CatalogServices,
  id: string,
  {
    pipeline,
    warnings,
  }: { pipeline: Pick<Pipeline, "island" | "description" | "folder" | "json">; warnings: Warning[] },
): Promise<Draft> {
  const { island, description, folder } = pipeline;
  const definition = await storeDefinition(services, { id, island }, pipeline.json);
  return {
    description,
    folder,
    definition,
    warnings: warningsToStore(warnings),
    updatedAt: services.clock.now(),
    revision: randomUUID(),
  };
}

export async function createPipeline(services: CatalogServices, source: Source, find: Finder): Promise<PipelineRow> {
  const examined = examine(services, source, await findReferences(source, find));
  const { name, island } = examined.pipeline;
  await holdCodeOfPipeline(services, examined.pipeline, source.locate);
  const id = digest(randomUUID(), 16);
  const draft = await draftOf(services, id, examined);
  // The pipeline may be refused yet.
  await services.store.discards.addDefinitions({ kind: "pipeline", island, name }, draft.definition);
  await checkRoom(services, island, draft.folder);
  const row = await services.store.pipelines.create({ id, name, island, draft });
  if (!row) throw new Conflict(`The name ${quote(name)} is taken. Names are compared ignoring case.`);
  if (draft.folder) await filePipeline(services, row, draft.folder, { create: true });
  return row;
}

export function noSuchPipeline(name: string): NotFound {
  return new NotFound(`There is no pipeline ${quote(name)}.`);
}

export async function getPipeline(services: CatalogServices, name: string): Promise<PipelineRow> {
  const row = await services.store.pipelines.find(name);
  if (!row) throw noSuchPipeline(name);
  return row;
}

/** With no path, it goes to the top. */
export async function filePipeline(
  services: CatalogServices,
  { id, name, island }: PipelineRow,
  path: string | undefined,
  options?: { create: boolean },
): Promise<void> {
  await putInFolder(services, island, id, path, options);
  // A pipeline that was deleted meanwhile would keep its folder from ever being empty.
  if ((await services.store.pipelines.find(name))?.id !== id) await putInFolder(services, island, id, undefined);
}

/** With no `revisions`, any draft will do. */
export function checkRevision({ draft }: PipelineRow, revisions?: readonly string[]): void {
  if (revisions && !revisions.includes(draft.revision)) throw new Stale("The draft has been saved since you read it.");
}

/** `revisions` are those that the caller has seen. */
export async function saveDraft(
  services: CatalogServices,
  saved: PipelineRow,
  source: Source,
  revisions: readonly string[],
  find: Finder,
): Promise<PipelineRow> {
  const stale = new Stale("The draft has been saved since you read it. Read it again, and apply your edit to that.");
  if (!revisions.includes(saved.draft.revision)) throw stale;
  const examined = examine(services, source, await findReferences(source, find), saved);
  await holdCodeOfPipeline(services, examined.pipeline, source.locate);
  const draft = await draftOf(services, saved.id, examined);
  const isMoved = draft.folder !== saved.draft.folder;
  if (isMoved) await checkRoom(services, saved.island, draft.folder);
  const row = await services.store.pipelines.replaceDraft(saved, draft);
  if (!row) throw stale;
  if (isMoved) await filePipeline(services, row, draft.folder, { create: true });
  return row;
}

export function descriptionOf({ live, draft }: PipelineRow): string | undefined {
  return (live ?? draft).description;
}
